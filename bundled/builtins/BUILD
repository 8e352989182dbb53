# The rules and globals that Bazel has built in and braze writes in Starlark. exports.bzl lists them.
