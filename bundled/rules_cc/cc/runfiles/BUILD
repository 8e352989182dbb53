cc_library(
    name = "runfiles",
    hdrs = ["runfiles.h"],
    include_prefix = "rules_cc/cc/runfiles",
    strip_include_prefix = ".",
    visibility = ["//visibility:public"],
    deps = ["@bazel_tools//tools/cpp/runfiles"],
)
