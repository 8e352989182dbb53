filegroup(
    name = "label",
    srcs = ["inner/BUILD"],
)
