package(default_visibility = ["//visibility:public"])

exports_files(["constraints.bzl"])

alias(
    name = "host",
    actual = "@local_config_platform//:host",
)
