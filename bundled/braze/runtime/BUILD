load(":gfx.bzl", "gfx_flag")

gfx_flag(
    name = "gfx",
    build_setting_default = ["all"],
    visibility = ["//visibility:public"],
)

gfx_flag(
    name = "sm",
    build_setting_default = ["all"],
    visibility = ["//visibility:public"],
)
