"""An older home of cc_import."""

def cc_import(**attrs):
    native.cc_import(**attrs)
