//! Flags that ask for a service or a side output that braze lacks. Each earns a warning.

use super::define::*;
use crate::Command::*;
use crate::{Commands, Handling, Stage};

const REPORT_GENERATOR: &str =
    "@bazel_tools//tools/test/CoverageOutputGenerator/java/com/google/devtools/coverageoutputgenerator:Main";

pub const GROUPS: &[Group] = &[
    group(Commands::BUILDING, Stage::Configuration, Handling::Skipped).of(&[
        label("coverage_output_generator").default("@bazel_tools//tools/test:lcov_merger"),
        label("coverage_report_generator")
            .default("@bazel_tools//tools/test:coverage_report_generator")
            .accepts(&[REPORT_GENERATOR]),
        label("coverage_support").default("@bazel_tools//tools/test:coverage_support"),
        off("cc_include_scanning"),
        off("experimental_cc_shared_library_debug"),
    ]),
    group(Commands::LOADING, Stage::Configuration, Handling::Skipped).of(&[
        text("experimental_output_paths").default("off"),
        auto("experimental_platform_in_output_dir").accepts(&["false"]),
    ]),
    group(Commands::BUILDING, Stage::Execution, Handling::Skipped).of(&[
        text("auto_output_filter"),
        off("experimental_create_py_symlinks"),
        off("experimental_enable_execution_graph_log"),
        text("experimental_execution_graph_log"),
        text("experimental_execution_log_file"),
        off("experimental_replay_action_out_err"),
        off("experimental_skylark_debug"),
        on("incompatible_skip_genfiles_symlink"),
    ]),
    group(Commands::EVERY, Stage::Execution, Handling::Skipped).of(&[
        text("call_count_output_path"),
        list("experimental_build_event_output_group_mode"),
        off("experimental_run_bep_event_include_residue"),
        text("remote_build_event_upload").default("minimal").formerly(&["experimental_remote_build_event_upload"]),
        text("experimental_command_profile"),
        text("experimental_remote_capture_corrupted_outputs"),
        text("experimental_remote_downloader"),
        text("experimental_remote_output_service"),
        text("experimental_workspace_rules_log_file"),
        text("google_credentials").formerly(&["auth_credentials"]),
        off("google_default_credentials").formerly(&["auth_enabled"]),
        text("memory_profile"),
        text("remote_grpc_log").formerly(&["experimental_remote_grpc_log"]),
        list("unconditional_warning"),
    ]),
    group(Commands::QUERYING, Stage::Execution, Handling::Skipped).of(&[
        off("proto:definition_stack"),
        off("proto:include_attribute_source_aspects"),
        off("proto:instantiation_stack"),
        off("proto:rule_classes"),
    ]),
    group(Commands::STARTUP, Stage::Execution, Handling::Skipped).of(&[text("failure_detail_out")]),
    group(Commands::of(&[Clean]), Stage::Execution, Handling::Skipped).of(&[off("remove_all_convenience_symlinks")]),
];
