"""The built-in cc_test."""

def cc_test(**attrs):
    native.cc_test(**attrs)
