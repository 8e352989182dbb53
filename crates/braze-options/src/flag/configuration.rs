//! Flags of the build configuration: the core, platforms, C++, protocol buffers, Python and Java.

use crate::Commands;
use crate::table::define::*;
use crate::types::*;

const THIS_CPU: &str = if cfg!(target_arch = "x86_64") { "k8" } else { std::env::consts::ARCH };

implemented! {
    for Commands::BUILDING, Configuration {
        /// Makes each Python program one zip file that runs without its runfiles
        BUILD_PYTHON_ZIP: bool = auto("build_python_zip");
        /// Adds to the name of the output folder, after the CPU
        CC_OUTPUT_DIRECTORY_TAG: Option<String> = text("cc_output_directory_tag").default("");
        /// The endings of the headers that cc_proto_library makes
        CC_PROTO_LIBRARY_HEADER_SUFFIXES: Vec<String> =
            text("cc_proto_library_header_suffixes").commas().default(".pb.h");
        /// The endings of the sources that cc_proto_library makes
        CC_PROTO_LIBRARY_SOURCE_SUFFIXES: Vec<String> =
            text("cc_proto_library_source_suffixes").commas().default(".pb.cc");
        /// The C++ compiler, as config_setting and cc_toolchain_suite see it
        COMPILER: Option<String> = text("compiler");
        /// Adds an option to C compiles
        CONLYOPT: Vec<String> = list("conlyopt");
        /// Adds an option to C and C++ compiles
        COPT: Vec<String> = list("copt");
        /// The cc_toolchain_suite, where toolchains are not resolved by platform
        CROSSTOOL_TOP: Option<String> = label("crosstool_top").default("@bazel_tools//tools/cpp:toolchain");
        /// A library that replaces every program's malloc
        CUSTOM_MALLOC: Option<String> = label("custom_malloc");
        /// Adds an option to C++ compiles
        CXXOPT: Vec<String> = list("cxxopt");
        /// Whether programs link their dependencies as shared libraries
        DYNAMIC_MODE: DynamicMode = text("dynamic_mode").default("default");
        /// Fails when two shared libraries link the same static one
        EXPERIMENTAL_LINK_STATIC_LIBRARIES_ONCE: bool =
            off("experimental_link_static_libraries_once").since(&[(7, ON)]);
        /// Keeps comments and positions in descriptor sets
        EXPERIMENTAL_PROTO_DESCRIPTOR_SETS_INCLUDE_SOURCE_INFO: bool =
            off("experimental_proto_descriptor_sets_include_source_info");
        /// Lets Python programs import from the top of every repository
        EXPERIMENTAL_PYTHON_IMPORT_ALL_REPOSITORIES: bool = on("experimental_python_import_all_repositories");
        /// Asks the toolchain for Clang's own coverage format, in place of gcov's
        EXPERIMENTAL_USE_LLVM_COVMAP: bool = off("experimental_use_llvm_covmap");
        /// allow takes -Werror out of other repositories' compiles
        EXTERNAL_WARNINGS: ExternalWarnings = text("external_warnings").default("keep");
        /// FILTER=LABEL,...: constraints on the execution platforms of the targets that the filter takes
        EXPERIMENTAL_ADD_EXEC_CONSTRAINTS_TO_TARGETS: Vec<PerTargetLabels> =
            list("experimental_add_exec_constraints_to_targets");
        /// Execution platforms to consider before the registered ones
        EXTRA_EXECUTION_PLATFORMS: Vec<String> = text("extra_execution_platforms").commas();
        /// Toolchains to consider before the registered ones
        EXTRA_TOOLCHAINS: Vec<String> = list("extra_toolchains").commas();
        /// Splits debug information into .dwo files: yes, no, or compilation modes
        FISSION: Vec<Fission> = text("fission").commas().default("no");
        /// Compiles all code position-independent
        FORCE_PIC: bool = off("force_pic");
        /// Like --compiler, for tools
        HOST_COMPILER: Option<String> = text("host_compiler");
        /// Like --conlyopt, for tools
        HOST_CONLYOPT: Vec<String> = list("host_conlyopt");
        /// Like --copt, for tools
        HOST_COPT: Vec<String> = list("host_copt");
        /// Like --crosstool_top, for tools
        HOST_CROSSTOOL_TOP: Option<String> = label("host_crosstool_top");
        /// Like --cxxopt, for tools
        HOST_CXXOPT: Vec<String> = list("host_cxxopt");
        /// Like --linkopt, for tools
        HOST_LINKOPT: Vec<String> = list("host_linkopt");
        /// Like --per_file_copt, for tools
        HOST_PER_FILE_COPT: Vec<PerFileOptions> = list("host_per_file_copt");
        /// The platform that describes this machine
        HOST_PLATFORM: Option<String> = label("host_platform").formerly(&["experimental_host_platform"]);
        /// Adds no empty __init__.py files to runfiles
        INCOMPATIBLE_DEFAULT_TO_EXPLICIT_INIT_PY: bool = off("incompatible_default_to_explicit_init_py");
        /// Picks the C++ toolchain by platform, not by --crosstool_top
        INCOMPATIBLE_ENABLE_CC_TOOLCHAIN_RESOLUTION: bool =
            off("incompatible_enable_cc_toolchain_resolution").since(&[(7, ON)]);
        /// Links a shared library without --whole-archive
        INCOMPATIBLE_REMOVE_LEGACY_WHOLE_ARCHIVE: bool = on("incompatible_remove_legacy_whole_archive");
        /// Gives actions a fixed PATH and no LD_LIBRARY_PATH
        INCOMPATIBLE_STRICT_ACTION_ENV: bool =
            off("incompatible_strict_action_env").since(&[(9, ON)]).formerly(&["experimental_strict_action_env"]);
        /// Keeps --features away from tools
        INCOMPATIBLE_USE_HOST_FEATURES: bool = off("incompatible_use_host_features").since(&[(7, ON)]);
        /// With --noincompatible_remove_legacy_whole_archive, links shared libraries whole
        LEGACY_WHOLE_ARCHIVE: bool = on("legacy_whole_archive");
        /// Adds an option to links
        LINKOPT: Vec<String> = list("linkopt");
        /// A value for rules, which read it from ctx.fragments.cpp
        MINIMUM_OS_VERSION: Option<String> = text("minimum_os_version");
        /// A value for rules, which read it from ctx.fragments.cpp
        OBJCCOPT: Vec<String> = list("objccopt");
        /// Adds options where a label or file matches: REGEX,-REGEX@OPTION,OPTION
        PER_FILE_COPT: Vec<PerFileOptions> = list("per_file_copt");
        /// The file that maps platforms to flags and back, if not platform_mappings
        PLATFORM_MAPPINGS: Option<String> = text("platform_mappings");
        /// The platform to build for
        PLATFORMS: Vec<String> = label("platforms").commas().formerly(&["experimental_platforms"]);
        /// Checks that headers compile alone, where parse_headers is on
        PROCESS_HEADERS_IN_DEPENDENCIES: bool = off("process_headers_in_dependencies");
        /// The protoc that proto rules run
        PROTO_COMPILER: Option<String> = label("proto_compiler")
            .default("@com_google_protobuf//:protoc")
            .since(&[(6, Some("@bazel_tools//tools/proto:protoc"))]);
        /// The proto_lang_toolchain of cc_proto_library
        PROTO_TOOLCHAIN_FOR_CC: Option<String> = label("proto_toolchain_for_cc")
            .default("@com_google_protobuf//:cc_toolchain")
            .since(&[(6, Some("@bazel_tools//tools/proto:cc_toolchain"))]);
        /// Adds an option to protoc
        PROTOCOPT: Vec<String> = list("protocopt");
        /// A value for rules_python, which takes it where no toolchain names an interpreter
        PYTHON_PATH: Option<String> = text("python_path");
        /// The shell that runs genrules and shell actions
        SHELL_EXECUTABLE: Option<String> = text("shell_executable");
        /// Takes CC, CXX, CFLAGS, LDFLAGS, CPATH and their kin from the environment
        SITE_TOOLCHAIN: bool = off("site_toolchain");
        /// More variables that --site_toolchain lets in, each as NAME or PREFIX*
        SITE_VARIABLES: Vec<String> = list("site_variables").commas();
        /// Links objects between --start-lib and --end-lib, and so makes no archives
        START_END_LIB: bool = on("start_end_lib");
        /// Unless off, a .proto file may import only from direct dependencies
        STRICT_PROTO_DEPS: String = text("strict_proto_deps").default("error");
        /// Unless off, a .proto file may `import public` only from the libraries in exports
        STRICT_PUBLIC_IMPORTS: String = text("strict_public_imports").default("off");
        /// Strips debug information at the link; sometimes means in fastbuild
        STRIP: Strip = text("strip").default("sometimes");
        /// Says which toolchains are tried for the toolchain types that match: REGEX,-REGEX
        TOOLCHAIN_RESOLUTION_DEBUG: Filter = text("toolchain_resolution_debug").default("-.*");
        /// Adds an option to the making of NAME.stripped
        STRIPOPT: Vec<String> = list("stripopt");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        EXPERIMENTAL_INCLUDE_XCODE_EXECUTION_REQUIREMENTS: bool =
            off("experimental_include_xcode_execution_requirements");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        EXPERIMENTAL_PREFER_MUTUAL_XCODE: bool = on("experimental_prefer_mutual_xcode");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        IOS_MINIMUM_OS: Option<String> = text("ios_minimum_os");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        IOS_SDK_VERSION: Option<String> = text("ios_sdk_version");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        MACOS_MINIMUM_OS: Option<String> = text("macos_minimum_os");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        MACOS_SDK_VERSION: Option<String> = text("macos_sdk_version");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        TVOS_MINIMUM_OS: Option<String> = text("tvos_minimum_os");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        TVOS_SDK_VERSION: Option<String> = text("tvos_sdk_version");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        WATCHOS_MINIMUM_OS: Option<String> = text("watchos_minimum_os");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        WATCHOS_SDK_VERSION: Option<String> = text("watchos_sdk_version");
        /// A value for xcode_config, which reads it from ctx.fragments.apple
        XCODE_VERSION: Option<String> = text("xcode_version");
    }

    for Commands::BUILDING, Configuration {
        /// A value for rules, which read it from ctx.fragments.java
        EXPERIMENTAL_STRICT_JAVA_DEPS: String =
            text("experimental_strict_java_deps").default("default").formerly(&["strict_java_deps"]);
        /// Like --javacopt, for tools
        HOST_JAVACOPT: Vec<String> = list("host_javacopt");
        /// Like --jvmopt, for tools
        HOST_JVMOPT: Vec<String> = list("host_jvmopt");
        /// The JDK that runs Java programs
        JAVA_RUNTIME_VERSION: String = text("java_runtime_version").default("").since(&[(5, Some("local_jdk"))]);
        /// A value for rules, which read it from ctx.fragments.java
        JAVACOPT: Vec<String> = list("javacopt");
        /// Adds an option to the JVM of each java_binary
        JVMOPT: Vec<String> = list("jvmopt");
        /// Like --java_runtime_version, for tools. Unlike Bazel's, the default is the machine's JDK
        TOOL_JAVA_RUNTIME_VERSION: String = text("tool_java_runtime_version").default("local_jdk");
    }

    for Commands::LOADING, Configuration {
        /// Sets NAME=VALUE in the actions of targets; NAME alone passes your value on
        ACTION_ENV: Vec<Variable> = list("action_env");
        /// Hands a target's failure to its dependents as AnalysisFailureInfo
        ALLOW_ANALYSIS_FAILURES: bool = off("allow_analysis_failures");
        /// Fails on a dependency that is not visible
        CHECK_VISIBILITY: bool = on("check_visibility");
        /// Instruments code and collects its coverage from tests, as the command 'coverage' does
        COLLECT_CODE_COVERAGE: bool = off("collect_code_coverage");
        /// Trades the speed of the build, debugging and the speed of the program
        COMPILATION_MODE: CompilationMode = text("compilation_mode").default("fastbuild").short('c');
        /// The target CPU, as config_setting and cc_toolchain_suite see it
        CPU: String = text("cpu").default(THIS_CPU);
        /// Sets a Make variable, which config_setting's define_values can test
        DEFINE: Vec<Assignment> = list("define");
        /// Reports the coverage of generated sources too
        EXPERIMENTAL_COLLECT_CODE_COVERAGE_FOR_GENERATED_FILES: bool =
            off("experimental_collect_code_coverage_for_generated_files");
        /// Turns a feature on for all targets, or off with a leading '-'
        FEATURES: Vec<String> = list("features");
        /// Like --action_env, for the actions that build tools
        HOST_ACTION_ENV: Vec<Variable> = list("host_action_env");
        /// Like --compilation_mode, for tools
        HOST_COMPILATION_MODE: CompilationMode = text("host_compilation_mode").default("opt");
        /// Like --cpu, for tools
        HOST_CPU: String = text("host_cpu").default(THIS_CPU);
        /// Like --features, for tools
        HOST_FEATURES: Vec<String> = list("host_features");
        /// Builds the target that --run_under names as a tool, when it runs tests
        INCOMPATIBLE_BAZEL_TEST_EXEC_RUN_UNDER: bool = off("incompatible_bazel_test_exec_run_under").since(&[(9, ON)]);
        /// Resolves each of a rule's toolchains by itself, so that they may run on different platforms
        INCOMPATIBLE_AUTO_EXEC_GROUPS: bool = off("incompatible_auto_exec_groups");
        /// Makes the files of a testonly rule testonly too
        INCOMPATIBLE_CHECK_TESTONLY_FOR_OUTPUT_FILES: bool = off("incompatible_check_testonly_for_output_files");
        /// Adds the runfiles of a filegroup's srcs where it is used as data
        INCOMPATIBLE_FILEGROUP_RUNFILES_FOR_DATA: bool =
            off("incompatible_filegroup_runfiles_for_data").since(&[(9, ON)]);
        /// Puts generated files in bazel-bin
        INCOMPATIBLE_MERGE_GENFILES_DIRECTORY: bool = on("incompatible_merge_genfiles_directory");
        /// Lets each --modify_execution_info add to the earlier ones
        INCOMPATIBLE_MODIFY_EXECUTION_INFO_ADDITIVE: bool =
            off("incompatible_modify_execution_info_additive").since(&[(9, ON)]);
        /// Reports the coverage of the tests' own sources too
        INSTRUMENT_TEST_TARGETS: bool = off("instrument_test_targets");
        /// The targets whose coverage is reported: REGEX,-REGEX. 'coverage' takes the tests' packages
        INSTRUMENTATION_FILTER: Filter = text("instrumentation_filter").default("-/javatests[/:],-/test/java[/:]");
        /// Also links other repositories' runfiles under external/
        LEGACY_EXTERNAL_RUNFILES: bool = on("legacy_external_runfiles").since(&[(8, OFF)]);
        /// The length in bytes of the longest command that does without its optional params files
        MIN_PARAM_FILE_SIZE: i32 = int("min_param_file_size", "32768");
        /// Adds or removes execution requirements by mnemonic: REGEX=+KEY,REGEX=-KEY
        MODIFY_EXECUTION_INFO: Vec<RequirementEdits> = list("modify_execution_info");
        /// Adds to the name of the output folder
        PLATFORM_SUFFIX: Option<String> = text("platform_suffix");
        /// Puts the workspace's status into targets that ask for it
        STAMP: bool = off("stamp");
    }
}
