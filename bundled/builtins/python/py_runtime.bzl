"""py_runtime"""

load("//:python/providers.bzl", "PyRuntimeInfo")

def _py_runtime(ctx):
    if ctx.attr.interpreter_path and not ctx.attr.interpreter_path.startswith("/"):
        fail("must be an absolute path", attr = "interpreter_path")
    files = depset(transitive = [target.files for target in ctx.attr.files])
    tool = ctx.attr.coverage_tool
    return [DefaultInfo(files = files), PyRuntimeInfo(
        bootstrap_template = ctx.file.bootstrap_template,
        coverage_files = depset(transitive = [tool.files, tool.default_runfiles.files]) if tool else None,
        coverage_tool = (tool.files_to_run.executable or tool.files.to_list()[0]) if tool else None,
        files = files,
        interpreter = ctx.file.interpreter,
        interpreter_path = ctx.attr.interpreter_path,
        python_version = ctx.attr.python_version,
        stub_shebang = ctx.attr.stub_shebang,
    )]

py_runtime = rule(
    _py_runtime,
    attrs = {
        "bootstrap_template": attr.label(allow_single_file = True),
        "coverage_tool": attr.label(allow_files = True),
        "files": attr.label_list(allow_files = True),
        "interpreter": attr.label(allow_single_file = True),
        "interpreter_path": attr.string(),
        "output_licenses": attr.string_list(),
        "python_version": attr.string(default = "PY3", values = ["PY2", "PY3"]),
        "stub_shebang": attr.string(),
    },
)
