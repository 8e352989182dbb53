//! Flags that ask for a service or a side output that braze lacks.

use super::define::*;
use crate::{Commands, Handling, Stage};

pub const GROUPS: &[Group] = &[
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Configuration,
        handling: Handling::Skipped,
        flags: &[text("toolchain_resolution_debug").default("-.*")],
    },
    Group {
        commands: Commands::LOADING,
        stage: Stage::Configuration,
        handling: Handling::Skipped,
        flags: &[text("experimental_output_paths").default("off"), auto("experimental_platform_in_output_dir")],
    },
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[
            text("execution_log_binary_file"),
            text("execution_log_compact_file").formerly(&["experimental_execution_log_compact_file"]),
            text("execution_log_json_file"),
            off("experimental_enable_execution_graph_log"),
            text("experimental_execution_log_file"),
            off("experimental_skylark_debug"),
            text("explain"),
            on("use_action_cache"),
        ],
    },
    Group {
        commands: Commands::EVERY,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[
            text("bes_backend"),
            text("build_event_binary_file").formerly(&["experimental_build_event_binary_file"]),
            text("build_event_json_file").formerly(&["experimental_build_event_json_file"]),
            text("build_event_text_file").formerly(&["experimental_build_event_text_file"]),
            text("experimental_remote_downloader"),
            text("experimental_workspace_rules_log_file"),
            text("google_credentials").formerly(&["auth_credentials"]),
            off("google_default_credentials").formerly(&["auth_enabled"]),
            text("memory_profile"),
            text("starlark_cpu_profile"),
        ],
    },
    Group {
        commands: Commands::LOADING,
        stage: Stage::Execution,
        handling: Handling::Skipped,
        flags: &[text("experimental_repository_resolved_file")],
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
];
