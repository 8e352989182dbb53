"""How a rule gets at the C++ toolchain."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "CPP_TOOLCHAIN_TYPE", "use_cpp_toolchain", _find = "find_cpp_toolchain")

CC_TOOLCHAIN_TYPE = Label(CPP_TOOLCHAIN_TYPE)
CC_TOOLCHAIN_ATTRS = {"_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain")}

find_cc_toolchain = _find
find_cpp_toolchain = _find

def use_cc_toolchain(mandatory = True):
    return use_cpp_toolchain(mandatory)
