"""The built-in CcSharedLibraryInfo."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

CcSharedLibraryInfo = builtin.CcSharedLibraryInfo
