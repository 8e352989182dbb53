"""The built-in CcInfo."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

CcInfo = builtin.CcInfo
