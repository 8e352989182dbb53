//! Flags that decide which repositories, packages and targets a command sees.

use crate::Commands;
use crate::table::define::*;
use crate::types::*;

const SIZES: &[&str] = &["small", "medium", "large", "enormous", "-small", "-medium", "-large", "-enormous"];
const TIMEOUTS: &[&str] = &["short", "moderate", "long", "eternal", "-short", "-moderate", "-long", "-eternal"];

implemented! {
    for Commands::BUILDING, Loading {
        /// Aspects to apply to the requested targets: FILE%NAME
        ASPECTS: Vec<String> = list("aspects").commas();
        /// Sets an attribute of those aspects: NAME=VALUE
        ASPECTS_PARAMETERS: Vec<Assignment> = list("aspects_parameters");
        /// Runs the actions; --nobuild stops after analysis
        BUILD: bool = on("build");
        /// Takes source files for targets, and builds a rule that compiles each
        COMPILE_ONE_DEPENDENCY: bool = off("compile_one_dependency");
        /// Builds tests tagged manual when a wildcard matches them
        BUILD_MANUAL_TESTS: bool = off("build_manual_tests");
        /// Builds only targets with one of these tags, and none with a -TAG
        BUILD_TAG_FILTERS: Vec<String> = text("build_tag_filters").commas();
        /// Builds only the tests that will run
        BUILD_TESTS_ONLY: bool = off("build_tests_only");
        /// Builds the tests of a test_suite in its place; otherwise --aspects apply to the suite
        EXPAND_TEST_SUITES: bool = on("expand_test_suites");
        /// The output groups to build; +NAME adds one and -NAME removes one
        OUTPUT_GROUPS: Vec<String> = list("output_groups").commas();
        /// Also builds the _validation output group
        RUN_VALIDATIONS: bool = off("run_validations").since(&[(5, ON)]).formerly(&["experimental_run_validations"]);
        /// Skips a named target that does not fit the platform, rather than failing
        SKIP_INCOMPATIBLE_EXPLICIT_TARGETS: bool = off("skip_incompatible_explicit_targets");
        /// Reads the target patterns from a file, one a line
        TARGET_PATTERN_FILE: Option<String> = text("target_pattern_file").default("");
        /// Runs only tests of these languages, and none of a -LANGUAGE
        TEST_LANG_FILTERS: Vec<String> = text("test_lang_filters").commas();
        /// Runs only tests of these sizes, and none of a -SIZE
        TEST_SIZE_FILTERS: Vec<String> = choice("test_size_filters", SIZES).commas().default("");
        /// Runs only tests with one of these tags, and none with a -TAG
        TEST_TAG_FILTERS: Vec<String> = text("test_tag_filters").commas();
        /// Runs only tests with these timeouts, and none with a -TIMEOUT
        TEST_TIMEOUT_FILTERS: Vec<String> = choice("test_timeout_filters", TIMEOUTS).commas().default("");
    }

    for Commands::EVERY, Loading {
        /// Yanked versions to accept, as MODULE@VERSION or all
        ALLOW_YANKED_VERSIONS: Vec<String> = list("allow_yanked_versions");
        /// What to do when a module asks for another Bazel version
        CHECK_BAZEL_COMPATIBILITY: Severity = text("check_bazel_compatibility").default("error");
        /// Fails on a load of a .bzl file that is not visible
        CHECK_BZL_VISIBILITY: bool = on("check_bzl_visibility");
        /// What to do when a direct dependency resolves to another version
        CHECK_DIRECT_DEPENDENCIES: Severity = text("check_direct_dependencies").default("warning");
        /// Multiplies the timeouts of the programs that repository rules run
        EXPERIMENTAL_SCALE_TIMEOUTS: Factor = text("experimental_scale_timeouts").default("1.0");
        /// A folder to look for archives in before downloading them
        DISTDIR: Vec<String> = list("distdir").formerly(&["experimental_distdir"]);
        /// A file of rules that rewrite, allow and block URLs
        DOWNLOADER_CONFIG: Option<String> = text("downloader_config").formerly(&["experimental_downloader_config"]);
        /// Reads MODULE.bazel
        ENABLE_BZLMOD: bool = off("enable_bzlmod").since(&[(7, ON)]).formerly(&["experimental_enable_bzlmod"]);
        /// Reads WORKSPACE
        ENABLE_WORKSPACE: bool = on("enable_workspace").since(&[(8, OFF)]);
        /// How often a broken download is tried again
        EXPERIMENTAL_REPOSITORY_DOWNLOADER_RETRIES: i32 =
            int("experimental_repository_downloader_retries", "0").since(&[(8, Some("5"))]);
        /// Leaves out the main module's development dependencies
        IGNORE_DEV_DEPENDENCY: bool = off("ignore_dev_dependency");
        /// Makes tags such as no-cache requirements of every rule's actions, not only of genrules and tests
        INCOMPATIBLE_ALLOW_TAGS_PROPAGATION: bool = off("incompatible_allow_tags_propagation")
            .since(&[(7, ON)])
            .formerly(&["experimental_allow_tags_propagation"]);
        /// Puts other repositories beside the execution root, which frees the folder external
        EXPERIMENTAL_SIBLING_REPOSITORY_LAYOUT: bool = off("experimental_sibling_repository_layout");
        /// Fails on a glob that matches nothing, unless it allows that
        INCOMPATIBLE_DISALLOW_EMPTY_GLOB: bool = off("incompatible_disallow_empty_glob").since(&[(8, ON)]);
        /// Fails on a rule that returns a struct
        INCOMPATIBLE_DISALLOW_STRUCT_PROVIDER_SYNTAX: bool =
            off("incompatible_disallow_struct_provider_syntax").since(&[(8, ON)]);
        /// Finds protoc and the runtimes of protocol buffers as toolchains
        INCOMPATIBLE_ENABLE_PROTO_TOOLCHAIN_RESOLUTION: bool =
            off("incompatible_enable_proto_toolchain_resolution").since(&[(9, ON)]);
        /// Keeps an action's env under use_default_shell_env
        INCOMPATIBLE_MERGE_FIXED_AND_DEFAULT_SHELL_ENV: bool =
            off("incompatible_merge_fixed_and_default_shell_env").since(&[(7, ON)]);
        /// Makes a source file private unless it is exported
        INCOMPATIBLE_NO_IMPLICIT_FILE_EXPORT: bool = off("incompatible_no_implicit_file_export");
        /// Keeps --action_env away from repository rules
        INCOMPATIBLE_REPO_ENV_IGNORES_ACTION_ENV: bool =
            off("incompatible_repo_env_ignores_action_env").since(&[(9, ON)]);
        /// Spells canonical repository names as Bazel 8 does
        INCOMPATIBLE_USE_PLUS_IN_REPO_NAMES: bool = off("incompatible_use_plus_in_repo_names");
        /// Adds a folder as a repository of the main module: NAME=DIR
        INJECT_REPOSITORY: Vec<RepoAssignment> = list("inject_repository");
        /// Whether MODULE.bazel.lock is used, or with `error` enforced; it is never written
        LOCKFILE_MODE: LockfileMode = text("lockfile_mode").default("update");
        /// Mirrors of the archives that registries name
        MODULE_MIRRORS: Vec<String> = list("module_mirrors").commas();
        /// Uses a folder as a module: NAME=DIR
        OVERRIDE_MODULE: Vec<RepoAssignment> = list("override_module");
        /// Uses a folder as a repository: NAME=DIR
        OVERRIDE_REPOSITORY: Vec<RepoAssignment> = list("override_repository");
        /// A module registry; the first that has a module wins
        REGISTRY: Vec<String> = list("registry");
        /// Sets NAME=VALUE for repository rules; NAME alone passes your value on
        REPO_ENV: Vec<Variable> = list("repo_env");
        /// Where downloads are kept; empty turns that off
        REPOSITORY_CACHE: Option<String> = text("repository_cache").formerly(&["experimental_repository_cache"]);
        /// The same as --offline
        REPOSITORY_DISABLE_DOWNLOAD: bool =
            off("repository_disable_download").formerly(&["experimental_repository_disable_download"]);
        /// Takes downloads from a folder that 'braze vendor' filled
        VENDOR_DIR: Option<String> = text("vendor_dir");
    }

    for Commands::LOADING, Loading {
        /// Packages whose BUILD files count as missing
        DELETED_PACKAGES: Vec<String> = text("deleted_packages").commas().repeated();
        /// Fetches repositories that are missing or out of date
        FETCH: bool = on("fetch");
        /// Gives config_setting its package's default visibility
        INCOMPATIBLE_CONFIG_SETTING_PRIVATE_DEFAULT_VISIBILITY: bool =
            off("incompatible_config_setting_private_default_visibility");
        /// Checks the visibility of select's keys
        INCOMPATIBLE_ENFORCE_CONFIG_SETTING_VISIBILITY: bool =
            off("incompatible_enforce_config_setting_visibility").since(&[(6, ON)]);
        /// Opens no socket, and names the downloads that are missing
        OFFLINE: bool = off("offline");
        /// Takes a repository's download from a folder, keeping its patches: NAME=DIR
        REPO_SOURCE: Vec<RepoAssignment> = list("repo_source");
        /// A folder in which each folder or archive is the --repo_source of its name
        REPO_SOURCE_DIR: Vec<String> = list("repo_source_dir");
        /// Applies a patch of yours, with -p1, once a repository is fetched: NAME=FILE
        REPO_PATCH: Vec<RepoAssignment> = list("repo_patch");
        /// Leaves out patches of a repository: NAME=FILE[,FILE...]
        SKIP_PATCH: Vec<RepoAssignment> = list("skip_patch");
        /// A folder of wheels that pip takes packages from, in place of an index
        WHEEL_DIR: Vec<String> = list("wheel_dir");
        /// A command or target to put before tests and the program of 'run'
        RUN_UNDER: Option<String> = text("run_under");
        /// Satisfies the loads of a rule set that no built target needs
        STUB_REPOSITORY: Vec<String> = list("stub_repository").commas();
        /// Stands a pkg-config package in for a repository: NAME=PACKAGE
        SYSTEM_LIBRARY: Vec<RepoAssignment> = list("system_library");
    }
}
