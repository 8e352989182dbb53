package(default_visibility = ["//visibility:public"])

alias(
    name = "compiler",
    actual = "@bazel_tools//tools/cpp:compiler",
)
