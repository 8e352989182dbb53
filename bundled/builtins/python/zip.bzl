"""A Python program as one zip file, for the output group python_zip_file and for --build_python_zip."""

load("//:python/internal.bzl", "py_internal")
load("//:util.bzl", "normalize")

ZIP_ATTRS = {"_zipper": attr.label(default = "@bazel_tools//tools/zip:zipper", executable = True, cfg = "exec")}

def zip_with_runfiles(ctx, main, runfiles):
    """Packs `runfiles`, with `main` as the file that Python starts."""
    workspace = ctx.workspace_name

    def entries_of(runfiles, expander):
        placed = [(workspace + "/" + file.short_path, file) for file in runfiles.files.to_list()]
        placed += [(workspace + "/" + link.path, link.target_file) for link in runfiles.symlinks.to_list()]
        placed += [(link.path, link.target_file) for link in runfiles.root_symlinks.to_list()]
        pairs = [(workspace + "/" + path, "") for path in runfiles.empty_filenames.to_list()]
        for path, target in placed:
            # zipper does not look into a directory.
            pairs += [(path + file.path.removeprefix(target.path), file.path) for file in expander.expand(target)]
        return ["runfiles/%s=%s" % (normalize(path), source) for path, source in pairs]

    zipped = ctx.actions.declare_file(ctx.label.name + ".zip")
    entries = ctx.actions.args().use_param_file("@%s", use_always = True).set_param_file_format("multiline")
    entries.add(main, format = "__main__.py=%s")

    # Few builds want the zip, so its list is made only then.
    entries.add_all([runfiles], map_each = entries_of, allow_closure = True)
    linked = [link.target_file for link in runfiles.symlinks.to_list() + runfiles.root_symlinks.to_list()]
    if py_internal.is_bzlmod_enabled(ctx):
        mapping = ctx.actions.declare_file(ctx.label.name + ".zip.repo_mapping")
        _braze.write_repo_mapping(ctx, runfiles, mapping)
        entries.add(mapping, format = "runfiles/_repo_mapping=%s")
        linked.append(mapping)
    ctx.actions.run(
        executable = ctx.executable._zipper,
        arguments = ["cC", zipped.path, entries],
        inputs = depset([main] + linked, transitive = [runfiles.files]),
        outputs = [zipped],
        mnemonic = "PythonZipper",
        progress_message = "Building Python zip: %{label}",
        use_default_shell_env = True,
    )
    return zipped

def make_runnable(ctx, zipped, shebang, program):
    """Python runs a zip file whatever stands before it, so a `#!` line makes it a program."""
    ctx.actions.run_shell(
        command = 'printf "%s\\n" "$1" | cat - "$2" > "$3"',
        arguments = [shebang, zipped.path, program.path],
        inputs = [zipped],
        outputs = [program],
        mnemonic = "BuildBinary",
        progress_message = "Building Python zip executable: %{label}",
        use_default_shell_env = True,
    )
