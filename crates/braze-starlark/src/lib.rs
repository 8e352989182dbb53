//! An interpreter for Bazel's dialect of Starlark.
