load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

filegroup(name = "empty")

filegroup(
    name = "compiler_deps",
    srcs = glob(["builtin_include_directory_paths", "*.sh"], allow_empty = True),
)

cc_toolchain_config(
%{config})

cc_toolchain(
    name = "cc-compiler-%{cpu}",
    all_files = ":compiler_deps",
    ar_files = ":compiler_deps",
    as_files = ":compiler_deps",
    compiler_files = ":compiler_deps",
    dwp_files = ":empty",
    linker_files = ":compiler_deps",
    module_map = %{module_map},
    objcopy_files = ":empty",
    strip_files = ":empty",
    supports_header_parsing = %{parses_headers},
    toolchain_config = %{identifier},
    toolchain_identifier = %{identifier},
)

cc_toolchain_suite(
    name = "toolchain",
    toolchains = {
        "%{cpu}" + compiler: ":cc-compiler-%{cpu}"
        for compiler in ["", "|%{compiler}"]
    },
)
