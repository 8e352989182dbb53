# Rule sets depend on it everywhere, and run it only for Windows.
alias(
    name = "def_parser",
    actual = "//tools/launcher",
    visibility = ["//visibility:public"],
)
