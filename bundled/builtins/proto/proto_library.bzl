"""proto_library"""

load("//:proto/common.bzl", "proto_common")
load("//:proto/info.bzl", "ProtoInfo", "import_path")
load("//:proto/proto_lang_toolchain.bzl", "language_info")
load("//:proto/toolchains.bzl", "PROTOC_ATTRS", "PROTOC_TOOLCHAINS")
load("//:util.bzl", "join_paths", "normalize", "short_label")

def _checked_prefix(ctx, name):
    prefix = getattr(ctx.attr, name)
    if normalize(prefix) != prefix.strip("/") or ".." in prefix.split("/"):
        fail("should be normalized (without uplevel references or '.' path segments)", attr = name)
    return prefix

def _importable_sources(ctx):
    """Returns the folder that imports start from, and the sources, linked into it if it is not their own."""
    strip, prefix = _checked_prefix(ctx, "strip_import_prefix"), _checked_prefix(ctx, "import_prefix")
    if prefix.startswith("/"):
        fail("should be a relative path", attr = "import_prefix")
    strip = strip.strip("/") if strip.startswith("/") else join_paths(ctx.label.package, strip.rstrip("/"))
    links_generated = native.bazel_version.startswith("6.") and not all([src.is_source for src in ctx.files.srcs])
    if not strip and not prefix and not links_generated:
        return "", ctx.files.srcs

    folder = "_virtual_imports/" + ctx.label.name
    links = []
    for src in ctx.files.srcs:
        path = import_path(src)
        if strip and not path.startswith(strip + "/"):
            fail(".proto file '{}' is not under the specified strip prefix '{}'".format(src.short_path, strip))
        link = ctx.actions.declare_file(join_paths(folder, prefix.rstrip("/"), path[len(strip):].lstrip("/")))
        ctx.actions.symlink(output = link, target_file = src, progress_message = "Symlinking virtual .proto sources for %{label}")
        links.append(link)
    return join_paths(ctx.label.package, folder), links

def _write_descriptor_set(ctx, info, deps):
    if not info.direct_sources:
        ctx.actions.write(info.direct_descriptor_set, "")
        return

    args = ctx.actions.args()
    if _braze.keeps_proto_source_info(ctx):
        args.add("--include_source_info")
    if ctx.fragments.proto.strict_proto_deps() not in ("OFF", "DEFAULT"):
        importable = depset(info.direct_sources, transitive = [dep.check_deps_sources for dep in deps])
        args.add_joined("--direct_dependencies", importable, map_each = import_path, join_with = ":")
        args.add("--direct_dependencies_violation_msg=%s is imported, but {} doesn't directly depend on a proto_library that 'srcs' it.".format(short_label(ctx.label)))
    if ctx.fragments.proto.strict_public_imports() not in ("OFF", "DEFAULT"):
        exported = depset(transitive = [library[ProtoInfo].check_deps_sources for library in ctx.attr.exports])
        if exported:
            args.add_joined("--allowed_public_imports", exported, map_each = import_path, join_with = ":")
        else:
            args.add("--allowed_public_imports=")
    proto_common.compile(
        ctx.actions,
        info,
        language_info(ctx, "--descriptor_set_out=%s", "GenProtoDescriptorSet", "Generating Descriptor Set proto_library %{label}"),
        [info.direct_descriptor_set],
        additional_args = args,
        additional_inputs = depset(transitive = [dep.transitive_descriptor_sets for dep in deps]),
        experimental_output_files = "single",
    )

def _check_exports(ctx):
    """A library without sources exports its deps too."""
    for library in ctx.attr.exports + ([] if ctx.files.srcs else ctx.attr.deps):
        allowed = getattr(library[ProtoInfo], "allow_exports", None)
        if allowed and not allowed[PackageSpecificationInfo].contains(ctx.label):
            fail("{} may not be exported from this package: add it to {}, the allow_exports of that library".format(
                short_label(library.label),
                short_label(allowed.label),
            ))

def _proto_library(ctx):
    for src in ctx.attr.srcs:
        if src.label.same_package_label("_") != ctx.label.same_package_label("_"):
            fail("Proto source with label '{}' must be in same package as consuming rule.".format(src.label))
    _check_exports(ctx)
    deps = [dep[ProtoInfo] for dep in ctx.attr.deps]
    proto_path, srcs = _importable_sources(ctx)
    info = ProtoInfo(
        srcs = srcs,
        deps = deps,
        descriptor_set = ctx.actions.declare_file(ctx.label.name + "-descriptor-set.proto.bin"),
        proto_path = proto_path,
        workspace_root = ctx.label.workspace_root,
        bin_dir = ctx.bin_dir.path,
        allow_exports = ctx.attr.allow_exports,
    )
    _write_descriptor_set(ctx, info, deps)
    return [info, DefaultInfo(
        files = depset([info.direct_descriptor_set]),
        default_runfiles = ctx.runfiles(),
        data_runfiles = ctx.runfiles([info.direct_descriptor_set], transitive_files = depset(transitive = [info.transitive_sources])),
    )]

proto_library = rule(
    _proto_library,
    attrs = PROTOC_ATTRS | {
        "allow_exports": attr.label(),
        "data": attr.label_list(allow_files = True),
        "deps": attr.label_list(providers = [ProtoInfo]),
        "exports": attr.label_list(providers = [ProtoInfo]),
        "import_prefix": attr.string(),
        "srcs": attr.label_list(allow_files = [".proto", ".protodevel"]),
        "strip_import_prefix": attr.string(default = "/"),
    },
    fragments = ["proto"],
    provides = [ProtoInfo],
    toolchains = PROTOC_TOOLCHAINS,
)
