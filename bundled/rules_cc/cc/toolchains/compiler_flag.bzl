"""The built-in compiler_flag."""

load("@bazel_tools//tools/cpp:compiler_flag.bzl", _compiler_flag = "compiler_flag")

compiler_flag = _compiler_flag
