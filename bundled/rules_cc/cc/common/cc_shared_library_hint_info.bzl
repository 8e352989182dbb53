"""The built-in CcSharedLibraryHintInfo."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

CcSharedLibraryHintInfo = builtin.CcSharedLibraryHintInfo
