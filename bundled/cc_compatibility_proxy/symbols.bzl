"""Takes the place of the file through which rules_cc picks its providers, and picks the built-in ones."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

CcInfo = builtin.CcInfo
CcSharedLibraryHintInfo = builtin.CcSharedLibraryHintInfo
CcSharedLibraryInfo = builtin.CcSharedLibraryInfo
CcToolchainConfigInfo = builtin.CcToolchainConfigInfo
DebugPackageInfo = builtin.DebugPackageInfo
cc_common = builtin.cc_common
merge_cc_infos = builtin.cc_common.merge_cc_infos

ObjcInfo = provider("Objective-C is not supported.")
new_objc_provider = ObjcInfo
