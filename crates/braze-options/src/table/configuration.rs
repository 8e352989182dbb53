//! Flags of the build configuration for Linux: the core, platforms, C++, protocol buffers and Python.

use super::define::*;
use crate::{Commands, Kind, Stage};

const HOST_CPU: &str = if cfg!(target_arch = "x86_64") { "k8" } else { std::env::consts::ARCH };

pub const GROUPS: &[Group] = &[
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Configuration,
        flags: &[
            text("compiler").does("The C++ compiler, as config_setting and cc_toolchain_suite see it"),
            list("conlyopt").does("Adds an option to C compiles"),
            list("copt").does("Adds an option to C and C++ compiles"),
            label("crosstool_top")
                .default("@bazel_tools//tools/cpp:toolchain")
                .does("The cc_toolchain_suite, where toolchains are not resolved by platform"),
            label("custom_malloc").does("A library that replaces every program's malloc"),
            list("cxxopt").does("Adds an option to C++ compiles"),
            choice("dynamic_mode", &["default", "off", "fully"])
                .does("Whether programs link their dependencies as shared libraries"),
            choice("external_warnings", &["keep", "allow"])
                .does("allow takes -Werror out of other repositories' compiles"),
            text("extra_execution_platforms")
                .commas()
                .does("Execution platforms to consider before the registered ones"),
            list("extra_toolchains").commas().does("Toolchains to consider before the registered ones"),
            text("fission")
                .commas()
                .default("no")
                .does("Splits debug information into .dwo files: yes, no, or compilation modes"),
            off("force_pic").does("Compiles all code position-independent"),
            text("host_compiler").does("Like --compiler, for tools"),
            list("host_conlyopt").does("Like --conlyopt, for tools"),
            list("host_copt").does("Like --copt, for tools"),
            label("host_crosstool_top").does("Like --crosstool_top, for tools"),
            list("host_cxxopt").does("Like --cxxopt, for tools"),
            list("host_linkopt").does("Like --linkopt, for tools"),
            list("host_per_file_copt").does("Like --per_file_copt, for tools"),
            label("host_platform")
                .formerly(&["experimental_host_platform"])
                .does("The platform that describes this machine"),
            off("incompatible_default_to_explicit_init_py").does("Adds no empty __init__.py files to runfiles"),
            off("incompatible_enable_cc_toolchain_resolution")
                .since(&[(7, ON)])
                .does("Picks the C++ toolchain by platform, not by --crosstool_top"),
            on("incompatible_remove_legacy_whole_archive").does("Links a shared library without --whole-archive"),
            off("incompatible_strict_action_env")
                .since(&[(9, ON)])
                .formerly(&["experimental_strict_action_env"])
                .does("Gives actions a fixed PATH and no LD_LIBRARY_PATH"),
            off("incompatible_use_host_features").since(&[(7, ON)]).does("Keeps --features away from tools"),
            on("legacy_whole_archive")
                .does("With --noincompatible_remove_legacy_whole_archive, links shared libraries whole"),
            list("linkopt").does("Adds an option to links"),
            list("per_file_copt").does("Adds options where a label or file matches: REGEX,-REGEX@OPTION,OPTION"),
            label("platforms").commas().formerly(&["experimental_platforms"]).does("The platform to build for"),
            off("process_headers_in_dependencies").does("Checks that headers compile alone, where parse_headers is on"),
            label("proto_compiler")
                .default("@com_google_protobuf//:protoc")
                .since(&[(6, Some("@bazel_tools//tools/proto:protoc"))])
                .does("The protoc that proto rules run"),
            label("proto_toolchain_for_cc")
                .default("@com_google_protobuf//:cc_toolchain")
                .since(&[(6, Some("@bazel_tools//tools/proto:cc_toolchain"))])
                .does("The proto_lang_toolchain of cc_proto_library"),
            list("protocopt").does("Adds an option to protoc"),
            text("shell_executable").does("The shell that runs genrules and shell actions"),
            off("site_toolchain").does("Takes CC, CXX, CFLAGS, LDFLAGS, CPATH and their kin from the environment"),
            on("start_end_lib").does("Links objects between --start-lib and --end-lib, and so makes no archives"),
            choice("strip", &["sometimes", "always", "never"])
                .does("Strips debug information at the link; sometimes means in fastbuild"),
            list("stripopt").does("Adds an option to the making of NAME.stripped"),
            auto("build_python_zip").unsupported_but(&["false"]),
            off("build_test_dwp").unsupported(),
            text("cc_output_directory_tag").default("").does("Adds to the name of the output folder, after the CPU"),
            text("cc_proto_library_header_suffixes")
                .commas()
                .default(".pb.h")
                .does("The endings of the headers that cc_proto_library makes"),
            text("cc_proto_library_source_suffixes")
                .commas()
                .default(".pb.cc")
                .does("The endings of the sources that cc_proto_library makes"),
            text("cs_fdo_absolute_path").unsupported(),
            text("cs_fdo_instrument").unsupported(),
            label("cs_fdo_profile").unsupported(),
            label("experimental_add_exec_constraints_to_targets").repeated().unsupported(),
            off("experimental_cpp_modules").unsupported(),
            off("experimental_omitfp").unsupported(),
            off("experimental_proto_descriptor_sets_include_source_info")
                .does("Keeps comments and positions in descriptor sets"),
            on("experimental_python_import_all_repositories").unsupported(),
            off("experimental_save_feature_state").unsupported(),
            off("experimental_unsupported_and_brittle_include_scanning").unsupported(),
            text("fdo_instrument").unsupported(),
            text("fdo_optimize").unsupported(),
            label("fdo_prefetch_hints").unsupported(),
            label("fdo_profile").unsupported(),
            text("force_python").unsupported_but(&["PY3"]),
            text("grte_top").unsupported(),
            text("host_force_python").unsupported_but(&["PY3"]),
            text("host_grte_top").unsupported(),
            on("incompatible_dont_enable_host_nonhost_crosstool_features").unsupported_but(&["true"]),
            on("incompatible_generated_protos_in_virtual_imports").unsupported(),
            on("incompatible_use_python_toolchains").unsupported_but(&["true"]),
            list("ltobackendopt").unsupported(),
            list("ltoindexopt").unsupported(),
            label("memprof_profile").unsupported(),
            text("minimum_os_version").does("A value for rules, which read it from ctx.fragments.cpp"),
            list("per_file_ltobackendopt").unsupported(),
            text("platform_mappings").does("The file that maps platforms to flags and back, if not platform_mappings"),
            label("propeller_optimize").unsupported(),
            text("propeller_optimize_absolute_cc_profile").unsupported(),
            text("propeller_optimize_absolute_ld_profile").unsupported(),
            text("python_path")
                .does("A value for rules_python, which takes it where no toolchain names an interpreter"),
            label("python_top").unsupported(),
            flag("python_version", Kind::Choice(&["PY3", "PY2"])).unsupported_but(&["PY3"]),
            off("save_temps").unsupported(),
            text("toolchain_resolution_debug").default("-.*").skipped(),
            list("toolchain_resolution_override").unsupported(),
            label("xbinary_fdo").unsupported(),
            off("apple_enable_auto_dsym_dbg"),
            off("apple_generate_dsym"),
            on("cc_dotd_files"),
            off("cc_include_scanning"),
            on("check_fileset_dependencies_recursively"),
            off("collapse_duplicate_defines"),
            on("compress_in_memory_genquery_results"),
            label("coverage_output_generator").default("@bazel_tools//tools/test:lcov_merger"),
            label("coverage_report_generator").default("@bazel_tools//tools/test:coverage_report_generator"),
            label("coverage_support").default("@bazel_tools//tools/test:coverage_support"),
            on("defer_param_files"),
            on("enable_fdo_profile_absolute_path"),
            on("enable_propeller_optimize_absolute_paths"),
            on("enable_remaining_fdo_absolute_paths"),
            off("enforce_transitive_configs_for_config_feature_flag"),
            on("experimental_build_transitive_python_runfiles")
                .since(&[(7, OFF)])
                .formerly(&["incompatible_build_transitive_python_runfiles"]),
            off("experimental_cc_implementation_deps").since(&[(6, ON)]),
            off("experimental_cc_shared_library_debug"),
            off("experimental_cpp_compile_argv_ignore_param_file"),
            off("experimental_cpp_compile_resource_estimation"),
            off("experimental_enable_target_export_check"),
            off("experimental_exec_config_diff"),
            off("experimental_generate_llvm_lcov"),
            auto("experimental_genquery_use_graphless_query").default("false").since(&[(5, Some("auto"))]),
            on("experimental_includes_attribute_subpackage_traversal"),
            off("experimental_inmemory_dotd_files").since(&[(6, ON)]),
            off("experimental_java_proto_add_allowed_public_imports"),
            off("experimental_link_static_libraries_once")
                .since(&[(7, ON)])
                .does("Fails when two shared libraries link the same static one"),
            off("experimental_objc_include_scanning"),
            off("experimental_parse_headers_skipped_if_corresponding_srcs_found"),
            off("experimental_platform_cc_test"),
            off("experimental_proto_extra_actions"),
            off("experimental_py_binaries_include_label"),
            off("experimental_skip_runfiles_manifests"),
            off("experimental_skip_ttvs_for_genquery").since(&[(8, ON)]),
            on("experimental_skyframe_native_filesets"),
            off("experimental_starlark_cc_import"),
            off("experimental_use_cpp_compile_action_args_params_file"),
            off("experimental_use_llvm_covmap"),
            off("experimental_use_sh_binary_stub_script"),
            on("incompatible_allow_python_version_transitions"),
            on("incompatible_auto_configure_host_platform"),
            on("incompatible_avoid_conflict_dlls"),
            off("incompatible_check_visibility_for_toolchains"),
            on("incompatible_disable_expand_if_all_available_in_flag_set"),
            on("incompatible_disable_legacy_cc_provider"),
            on("incompatible_disable_nocopts"),
            on("incompatible_disallow_legacy_py_provider"),
            on("incompatible_disallow_unsound_directory_outputs"),
            off("incompatible_enable_cc_test_feature"),
            on("incompatible_force_strict_header_check_from_starlark"),
            expands("incompatible_genquery_use_graphless_query", &[]),
            off("incompatible_load_cc_rules_from_bzl"),
            off("incompatible_macos_set_install_name").since(&[(8, ON)]),
            on("incompatible_make_thinlto_command_lines_standalone"),
            on("incompatible_py2_outputs_are_suffixed"),
            on("incompatible_py3_is_default").unsupported(),
            on("incompatible_python_disable_py2"),
            off("incompatible_python_disallow_native_rules"),
            on("incompatible_remove_cpu_and_compiler_attributes_from_cc_toolchain"),
            on("incompatible_remove_ctx_bazel_py_fragment"),
            on("incompatible_remove_ctx_py_fragment"),
            on("incompatible_remove_old_python_version_api"),
            on("incompatible_require_ctx_in_configure_features"),
            off("incompatible_strict_conflict_checks")
                .since(&[(7, ON)])
                .formerly(&["experimental_strict_conflict_checks"]),
            off("incompatible_use_cpp_compile_header_mnemonic"),
            off("incompatible_use_platforms_repo_for_constraints").since(&[(6, ON)]),
            on("incompatible_use_specific_tool_files"),
            off("incompatible_use_toolchain_resolution_for_java_rules").since(&[(5, ON)]),
            on("incompatible_validate_top_level_header_inclusions"),
            on("interface_shared_objects"),
            expands("noincompatible_genquery_use_graphless_query", &[]),
            off("objc_enable_binary_stripping"),
            off("objc_generate_linkmap"),
            on("objc_use_dotd_pruning"),
            list("objccopt"),
            on("proto_profile"),
            label("proto_profile_path"),
            label("proto_toolchain_for_j2objc").default("@bazel_tools//tools/j2objc:j2objc_proto_toolchain"),
            label("proto_toolchain_for_java")
                .default("@com_google_protobuf//:java_toolchain")
                .since(&[(6, Some("@bazel_tools//tools/proto:java_toolchain"))]),
            label("proto_toolchain_for_javalite")
                .default("@com_google_protobuf//:javalite_toolchain")
                .since(&[(6, Some("@bazel_tools//tools/proto:javalite_toolchain"))]),
            text("python2_path"),
            text("python3_path"),
            label("python_native_rules_allowlist"),
            on("share_native_deps"),
            text("strict_proto_deps")
                .default("error")
                .does("Unless off, a .proto file may import only from direct dependencies"),
            text("strict_public_imports").default("off"),
            off("strict_system_includes"),
            label("target_platform_fallback")
                .default("@bazel_tools//platforms:target_platform")
                .since(&[(6, Some("@local_config_platform//:host"))]),
        ],
    },
    Group {
        commands: Commands::LOADING,
        stage: Stage::Configuration,
        flags: &[
            list("action_env").does("Sets NAME=VALUE in the actions of targets; NAME alone passes your value on"),
            off("allow_analysis_failures").does("Hands a target's failure to its dependents as AnalysisFailureInfo"),
            on("check_visibility").does("Fails on a dependency that is not visible"),
            choice("compilation_mode", &["fastbuild", "dbg", "opt"])
                .short('c')
                .does("Trades the speed of the build, debugging and the speed of the program"),
            text("cpu").default(HOST_CPU).does("The target CPU, as config_setting and cc_toolchain_suite see it"),
            pairs("define").does("Sets a Make variable, which config_setting's define_values can test"),
            list("features").does("Turns a feature on for all targets, or off with a leading '-'"),
            list("host_action_env").does("Like --action_env, for the actions that build tools"),
            choice("host_compilation_mode", &["opt", "fastbuild", "dbg"]).does("Like --compilation_mode, for tools"),
            text("host_cpu").default(HOST_CPU).does("Like --cpu, for tools"),
            list("host_features").does("Like --features, for tools"),
            on("incompatible_merge_genfiles_directory").does("Puts generated files in bazel-bin"),
            on("legacy_external_runfiles")
                .since(&[(8, OFF)])
                .does("Also links other repositories' runfiles under external/"),
            list("modify_execution_info")
                .does("Adds or removes execution requirements by mnemonic: REGEX=+KEY,REGEX=-KEY"),
            text("platform_suffix").does("Adds to the name of the output folder"),
            off("stamp").does("Puts the workspace's status into targets that ask for it"),
            label("auto_cpu_environment_group").unsupported(),
            off("collect_code_coverage").unsupported(),
            list("exec_aspects").commas().unsupported(),
            label("experimental_action_listener").commas().repeated().unsupported(),
            off("experimental_debug_selects_always_succeed").unsupported(),
            off("experimental_exclude_defines_from_exec_config").unsupported(),
            text("experimental_exec_config")
                .since(&[(8, Some("@_builtins//:common/builtin_exec_platforms.bzl%bazel_exec_transition"))])
                .unsupported(),
            text("experimental_output_paths").default("off").skipped(),
            list("experimental_override_platform_cpu_name")
                .formerly(&["experimental_override_name_platform_in_output_dir"])
                .unsupported(),
            auto("experimental_platform_in_output_dir").skipped(),
            list("experimental_propagate_custom_flag").unsupported(),
            off("incompatible_auto_exec_groups").unsupported(),
            off("incompatible_bazel_test_exec_run_under").since(&[(9, ON)]).unsupported_but(&["true", "false"]),
            off("incompatible_exclude_starlark_flags_from_exec_config")
                .formerly(&["experimental_exclude_starlark_flags_from_exec_config"])
                .unsupported(),
            off("incompatible_modify_execution_info_additive")
                .since(&[(9, ON)])
                .does("Lets each --modify_execution_info add to the earlier ones"),
            on("incompatible_target_cpu_from_platform").unsupported(),
            text("scl_config").unsupported(),
            label("target_environment").commas().repeated().unsupported(),
            off("use_target_platform_for_tests").unsupported(),
            off("allow_unresolved_symlinks").since(&[(6, ON)]).formerly(&["experimental_allow_unresolved_symlinks"]),
            text("allowed_cpu_values").commas(),
            int("analysis_testing_deps_limit", "600").since(&[(5, Some("800")), (6, Some("2000"))]),
            text("archived_tree_artifact_mnemonics_filter").default("-.*"),
            off("check_licenses"),
            auto("enable_runfiles").formerly(&["experimental_enable_runfiles"]),
            on("enforce_constraints").formerly(&["experimental_enforce_constraints"]),
            on("experimental_allow_map_directory"),
            off("experimental_collect_code_coverage_for_generated_files"),
            off("experimental_correct_runfiles_middleman_paths"),
            off("experimental_enable_aspect_hints"),
            off("experimental_enforce_transitive_visibility"),
            text("experimental_exec_configuration_distinguisher").default("legacy").since(&[(7, Some("off"))]),
            off("experimental_extended_sanity_checks"),
            off("experimental_inprocess_symlink_creation").since(&[(8, ON)]),
            text("experimental_output_directory_naming_scheme")
                .default("legacy")
                .since(&[(7, Some("diff_against_dynamic_baseline"))]),
            off("experimental_remotable_source_manifests"),
            off("experimental_strict_fileset_output"),
            on("experimental_throttle_action_cache_check"),
            on("experimental_use_platforms_in_output_dir_legacy_heuristic"),
            off("experimental_writable_outputs").unsupported(),
            text("include_config_fragments_provider").default("off"),
            on("incompatible_always_include_files_in_data").unsupported(),
            off("incompatible_bep_cpu_from_platform"),
            off("incompatible_check_testonly_for_output_files").does("Makes the files of a testonly rule testonly too"),
            off("incompatible_compact_repo_mapping_manifest").since(&[(9, ON)]),
            text("incompatible_disable_select_on").commas(),
            off("incompatible_filegroup_runfiles_for_data")
                .since(&[(9, ON)])
                .does("Adds the runfiles of a filegroup's srcs where it is used as data"),
            label("incompatible_limit_platforms_in_output_dir_to").commas(),
            off("instrument_test_targets"),
            text("instrumentation_filter").default("-/javatests[/:],-/test/java[/:]"),
            int("min_param_file_size", "32768"),
            off("strict_filesets"),
            off("verbose_visibility_errors"),
        ],
    },
];
