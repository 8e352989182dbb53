"""Detection of this machine's compiler."""

load("@bazel_tools//tools/cpp:cc_configure.bzl", _cc_configure_extension = "cc_configure_extension")

cc_configure_extension = _cc_configure_extension
cc_configure = _cc_configure_extension

def compatibility_proxy_repo():
    """These rules forward to the built-in ones without a proxy."""
