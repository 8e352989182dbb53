"""The built-in DebugPackageInfo."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

DebugPackageInfo = builtin.DebugPackageInfo
