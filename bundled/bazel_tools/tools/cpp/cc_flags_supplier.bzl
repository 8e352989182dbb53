"""Gives $(CC_FLAGS) to the rules that list it in `toolchains`."""

load(":toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

def _cc_flags_supplier(ctx):
    toolchain = find_cpp_toolchain(ctx)
    from_features = cc_common.get_memory_inefficient_command_line(
        feature_configuration = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features,
        ),
        action_name = "cc-flags-make-variable",
        variables = cc_common.empty_variables(),
    )
    flags = [cc_common.legacy_cc_flags_make_variable_do_not_use(cc_toolchain = toolchain)]
    if toolchain.sysroot and "--sysroot=" not in " ".join(from_features):
        flags.append("--sysroot=" + toolchain.sysroot)
    return [platform_common.TemplateVariableInfo({"CC_FLAGS": " ".join([flag for flag in flags + from_features if flag])})]

cc_flags_supplier = rule(
    _cc_flags_supplier,
    attrs = {"_cc_toolchain": attr.label(default = ":current_cc_toolchain")},
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
