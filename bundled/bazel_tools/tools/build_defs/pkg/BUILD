# buildifier: disable=native-sh-binary
sh_binary(
    name = "build_tar",
    srcs = ["build_tar.py"],
    visibility = ["//visibility:public"],
)
