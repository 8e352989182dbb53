//! Flags that would change the result so much that a build without them is of no use.

use super::define::*;
use crate::Command::*;
use crate::{Commands, Handling, Stage};

pub const GROUPS: &[Group] = &[
    group(Commands::BUILDING, Stage::Configuration, Handling::Refused).of(&[
        off("experimental_omitfp"),
        off("experimental_unsupported_and_brittle_include_scanning"),
        text("force_python").accepts(&["PY3"]),
        text("host_force_python").accepts(&["PY3"]),
        on("incompatible_generated_protos_in_virtual_imports"),
        on("incompatible_py3_is_default"),
        on("incompatible_use_python_toolchains"),
        label("python_top"),
        choice("python_version", &["PY3", "PY2"]).accepts(&["PY3"]),
        list("toolchain_resolution_override"),
    ]),
    group(Commands::LOADING, Stage::Configuration, Handling::Refused).of(&[
        label("auto_cpu_environment_group"),
        list("exec_aspects").commas(),
        label("experimental_action_listener").commas().repeated(),
        off("experimental_debug_selects_always_succeed"),
        off("experimental_exclude_defines_from_exec_config"),
        text("experimental_exec_config")
            .since(&[(8, Some("@_builtins//:common/builtin_exec_platforms.bzl%bazel_exec_transition"))]),
        list("experimental_override_platform_cpu_name")
            .formerly(&["experimental_override_name_platform_in_output_dir"]),
        list("experimental_propagate_custom_flag"),
        off("experimental_writable_outputs"),
        on("incompatible_always_include_files_in_data"),
        off("incompatible_exclude_starlark_flags_from_exec_config")
            .formerly(&["experimental_exclude_starlark_flags_from_exec_config"]),
        on("incompatible_target_cpu_from_platform"),
        text("scl_config"),
        label("target_environment").commas().repeated(),
        off("use_target_platform_for_tests"),
    ]),
    group(Commands::BUILDING, Stage::Loading, Handling::Refused).of(&[on("analyze")]),
    group(Commands::EVERY, Stage::Loading, Handling::Refused).of(&[
        text("experimental_builtins_bzl_path").default("").since(&[(5, Some("%bundled%"))]),
        list("experimental_builtins_injection_override").commas(),
        off("experimental_dormant_deps"),
        off("experimental_repository_ctx_execute_wasm"),
        text("experimental_resolved_file_instead_of_workspace").default(""),
        off("experimental_single_package_toolchain_binding"),
        on("incompatible_unambiguous_label_stringification"),
    ]),
    group(Commands::LOADING, Stage::Loading, Handling::Refused)
        .of(&[text("default_visibility").default("private"), text("package_path").default("%workspace%")]),
    group(Commands::BUILDING, Stage::Execution, Handling::Refused).of(&[
        off("check_tests_up_to_date"),
        off("check_up_to_date"),
        text("experimental_docker_image").default(""),
        list("experimental_multi_cpu").commas(),
    ]),
    group(Commands::EVERY, Stage::Execution, Handling::Refused).of(&[off("experimental_strict_repo_env")]),
    group(Commands::QUERYING, Stage::Execution, Handling::Refused).of(&[
        off("experimental_explicit_aspects"),
        on("incompatible_display_source_file_location"),
        on("incompatible_package_group_includes_double_slash"),
        on("proto:flatten_selects"),
        off("proto:include_synthetic_attribute_hash"),
    ]),
    group(Commands::STARTUP, Stage::Execution, Handling::Refused).of(&[text("invocation_policy").default("")]),
    group(Commands::of(&[Mod]), Stage::Execution, Handling::Refused).of(&[
        off("all_repos"),
        off("all_visible_repos"),
        text("base_module"),
        text("extension_filter").commas(),
        text("extension_info").default("hidden"),
        off("include_builtin"),
        off("include_unused"),
    ]),
];
