load(":host_xcodes.bzl", "host_xcodes")

host_xcodes(
    name = "host_xcodes",
    visibility = ["//visibility:public"],
)
