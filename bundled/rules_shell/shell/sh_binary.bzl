"""The built-in rule."""

sh_binary = native.sh_binary
