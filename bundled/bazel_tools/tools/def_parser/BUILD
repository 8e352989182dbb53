# Rule sets depend on it everywhere, as one file, and run it only for Windows.
alias(
    name = "def_parser",
    actual = "//tools/launcher:unavailable.sh",
    visibility = ["//visibility:public"],
)
