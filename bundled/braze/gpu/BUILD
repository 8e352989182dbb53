load(":toolkit.bzl", "architectures_flag")

package(default_visibility = ["//visibility:public"])

architectures_flag(
    name = "cuda_archs",
    build_setting_default = [],
)

architectures_flag(
    name = "hip_archs",
    build_setting_default = [],
)

alias(
    name = "cuda_runtime",
    actual = "@braze_cuda//:runtime",
)

alias(
    name = "hip_runtime",
    actual = "@braze_rocm//:runtime",
)
