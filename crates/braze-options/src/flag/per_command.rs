//! Startup options, and the flags of single commands.

use crate::Command::*;
use crate::Commands;
use crate::table::define::*;
use crate::types::*;

implemented! {
    for Commands::QUERYING, Execution {
        /// off is the same as --noinclude_aspects
        ASPECT_DEPS: AspectDeps = text("aspect_deps").default("conservative");
        /// Prints labels with canonical repository names
        CONSISTENT_LABELS: bool = off("consistent_labels");
        /// Merges nodes that have the same edges
        GRAPH_FACTORED: bool = on("graph:factored");
        /// The longest label of a node; -1 for no limit
        GRAPH_NODE_LIMIT: i32 = int("graph:node_limit", "512");
        /// Follows dependencies that no BUILD file names
        IMPLICIT_DEPS: bool = on("implicit_deps");
        /// Follows the dependencies of aspects, and lists their actions
        INCLUDE_ASPECTS: bool = on("include_aspects");
        /// Takes --universe_scope from the patterns in the expression
        INFER_UNIVERSE_SCOPE: bool = off("infer_universe_scope");
        /// Ends each line with a NUL
        LINE_TERMINATOR_NULL: bool = off("line_terminator_null");
        /// Follows attributes such as visibility, which name targets without needing them
        NODEP_DEPS: bool = on("nodep_deps");
        /// Writes the result to a file
        OUTPUT_FILE: Option<String> = text("output_file").default("");
        /// Also prints the attributes that a rule does not set
        PROTO_DEFAULT_VALUES: bool = on("proto:default_values");
        /// Prints where each target is declared
        PROTO_LOCATIONS: bool = on("proto:locations");
        /// The attributes to print
        PROTO_OUTPUT_RULE_ATTRS: Vec<String> = text("proto:output_rule_attrs").commas().default("all");
        /// Prints each rule's dependencies and output files
        PROTO_RULE_INPUTS_AND_OUTPUTS: bool = on("proto:rule_inputs_and_outputs");
        /// Reads the expression from a file
        QUERY_FILE: Option<String> = text("query_file").default("");
        /// Prints locations relative to the workspace
        RELATIVE_LOCATIONS: bool = off("relative_locations");
        /// Follows dependencies on tools
        TOOL_DEPS: bool = on("tool_deps").formerly(&["host_deps"]);
        /// The patterns that allrdeps searches, and that cquery and aquery configure
        UNIVERSE_SCOPE: Vec<String> = text("universe_scope").commas();
    }

    for Commands::STARTUP, Execution {
        /// Acts as after 'shutdown': local repository rules run again
        BATCH: bool = off("batch");
        /// Also reads this rc file; /dev/null ends the list
        BAZELRC: Vec<String> = list("bazelrc");
        /// Reads ~/.bazelrc
        HOME_RC: bool = on("home_rc");
        /// Reads no rc file at all
        IGNORE_ALL_RC_FILES: bool = off("ignore_all_rc_files");
        /// The folder for this workspace's outputs and repositories
        OUTPUT_BASE: Option<String> = text("output_base");
        /// The folder for output bases and downloads
        OUTPUT_USER_ROOT: Option<String> = text("output_user_root");
        /// Prints only errors and results
        QUIET: bool = off("quiet");
        /// Reads /etc/bazel.bazelrc
        SYSTEM_RC: bool = on("system_rc");
        /// Reads the workspace's .bazelrc
        WORKSPACE_RC: bool = on("workspace_rc");
    }

    for Commands::STARTUP.and(Commands::EVERY), Execution {
        /// Keeps what the command prints in the output base's command.log
        WRITE_COMMAND_LOG: bool = on("write_command_log");
        /// Waits for another command on the same output base
        BLOCK_FOR_LOCK: bool = on("block_for_lock");
    }

    for Commands::of(&[Aquery, Config, Cquery, Fetch, Mod, Query]), Execution {
        /// The format of the result
        OUTPUT: Option<String> = text("output");
    }

    for Commands::of(&[Aquery]), Execution {
        /// Prints each action's inputs and outputs
        INCLUDE_ARTIFACTS: bool = on("include_artifacts");
        /// Prints each action's command line
        INCLUDE_COMMANDLINE: bool = on("include_commandline");
        /// Prints what FileWrite actions write
        INCLUDE_FILE_WRITE_CONTENTS: bool = off("include_file_write_contents");
        /// Prints the contents of params files
        INCLUDE_PARAM_FILES: bool = off("include_param_files");
        /// Asks about the targets of the last build, with its flags
        SKYFRAME_STATE: bool = off("skyframe_state");
    }

    for Commands::of(&[CanonicalizeFlags]), Execution {
        /// The command that the flags are meant for
        FOR_COMMAND: String = text("for_command").default("build");
    }

    for Commands::of(&[Config]), Execution {
        /// Prints every configuration in full
        DUMP_ALL: bool = off("dump_all");
    }

    for Commands::of(&[Dump]), Execution {
        /// Prints the key of each action that has succeeded
        ACTION_CACHE: bool = off("action_cache");
        /// Prints the built-in rules with their attributes
        RULE_CLASSES: bool = off("rule_classes");
    }

    for Commands::of(&[Clean]), Execution {
        /// Removes the whole output base, with its repositories
        EXPUNGE: bool = off("expunge");
    }

    for Commands::of(&[Cquery]), Execution {
        /// Prints each target's configuration beside it
        PROTO_INCLUDE_CONFIGURATIONS: bool = on("proto:include_configurations");
        /// Lists the parts of the configuration that each target reads, itself or with its dependencies
        SHOW_CONFIG_FRAGMENTS: ConfigFragments = text("show_config_fragments").default("off");
        /// The expression that --output=starlark prints for each target
        STARLARK_EXPR: Option<String> = text("starlark:expr").default("");
        /// A file whose format(target) --output=starlark prints
        STARLARK_FILE: Option<String> = text("starlark:file").default("");
        /// Shows the configuration of each dependency; full adds the flags that differ
        TRANSITIONS: Transitions = text("transitions").default("none");
    }

    for Commands::of(&[Explain, Fetch]), Execution {
        /// json is for scripts; markdown is for a bug report, with home folders and secrets masked
        FORMAT: ReportFormat = text("format").default("text");
    }

    for Commands::of(&[Fetch, Vendor]), Execution {
        /// Takes every repository that is declared, rather than those that targets need
        ALL: bool = off("all");
        /// Takes this repository: @NAME or @@CANONICAL_NAME
        REPO: Vec<String> = list("repo");
    }

    for Commands::of(&[Fetch, Sync]), Loading {
        /// Runs again the rules that inspect the machine
        CONFIGURE: bool = off("configure");
    }

    for Commands::of(&[Sync]), Loading {
        /// Fetches only this repository again
        ONLY: Vec<String> = list("only");
    }

    for Commands::of(&[Fetch]), Loading {
        /// Fetches again although nothing has changed
        FORCE: bool = off("force");
    }

    for Commands::of(&[Fetch]), Execution {
        /// Prints the name, checksum and URLs of each archive
        LIST: bool = off("list");
    }

    for Commands::of(&[Info]), Execution {
        /// Also prints the Make variables
        SHOW_MAKE_ENV: bool = off("show_make_env");
    }

    for Commands::of(&[Install]), Execution {
        /// The folder for programs, below the prefix
        BINDIR: String = text("bindir").default("bin");
        /// The folder for headers, below the prefix
        INCLUDEDIR: String = text("includedir").default("include");
        /// The folder for libraries, below the prefix
        LIBDIR: String = text("libdir").default("lib");
        /// The folder to install into; DESTDIR is put before it
        PREFIX: Option<String> = text("prefix");
        /// Lead installed files to the installed libraries by a relative search path
        RPATH: bool = on("rpath");
    }

    for Commands::of(&[CompileCommands]), Execution {
        /// The file to write, in place of the workspace's compile_commands.json
        DATABASE: Option<String> = text("database");
    }

    for Commands::of(&[Mod]), Execution {
        /// What the tree is drawn with
        CHARSET: Charset = text("charset").default("utf8");
        /// Shows the edges that lead back to a module above
        CYCLES: bool = on("cycles");
        /// How many levels to show
        DEPTH: i32 = int("depth", "-1");
        /// The modules whose uses show_extension prints
        EXTENSION_USAGES: Vec<String> = text("extension_usages").commas();
        /// The modules that the tree or the paths start from
        FROM: Vec<String> = text("from").commas();
        /// Says why a module has another version than was asked for
        VERBOSE: bool = off("verbose");
    }

    for Commands::of(&[Query]), Execution {
        /// The most conditions to write on an edge; -1 for no limit
        GRAPH_CONDITIONAL_EDGES_LIMIT: i32 = int("graph:conditional_edges_limit", "4");
        /// Sorts by label under --order_output=auto
        INCOMPATIBLE_LEXICOGRAPHICAL_OUTPUT: bool = on("incompatible_lexicographical_output");
        /// The order of the result: deps and full put dependents first
        ORDER_OUTPUT: OrderOutput = text("order_output").default("auto");
        /// Fails when tests() meets a suite that lists something else
        STRICT_TEST_SUITE: bool = off("strict_test_suite");
        /// Also prints the attributes that a rule does not set
        XML_DEFAULT_VALUES: bool = off("xml:default_values");
        /// Gives each place its line and column
        XML_LINE_NUMBERS: bool = on("xml:line_numbers");
    }

    for Commands::of(&[Run]), Execution {
        /// Runs the program; --norun stops after building it
        RUN: bool = on("run");
        /// Sets NAME=VALUE for the program; =NAME unsets it
        RUN_ENV: Vec<Variable> = list("run_env");
        /// Starts the program here rather than in its runfiles
        RUN_IN_CWD: bool = off("run_in_cwd");
        /// Writes a script that runs the program, rather than running it
        SCRIPT_PATH: Option<String> = text("script_path");
    }

    for Commands::of(&[Version]), Execution {
        /// Prints one line: the name and the version
        GNU_FORMAT: bool = off("gnu_format");
    }
}
