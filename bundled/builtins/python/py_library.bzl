"""py_library, and what py_binary and py_test have in common with it."""

load("//:python/internal.bzl", "is_shared_library", "package_in_runfiles")
load("//:python/providers.bzl", "PyCcLinkParamsProvider", "PyInfo")
load("//:util.bzl", "join_paths", "normalize")

LIBRARY_ATTRS = {
    "data": attr.label_list(allow_files = True),
    "deps": attr.label_list(providers = [[PyInfo], [CcInfo]]),
    "imports": attr.string_list(),
    "srcs": attr.label_list(allow_files = [".py", ".py3"]),
    "srcs_version": attr.string(default = "PY2AND3", values = ["PY2", "PY3", "PY2AND3", "PY2ONLY", "PY3ONLY"]),
}

def _import_folder(ctx, entry):
    """The folder in the runfiles tree that an entry of `imports` names."""
    entry = ctx.expand_make_variables("imports", entry, {})
    folder = normalize(join_paths(ctx.workspace_name, package_in_runfiles(ctx.label), entry))
    if folder.split("/")[0] == "..":
        fail("Path '{}' references a path above the execution root".format(entry), attr = "imports")
    return folder

def python_sources(files):
    return [file for file in files if file.extension == "py"]

def py_info(ctx):
    deps = [dep[PyInfo] for dep in ctx.attr.deps if PyInfo in dep]
    other_files = [file for dep in ctx.attr.deps if PyInfo not in dep for file in dep.files.to_list()]
    return PyInfo(
        transitive_sources = depset(
            python_sources(ctx.files.srcs),
            transitive = [dep.transitive_sources for dep in deps] + [depset(python_sources(other_files))],
        ),
        imports = depset(
            [_import_folder(ctx, entry) for entry in ctx.attr.imports if not entry.startswith("/")],
            transitive = [dep.imports for dep in deps],
        ),
        uses_shared_libraries = any([dep.uses_shared_libraries for dep in deps] + [is_shared_library(file) for file in other_files + ctx.files.data]),
        has_py2_only_sources = ctx.attr.srcs_version == "PY2ONLY" or any([dep.has_py2_only_sources for dep in deps]),
        has_py3_only_sources = ctx.attr.srcs_version == "PY3ONLY" or any([dep.has_py3_only_sources for dep in deps]),
    )

def common_providers(ctx, info, **output_groups):
    cc_infos = [dep[CcInfo] for dep in ctx.attr.deps if CcInfo in dep]
    cc_infos += [dep[PyCcLinkParamsProvider].cc_info for dep in ctx.attr.deps if PyCcLinkParamsProvider in dep]
    return [
        info,
        PyCcLinkParamsProvider(cc_info = cc_common.merge_cc_infos(cc_infos = cc_infos)),
        coverage_common.instrumented_files_info(ctx, source_attributes = ["srcs"], dependency_attributes = ["deps", "data"], extensions = ["py"]),
        OutputGroupInfo(compilation_outputs = info.transitive_sources, compilation_prerequisites_INTERNAL_ = info.transitive_sources, **output_groups),
    ]

def _py_library(ctx):
    sources = python_sources(ctx.files.srcs)
    default = DefaultInfo(files = depset(sources), runfiles = ctx.runfiles(sources, collect_default = True))
    return [default] + common_providers(ctx, py_info(ctx))

py_library = rule(_py_library, attrs = LIBRARY_ATTRS, fragments = ["py"], provides = [PyInfo])
