use super::assert_has;
use crate::harness::Workspace;

const PROGRAMS: &str = r#"
    -- BUILD --
    sh_binary(name = "show", srcs = ["show.sh"], data = ["data file"], args = ["fixed"], env = {"GREETING": "hello"})
    sh_binary(name = "wrap", srcs = ["wrap.sh"])
    sh_test(name = "check", srcs = ["check.sh"])
    filegroup(name = "files")
    -- show.sh --
    #!/bin/sh
    printf '[%s]' "$@"; echo " $GREETING $(cat 'data file') $BUILD_WORKSPACE_DIRECTORY"; exit 7
    -- wrap.sh --
    #!/bin/sh
    printf '%s ' "$1"; shift; exec "$@"
    -- check.sh --
    #!/bin/sh
    test -d "$TEST_TMPDIR" && echo "$TEST_TARGET $1"
    -- data file --
    data
"#;

#[test]
fn a_program_gets_its_arguments_runfiles_and_exit_code() {
    let workspace = Workspace::new(PROGRAMS);
    let run = workspace.braze("run :show -- 'a b' '$HOME'");
    assert_eq!((run.code, run.stdout.as_str()), (7, "[fixed][a b][$HOME] hello data [WORKSPACE]\n"), "{run}");
    assert_has(&run.stderr, "INFO: Running command line: bazel-bin/show fixed 'a b' '$HOME'\n");
    assert_has(&workspace.read("bazel-bin/show.runfiles/MANIFEST"), " _main/data\\sfile /");

    std::fs::remove_file(workspace.path("bazel-bin/show.runfiles/_main/data file")).unwrap();
    workspace.braze("run :show --script_path=../script").ok();
    let run = workspace.run(workspace.program(workspace.path("../script")).arg("later"));
    assert_eq!(run.stdout, "[fixed][later] hello data [WORKSPACE]\n");
}

#[test]
fn the_files_that_a_run_writes_may_be_named_from_the_home_folder() {
    let workspace = Workspace::new(PROGRAMS);
    let dump = "--experimental_aquery_dump_after_build";
    let flags = format!("--script_path=~/script --profile=~/profile {dump}_format=proto {dump}_output_file=~/actions");
    workspace.braze(&format!("run :show {flags}")).ok();
    for file in ["script", "profile", "actions"] {
        assert!(workspace.path(&format!("../home/{file}")).is_file(), "no {file}");
    }
}

#[test]
fn run_under_takes_a_command_or_a_target() {
    let workspace = Workspace::new(PROGRAMS);
    assert_has(&workspace.braze("run :show '--run_under=env GREETING=changed'").stdout, "] changed data");
    assert_has(&workspace.braze("run :show '--run_under=//:wrap under'").stdout, "under [fixed] hello");
    assert_has(
        &workspace.braze("test :check '--run_under=//:wrap under' --test_output=all").ok().stdout,
        "under //:check",
    );
}

#[test]
fn a_test_runs_with_its_environment() {
    assert_eq!(Workspace::new(PROGRAMS).braze("run :check -- argument").ok().stdout, "//:check argument\n");
}

#[test]
fn only_one_program_can_be_run() {
    let workspace = Workspace::new(PROGRAMS);
    for (target, complaint) in [(":files", "Not executable"), (":all", "Only a single target"), ("", "Must specify")] {
        let run = workspace.braze(&format!("run {target}"));
        assert_eq!(run.code, 2, "{run}");
        assert_has(&run.stderr, complaint);
    }
}
