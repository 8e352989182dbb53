"""Helpers for repository rules that describe a toolchain."""

load(
    "@bazel_tools//tools/cpp:lib_cc_configure.bzl",
    _get_cpu_value = "get_cpu_value",
    _auto_configure_fail = "auto_configure_fail",
    _auto_configure_warning = "auto_configure_warning",
    _is_cc_configure_debug = "is_cc_configure_debug",
    _auto_configure_warning_maybe = "auto_configure_warning_maybe",
    _escape_string = "escape_string",
    _split_escaped = "split_escaped",
    _get_starlark_list = "get_starlark_list",
    _resolve_labels = "resolve_labels",
    _get_env_var = "get_env_var",
    _which = "which",
    _which_cmd = "which_cmd",
    _execute = "execute",
    _write_builtin_include_directory_paths = "write_builtin_include_directory_paths",
)

get_cpu_value = _get_cpu_value
auto_configure_fail = _auto_configure_fail
auto_configure_warning = _auto_configure_warning
is_cc_configure_debug = _is_cc_configure_debug
auto_configure_warning_maybe = _auto_configure_warning_maybe
escape_string = _escape_string
split_escaped = _split_escaped
get_starlark_list = _get_starlark_list
resolve_labels = _resolve_labels
get_env_var = _get_env_var
which = _which
which_cmd = _which_cmd
execute = _execute
write_builtin_include_directory_paths = _write_builtin_include_directory_paths
