exports_files(glob(["*.bzl"]))

filegroup(
    name = "action_names",
    srcs = ["action_names.bzl"],
    visibility = ["//visibility:public"],
)
