# Rule sets depend on it everywhere, as one file, and run it only for Windows.
filegroup(
    name = "def_parser",
    srcs = ["unavailable.sh"],
    visibility = ["//visibility:public"],
)
