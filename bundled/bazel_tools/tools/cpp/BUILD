load(":cc_flags_supplier.bzl", "cc_flags_supplier")
load(":compiler_flag.bzl", "compiler_flag")

package(default_visibility = ["//visibility:public"])

exports_files(glob([
    "*.bzl",
    "*.tpl",
    "*.sh",
]))

filegroup(
    name = "bzl_srcs",
    srcs = glob(["*.bzl"]),
)

toolchain_type(name = "toolchain_type")

toolchain_type(name = "cc_runtimes_toolchain_type")

toolchain_type(name = "test_runner_toolchain_type")

# The default of --crosstool_top.
alias(
    name = "toolchain",
    actual = "@local_config_cc//:toolchain",
)

cc_toolchain_alias(name = "current_cc_toolchain")

cc_toolchain_alias(
    name = "optional_current_cc_toolchain",
    mandatory = False,
)

alias(
    name = "current_cc_host_toolchain",
    actual = ":current_cc_toolchain",
)

cc_libc_top_alias(name = "current_libc_top")

compiler_flag(name = "compiler")

cc_flags_supplier(name = "cc_flags")

constraint_setting(name = "cc_compiler")

[
    constraint_value(
        name = compiler,
        constraint_setting = ":cc_compiler",
    )
    for compiler in [
        "clang",
        "clang-cl",
        "gcc",
        "mingw",
        "msvc",
        "msys",
    ]
]

# Every program depends on these two, so that a flag can link something into all of them.
cc_library(name = "malloc")

cc_library(
    name = "link_extra_lib",
    deps = [":link_extra_libs"],
)

label_flag(
    name = "link_extra_libs",
    build_setting_default = ":empty_lib",
)

cc_library(name = "empty_lib")

filegroup(name = "empty")

# Rules written for Bazel 6 pass it to cc_common, which never runs it.
filegroup(
    name = "grep-includes",
    srcs = ["grep-includes.sh"],
)

alias(
    name = "host_xcodes",
    actual = "//tools/osx:host_xcodes",
)

# The cc_toolchain of rules_cc depends on these.
[
    filegroup(
        name = tool,
        srcs = [script],
    )
    for tool, script in {
        "aggregate-ddi": "aggregate_ddi.py",
        "generate-modmap": "generate_modmap.py",
        "interface_library_builder": "build_interface_so",
        "link_dynamic_library": "link_dynamic_library.sh",
    }.items()
]
