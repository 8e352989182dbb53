"""The built-in cc_static_library."""

def cc_static_library(**attrs):
    native.cc_static_library(**attrs)
