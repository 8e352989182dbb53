"""Where the proto rules get protoc and the C++ runtime: from flags, or by toolchain resolution."""

load("//:proto/common.bzl", "ProtoLangToolchainInfo")

_RESOLVES = _braze.resolves_proto_toolchains

_IS_IN_PROTOBUF = native.bazel_version[0] not in "567"
_PROTOC_TYPE = "@protobuf//bazel/private:proto_toolchain_type" if _IS_IN_PROTOBUF else "@rules_proto//proto:toolchain_type"
_CC_TYPE = "@protobuf//bazel/private:cc_toolchain_type" if _IS_IN_PROTOBUF else "@rules_cc//cc/proto:toolchain_type"

PROTOC_TOOLCHAINS = [_PROTOC_TYPE] if _RESOLVES else []
PROTOC_ATTRS = {} if _RESOLVES else {
    "_proto_compiler": attr.label(
        default = configuration_field("proto", "proto_compiler"),
        cfg = "exec",
        executable = True,
        allow_files = True,
    ),
}

CC_TOOLCHAINS = [_CC_TYPE] if _RESOLVES else []
CC_ATTRS = {} if _RESOLVES else {"_language": attr.label(default = configuration_field("proto", "proto_toolchain_for_cc"))}

def protoc(ctx):
    """The compiler and its options, for a rule with PROTOC_ATTRS and PROTOC_TOOLCHAINS."""
    if _RESOLVES:
        return ctx.toolchains[_PROTOC_TYPE].proto
    return struct(proto_compiler = ctx.attr._proto_compiler.files_to_run, protoc_opts = ctx.fragments.proto.experimental_protoc_opts)

def cc_language(ctx):
    """For an aspect with CC_ATTRS and CC_TOOLCHAINS."""
    return ctx.toolchains[_CC_TYPE].proto if _RESOLVES else ctx.attr._language[ProtoLangToolchainInfo]
