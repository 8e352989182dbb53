package(default_visibility = ["//visibility:public"])

filegroup(
    name = "proxy_bzl",
    srcs = ["proxy.bzl"],
)

filegroup(
    name = "symbols_bzl",
    srcs = ["symbols.bzl"],
)
