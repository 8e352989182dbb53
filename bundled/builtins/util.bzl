"""Helpers for the rules of this folder."""

def join_paths(*parts):
    return "/".join([part for part in parts if part and part != "."])

def normalize(path):
    """Removes `.`, `..` and doubled slashes from a relative path. A `..` that cannot be resolved stays."""
    parts = []
    for part in path.split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)

def short_label(label):
    """The label as a user would type it."""
    return "{}//{}:{}".format(label.workspace_name and "@" + label.workspace_name, label.package, label.name)

def find_cpp_toolchain(ctx, *, mandatory = True):
    """By platform, or else from the attribute _cc_toolchain, which follows --crosstool_top."""
    if hasattr(ctx.attr, "_cc_toolchain") and not cc_common.is_cc_toolchain_resolution_enabled_do_not_use(ctx = ctx):
        return ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    toolchain = ctx.toolchains["@bazel_tools//tools/cpp:toolchain_type"]
    if mandatory and not toolchain:
        fail("no C++ toolchain was found")
    return getattr(toolchain, "cc", toolchain)
