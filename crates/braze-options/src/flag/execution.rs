//! Flags that steer how actions and tests run, and what is printed.

use std::time::Duration;

use braze_core::Pattern;

use crate::Commands;
use crate::table::define::*;
use crate::types::*;

implemented! {
    for Commands::BUILDING, Execution {
        /// Tells of the bazel-* links in the build's events
        EXPERIMENTAL_CONVENIENCE_SYMLINKS_BEP_EVENT: bool = on("experimental_convenience_symlinks_bep_event");
        /// Reuses the result of a test that passed and has not changed
        CACHE_TEST_RESULTS: TestCaching = auto("cache_test_results").short('t');
        /// What each test claims unless its tags say otherwise: NAME=AMOUNT, or four amounts by size
        DEFAULT_TEST_RESOURCES: Vec<TestResource> = list("default_test_resources");
        /// How much is kept of results that builds have replaced, for going back to earlier flags or sources
        EARLIER_RESULTS_SIZE: Bytes = text("earlier_results_size").default("4G");
        /// The value of BUILD_EMBED_LABEL for --stamp
        EMBED_LABEL: String = text("embed_label").default("");
        /// Whether the links in the workspace are made
        EXPERIMENTAL_CONVENIENCE_SYMLINKS: ConvenienceLinks =
            switch("experimental_convenience_symlinks", &["normal", "clean", "ignore", "log_only"]).default("normal");
        /// Shows sandboxed actions nothing of the machine but --sandbox_add_mount_pair
        EXPERIMENTAL_USE_HERMETIC_LINUX_SANDBOX: bool = off("experimental_use_hermetic_linux_sandbox");
        /// Lets C++ compiles share their headers; =verify also compiles a sample plainly, and compares
        FAST_COMPILE: FastCompile = switch("fast_compile", &["on", "off", "verify"]).default("off");
        /// Tries a failing test up to this many times
        FLAKY_TEST_ATTEMPTS: Vec<PerTest> = list("flaky_test_attempts");
        /// How genrules run
        GENRULE_STRATEGY: Vec<String> = text("genrule_strategy").commas();
        /// Does not say what the sandbox cannot do on this machine
        IGNORE_UNSUPPORTED_SANDBOXING: bool = off("ignore_unsupported_sandboxing");
        /// Fails a sharded test that ignores its shard
        INCOMPATIBLE_CHECK_SHARDING_SUPPORT: bool = off("incompatible_check_sharding_support").since(&[(7, ON)]);
        /// Runs tests tagged exclusive in the sandbox too
        INCOMPATIBLE_EXCLUSIVE_TEST_SANDBOXED: bool = off("incompatible_exclusive_test_sandboxed").since(&[(7, ON)]);
        /// Gives each sandboxed action a /tmp of its own
        INCOMPATIBLE_SANDBOX_HERMETIC_TMP: bool = off("incompatible_sandbox_hermetic_tmp").since(&[(7, ON)]);
        /// How many actions run at once: a number, auto, or HOST_CPUS*0.5 and the like
        JOBS: Jobs = text("jobs").default("auto").short('j');
        /// The older spelling of --local_resources=cpu=N
        LOCAL_CPU_RESOURCES: Option<Amount> = text("local_cpu_resources");
        /// The older spelling of --local_resources
        LOCAL_EXTRA_RESOURCES: Vec<Resources> = list("local_extra_resources");
        /// The older spelling of --local_resources=memory=N
        LOCAL_RAM_RESOURCES: Option<Amount> = text("local_ram_resources");
        /// What actions may use at once: cpu=N, memory=MIB or NAME=AMOUNT
        LOCAL_RESOURCES: Vec<Resources> = list("local_resources");
        /// How long a test may clean up between SIGTERM and SIGKILL
        LOCAL_TERMINATION_GRACE_SECONDS: i32 =
            int("local_termination_grace_seconds", "15").formerly(&["local_sigkill_grace_seconds"]);
        /// How many tests run at once
        LOCAL_TEST_JOBS: Amount = text("local_test_jobs").default("auto");
        /// Leaves params files in the execution root
        MATERIALIZE_PARAM_FILES: bool = off("materialize_param_files");
        /// Prints no test log that is longer than this; -1 for no limit
        MAX_TEST_OUTPUT_BYTES: i32 = int("max_test_output_bytes", "-1");
        /// Shows warnings only of targets that match this regular expression
        OUTPUT_FILTER: Option<Pattern> = text("output_filter");
        /// Names the logs in the summary of tests by way of bazel-testlogs
        PRINT_RELATIVE_TEST_LOG_PATHS: bool = off("print_relative_test_log_paths");
        /// Writes a web page about the build: failures, timeline, memory and cache hits
        REPORT: Option<String> = text("report");
        /// Runs each test this many times
        RUNS_PER_TEST: Vec<PerTest> = list("runs_per_test");
        /// Calls a test flaky, not failed, if each shard passes in some run
        RUNS_PER_TEST_DETECTS_FLAKES: bool = off("runs_per_test_detects_flakes");
        /// Shows sandboxed actions a path at another place: SOURCE:TARGET
        SANDBOX_ADD_MOUNT_PAIR: Vec<MountPair> = list("sandbox_add_mount_pair");
        /// The folder that sandboxes are made in, such as /dev/shm
        SANDBOX_BASE: Option<String> = text("sandbox_base").formerly(&["experimental_sandbox_base"]);
        /// A file or folder that sandboxed actions find empty
        SANDBOX_BLOCK_PATH: Vec<String> = list("sandbox_block_path");
        /// Gives every action a sandbox of its own, and keeps it
        SANDBOX_DEBUG: bool = off("sandbox_debug");
        /// Lets sandboxed actions reach the network
        SANDBOX_DEFAULT_ALLOW_NETWORK: bool =
            on("sandbox_default_allow_network").formerly(&["experimental_sandbox_default_allow_network"]);
        /// Gives an action without a network its own loopback interface
        SANDBOX_ENABLE_LOOPBACK_DEVICE: bool = on("sandbox_enable_loopback_device");
        /// Calls the machine localhost in the sandbox
        SANDBOX_FAKE_HOSTNAME: bool = off("sandbox_fake_hostname");
        /// Calls the user nobody in the sandbox
        SANDBOX_FAKE_USERNAME: bool = off("sandbox_fake_username");
        /// A folder that each sandboxed action has to itself
        SANDBOX_TMPFS_PATH: Vec<String> = list("sandbox_tmpfs_path");
        /// A folder that sandboxed actions may write to
        SANDBOX_WRITABLE_PATH: Vec<String> = list("sandbox_writable_path");
        /// Lists the outputs when at most this many targets were asked for
        SHOW_RESULT: i32 = int("show_result", "1");
        /// How actions run: sandboxed or local
        SPAWN_STRATEGY: Vec<String> = text("spawn_strategy").commas();
        /// How actions of one mnemonic run: MNEMONIC=STRATEGY
        STRATEGY: Vec<String> = list("strategy");
        /// How actions whose description matches run: PATTERN=STRATEGY
        STRATEGY_REGEXP: Vec<StrategyByPattern> = list("strategy_regexp");
        /// Prints each command that runs
        SUBCOMMANDS: Subcommands = switch("subcommands", &["pretty_print"]).default("false").short('s');
        /// Starts the names of the links in the workspace; / makes none
        SYMLINK_PREFIX: String = text("symlink_prefix").default("bazel-");
        /// Adds an argument to tests
        TEST_ARG: Vec<String> = list("test_arg");
        /// Tells the test framework which cases to run
        TEST_FILTER: Option<String> = text("test_filter");
        /// Runs the other tests after one has failed
        TEST_KEEP_GOING: bool = on("test_keep_going");
        /// Which tests' logs are printed
        TEST_OUTPUT: TestOutput = text("test_output").default("summary");
        /// Tells the test framework to stop at the first failure
        TEST_RUNNER_FAIL_FAST: bool = off("test_runner_fail_fast");
        /// Whether tests are sharded: explicit, disabled or forced=N
        TEST_SHARDING_STRATEGY: Sharding = text("test_sharding_strategy").default("explicit");
        /// exclusive runs each test alone
        TEST_STRATEGY: Option<String> = text("test_strategy");
        /// How much the summary of tests says
        TEST_SUMMARY: TestSummary = text("test_summary").default("short");
        /// Seconds for all tests, or four numbers for short, moderate, long and eternal
        TEST_TIMEOUT: Option<TestTimeouts> = text("test_timeout");
        /// The folder that tests' TEST_TMPDIR is made in
        TEST_TMPDIR: Option<String> = text("test_tmpdir");
        /// Warns of each test whose timeout does not suit its time
        TEST_VERBOSE_TIMEOUT_WARNINGS: bool = off("test_verbose_timeout_warnings");
        /// Skips the actions that are up to date
        USE_ACTION_CACHE: bool = on("use_action_cache");
        /// Prints the whole command of a failed action
        VERBOSE_FAILURES: bool = off("verbose_failures");
        /// Gives times and counts of runs in the summary of tests
        VERBOSE_TEST_SUMMARY: bool = on("verbose_test_summary");
        /// A program that prints the keys and values for --stamp
        WORKSPACE_STATUS_COMMAND: Option<String> = text("workspace_status_command");
        /// Packs test.outputs into outputs.zip
        ZIP_UNDECLARED_TEST_OUTPUTS: bool = on("zip_undeclared_test_outputs").since(&[(8, OFF)]);
    }

    for Commands::EVERY, Execution {
        /// Prints the rc lines that apply
        ANNOUNCE_RC: bool = off("announce_rc");
        /// Colours the output; auto does on a terminal, unless NO_COLOR is set
        COLOR: When = text("color").default("auto");
        /// Adds the flags of the rc lines COMMAND:NAME
        CONFIG: Vec<String> = list("config");
        /// Redraws progress in place
        CURSES: When = text("curses").default("auto");
        /// Adds --config=linux, if that is defined
        ENABLE_PLATFORM_SPECIFIC_CONFIG: bool = off("enable_platform_specific_config");
        /// Makes --NAME stand for a build setting: NAME=LABEL
        FLAG_ALIAS: Vec<String> = list("flag_alias");
        /// Writes a trace that Perfetto opens, and prints phases and the critical path
        PROFILE: Option<String> = text("profile");
        /// Prints progress
        SHOW_PROGRESS: bool = on("show_progress");
        /// Hides kinds of message, such as -info,-debug
        UI_EVENT_FILTERS: Vec<String> = list("ui_event_filters");
    }

    for Commands::EVERY, Anywhere {
        /// How often a URL is tried while its server is busy or out of reach
        HTTP_CONNECTOR_ATTEMPTS: i32 = int("http_connector_attempts", "8");
        /// The longest pause between two attempts at a URL, unless its server asks for more
        HTTP_CONNECTOR_RETRY_MAX_TIMEOUT: Duration = text("http_connector_retry_max_timeout").default("0s");
        /// How many downloads run at once
        HTTP_MAX_PARALLEL_DOWNLOADS: i32 = int("http_max_parallel_downloads", "8");
        /// Multiplies the time that a download may stall
        HTTP_TIMEOUT_SCALING: Factor = text("http_timeout_scaling").default("1.0");
    }

    for Commands::LOADING, Anywhere {
        /// Builds as much as possible after a failure
        KEEP_GOING: bool = off("keep_going").short('k');
    }

    for Commands::LOADING, Execution {
        /// Lists in this file the repositories that were fetched, with the attributes that pin them
        EXPERIMENTAL_REPOSITORY_RESOLVED_FILE: Option<String> = text("experimental_repository_resolved_file");
        /// Makes the links of runfiles trees even if nothing runs in them
        BUILD_RUNFILE_LINKS: bool = on("build_runfile_links");
        /// Sets NAME=VALUE in tests; NAME alone passes your value on
        TEST_ENV: Vec<Variable> = list("test_env");
    }
}
