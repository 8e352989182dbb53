"""The built-in CcToolchainConfigInfo."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

CcToolchainConfigInfo = builtin.CcToolchainConfigInfo
