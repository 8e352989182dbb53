"""The built-in cc_library."""

def cc_library(**attrs):
    native.cc_library(**attrs)
