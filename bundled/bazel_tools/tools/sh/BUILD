load(":sh_toolchain.bzl", "sh_toolchain")

package(default_visibility = ["//visibility:public"])

toolchain_type(name = "toolchain_type")

sh_toolchain(
    name = "system_shell",
    path = "/bin/bash",
)

toolchain(
    name = "system_toolchain",
    toolchain = ":system_shell",
    toolchain_type = ":toolchain_type",
)
