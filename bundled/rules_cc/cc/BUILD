package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

[
    alias(
        name = name,
        actual = "@bazel_tools//tools/cpp:" + name,
    )
    for name in [
        "current_cc_toolchain",
        "current_libc_top",
        "optional_current_cc_toolchain",
        "toolchain_type",
    ]
]

[
    filegroup(
        name = name,
        srcs = glob(["*.bzl"]),
    )
    for name in [
        "action_names_bzl",
        "bzl_srcs",
        "core_rules",
        "defs_bzl",
        "find_cc_toolchain_bzl",
    ]
]
