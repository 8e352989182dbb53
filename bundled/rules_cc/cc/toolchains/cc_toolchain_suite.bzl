"""The built-in cc_toolchain_suite."""

def cc_toolchain_suite(**attrs):
    native.cc_toolchain_suite(**attrs)
