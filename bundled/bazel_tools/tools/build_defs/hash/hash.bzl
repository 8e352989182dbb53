"""The SHA-256 of a file, for a rule that has `tools` among its attributes."""

tools = {"sha256": attr.label(default = ":sha256", allow_files = True, executable = True, cfg = "exec")}

def sha256(ctx, artifact, execution_requirements = None):
    digest = ctx.actions.declare_file(artifact.basename + ".sha256")
    ctx.actions.run(
        executable = ctx.executable.sha256,
        arguments = [artifact.path, digest.path],
        inputs = [artifact],
        outputs = [digest],
        execution_requirements = execution_requirements,
        mnemonic = "SHA256",
        use_default_shell_env = True,
    )
    return digest
