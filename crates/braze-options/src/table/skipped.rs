//! Flags that ask for a service or a side output that braze lacks. Each earns a warning.

use super::define::*;
use crate::Command::*;
use crate::{Commands, Handling, Stage};

pub const GROUPS: &[Group] = &[
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Configuration,
        handling: Handling::Skipped,
        flags: &[
            label("coverage_output_generator").default("@bazel_tools//tools/test:lcov_merger"),
            label("coverage_report_generator")
                .default("@bazel_tools//tools/test:coverage_report_generator")
                .accepts(&["@bazel_tools//tools/test/CoverageOutputGenerator/java/com/google/devtools/coverageoutputgenerator:Main"]),
            label("coverage_support").default("@bazel_tools//tools/test:coverage_support"),
            off("cc_include_scanning"), off("experimental_cc_shared_library_debug")],
    },
    Group {
        commands: Commands::LOADING,
        stage: Stage::Configuration,
        handling: Handling::Skipped,
        flags: &[
            text("experimental_output_paths").default("off"),
            auto("experimental_platform_in_output_dir").accepts(&["false"]),
        ],
    },
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[
            text("auto_output_filter"),
            off("experimental_create_py_symlinks"),
            off("experimental_enable_execution_graph_log"),
            text("experimental_execution_graph_log"),
            text("experimental_execution_log_file"),
            off("experimental_replay_action_out_err"),
            off("experimental_skylark_debug"),
            on("incompatible_skip_genfiles_symlink"),
        ],
    },
    Group {
        commands: Commands::EVERY,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[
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
        ],
    },
    Group {
        commands: Commands::QUERYING,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[
            off("proto:definition_stack"),
            off("proto:include_attribute_source_aspects"),
            off("proto:instantiation_stack"),
            off("proto:rule_classes"),
        ],
    },
    Group {
        commands: Commands::STARTUP,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[text("failure_detail_out")],
    },
    Group {
        commands: Commands::of(&[Clean]),
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[off("remove_all_convenience_symlinks")],
    },
];
