"""The built-in objc_library."""

def objc_library(**attrs):
    native.objc_library(**attrs)
