"""The built-in cc_import."""

def cc_import(**attrs):
    native.cc_import(**attrs)
