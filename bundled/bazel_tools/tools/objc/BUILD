alias(
    name = "host_xcodes",
    actual = "//tools/osx:host_xcodes",
    visibility = ["//visibility:public"],
)
