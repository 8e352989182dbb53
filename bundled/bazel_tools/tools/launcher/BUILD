load(":toolchain.bzl", "launcher_maker_toolchain")

package(default_visibility = ["//visibility:public"])

# Rule sets depend on these everywhere, and run them only for Windows.
[sh_binary(
    name = name,
    srcs = ["unavailable.sh"],
) for name in ("launcher", "launcher_maker")]

toolchain_type(name = "launcher_toolchain_type")

toolchain_type(name = "launcher_maker_toolchain_type")

launcher_maker_toolchain(
    name = "maker",
    binary = ":launcher_maker",
)

toolchain(
    name = "maker_toolchain",
    toolchain = ":maker",
    toolchain_type = ":launcher_maker_toolchain_type",
)
