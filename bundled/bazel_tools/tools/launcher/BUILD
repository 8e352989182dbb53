package(default_visibility = ["//visibility:public"])

exports_files(["unavailable.sh"])

# Rule sets depend on these everywhere, and run them only for Windows.
[alias(
    name = name,
    actual = "unavailable.sh",
) for name in ("launcher", "launcher_maker")]

toolchain_type(name = "launcher_maker_toolchain_type")
