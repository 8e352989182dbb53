"""The toolchain that tells rules where the shell is."""

sh_toolchain = rule(
    lambda ctx: [platform_common.ToolchainInfo(path = ctx.attr.path, launcher = None, launcher_maker = None)],
    attrs = {"path": attr.string()},
)
