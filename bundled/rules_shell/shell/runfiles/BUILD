alias(
    name = "runfiles",
    actual = "@bazel_tools//tools/bash/runfiles",
    visibility = ["//visibility:public"],
)
