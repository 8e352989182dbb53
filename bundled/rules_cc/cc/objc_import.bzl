"""The built-in objc_import."""

def objc_import(**attrs):
    native.objc_import(**attrs)
