//! The command line, help, and what braze says about bad flags and rc files.

use insta::assert_snapshot;

use crate::harness::{BRAZE, Workspace};

#[test]
fn scripts_can_parse_the_version() {
    let workspace = Workspace::new("-- .bazelversion --\n6.1.0");
    assert!(workspace.braze("--batch --bazelrc=/dev/null version").ok().stdout.contains("\nBuild label: 6.1.0\n"));
    assert!(workspace.braze("--version").ok().stdout.ends_with(", as bazel 6.1.0\n"));
    std::os::unix::fs::symlink(BRAZE, workspace.path("../bazel")).unwrap();
    let mut bazel = workspace.program(workspace.path("../bazel"));
    assert_eq!(workspace.run(bazel.arg("--version").env("USE_BAZEL_VERSION", "8.x")).stdout, "bazel 8.7.0\n");
}

#[test]
fn the_version_is_looked_for_where_bazelisk_looks() {
    let workspace = Workspace::new("-- .bazelversion --\n6.1.0\n-- ../home/.bazeliskrc --\nUSE_BAZEL_VERSION=8.1.0");
    assert!(workspace.braze("--version").ok().stdout.ends_with(" 8.1.0\n"));
    workspace.write(".bazeliskrc", "USE_BAZEL_VERSION=7.1.0\n");
    assert!(workspace.braze("--version").ok().stdout.ends_with(" 7.1.0\n"));
    // A HOME that cannot be entered has no such file.
    assert!(workspace.run(workspace.command("--version").env("HOME", "/dev/null")).ok().stdout.ends_with(" 7.1.0\n"));
}

#[test]
fn help_needs_no_workspace() {
    let workspace = Workspace::new("");
    assert_snapshot!(workspace.run(workspace.command("version --help").current_dir("/")), @r#"
    exit 0
    -- stdout --
    Usage: braze version [FLAGS]

    Prints braze's version, and that of the Bazel it behaves as.

    Flags of version:
      --[no]gnu_format (default: false)
          Prints one line: the name and the version
    "#);
}

#[test]
fn slips_get_suggestions() {
    let workspace = Workspace::new("-- .bazelrc --\ncommon:quiet --noshow_progress");
    let lines = ["verison", "version --gnu_fromat", "version --config=quite", "version --batch", "--color=no version"];
    assert_snapshot!(lines.map(|line| workspace.braze(line).to_string()).concat(), @r#"
    exit 2
    -- stderr --
    ERROR: Command 'verison' not found
    hint: did you mean 'version'?
    exit 2
    -- stderr --
    ERROR: Unrecognized option: --gnu_fromat
    hint: did you mean '--gnu_format'?
    exit 2
    -- stderr --
    ERROR: Config value 'quite' is not defined in any .rc file
    hint: did you mean 'quiet'?
    exit 2
    -- stderr --
    ERROR: Unrecognized option: --batch
    hint: it is a startup option: put it before the command
    exit 2
    -- stderr --
    ERROR: Unrecognized option: --color=no
    hint: it is not a startup option: put it after the command
    "#);
}

#[test]
fn a_fault_in_an_rc_file_has_its_place() {
    let workspace = Workspace::new("-- .bazelrc --\n# Shared flags.\nimport %workspace%/a.rc");
    let faults = ["common --colour=no", "import %workspace%/.bazelrc", "import b.rc", "comon -k", "common --color"];
    let runs = faults.map(|line| {
        workspace.write("a.rc", line);
        workspace.braze("shutdown").to_string()
    });
    assert_snapshot!(runs.concat(), @r#"
    exit 2
    -- stderr --
    ERROR: [WORKSPACE]/a.rc:1: Unrecognized option: --colour=no
    hint: did you mean '--color'?
    exit 2
    -- stderr --
    ERROR: [WORKSPACE]/a.rc:1: rc files import each other: [WORKSPACE]/.bazelrc -> [WORKSPACE]/a.rc -> [WORKSPACE]/.bazelrc
    hint: remove one import
    exit 2
    -- stderr --
    ERROR: [WORKSPACE]/a.rc:1: the imported file b.rc does not exist
    hint: create it (a project's configure script often does), or write try-import
    exit 0
    -- stderr --
    WARNING: [WORKSPACE]/a.rc:1: 'comon' is no command, so this line is ignored
    hint: did you mean 'common'?
    exit 2
    -- stderr --
    ERROR: [WORKSPACE]/a.rc:1: Expected value after --color
    "#);
}

#[test]
fn only_a_harmless_flag_is_passed_over_in_silence() {
    let workspace = Workspace::new("-- .bazelrc --\nbuild --worker_verbose --strict_system_includes\n-- BUILD --");
    let warnings = |line: &str| {
        let stderr = workspace.braze(line).ok().stderr;
        stderr.lines().filter(|line| line.starts_with("WARNING: ignoring")).collect::<Vec<_>>().join("\n")
    };
    assert_snapshot!(warnings("--digest_function=blake3 build --auto_output_filter=all //:all"), @r#"
    WARNING: ignoring --auto_output_filter: not in braze, and not needed to build
    WARNING: ignoring --digest_function=blake3, --strict_system_includes ([WORKSPACE]/.bazelrc:1): not in braze, so the result may differ from Bazel's
    "#);
    assert_eq!(warnings("build --nostrict_system_includes --experimental_cc_shared_library //:all"), "");
    assert_snapshot!(workspace.braze("help worker_verbose").ok().stdout, @r#"
    --[no]worker_verbose (default: false)
        Has no effect in braze, and needs none: it decides where, when or in which process an action runs, not what the action makes
    "#);
}

#[test]
fn a_bad_value_stops_the_command_at_its_line() {
    let workspace = Workspace::new("-- .bazelrc --\nbuild -k\nbuild --remote_timeout=soon");
    assert_snapshot!(workspace.braze("build //:all"), @r#"
    exit 2
    -- stderr --
    ERROR: [WORKSPACE]/.bazelrc:2: While parsing option --remote_timeout=soon: it is not a whole number and a unit, such as 90s
    "#);
}

#[test]
fn bash_completes_commands_flags_configs_and_targets() {
    let workspace = Workspace::new(
        r#"
        -- .bazelrc --
        build:asan --copt=-fsanitize=address
        -- lib/BUILD --
        cc_library(name = "text")
        # cc_library(name = "table")
        -- lib/inner/file --
        "#,
    );
    workspace.write("complete.bash", workspace.braze("completion bash").ok().stdout);
    let script = r#"source complete.bash
        for COMP_LINE in "braze ver" "braze --output_b" "braze build --verbose_f" "braze test --test_output=s" \
            "braze run --config=" "braze build //l" "braze build lib:t" "braze info output_b"; do
            COMP_POINT=${#COMP_LINE}; _braze "$0"; echo "${COMPREPLY[*]}"
        done"#;
    assert_snapshot!(workspace.run(workspace.program("bash").args(["-c", script, BRAZE])), @r#"
    exit 0
    -- stdout --
    version
    --output_base=
    --verbose_failures
    streamed summary
    asan
    //lib/ //lib:
    text
    output_base
    "#);
}
