package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

filegroup(
    name = "bzl_srcs",
    srcs = glob(["*.bzl"]),
)
