"""The built-in cc_flags_supplier."""

load("@bazel_tools//tools/cpp:cc_flags_supplier.bzl", _cc_flags_supplier = "cc_flags_supplier")

cc_flags_supplier = _cc_flags_supplier
