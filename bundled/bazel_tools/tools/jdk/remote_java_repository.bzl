"""A JDK, which is an error only if something needs it."""

load("//tools/build_defs/repo:unsupported.bzl", "declare")

remote_java_repository = declare("remote_java_repository")
