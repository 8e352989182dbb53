"""A rule whose action needs no program of the machine."""

def _made(ctx):
    file = ctx.actions.declare_file(ctx.label.name + ".txt")
    tree = ctx.actions.declare_directory(ctx.label.name + ".tree")
    ctx.actions.run(
        executable = ctx.attr.program,
        arguments = [ctx.label.name, file.path, tree.path],
        env = {"PATH": "/proc/self/cwd/bin:/usr/bin:/bin"},
        inputs = ctx.files._inputs,
        outputs = [file, tree],
    )
    return [DefaultInfo(files = depset([file, tree]))]

made = rule(
    implementation = _made,
    attrs = {
        "program": attr.string(),
        "_inputs": attr.label_list(allow_files = True, default = ["bin/make", "source.txt"]),
    },
)
