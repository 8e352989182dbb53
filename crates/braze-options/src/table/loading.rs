//! Flags that decide which repositories, packages and targets a command sees.

use super::define::*;
use crate::{Commands, Kind, Stage};

pub const GROUPS: &[Group] = &[
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Loading,
        flags: &[
            list("aspects").commas().does("Aspects to apply to the requested targets: FILE%NAME"),
            pairs("aspects_parameters").does("Sets an attribute of those aspects: NAME=VALUE"),
            on("build").does("Runs the actions; --nobuild stops after analysis"),
            off("build_manual_tests").does("Builds tests tagged manual when a wildcard matches them"),
            text("build_tag_filters").commas().does("Builds only targets with one of these tags, and none with a -TAG"),
            off("build_tests_only").does("Builds only the tests that will run"),
            list("output_groups").commas().does("The output groups to build; +NAME adds one and -NAME removes one"),
            off("run_validations")
                .since(&[(5, ON)])
                .formerly(&["experimental_run_validations"])
                .does("Also builds the _validation output group"),
            off("skip_incompatible_explicit_targets")
                .does("Skips a named target that does not fit the platform, rather than failing"),
            text("target_pattern_file").default("").does("Reads the target patterns from a file, one a line"),
            text("test_lang_filters").commas().does("Runs only tests of these languages, and none of a -LANGUAGE"),
            text("test_size_filters").commas().default("").does("Runs only tests of these sizes, and none of a -SIZE"),
            text("test_tag_filters").commas().does("Runs only tests with one of these tags, and none with a -TAG"),
            text("test_timeout_filters")
                .commas()
                .default("")
                .does("Runs only tests with these timeouts, and none with a -TIMEOUT"),
            on("analyze").unsupported(),
            off("compile_one_dependency").unsupported(),
            on("expand_test_suites").unsupported(),
            on("experimental_skyframe_target_pattern_evaluator"),
        ],
    },
    Group {
        commands: Commands::EVERY,
        stage: Stage::Loading,
        flags: &[
            list("allow_yanked_versions").does("Yanked versions to accept, as MODULE@VERSION or all"),
            choice("check_bazel_compatibility", &["error", "warning", "off"])
                .does("What to do when a module asks for another Bazel version"),
            on("check_bzl_visibility").does("Fails on a load of a .bzl file that is not visible"),
            choice("check_direct_dependencies", &["warning", "off", "error"])
                .does("What to do when a direct dependency resolves to another version"),
            list("distdir")
                .formerly(&["experimental_distdir"])
                .does("A folder to look for archives in before downloading them"),
            text("downloader_config")
                .formerly(&["experimental_downloader_config"])
                .does("A file of rules that rewrite, allow and block URLs"),
            off("enable_bzlmod").since(&[(7, ON)]).formerly(&["experimental_enable_bzlmod"]).does("Reads MODULE.bazel"),
            on("enable_workspace").since(&[(8, OFF)]).does("Reads WORKSPACE"),
            int("experimental_repository_downloader_retries", "0")
                .since(&[(8, Some("5"))])
                .does("How often a broken download is tried again"),
            off("ignore_dev_dependency").does("Leaves out the main module's development dependencies"),
            off("incompatible_disallow_empty_glob")
                .since(&[(8, ON)])
                .does("Fails on a glob that matches nothing, unless it allows that"),
            off("incompatible_repo_env_ignores_action_env")
                .since(&[(9, ON)])
                .does("Keeps --action_env away from repository rules"),
            pairs("inject_repository").does("Adds a folder as a repository of the main module: NAME=DIR"),
            choice("lockfile_mode", &["update", "refresh", "error", "off"])
                .does("Whether MODULE.bazel.lock is read; it is never written"),
            list("override_module").does("Uses a folder as a module: NAME=DIR"),
            list("override_repository").does("Uses a folder as a repository: NAME=DIR"),
            list("registry").does("A module registry; the first that has a module wins"),
            list("repo_env").does("Sets NAME=VALUE for repository rules; NAME alone passes your value on"),
            text("repository_cache")
                .formerly(&["experimental_repository_cache"])
                .does("Where downloads are kept; empty turns that off"),
            text("experimental_builtins_bzl_path").default("").since(&[(5, Some("%bundled%"))]).unsupported(),
            list("experimental_builtins_injection_override").commas().unsupported(),
            off("experimental_dormant_deps").unsupported(),
            off("experimental_isolated_extension_usages"),
            off("experimental_repository_ctx_execute_wasm").unsupported(),
            text("experimental_resolved_file_instead_of_workspace").default("").unsupported(),
            off("experimental_sibling_repository_layout").unsupported(),
            off("experimental_single_package_toolchain_binding").unsupported(),
            list("module_mirrors").commas().does("Mirrors of the archives that registries name"),
            off("repository_disable_download")
                .formerly(&["experimental_repository_disable_download"])
                .does("The same as --offline"),
            text("vendor_dir").does("Takes downloads from a folder that 'braze vendor' filled"),
            off("add_go_exec_groups_to_binary_rules"),
            off("allow_experimental_loads"),
            on("experimental_action_resource_set"),
            on("experimental_analysis_test_call"),
            on("experimental_build_setting_api"),
            off("experimental_builtins_dummy"),
            on("experimental_bzl_visibility"),
            off("experimental_cc_shared_library"),
            text("experimental_cc_skylark_api_enabled_packages").commas(),
            off("experimental_cc_static_library"),
            on("experimental_check_external_repository_files"),
            off("experimental_disable_external_package"),
            off("experimental_enable_android_migration_apis"),
            on("experimental_enable_first_class_macros"),
            off("experimental_enable_scl_dialect").since(&[(8, ON)]),
            on("experimental_enable_starlark_set"),
            off("experimental_get_fixed_configured_action_env"),
            off("experimental_google_legacy_api"),
            off("experimental_java_library_export"),
            on("experimental_java_proto_library_default_has_services"),
            on("experimental_lazy_template_expansion"),
            off("experimental_platforms_api"),
            off("experimental_repo_remote_exec"),
            off("experimental_repository_cache_hardlinks"),
            off("experimental_repository_cache_urls_as_default_canonical_id").since(&[(7, ON)]),
            text("experimental_repository_hash_file"),
            off("experimental_rule_extension_api").since(&[(8, ON)]),
            text("experimental_scale_timeouts"),
            off("experimental_starlark_type_checking"),
            on("experimental_starlark_type_syntax"),
            off("experimental_starlark_types"),
            text("experimental_starlark_types_allowed_paths").commas(),
            list("experimental_verify_repository_rules"),
            text("experimental_worker_for_repo_fetching"),
            off("incompatible_allow_tags_propagation")
                .since(&[(7, ON)])
                .formerly(&["experimental_allow_tags_propagation"]),
            on("incompatible_always_check_depset_elements"),
            text("incompatible_autoload_externally").commas(),
            on("incompatible_depset_for_java_output_source_jars"),
            on("incompatible_depset_for_libraries_to_link_getter"),
            off("incompatible_disable_autoloads_in_main_repo").since(&[(9, ON)]),
            off("incompatible_disable_native_repo_rules"),
            off("incompatible_disable_non_executable_java_binary"),
            off("incompatible_disable_objc_library_transition").since(&[(7, ON)]),
            off("incompatible_disable_starlark_host_transitions"),
            off("incompatible_disable_target_default_provider_fields"),
            off("incompatible_disable_target_provider_fields"),
            text("incompatible_disable_transitions_on").commas(),
            on("incompatible_disallow_ctx_resolve_tools"),
            on("incompatible_disallow_legacy_javainfo"),
            off("incompatible_disallow_struct_provider_syntax")
                .since(&[(8, ON)])
                .does("Fails on a rule that returns a struct"),
            on("incompatible_disallow_symlink_file_to_dir"),
            on("incompatible_do_not_split_linking_cmdline"),
            on("incompatible_enable_deprecated_label_apis"),
            off("incompatible_enable_proto_toolchain_resolution")
                .since(&[(9, ON)])
                .does("Finds protoc and the runtimes of protocol buffers as toolchains"),
            flag("incompatible_enforce_starlark_utf8", Kind::Switch(&["error", "off", "warning"])).default("warning"),
            off("incompatible_existing_rules_immutable_view").since(&[(6, ON)]),
            off("incompatible_fail_on_unknown_attributes").since(&[(7, ON)]),
            on("incompatible_fix_package_group_reporoot_syntax"),
            off("incompatible_java_common_parameters").since(&[(5, ON)]),
            off("incompatible_java_info_merge_runtime_module_flags"),
            on("incompatible_locations_prefers_executable"),
            off("incompatible_merge_fixed_and_default_shell_env")
                .since(&[(7, ON)])
                .does("Keeps an action's env under use_default_shell_env"),
            on("incompatible_new_actions_api"),
            on("incompatible_no_attr_license"),
            off("incompatible_no_implicit_file_export").does("Makes a source file private unless it is exported"),
            off("incompatible_no_implicit_watch_label").since(&[(8, ON)]),
            off("incompatible_no_package_distribs"),
            off("incompatible_no_rule_outputs_param"),
            off("incompatible_objc_provider_remove_linking_info"),
            on("incompatible_package_group_has_public_syntax"),
            on("incompatible_remove_rule_name_parameter"),
            on("incompatible_require_linker_input_cc_api"),
            off("incompatible_resolve_select_keys_eagerly"),
            on("incompatible_run_shell_command_string"),
            on("incompatible_simplify_unconditional_selects_in_rule_attrs"),
            off("incompatible_stop_exporting_build_file_path"),
            off("incompatible_stop_exporting_language_modules"),
            off("incompatible_struct_has_no_methods"),
            off("incompatible_top_level_aspects_require_providers").since(&[(8, ON)]),
            on("incompatible_unambiguous_label_stringification").unsupported(),
            off("incompatible_use_cc_configure_from_rules_cc"),
            off("incompatible_use_plus_in_repo_names").does("Spells canonical repository names as Bazel 8 does"),
            off("incompatible_visibility_private_attributes_at_definition").since(&[(6, ON)]),
            off("internal_starlark_flag_test_canary"),
            on("internal_starlark_utf_8_byte_strings"),
            int("max_computation_steps", "0"),
            int("nested_set_depth_limit", "3500"),
            text("repo_contents_cache").formerly(&["repository_contents_cache"]),
            text("repo_contents_cache_gc_idle_delay"),
            text("repo_contents_cache_gc_max_age"),
            text("repositories_without_autoloads").commas(),
        ],
    },
    Group {
        commands: Commands::LOADING,
        stage: Stage::Loading,
        flags: &[
            text("deleted_packages").commas().repeated().does("Packages whose BUILD files count as missing"),
            on("fetch").does("Fetches missing repositories"),
            off("incompatible_config_setting_private_default_visibility")
                .does("Gives config_setting its package's default visibility"),
            off("incompatible_enforce_config_setting_visibility")
                .since(&[(6, ON)])
                .does("Checks the visibility of select's keys"),
            off("offline").does("Opens no socket, and names the downloads that are missing"),
            pairs("repo_source").does("Takes a repository's download from a folder, keeping its patches: NAME=DIR"),
            text("run_under").does("A command or target to put before tests and the program of 'run'"),
            list("stub_repository").does("Satisfies the loads of a rule set that no built target needs"),
            pairs("system_library").does("Stands a pkg-config package in for a repository: NAME=PACKAGE"),
            text("default_visibility").default("private").unsupported(),
            text("package_path").default("%workspace%").unsupported(),
            on("experimental_check_external_other_files"),
            on("experimental_check_output_files"),
            text("experimental_lazy_macro_expansion_packages"),
            int("experimental_max_directories_to_eagerly_visit_in_globbing", "-1"),
            text("legacy_globbing_threads"),
            on("show_loading_progress"),
        ],
    },
];
