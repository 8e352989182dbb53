"""A library that stands in for `dlopen`, and leads the names of a bundle's libraries to its own files."""

load(":job.bzl", "BRAZE_ATTRS", "run_job")

_CC_TOOLCHAIN = "@bazel_tools//tools/cpp:toolchain_type"

def rule_with_compiler(implementation, attrs, **kwargs):
    """A rule that can call `compile_shim`."""
    toolchain = attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")
    return rule(
        implementation,
        attrs = attrs | BRAZE_ATTRS | {"_cc_toolchain": toolchain},
        toolchains = [_CC_TOOLCHAIN],
        fragments = ["cpp"],
        **kwargs
    )

def compile_shim(ctx, job, inputs, **fields):
    """Has `job` write a shim's source, and returns the shared library that is made from it."""
    source = ctx.actions.declare_file("_jobs/{}/shim.c".format(ctx.label.name))
    run_job(ctx, job, inputs, source, "ShimSource", "Writing the dlopen shim of " + str(ctx.label), **fields)
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    common = dict(
        name = ctx.label.name + "_shim",
        actions = ctx.actions,
        cc_toolchain = toolchain,
        feature_configuration = cc_common.configure_features(
            ctx = ctx,
            cc_toolchain = toolchain,
            requested_features = ctx.features,
            unsupported_features = ctx.disabled_features,
        ),
    )
    _, objects = cc_common.compile(srcs = [source], disallow_nopic_outputs = True, **common)
    library = cc_common.link(compilation_outputs = objects, output_type = "dynamic_library", **common).library_to_link
    return library.resolved_symlink_dynamic_library or library.dynamic_library

def _dlopen_shim_impl(ctx):
    shim = {
        "soname": ctx.attr.soname or "lib{}.so".format(ctx.label.name.split("/")[-1]),
        "function": ctx.attr.function,
        "redirects": ctx.attr.redirects,
    }
    libraries = [file for file in ctx.files.srcs if ".so" in file.basename or file.is_directory]
    compiled = compile_shim(ctx, "shim_source", libraries, shim = shim, libraries = [file.path for file in libraries])
    output = ctx.actions.declare_file("{}/{}".format(ctx.label.name, shim["soname"]))
    message = "Editing " + output.short_path
    run_job(ctx, "finish_shim", [compiled], output, "Patchelf", message, shim = shim, compiled = compiled.path)
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output]))]

dlopen_shim = rule_with_compiler(
    _dlopen_shim_impl,
    doc = "Writes the shim to `NAME/SONAME`. It must end up beside the libraries, which bear their SONAMEs.",
    attrs = {
        "srcs": attr.label_list(allow_files = True, doc = "The bundle's files. Only shared libraries count."),
        "function": attr.string(mandatory = True, doc = "What to rename `dlopen` to, in the files that need the shim."),
        "soname": attr.string(doc = "By default `libNAME.so`."),
        "redirects": attr.string_dict(doc = "Further file names, and where they lead from the shim's directory."),
    },
)
