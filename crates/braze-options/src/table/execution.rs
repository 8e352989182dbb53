//! Flags that steer how actions and tests run, and what is printed.

use super::define::*;
use crate::{Commands, Kind, Stage};

pub const GROUPS: &[Group] = &[
    Group {
        commands: Commands::BUILDING,
        stage: Stage::Execution,
        flags: &[
            auto("cache_test_results").short('t').does("Reuses the result of a test that passed and has not changed"),
            text("embed_label").default("").does("The value of BUILD_EMBED_LABEL for --stamp"),
            flag("experimental_convenience_symlinks", Kind::Switch(&["normal", "clean", "ignore", "log_only"]))
                .default("normal")
                .does("Whether the links in the workspace are made"),
            list("flaky_test_attempts").does("Tries a failing test up to this many times"),
            text("genrule_strategy").commas().does("How genrules run"),
            text("jobs")
                .default("auto")
                .short('j')
                .does("How many actions run at once: a number, auto, or HOST_CPUS*0.5 and the like"),
            text("local_test_jobs").default("auto").does("How many tests run at once"),
            text("output_filter").does("Shows warnings only of targets that match this regular expression"),
            text("report").does("Writes a web page about the build: failures, timeline, memory and cache hits"),
            list("runs_per_test").does("Runs each test this many times"),
            on("sandbox_default_allow_network")
                .formerly(&["experimental_sandbox_default_allow_network"])
                .does("Lets sandboxed actions reach the network"),
            list("sandbox_writable_path").does("A folder that sandboxed actions may write to"),
            int("show_result", "1").does("Lists the outputs when at most this many targets were asked for"),
            text("spawn_strategy").commas().does("How actions run: sandboxed or local"),
            list("strategy").does("How actions of one mnemonic run: MNEMONIC=STRATEGY"),
            flag("subcommands", Kind::Switch(&["pretty_print"]))
                .default("false")
                .short('s')
                .does("Prints each command that runs"),
            text("symlink_prefix").does("Starts the names of the links in the workspace; / makes none"),
            list("test_arg").does("Adds an argument to tests"),
            text("test_filter").does("Tells the test framework which cases to run"),
            on("test_keep_going").does("Runs the other tests after one has failed"),
            choice("test_output", &["summary", "errors", "all", "streamed"]).does("Which tests' logs are printed"),
            text("test_sharding_strategy")
                .default("explicit")
                .does("Whether tests are sharded: explicit, disabled or forced=N"),
            choice(
                "test_summary",
                &["short", "short_uncached", "terse", "detailed", "detailed_uncached", "none", "testcase"],
            )
            .does("How much the summary of tests says"),
            text("test_timeout").does("Seconds for all tests, or four numbers for short, moderate, long and eternal"),
            off("verbose_failures").does("Prints the whole command of a failed action"),
            text("workspace_status_command").does("A program that prints the keys and values for --stamp"),
            off("check_tests_up_to_date").unsupported(),
            off("check_up_to_date").unsupported(),
            text("execution_log_binary_file").skipped(),
            text("execution_log_compact_file").formerly(&["experimental_execution_log_compact_file"]).skipped(),
            text("execution_log_json_file").skipped(),
            text("experimental_docker_image").default("").unsupported(),
            off("experimental_enable_execution_graph_log").skipped(),
            text("experimental_execution_log_file").skipped(),
            list("experimental_multi_cpu").commas().unsupported(),
            off("experimental_skylark_debug").skipped(),
            text("explain").skipped(),
            off("runs_per_test_detects_flakes").unsupported(),
            list("sandbox_add_mount_pair").does("Shows sandboxed actions a path at another place: SOURCE:TARGET"),
            list("sandbox_block_path").does("A file or folder that sandboxed actions find empty"),
            off("sandbox_debug").does("Gives every action a sandbox of its own, and keeps it"),
            off("sandbox_fake_hostname").unsupported(),
            off("sandbox_fake_username").unsupported(),
            list("sandbox_tmpfs_path").does("A folder that each sandboxed action has to itself"),
            off("test_runner_fail_fast").does("Tells the test framework to stop at the first failure"),
            text("test_tmpdir").does("The folder that tests' TEST_TMPDIR is made in"),
        ],
    },
    Group {
        commands: Commands::EVERY,
        stage: Stage::Execution,
        flags: &[
            off("announce_rc").does("Prints the rc lines that apply"),
            choice("color", &["auto", "yes", "no"])
                .does("Colours the output; auto does on a terminal, unless NO_COLOR is set"),
            list("config").does("Adds the flags of the rc lines COMMAND:NAME"),
            choice("curses", &["auto", "yes", "no"]).does("Redraws progress in place"),
            off("enable_platform_specific_config").does("Adds --config=linux, if that is defined"),
            list("flag_alias").does("Makes --NAME stand for a build setting: NAME=LABEL"),
            text("http_timeout_scaling").default("1.0").does("Multiplies the time that a download may stall"),
            on("show_progress").does("Prints progress"),
            text("bes_backend").skipped(),
            text("build_event_binary_file").formerly(&["experimental_build_event_binary_file"]).skipped(),
            text("build_event_json_file").formerly(&["experimental_build_event_json_file"]).skipped(),
            text("build_event_text_file").formerly(&["experimental_build_event_text_file"]).skipped(),
            text("experimental_remote_downloader").skipped(),
            off("experimental_strict_repo_env").unsupported(),
            text("experimental_workspace_rules_log_file").skipped(),
            text("memory_profile").skipped(),
            text("profile").does("Writes a trace that Perfetto opens, and prints phases and the critical path"),
            text("starlark_cpu_profile").skipped(),
        ],
    },
    Group {
        commands: Commands::LOADING,
        stage: Stage::Execution,
        flags: &[
            off("keep_going").short('k').does("Builds as much as possible after a failure"),
            list("test_env").does("Sets NAME=VALUE in tests; NAME alone passes your value on"),
            text("experimental_repository_resolved_file").skipped(),
        ],
    },
];
