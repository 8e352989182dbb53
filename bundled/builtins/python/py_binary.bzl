"""py_binary and py_test: a launcher that starts the main file among its runfiles."""

load("//:python/providers.bzl", "PyInfo")
load("//:python/py_library.bzl", "LIBRARY_ATTRS", "common_providers", "py_info", "python_sources")
load("//:python/zip.bzl", "ZIP_ATTRS", "make_runnable", "zip_with_runfiles")
load("//:util.bzl", "normalize")

_TOOLCHAIN = "@bazel_tools//tools/python:toolchain_type"

def _main_file(ctx):
    wanted = ctx.attr.main.label.name if ctx.attr.main else ctx.label.name + ".py"
    matches = [src for src in ctx.files.srcs if ("/" + src.short_path).endswith("/" + wanted)]
    if len(matches) > 1:
        fail("file name '{}' matches multiple files in srcs: {}".format(wanted, ", ".join([src.short_path for src in matches])))
    if not matches and ctx.attr.main:
        fail("could not find '{}' as specified by 'main' attribute".format(wanted))
    if not matches:
        fail("corresponding default '{}' does not appear in srcs. Add it or override default file name with a 'main' attribute".format(wanted))
    return matches[0]

def _runtime(ctx):
    toolchain = ctx.toolchains[_TOOLCHAIN]
    if not getattr(toolchain, "py3_runtime", None):
        fail("the Python toolchain {} has no py3_runtime".format(toolchain))
    return toolchain.py3_runtime

def _collects_coverage(ctx, runtime):
    return ctx.configuration.coverage_enabled and getattr(runtime, "coverage_tool", None)

def _launcher_template(ctx, runtime):
    template = getattr(runtime, "bootstrap_template", None)

    # The default of rules_python's runtimes is written for the rules of rules_python.
    if template and template.owner.package != "python/private":
        return template
    return ctx.file._bootstrap_template

def _write_launcher(ctx, launcher, runtime, imports, is_zipped = False):
    def in_runfiles(file):
        return normalize(ctx.workspace_name + "/" + file.short_path)

    def quoted(text):
        """For the inside of a Python string."""
        return json.encode(text)[1:-1].replace("'", "\\'")

    ctx.actions.expand_template(
        template = _launcher_template(ctx, runtime),
        output = launcher,
        substitutions = {
            "%shebang%": runtime.stub_shebang,
            "%coverage_tool%": quoted(in_runfiles(runtime.coverage_tool)) if _collects_coverage(ctx, runtime) else "",
            "%import_all%": str(ctx.fragments.bazel_py.python_import_all_repositories),
            "%imports%": quoted(":".join(imports.to_list())),
            "%is_zipfile%": str(is_zipped),
            "%main%": quoted(in_runfiles(_main_file(ctx))),
            "%python_binary%": quoted(runtime.interpreter_path or in_runfiles(runtime.interpreter)),
            "%target%": str(ctx.label),
            "%workspace_name%": ctx.workspace_name,
        },
        is_executable = True,
    )

def _creates_init_files(ctx):
    if ctx.attr.legacy_create_init == -1:
        return not ctx.fragments.py.default_to_explicit_init_py
    return bool(ctx.attr.legacy_create_init)

def _py_executable(ctx):
    info, runtime = py_info(ctx), _runtime(ctx)
    if ctx.attr.python_version == "PY2" or info.has_py2_only_sources:
        fail("Python 2 is not supported: remove python_version = \"PY2\" here, and srcs_version = \"PY2ONLY\" below")
    sources = python_sources(ctx.files.srcs)
    runfiles = ctx.runfiles(sources, collect_default = True)
    if runtime.interpreter:
        runfiles = runfiles.merge(ctx.runfiles([runtime.interpreter], transitive_files = runtime.files))
    if _collects_coverage(ctx, runtime):
        runfiles = runfiles.merge(ctx.runfiles([runtime.coverage_tool], transitive_files = runtime.coverage_files))
    if _creates_init_files(ctx):
        runfiles = _braze.with_python_init_files(runfiles)
    zipped_launcher = ctx.actions.declare_file(ctx.label.name + ".temp")
    _write_launcher(ctx, zipped_launcher, runtime, info.imports, is_zipped = True)
    zipped = zip_with_runfiles(ctx, zipped_launcher, runfiles)

    launcher = ctx.actions.declare_file(ctx.label.name)
    files = [launcher] + sources
    if ctx.fragments.py.build_python_zip:
        make_runnable(ctx, zipped, runtime.stub_shebang, launcher)
        files.append(zipped)
    else:
        _write_launcher(ctx, launcher, runtime, info.imports)
    runfiles = ctx.runfiles([launcher]).merge(runfiles)
    environment = {name: _braze.expand_for_run(ctx, "env", value, ctx.attr.data) for name, value in ctx.attr.env.items()}
    return common_providers(ctx, info, python_zip_file = [zipped]) + [
        DefaultInfo(executable = launcher, files = depset(files), runfiles = runfiles),
        RunEnvironmentInfo(environment, getattr(ctx.attr, "env_inherit", [])),
        runtime,
    ]

def _executable_rule(attrs, **kind):
    return rule(
        _py_executable,
        fragments = ["bazel_py", "py"],
        attrs = LIBRARY_ATTRS | ZIP_ATTRS | attrs | {
            "env": attr.string_dict(),
            "legacy_create_init": attr.int(default = -1, values = [-1, 0, 1]),
            "main": attr.label(allow_single_file = True),
            "python_version": attr.string(default = "PY3", values = ["PY2", "PY3"]),
            "srcs": attr.label_list(allow_files = [".py", ".py3"], mandatory = True, allow_empty = False),
            "stamp": attr.int(default = -1, values = [-1, 0, 1]),
            "_bootstrap_template": attr.label(default = "@bazel_tools//tools/python:python_bootstrap_template.txt", allow_single_file = True),
        },
        provides = [PyInfo],
        toolchains = [_TOOLCHAIN],
        **kind
    )

py_binary = _executable_rule({}, executable = True)
py_test = _executable_rule({"env_inherit": attr.string_list()}, test = True)
