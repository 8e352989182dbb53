sh_binary(
    name = "zipper",
    srcs = ["zipper.py"],
    visibility = ["//visibility:public"],
)
