"""A JDK, which is an error only if something needs it."""

load("//tools/build_defs/repo:unsupported.bzl", "declare")

local_java_repository = declare("local_java_repository")
