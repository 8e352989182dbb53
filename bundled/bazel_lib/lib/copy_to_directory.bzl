"""Forwards to @braze."""

load("@braze//runtime:copy_to_directory.bzl", _lib = "copy_to_directory_lib", _rule = "copy_to_directory")

copy_to_directory = _rule
copy_to_directory_lib = _lib
