"""The built-in cc_toolchain."""

def cc_toolchain(**attrs):
    native.cc_toolchain(**attrs)
