"""The configuration for GCC and Clang, which downloaded toolchains load from here."""

load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", _cc_toolchain_config = "cc_toolchain_config")

cc_toolchain_config = _cc_toolchain_config
