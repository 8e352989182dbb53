"""Takes the place of the file through which rules_cc picks its rules, and picks the built-in ones."""

load("@bazel_tools//tools/cpp:builtin_symbols.bzl", "builtin")

CcSharedLibraryInfo = builtin.CcSharedLibraryInfo

def cc_binary(**attrs):
    native.cc_binary(**attrs)

def cc_import(**attrs):
    native.cc_import(**attrs)

def cc_library(**attrs):
    native.cc_library(**attrs)

def cc_shared_library(**attrs):
    native.cc_shared_library(**attrs)

def cc_static_library(**attrs):
    native.cc_static_library(**attrs)

def cc_test(**attrs):
    native.cc_test(**attrs)

def cc_toolchain(**attrs):
    native.cc_toolchain(**attrs)

def cc_toolchain_alias(**attrs):
    native.cc_toolchain_alias(**attrs)

def cc_toolchain_suite(**attrs):
    native.cc_toolchain_suite(**attrs)

def fdo_prefetch_hints(**attrs):
    native.fdo_prefetch_hints(**attrs)

def fdo_profile(**attrs):
    native.fdo_profile(**attrs)

def memprof_profile(**attrs):
    native.memprof_profile(**attrs)

def objc_import(**attrs):
    native.objc_import(**attrs)

def objc_library(**attrs):
    native.objc_library(**attrs)

def propeller_optimize(**attrs):
    native.propeller_optimize(**attrs)
