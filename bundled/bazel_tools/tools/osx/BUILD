# Only here so that WORKSPACE files can load xcode_configure.bzl.
