cc_library(
    name = "strict",
    srcs = ["strict.c"],
    copts = [
        "-Wall",
        "-Werror",
    ],
    visibility = ["//visibility:public"],
)
