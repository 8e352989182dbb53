"""What this folder adds to BUILD and .bzl files.

This file runs at every start, so it loads only what .bzl files can see without a call. A rule is named by its
file, which is loaded when the rule is first called.
"""

load("//:proto/common.bzl", "proto_common")
load("//:proto/info.bzl", "ProtoInfo")
load("//:python/internal.bzl", "py_internal")
load("//:python/providers.bzl", "PyCcLinkParamsProvider", "PyInfo", "PyRuntimeInfo")
load("//:unsupported/modules.bzl", "UNSUPPORTED_GLOBALS", "UNSUPPORTED_RULES")

exported_toplevels = UNSUPPORTED_GLOBALS | {
    "ProtoInfo": ProtoInfo,
    "PyCcLinkParamsProvider": PyCcLinkParamsProvider,
    "PyInfo": PyInfo,
    "PyRuntimeInfo": PyRuntimeInfo,
    "cc_proto_aspect": None,  # Loaded when a file names it, as it must see the CcInfo of rules_cc.
    "proto_common": proto_common,
    "proto_common_do_not_use": proto_common,
    "py_internal": py_internal,
}

exported_rules = {name: "//:unsupported/rules.bzl" for name in UNSUPPORTED_RULES} | {
    "cc_proto_library": "//:proto/cc_proto_library.bzl",
    "java_binary": "//:java/binary.bzl",
    "java_import": "//:java/library.bzl",
    "java_library": "//:java/library.bzl",
    "java_runtime": "//:java/runtime.bzl",
    "proto_lang_toolchain": "//:proto/proto_lang_toolchain.bzl",
    "proto_library": "//:proto/proto_library.bzl",
    "py_binary": "//:python/py_binary.bzl",
    "py_library": "//:python/py_library.bzl",
    "py_runtime": "//:python/py_runtime.bzl",
    "py_test": "//:python/py_binary.bzl",
}
