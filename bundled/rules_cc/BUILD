package(default_visibility = ["//visibility:public"])

[
    alias(
        name = name,
        actual = "@bazel_tools//tools/cpp:" + name,
    )
    for name in [
        "empty_lib",
        "link_extra_lib",
        "link_extra_libs",
    ]
]
