"""Since Bazel 9 rule sets find the maker of launchers through a toolchain."""

launcher_maker_toolchain = rule(
    lambda ctx: [platform_common.ToolchainInfo(binary = ctx.executable.binary)],
    attrs = {"binary": attr.label(cfg = "exec", executable = True)},
)
