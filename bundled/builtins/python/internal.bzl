"""py_internal: what rules_python expects of Bazel beyond the public API."""

load("//:util.bzl", "find_cpp_toolchain")

def is_shared_library(file):
    if file.extension in ("so", "dll", "dylib", "pyd"):
        return True
    return ".so." in file.basename and file.basename.rpartition(".so.")[2].replace(".", "").isdigit()

def package_in_runfiles(label):
    """The package's folder, from the main repository's folder in a runfiles tree."""
    return "../{}/{}".format(label.workspace_name, label.package).rstrip("/") if label.workspace_name else label.package

def _copy_without_caching(*, ctx, read_from, write_to):
    ctx.actions.run(
        executable = "/bin/cp",
        arguments = [read_from.path, write_to.path],
        inputs = [read_from],
        outputs = [write_to],
        mnemonic = "CopyFile",
        execution_requirements = {"no-cache": "", "no-remote": ""},
    )

def _stamps(ctx):
    stamp = getattr(ctx.attr, "stamp", 0)
    return not ctx.configuration.is_tool_configuration() and (ctx.configuration.stamp_binaries() if stamp == -1 else stamp == 1)

py_internal = struct(
    PackageSpecificationInfo = PackageSpecificationInfo,
    are_action_listeners_enabled = lambda ctx: False,
    cc_helper = struct(
        find_cpp_toolchain = find_cpp_toolchain,
        is_stamping_enabled = _stamps,
        is_valid_shared_library_artifact = is_shared_library,
    ),
    copy_without_caching = _copy_without_caching,
    create_repo_mapping_manifest = lambda *, ctx, runfiles, output: _braze.write_repo_mapping(ctx, runfiles, output),
    declare_constant_metadata_file = lambda *, ctx, name, root: ctx.actions.declare_file(name),
    expand_location_and_make_variables = _braze.expand_for_run,
    get_current_os_name = lambda: "linux",
    get_label_repo_runfiles_path = package_in_runfiles,
    get_legacy_external_runfiles = _braze.legacy_external_runfiles,
    is_bzlmod_enabled = lambda ctx: str(ctx.label).startswith("@@"),
    is_singleton_depset = lambda files: len(files.to_list()) == 1,
    is_tool_configuration = lambda ctx: ctx.configuration.is_tool_configuration(),
    make_runfiles_respect_legacy_external_runfiles = lambda ctx, runfiles: runfiles,
    merge_runfiles_with_generated_inits_empty_files_supplier = lambda *, ctx, runfiles: _braze.with_python_init_files(runfiles),
    regex_match = _braze.regex_match,
    runfiles_enabled = lambda ctx: True,
    stamp_binaries = lambda ctx: ctx.configuration.stamp_binaries(),
)
