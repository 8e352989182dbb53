//! Flags that are harmless alone, because they only adjust something that braze lacks and says so, or does in one way.

use super::define::*;
use crate::{Commands, Handling, Stage};

const NEEDS_REFUSED: Handling = Handling::Harmless(
    "it matters only with profile-guided optimisation, extra actions or another feature that braze refuses",
);
const NEEDS_SKIPPED: Handling =
    Handling::Harmless("it only tunes a service or side output whose own flag earns a warning");
const EVENT_DELIVERY: Handling =
    Handling::Harmless("it only tunes how build events are buffered and sent, or adds what braze always or never has");
const COVERAGE_FORMAT: Handling =
    Handling::Harmless("braze always turns a test's raw coverage into LCOV, on this machine");
const OTHER_COMMAND: Handling = Handling::Harmless("it belongs to a command that braze lacks");

pub const GROUPS: &[Group] = &[
    group(Commands::BUILDING, Stage::Execution, COVERAGE_FORMAT)
        .of(&[off("experimental_fetch_all_coverage_outputs"), off("experimental_split_coverage_postprocessing")]),
    group(Commands::EVERY, Stage::Execution, EVENT_DELIVERY).of(&[
        int("bep_maximum_open_remote_upload_files", "-1"),
        text("bes_oom_finish_upload_timeout"),
        int("bes_outerr_buffer_size", "10240"),
        int("bes_outerr_chunk_size", "1048576"),
        text("build_event_binary_file_upload_mode"),
        text("build_event_json_file_upload_mode"),
        text("build_event_text_file_upload_mode"),
        int("build_event_upload_max_threads", "100"),
        off("experimental_build_event_expand_filesets"),
        off("experimental_build_event_fully_resolve_fileset_symlinks"),
        text("experimental_build_event_upload_retry_minimum_delay"),
        off("experimental_record_metrics_for_all_mnemonics"),
        off("experimental_stream_log_file_uploads"),
        on("keep_backend_build_event_connections_alive"),
    ]),
    group(Commands::BUILDING, Stage::Configuration, NEEDS_REFUSED).of(&[
        on("enable_fdo_profile_absolute_path"),
        on("enable_propeller_optimize_absolute_paths"),
        on("enable_remaining_fdo_absolute_paths"),
        off("experimental_enable_target_export_check"),
        off("experimental_exec_config_diff"),
        off("experimental_proto_extra_actions"),
        on("incompatible_make_thinlto_command_lines_standalone"),
        on("incompatible_py2_outputs_are_suffixed"),
        text("python2_path"),
        text("python3_path"),
    ]),
    group(Commands::LOADING, Stage::Configuration, NEEDS_REFUSED)
        .of(&[off("experimental_strict_fileset_output"), off("strict_filesets")]),
    group(Commands::BUILDING, Stage::Execution, NEEDS_REFUSED).of(&[
        on("enforce_project_configs"),
        off("experimental_docker_privileged"),
        on("experimental_docker_use_customized_images"),
        off("experimental_docker_verbose"),
        off("experimental_enable_docker_sandbox"),
        text("experimental_extra_action_filter"),
        off("experimental_extra_action_top_level_only"),
    ]),
    group(Commands::BUILDING, Stage::Configuration, NEEDS_SKIPPED).of(&[label("python_native_rules_allowlist")]),
    group(Commands::LOADING, Stage::Configuration, NEEDS_SKIPPED).of(&[
        off("incompatible_bep_cpu_from_platform"),
        label("incompatible_limit_platforms_in_output_dir_to").commas(),
    ]),
    group(Commands::EVERY, Stage::Loading, NEEDS_SKIPPED).of(&[list("experimental_verify_repository_rules")]),
    group(Commands::BUILDING, Stage::Execution, NEEDS_SKIPPED).of(&[
        on("experimental_collect_local_action_metrics"),
        on("experimental_collect_local_sandbox_action_metrics"),
        on("experimental_execution_graph_enable_edges_from_filewrite_actions"),
        off("experimental_execution_graph_include_change_pruned_actions"),
        on("experimental_execution_graph_log_cached"),
        text("experimental_execution_graph_log_dep_type"),
        off("experimental_execution_graph_log_middleman"),
        on("experimental_execution_graph_log_missed"),
        text("experimental_execution_graph_log_path"),
        int("experimental_execution_graph_log_queue_size", "-1"),
        off("experimental_execution_log_spawn_metrics"),
        off("experimental_skylark_debug_reset_analysis"),
        int("experimental_skylark_debug_server_port", "7300"),
        off("experimental_skylark_debug_verbose_logging"),
        text("experimental_worker_metrics_poll_interval"),
    ]),
    group(Commands::EVERY, Stage::Execution, NEEDS_SKIPPED).of(&[
        off("experimental_publish_package_metrics_in_bep"),
        off("experimental_record_skyframe_metrics"),
        off("experimental_remote_downloader_local_fallback"),
        off("experimental_remote_downloader_propagate_credentials"),
        text("experimental_remote_output_service_output_path_prefix"),
        text("experimental_tool_command_line"),
        text("google_auth_scopes").commas().formerly(&["auth_scope"]),
        off("incompatible_remote_build_event_upload_respect_no_cache"),
        on("incompatible_remote_downloader_send_all_headers"),
        text("memory_profile_stable_heap_parameters"),
        off("record_metrics_for_all_packages"),
        list("remote_downloader_header"),
    ]),
    group(Commands::of(&[]), Stage::Execution, OTHER_COMMAND).of(&[
        text("adb"),
        list("adb_arg"),
        off("canonicalize_policy"),
        expands("debug_app", &[]),
        text("device"),
        text("dump").short('d'),
        on("experimental_include_default_values"),
        off("incremental"),
        text("incremental_install_verbosity"),
        text("memory"),
        text("mobile_install_aspect"),
        on("mobile_install_run_deployer"),
        text("mobile_install_supported_rules").commas(),
        text("mode"),
        off("packages"),
        list("print_action_mnemonics"),
        off("rules"),
        off("run_in_client"),
        off("show_warnings"),
        text("skyframe"),
        text("skykey_filter"),
        text("skylark_memory"),
        off("split_apks"),
        text("start"),
        expands("start_app", &[]),
    ]),
];
