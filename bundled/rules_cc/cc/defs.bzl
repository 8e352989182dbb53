"""Every C++ rule and provider."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")
load("@bazel_tools//tools/cpp:cc_flags_supplier.bzl", _cc_flags_supplier = "cc_flags_supplier")
load("@bazel_tools//tools/cpp:compiler_flag.bzl", _compiler_flag = "compiler_flag")

CcInfo = builtin.CcInfo
CcSharedLibraryHintInfo = builtin.CcSharedLibraryHintInfo
CcSharedLibraryInfo = builtin.CcSharedLibraryInfo
CcToolchainConfigInfo = builtin.CcToolchainConfigInfo
DebugPackageInfo = builtin.DebugPackageInfo
cc_common = builtin.cc_common
cc_flags_supplier = _cc_flags_supplier
compiler_flag = _compiler_flag

def cc_binary(**attrs):
    native.cc_binary(**attrs)

def cc_import(**attrs):
    native.cc_import(**attrs)

def cc_library(**attrs):
    native.cc_library(**attrs)

def cc_proto_library(**attrs):
    native.cc_proto_library(**attrs)

def cc_shared_library(**attrs):
    native.cc_shared_library(**attrs)

def cc_static_library(**attrs):
    native.cc_static_library(**attrs)

def cc_test(**attrs):
    native.cc_test(**attrs)

def cc_toolchain(**attrs):
    native.cc_toolchain(**attrs)

def cc_toolchain_suite(**attrs):
    native.cc_toolchain_suite(**attrs)

def fdo_prefetch_hints(**attrs):
    native.fdo_prefetch_hints(**attrs)

def fdo_profile(**attrs):
    native.fdo_profile(**attrs)

def objc_import(**attrs):
    native.objc_import(**attrs)

def objc_library(**attrs):
    native.objc_library(**attrs)
