"""The built-in cc_shared_library."""

def cc_shared_library(**attrs):
    native.cc_shared_library(**attrs)
