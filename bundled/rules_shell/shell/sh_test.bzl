"""The built-in rule."""

sh_test = native.sh_test
