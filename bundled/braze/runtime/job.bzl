"""How the rules hand their work to the braze binary."""

BRAZE = Label("//:bin/braze")

BRAZE_ATTRS = {
    "_braze": attr.label(default = BRAZE, allow_single_file = True, executable = True, cfg = "exec"),
}

def describe_job(job, **fields):
    """The text that `braze runtime job` reads."""
    return json.encode(dict(fields, job = job, version = 1))

def run_job(ctx, job, inputs, output, mnemonic, progress_message, **fields):
    """Registers an action that makes `output` from `inputs`, a list of files."""
    description = ctx.actions.declare_file("_jobs/{}/{}.json".format(ctx.label.name, job))
    ctx.actions.write(description, describe_job(job, output = output.path, **fields))
    ctx.actions.run(
        executable = ctx.executable._braze,
        arguments = ["runtime", "job", description.path],
        inputs = inputs + [description],
        outputs = [output],
        mnemonic = mnemonic,
        progress_message = progress_message,
    )

def declared_name(repository):
    """What a repository was called where it was declared, which is the same in every version of Bazel."""
    return repository.replace("~", "+").rstrip("+").split("+")[-1]

def path_in_repository(file):
    return file.short_path.split("/", 2)[2] if file.short_path.startswith("../") else file.short_path

def _named_braze_impl(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.executable._braze, is_executable = True)
    return [DefaultInfo(executable = link, runfiles = ctx.runfiles([ctx.executable._braze]))]

named_braze = rule(
    _named_braze_impl,
    doc = "The braze binary under the target's name, by which it knows what to be.",
    attrs = BRAZE_ATTRS,
    executable = True,
)
