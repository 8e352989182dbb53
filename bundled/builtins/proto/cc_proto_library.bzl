"""cc_proto_library: an aspect generates and compiles C++ once for each proto_library."""

load("//:proto/common.bzl", "proto_common")
load("//:proto/info.bzl", "ProtoInfo", "under_output_root")
load("//:proto/toolchains.bzl", "CC_ATTRS", "CC_TOOLCHAINS", "cc_language")
load("//:util.bzl", "find_cpp_toolchain")

_CC_TOOLCHAIN = "@bazel_tools//tools/cpp:toolchain_type"

_ProtoCcFilesInfo = provider("What cc_proto_library builds for one proto_library.", fields = ["files"])

def _generate(ctx, target, language):
    """Returns the sources and the headers."""
    info = target[ProtoInfo]
    if not proto_common.experimental_should_generate_code(info, language, "cc_proto_library", target.label):
        return [], []

    def declare(suffixes):
        return [file for suffix in suffixes for file in proto_common.declare_generated_files(ctx.actions, info, suffix)]

    sources = declare(ctx.fragments.proto.cc_proto_library_source_suffixes)
    headers = declare(ctx.fragments.proto.cc_proto_library_header_suffixes)
    proto_common.compile(ctx.actions, info, language, sources + headers, experimental_output_files = "multiple")
    return sources, headers

def _strip_include_prefix(ctx, info):
    """Makes the headers includable by the paths that their .proto files are imported by."""
    if "/_virtual_imports/" not in info.proto_source_root:
        return ""
    return "/" + info.proto_source_root.removeprefix(under_output_root(ctx.bin_dir.path, ctx.label.workspace_root) + "/")

def _library_files(library):
    files = [library.static_library, library.pic_static_library, library.resolved_symlink_dynamic_library or library.dynamic_library]
    return [file for file in files if file]

def _cc_proto_aspect(target, ctx):
    language = cc_language(ctx)
    sources, headers = _generate(ctx, target, language)
    proto_deps = getattr(ctx.rule.attr, "deps", [])
    deps = [dep[CcInfo] for dep in ([language.runtime] if language.runtime else []) + proto_deps]
    toolchain = find_cpp_toolchain(ctx)
    common = {
        "actions": ctx.actions,
        "cc_toolchain": toolchain,
        "feature_configuration": cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features + ["layering_check", "parse_headers"],
        ),
        "name": ctx.label.name,
    }
    compilation_context, compiled = cc_common.compile(
        srcs = sources,
        public_hdrs = headers,
        compilation_contexts = [dep.compilation_context for dep in deps],
        strip_include_prefix = _strip_include_prefix(ctx, target[ProtoInfo]),
        **common
    )
    linking_context, linked = cc_common.create_linking_context_from_compilation_outputs(
        compilation_outputs = compiled,
        linking_contexts = [dep.linking_context for dep in deps],
        disallow_dynamic_library = not sources,
        **common
    )

    own = headers + sources + (_library_files(linked.library_to_link) if linked.library_to_link else [])
    stands_for = [] if target[ProtoInfo].direct_sources else [dep[_ProtoCcFilesInfo].files for dep in proto_deps]
    return [
        CcInfo(compilation_context = compilation_context, linking_context = linking_context),
        _ProtoCcFilesInfo(files = depset(own, transitive = stands_for)),
    ]

cc_proto_aspect = aspect(
    _cc_proto_aspect,
    attr_aspects = ["deps"],
    attrs = CC_ATTRS | {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")},
    fragments = ["cpp", "proto"],
    provides = [CcInfo],
    required_providers = [ProtoInfo],
    toolchains = [_CC_TOOLCHAIN] + CC_TOOLCHAINS,
)

def _cc_proto_library(ctx):
    if len(ctx.attr.deps) != 1:
        fail("'deps' attribute must contain exactly one label", attr = "deps")
    library = ctx.attr.deps[0]
    return [library[CcInfo], DefaultInfo(files = library[_ProtoCcFilesInfo].files)]

cc_proto_library = rule(
    _cc_proto_library,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "deps": attr.label_list(aspects = [cc_proto_aspect], providers = [ProtoInfo]),
    },
    provides = [CcInfo],
)
