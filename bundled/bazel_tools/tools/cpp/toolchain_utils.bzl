"""How a rule gets at the C++ toolchain."""

CPP_TOOLCHAIN_TYPE = "@bazel_tools//tools/cpp:toolchain_type"

def use_cpp_toolchain(mandatory = False):
    """What a rule that calls find_cpp_toolchain lists in its `toolchains`."""
    return [config_common.toolchain_type(Label(CPP_TOOLCHAIN_TYPE), mandatory = mandatory)]

def find_cpp_toolchain(ctx, *, mandatory = True):
    """Returns the CcToolchainInfo, or None if there is none and it is not mandatory."""
    if not cc_common.is_cc_toolchain_resolution_enabled_do_not_use(ctx = ctx):
        if hasattr(ctx.attr, "_cc_toolchain"):
            return ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
        if mandatory:
            fail("give the rule the attribute `_cc_toolchain = attr.label(default = \"@bazel_tools//tools/cpp:current_cc_toolchain\")`")
        return None

    if Label(CPP_TOOLCHAIN_TYPE) not in ctx.toolchains:
        fail("add \"{}\" to the rule's `toolchains`".format(CPP_TOOLCHAIN_TYPE))
    found = ctx.toolchains[Label(CPP_TOOLCHAIN_TYPE)]
    if found == None and mandatory:
        fail("no registered C++ toolchain suits {}".format(ctx.label))
    return found.cc if hasattr(found, "cc_provider_in_toolchain") else found
