"""bazel-lib's `copy_to_directory`, with no tool to download."""

load(":directory_path.bzl", "DirectoryPathInfo")
load(":job.bzl", "BRAZE_ATTRS", "path_in_repository", "run_job")

def _check(attrs):
    for key in attrs.replace_prefixes:
        if key.endswith("**"):
            fail("the key '{}' would match whole paths; remove its last '**'".format(key), attr = "replace_prefixes")
    for kind in ["packages", "patterns"]:
        include, exclude = "include_srcs_" + kind, "exclude_srcs_" + kind
        if not getattr(attrs, include):
            fail("an empty list would leave out every file", attr = include)
        if "**" in getattr(attrs, exclude):
            fail("'**' would leave out every file", attr = exclude)

def _from_package(patterns, package):
    """Puts the target's package in place of each leading dot."""
    return [(package + pattern[1:]).lstrip("/") if pattern.startswith(".") else pattern for pattern in patterns]

def _source(ctx, file, below = ""):
    repository = file.owner.workspace_name
    suffix = "/" + below if below else ""
    return {
        "path": file.path + suffix,
        "name": path_in_repository(file) + suffix,
        "repository": repository,
        "is_foreign": repository not in ["", ctx.label.workspace_name],
        "package": file.owner.package,
        "hardlink": ctx.attr.hardlink == "on" or (ctx.attr.hardlink == "auto" and not file.is_source),
    }

def _copy_to_directory_impl(ctx):
    _check(ctx.attr)
    package = ctx.label.package
    inner = [target[DirectoryPathInfo] for target in ctx.attr.srcs if DirectoryPathInfo in target]
    directory = ctx.actions.declare_directory(ctx.attr.out or ctx.label.name)
    run_job(
        ctx,
        "copy",
        inputs = ctx.files.srcs + [part.directory for part in inner],
        output = directory,
        mnemonic = "CopyToDirectory",
        progress_message = "Copying files to directory " + directory.short_path,
        srcs = [_source(ctx, file) for file in ctx.files.srcs] + [_source(ctx, it.directory, it.path) for it in inner],
        include_external_repositories = ctx.attr.include_external_repositories,
        include_srcs_packages = _from_package(ctx.attr.include_srcs_packages, package),
        exclude_srcs_packages = _from_package(ctx.attr.exclude_srcs_packages, package),
        root_paths = [package if path == "." else path for path in ctx.attr.root_paths],
        include_srcs_patterns = ctx.attr.include_srcs_patterns,
        exclude_srcs_patterns = ctx.attr.exclude_srcs_patterns,
        prefixes = ctx.attr.replace_prefixes.keys(),
        replacements = ctx.attr.replace_prefixes.values(),
        allow_overwrites = ctx.attr.allow_overwrites,
        preserve_mtime = ctx.attr.preserve_mtime,
        verbose = ctx.attr.verbose,
    )
    runfiles = ctx.runfiles([directory] if ctx.attr.add_directory_to_runfiles else [])
    return [DefaultInfo(files = depset([directory]), runfiles = runfiles)]

# For rules that extend this one.
copy_to_directory_lib = struct(
    impl = _copy_to_directory_impl,
    attrs = BRAZE_ATTRS | {
        "srcs": attr.label_list(allow_files = True),
        "out": attr.string(doc = "The directory's name, if not the target's."),
        "include_external_repositories": attr.string_list(),
        "include_srcs_packages": attr.string_list(default = ["**"]),
        "exclude_srcs_packages": attr.string_list(),
        "root_paths": attr.string_list(default = ["."]),
        "include_srcs_patterns": attr.string_list(default = ["**"]),
        "exclude_srcs_patterns": attr.string_list(),
        "replace_prefixes": attr.string_dict(),
        "allow_overwrites": attr.bool(),
        "hardlink": attr.string(default = "auto", values = ["auto", "on", "off"]),
        "preserve_mtime": attr.bool(),
        "add_directory_to_runfiles": attr.bool(default = True),
        "verbose": attr.bool(),
    },
    provides = [DefaultInfo],
)

copy_to_directory = rule(
    _copy_to_directory_impl,
    doc = "Gathers files into one directory. The filters and renamings apply in the order of their attributes.",
    attrs = copy_to_directory_lib.attrs,
)

def copy_to_directory_bin_action(*_args, **_kwargs):
    """Lets the files that load this function of bazel-lib's be evaluated."""
    fail("copy_to_directory_bin_action needs bazel-lib's own program, which cannot be downloaded under --offline")
