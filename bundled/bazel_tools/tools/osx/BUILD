load(":host_xcodes.bzl", "host_xcodes")

host_xcodes(
    name = "host_xcodes",
    visibility = ["//visibility:public"],
)

exports_files(["xcode_configure.bzl"])

alias(
    name = "current_xcode_config",
    actual = ":host_xcodes",
    visibility = ["//visibility:public"],
)

[config_setting(
    name = cpu,
    values = {"cpu": cpu},
    visibility = ["//visibility:public"],
) for cpu in ("darwin_arm64", "darwin_arm64e", "darwin_x86_64")]
