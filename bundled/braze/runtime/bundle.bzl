"""A directory that holds some programs and libraries with all that they need."""

load(":gfx.bzl", "GFX_ATTRS", "SM_ATTRS", "filter_by_gfx", "words_of")
load(":job.bzl", "declared_name", "path_in_repository", "run_job")
load(":packages.bzl", "RECORDS")
load(":shim.bzl", "compile_shim", "rule_with_compiler")

def _source(file):
    repository = declared_name(file.owner.workspace_name)
    label = "{}//{}:{}".format(repository and "@" + repository, file.owner.package, file.owner.name)
    return {"path": file.path, "name": path_in_repository(file), "label": label}

def _root_files(target):
    info = target[DefaultInfo]
    executable = info.files_to_run.executable if info.files_to_run else None
    return [executable] if executable else [file for file in info.files.to_list() if file.extension != "a"]

def _runfiles(targets):
    runfiles = [target[DefaultInfo].default_runfiles for target in targets]
    return depset(transitive = [each.files for each in runfiles if each]).to_list()

def _runtime_bundle_impl(ctx):
    roots = [file for target in ctx.attr.roots for file in _root_files(target)]
    linked_libraries = [file for file in _runfiles(ctx.attr.roots) if ".so" in file.basename]
    packages = filter_by_gfx(ctx, ctx.files.packages) + linked_libraries
    records = [file for file in _runfiles(ctx.attr.packages) if "/{}/".format(RECORDS) in file.path]
    recipe = {
        "roots": [_source(file) for file in roots],
        "packages": [_source(file) for file in packages],
        "records": [_source(file) for file in records],
        "libraries": ctx.attr.libraries,
        "data": ctx.attr.data,
        "base": ctx.attr.base,
        "max_versions": ctx.attr.max_versions,
        "environment": ctx.attr.environment,
        "loaded_by": ctx.file.loaded_by.path if ctx.file.loaded_by else None,
        "waive": ctx.attr.waive,
        "gfx": words_of(ctx.attr.gfx),
        "sm": words_of(ctx.attr.sm),
        "strip": ctx.attr.strip,
        "sbom": ctx.attr.sbom,
    }
    inputs = roots + packages + records
    shim = compile_shim(ctx, "bundle_shim_source", inputs, recipe = recipe) if ctx.attr.shim else None
    directory = ctx.actions.declare_directory(ctx.label.name)
    run_job(
        ctx,
        "bundle",
        inputs = inputs + ctx.files.loaded_by + ([shim] if shim else []),
        output = directory,
        mnemonic = "RuntimeBundle",
        progress_message = "Packing and auditing " + directory.short_path,
        recipe = recipe,
        compiled_shim = _source(shim) if shim else None,
        must_be_whole = ctx.attr.must_be_whole,
    )
    archive = ctx.outputs.archive
    if archive:
        run_job(ctx, "archive", [directory], archive, "BundleArchive", "Writing " + archive.short_path, bundle = directory.path)
    return [DefaultInfo(files = depset([directory]), runfiles = ctx.runfiles([directory]))]

runtime_bundle = rule_with_compiler(
    _runtime_bundle_impl,
    doc = "Packs the roots and the libraries that they need into `bin/` and `lib/` of one directory, and audits it.",
    attrs = GFX_ATTRS | SM_ATTRS | {
        "roots": attr.label_list(allow_files = True, doc = "The programs and shared libraries that users run or load."),
        "packages": attr.label_list(allow_files = True, doc = "Files to choose from. The first that fits is taken."),
        "libraries": attr.string_list(doc = "The names of libraries that are opened only at run time."),
        "data": attr.string_dict(doc = "Files and directories of the packages, and their places in the bundle."),
        "base": attr.string_list(doc = "The SONAMEs of further libraries that every machine has."),
        "max_versions": attr.string_list(doc = "The most that may be asked of the system, such as `GLIBC_2.28`."),
        "environment": attr.string_dict(doc = "Variables for the manifest. `{bundle}` stands for the directory."),
        "loaded_by": attr.label(allow_single_file = True, doc = "The program whose symbols the roots may use."),
        "waive": attr.string_dict(doc = "Findings of the audit to accept, as `KIND:NAME`, each with the reason."),
        "strip": attr.bool(doc = "Whether to remove symbols and debugging information."),
        "sbom": attr.bool(doc = "Whether to add a bill of materials in CycloneDX."),
        "archive": attr.output(doc = "A `.tar.zst`, `.tar.gz` or `.tar` file of the bundle, made when it is asked for."),
        "shim": attr.bool(default = True, doc = "Whether to lead `dlopen` to the bundle's libraries."),
        "must_be_whole": attr.bool(default = True, doc = "Whether an error of the audit fails the build."),
    },
)
