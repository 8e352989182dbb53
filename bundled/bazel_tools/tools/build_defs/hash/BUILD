exports_files(["hash.bzl"])

sh_binary(
    name = "sha256",
    srcs = ["sha256.sh"],
    visibility = ["//visibility:public"],
)
