load("@braze//gpu:defs.bzl", "hip_library")

hip_library(
    name = "kernel",
    srcs = ["saxpy.hip"],
    deps = ["//:saxpy"],
)

cc_binary(
    name = "saxpy",
    srcs = ["//:main.cc"],
    deps = [":kernel"],
)
