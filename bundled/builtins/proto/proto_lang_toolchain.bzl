"""proto_lang_toolchain"""

load("//:proto/common.bzl", "ProtoLangToolchainInfo")
load("//:proto/info.bzl", "ProtoInfo")
load("//:proto/toolchains.bzl", "PROTOC_ATTRS", "PROTOC_TOOLCHAINS", "protoc")

def language_info(ctx, out_flag, mnemonic, progress_message, plugin = None, plugin_flag = "", runtime = None, provided = []):
    """For a rule that has PROTOC_ATTRS and PROTOC_TOOLCHAINS."""
    return ProtoLangToolchainInfo(
        allowlist_different_package = getattr(ctx.attr, "allowlist_different_package", None),
        mnemonic = mnemonic,
        out_replacement_format_flag = out_flag,
        output_files = getattr(ctx.attr, "output_files", "single"),
        plugin = plugin,
        plugin_format_flag = plugin_flag,
        progress_message = progress_message,
        proto_compiler = protoc(ctx).proto_compiler,
        protoc_opts = protoc(ctx).protoc_opts,
        provided_proto_sources = provided,
        runtime = runtime,
        toolchain_type = ctx.attr.toolchain_type.label if getattr(ctx.attr, "toolchain_type", None) else None,
    )

def _proto_lang_toolchain(ctx):
    if "$(PLUGIN_OUT)" in ctx.attr.command_line:
        fail("$(PLUGIN_OUT) is not supported: use $(OUT)", attr = "command_line")
    provided = depset(transitive = [library[ProtoInfo].transitive_sources for library in ctx.attr.blacklisted_protos])
    info = language_info(
        ctx,
        ctx.attr.command_line.replace("$(OUT)", "%s"),
        ctx.attr.mnemonic,
        ctx.attr.progress_message,
        plugin = ctx.attr.plugin and ctx.attr.plugin.files_to_run,
        plugin_flag = ctx.attr.plugin_format_flag,
        runtime = ctx.attr.runtime,
        provided = provided.to_list(),
    )
    return [info, platform_common.ToolchainInfo(proto = info)]

proto_lang_toolchain = rule(
    _proto_lang_toolchain,
    attrs = PROTOC_ATTRS | {
        "allowlist_different_package": attr.label(),
        "blacklisted_protos": attr.label_list(providers = [ProtoInfo]),
        "command_line": attr.string(mandatory = True),
        "mnemonic": attr.string(default = "GenProto"),
        "output_files": attr.string(default = "legacy", values = ["single", "multiple", "legacy"]),
        "plugin": attr.label(cfg = "exec", executable = True),
        "plugin_format_flag": attr.string(),
        "progress_message": attr.string(default = "Generating proto_library %{label}"),
        "runtime": attr.label(),
        "toolchain_type": attr.label(),
    },
    fragments = ["proto"],
    provides = [ProtoLangToolchainInfo],
    toolchains = PROTOC_TOOLCHAINS,
)
