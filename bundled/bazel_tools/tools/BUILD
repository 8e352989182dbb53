package(default_visibility = ["//visibility:public"])

alias(
    name = "host_platform",
    actual = "@local_config_platform//:host",
)

# For the bzl_library targets of rule sets.
filegroup(
    name = "bzl_srcs",
    srcs = ["//tools/build_defs/repo:bzl_srcs"],
)
