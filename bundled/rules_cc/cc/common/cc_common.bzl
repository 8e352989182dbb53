"""The built-in cc_common."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

cc_common = builtin.cc_common
