load(":toolchain.bzl", "py_runtime_pair", "python_version", "runtime_on_path")

package(default_visibility = ["//visibility:public"])

exports_files(["python_bootstrap_template.txt"])

filegroup(
    name = "bzl_srcs",
    srcs = glob(["*.bzl"]),
)

toolchain_type(name = "toolchain_type")

constraint_setting(name = "py2_interpreter_path")

constraint_setting(name = "py3_interpreter_path")

runtime_on_path(name = "python3")

py_runtime_pair(
    name = "runtimes",
    py3_runtime = ":python3",
)

[toolchain(
    name = name,
    toolchain = ":runtimes",
    toolchain_type = ":toolchain_type",
) for name in ("autodetecting_toolchain", "autodetecting_toolchain_nonstrict")]

python_version(name = "python_version")

[config_setting(
    name = version,
    flag_values = {":python_version": version},
) for version in ("PY2", "PY3")]
