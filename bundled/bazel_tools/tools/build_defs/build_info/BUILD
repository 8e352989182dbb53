# The macros that a linkstamp sees. Every cc_toolchain depends on it.
cc_build_info(
    name = "cc_build_info",
    redacted = "redacted.h",
    visibility = ["//visibility:public"],
)
