load("@braze//gpu:defs.bzl", "cuda_library")
load("@braze//runtime:defs.bzl", "runtime_bundle")

cuda_library(
    name = "kernel",
    srcs = ["saxpy.cu"],
    deps = ["//:saxpy"],
)

cc_binary(
    name = "saxpy",
    srcs = ["//:main.cc"],
    deps = [":kernel"],
)

runtime_bundle(
    name = "bundle",
    roots = [":saxpy"],
)
