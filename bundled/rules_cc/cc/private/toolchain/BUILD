package(default_visibility = ["//visibility:public"])

[
    alias(
        name = name,
        actual = "@bazel_tools//tools/cpp:" + name,
    )
    for name in [
        "compiler",
    ]
]
