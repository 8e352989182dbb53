//! The Build Event Protocol, and the logs that say why a build did what it did.

use std::time::Duration;

use crate::Commands;
use crate::table::define::*;
use crate::types::*;

implemented! {
    for Commands::EVERY, Execution {
        /// The grpc(s):// address of a service that takes the build's events
        BES_BACKEND: Option<String> = text("bes_backend");
        /// Has the service refuse a stream whose lifecycle events it has not seen
        BES_CHECK_PRECEDING_LIFECYCLE_EVENTS: bool = off("bes_check_preceding_lifecycle_events");
        /// A NAME=VALUE header for the build event service
        BES_HEADER: Vec<String> = list("bes_header");
        /// The instance on the build event service
        BES_INSTANCE_NAME: Option<String> = text("bes_instance_name").formerly(&["project_id"]);
        /// Words that the service can find the build by
        BES_KEYWORDS: Vec<String> = list("bes_keywords").commas();
        /// Also tells the service when the build starts and how it ends
        BES_LIFECYCLE_EVENTS: bool = on("bes_lifecycle_events");
        /// Reaches the build event service through unix:PATH
        BES_PROXY: Option<String> = text("bes_proxy");
        /// The page that shows a build, without the invocation's ID at its end
        BES_RESULTS_URL: Option<String> = text("bes_results_url");
        /// Like --bes_keywords, but sent without the prefix user_keyword=
        BES_SYSTEM_KEYWORDS: Vec<String> = list("bes_system_keywords").commas();
        /// How long to wait for the service after the build; 0s waits while it answers
        BES_TIMEOUT: Duration = text("bes_timeout").default("0s");
        /// Whether the command waits for the upload, or leaves it to a process of its own
        BES_UPLOAD_MODE: UploadMode = text("bes_upload_mode").default("wait_for_upload_complete");
        /// Writes the build's events as protocol buffers, each after its length
        BUILD_EVENT_BINARY_FILE: Option<String> =
            text("build_event_binary_file").formerly(&["experimental_build_event_binary_file"]);
        /// Names logs by their place in the remote cache
        BUILD_EVENT_BINARY_FILE_PATH_CONVERSION: bool = on("build_event_binary_file_path_conversion")
            .formerly(&["experimental_build_event_binary_file_path_conversion"]);
        /// Writes the build's events as lines of JSON
        BUILD_EVENT_JSON_FILE: Option<String> =
            text("build_event_json_file").formerly(&["experimental_build_event_json_file"]);
        /// Names logs by their place in the remote cache
        BUILD_EVENT_JSON_FILE_PATH_CONVERSION: bool = on("build_event_json_file_path_conversion")
            .formerly(&["experimental_build_event_json_file_path_conversion"]);
        /// The most files that one event lists
        BUILD_EVENT_MAX_NAMED_SET_OF_FILE_ENTRIES: i32 = int("build_event_max_named_set_of_file_entries", "5000");
        /// Sends an event for each action that ran, and not only for those that failed
        BUILD_EVENT_PUBLISH_ALL_ACTIONS: bool = off("build_event_publish_all_actions");
        /// Writes the build's events in the text format of protocol buffers
        BUILD_EVENT_TEXT_FILE: Option<String> =
            text("build_event_text_file").formerly(&["experimental_build_event_text_file"]);
        /// Names logs by their place in the remote cache
        BUILD_EVENT_TEXT_FILE_PATH_CONVERSION: bool = on("build_event_text_file_path_conversion")
            .formerly(&["experimental_build_event_text_file_path_conversion"]);
        /// How often a broken upload of events is taken up again
        BUILD_EVENT_UPLOAD_MAX_RETRIES: i32 =
            int("build_event_upload_max_retries", "4").formerly(&["experimental_build_event_upload_max_retries"]);
        /// Adds NAME=VALUE to the build's events
        BUILD_METADATA: Vec<Assignment> = list("build_metadata");
        /// The ID that services group several invocations by
        BUILD_REQUEST_ID: Option<String> = text("build_request_id");
        /// Sends a summary event for each target
        EXPERIMENTAL_BEP_TARGET_SUMMARY: bool = off("experimental_bep_target_summary");
        /// The UUID that services know this command by; else $BAZEL_INTERNAL_INVOCATION_ID, or a random one
        INVOCATION_ID: Option<String> = text("invocation_id");
        /// Also lists a target's files in its own event
        LEGACY_IMPORTANT_OUTPUTS: bool = on("legacy_important_outputs").since(&[(8, OFF)]);
        /// The host and instance that bytestream:// addresses start with
        REMOTE_BYTESTREAM_URI_PREFIX: Option<String> = text("remote_bytestream_uri_prefix");
        /// Writes the CPU time of Starlark functions, for pprof
        STARLARK_CPU_PROFILE: Option<String> = text("starlark_cpu_profile");
        /// Names the tool that started this command, for the build's events
        TOOL_TAG: Option<String> = text("tool_tag");
    }

    for Commands::BUILDING, Execution {
        /// lcov joins the coverage of all tests in bazel-out/_coverage/_coverage_report.dat
        COMBINED_REPORT: CombinedReport = text("combined_report").default("none").since(&[(9, Some("lcov"))]);
        /// Lists each command with its inputs and outputs, as protocol buffers
        EXECUTION_LOG_BINARY_FILE: Option<String> = text("execution_log_binary_file");
        /// The same in the compact form, which shares inputs between commands
        EXECUTION_LOG_COMPACT_FILE: Option<String> =
            text("execution_log_compact_file").formerly(&["experimental_execution_log_compact_file"]);
        /// The same as JSON
        EXECUTION_LOG_JSON_FILE: Option<String> = text("execution_log_json_file");
        /// Sorts the binary and the JSON log, so that those of two builds can be compared
        EXECUTION_LOG_SORT: bool = on("execution_log_sort");
        /// Writes the build's actions as aquery does: proto, streamed_proto, textproto or jsonproto
        EXPERIMENTAL_AQUERY_DUMP_AFTER_BUILD_FORMAT: Option<String> =
            text("experimental_aquery_dump_after_build_format");
        /// The file for those actions; else aquery_dump.FORMAT in the output base
        EXPERIMENTAL_AQUERY_DUMP_AFTER_BUILD_OUTPUT_FILE: Option<String> =
            text("experimental_aquery_dump_after_build_output_file");
        /// Writes why each action ran
        EXPLAIN: Option<String> = text("explain");
    }
}
