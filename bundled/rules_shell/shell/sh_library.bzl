"""The built-in rule."""

sh_library = native.sh_library
