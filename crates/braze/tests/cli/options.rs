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
fn help_needs_no_workspace() {
    let workspace = Workspace::new("");
    assert_snapshot!(workspace.run(workspace.command("version --help").current_dir("/")), @"");
}

#[test]
fn slips_get_suggestions() {
    let workspace = Workspace::new("-- .bazelrc --\ncommon:quiet --noshow_progress");
    let lines = ["verison", "version --gnu_fromat", "version --config=quite", "version --batch", "--color=no version"];
    assert_snapshot!(lines.map(|line| workspace.braze(line).to_string()).concat(), @"");
}

#[test]
fn a_fault_in_an_rc_file_has_its_place() {
    let workspace = Workspace::new("-- .bazelrc --\n# Shared flags.\nimport %workspace%/a.rc");
    let faults = ["common --colour=no", "import %workspace%/.bazelrc", "import b.rc", "comon -k", "common --color"];
    let runs = faults.map(|line| {
        workspace.write("a.rc", line);
        workspace.braze("shutdown").to_string()
    });
    assert_snapshot!(runs.concat(), @"");
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let workspace = Workspace::new("");
    workspace.write("complete.bash", workspace.braze("completion bash").ok().stdout);
    let script = r#"source complete.bash
        for COMP_LINE in "braze ver" "braze --output_b" "braze build --verbose_f" "braze test --test_output=s"; do
            COMP_POINT=${#COMP_LINE}; _braze "$0"; echo "${COMPREPLY[*]}"
        done"#;
    assert_snapshot!(workspace.run(workspace.program("bash").args(["-c", script, BRAZE])), @"");
}
