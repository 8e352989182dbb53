# Takes the place of the repository with which rules_java chooses between its own rules and the built-in ones.
filegroup(
    name = "proxy_bzl",
    srcs = ["proxy.bzl"],
    visibility = ["//visibility:public"],
)
