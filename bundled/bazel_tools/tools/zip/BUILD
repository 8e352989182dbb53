exports_files(["zipper.py"])

sh_binary(
    name = "zipper",
    srcs = ["zipper.py"],
    visibility = ["//visibility:public"],
)

alias(
    name = "unzip_fdo",
    actual = ":zipper",
    visibility = ["//visibility:public"],
)
