exports_files(["hash.bzl"])

# buildifier: disable=native-sh-binary
sh_binary(
    name = "sha256",
    srcs = ["sha256.sh"],
    visibility = ["//visibility:public"],
)
