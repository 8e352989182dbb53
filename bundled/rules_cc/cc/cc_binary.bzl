"""The built-in cc_binary."""

def cc_binary(**attrs):
    native.cc_binary(**attrs)
