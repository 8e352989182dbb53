package(default_visibility = ["//visibility:public"])

filegroup(
    name = "common",
    srcs = glob(["*.bzl"]),
)
