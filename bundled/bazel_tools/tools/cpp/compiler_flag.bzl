"""Lets a config_setting ask which compiler the C++ toolchain has."""

load(":toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _compiler_flag(ctx):
    return [config_common.FeatureFlagInfo(value = find_cpp_toolchain(ctx).compiler)]

compiler_flag = rule(
    _compiler_flag,
    attrs = {"_cc_toolchain": attr.label(default = ":current_cc_toolchain")},
    toolchains = use_cpp_toolchain(),
)
