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

# No platform has this value, which makes every starlark_doc_extract incompatible, and says why.
constraint_setting(name = "documentation")

constraint_value(
    name = "starlark_doc_extract_is_not_in_braze",
    constraint_setting = ":documentation",
)

filegroup(
    name = "documentation_extractor",
    target_compatible_with = [":starlark_doc_extract_is_not_in_braze"],
)
