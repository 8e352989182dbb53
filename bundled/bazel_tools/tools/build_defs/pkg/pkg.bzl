"""What is left of pkg_tar in Bazel itself. rules_pkg has the whole rule."""

def _pkg_tar(ctx):
    package = ctx.outputs.out.short_path.rpartition("/")[0]
    arguments = ctx.actions.args().use_param_file("@%s", use_always = True).set_param_file_format("multiline")
    arguments.add(ctx.outputs.out, format = "--output=%s")
    arguments.add(ctx.attr.package_dir, format = "--directory=%s")
    for file in ctx.files.srcs:
        arguments.add_all(["--name=" + file.short_path.removeprefix(package), "--file=" + file.path])
    ctx.actions.run(
        executable = ctx.executable.build_tar,
        arguments = [arguments],
        inputs = ctx.files.srcs,
        outputs = [ctx.outputs.out],
        mnemonic = "PackageTar",
        use_default_shell_env = True,
    )

_real_pkg_tar = rule(
    _pkg_tar,
    attrs = {
        "build_tar": attr.label(default = ":build_tar", allow_files = True, executable = True, cfg = "exec"),
        "out": attr.output(),
        "package_dir": attr.string(default = "/"),
        "srcs": attr.label_list(allow_files = True),
    },
)

def pkg_tar(name, **kwargs):
    _real_pkg_tar(name = name, out = name + ".tar", **kwargs)
