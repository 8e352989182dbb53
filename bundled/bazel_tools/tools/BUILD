package(default_visibility = ["//visibility:public"])

alias(
    name = "host_platform",
    actual = "@local_config_platform//:host",
)

# For the bzl_library targets of rule sets.
filegroup(
    name = "bzl_srcs",
    srcs = ["//tools/build_defs/repo:bzl_srcs"],
)

# No platform has this value, which makes every Stardoc page incompatible, and says why.
constraint_setting(name = "documentation")

constraint_value(
    name = "stardoc_needs_a_java_compiler",
    constraint_setting = ":documentation",
)

filegroup(
    name = "documentation_renderer",
    target_compatible_with = [":stardoc_needs_a_java_compiler"],
)
