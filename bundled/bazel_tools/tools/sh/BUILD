package(default_visibility = ["//visibility:public"])

exports_files(glob(["*.bzl"]))

toolchain_type(name = "toolchain_type")

toolchain(
    name = "system_toolchain",
    toolchain = "@local_config_sh//:local_sh",
    toolchain_type = ":toolchain_type",
)
