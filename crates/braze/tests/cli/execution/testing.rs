use super::{assert_has, with_shared_folder};
use crate::harness::Workspace;

fn workspace() -> Workspace {
    with_shared_folder(
        r#"
        -- BUILD --
        [sh_test(name = name, srcs = ["test.sh"], args = [name], data = ["data"]) for name in ["passes", "fails", "hangs", "quits", "shows"]]
        sh_test(name = "flaky", srcs = ["test.sh"], args = ["flaky"], flaky = True)
        sh_test(name = "sharded", srcs = ["test.sh"], args = ["sharded"], shard_count = 2)
        sh_test(name = "unshardable", srcs = ["test.sh"], shard_count = 2)
        sh_test(name = "external", srcs = ["test.sh"], tags = ["external"])
        sh_test(name = "unbuilt", srcs = ["test.sh"], data = [":broken"])
        genrule(name = "broken", outs = ["o"], cmd = "false")
        filegroup(name = "files")
        -- test.sh --
        #!/bin/bash
        case $1 in
          passes) grep -q good "$(rlocation _main/data)" ;;
          fails) printf 'a <b> \001 ]]>\n'; exit 2 ;;
          hangs) sleep 1000 ;;
          quits) touch "$TEST_PREMATURE_EXIT_FILE" ;;
          flaky) ! mkdir @SHARED@/tried ;;
          sharded) touch "$TEST_SHARD_STATUS_FILE"; echo "$TEST_SHARD_INDEX/$GTEST_TOTAL_SHARDS" ;;
          shows)
            [[ $PWD == "$TEST_SRCDIR/$TEST_WORKSPACE" && $HOME == "$TEST_TMPDIR" ]] || exit
            mkdir "$TEST_TMPDIR/fresh" || exit
            echo "$* $TEST_TARGET $TEST_SIZE $TEST_TIMEOUT $TZ $TESTBRIDGE_TEST_ONLY $GIVEN"
            echo kept > "$TEST_UNDECLARED_OUTPUTS_DIR/note"
            echo '<testsuites/>' > "$XML_OUTPUT_FILE" ;;
        esac
        -- data --
        good
        "#,
    )
}

#[test]
fn every_verdict_has_its_line() {
    let workspace = workspace();
    let run = workspace.braze("test -k :passes :fails :quits :flaky :sharded :unbuilt");
    assert_eq!(run.code, 1);
    let table = regex::Regex::new("[^/]+-fastbuild").unwrap().replace_all(&run.stdout, "CONFIGURATION");
    insta::assert_snapshot!(table, @r"
    //:passes                                                                PASSED in [TIME]
    //:sharded                                                               PASSED in [TIME]
      Stats over 2 runs: max = [TIME], min = [TIME], avg = [TIME], dev = [TIME]
    //:flaky                                                                  FLAKY, failed in 1 out of 2 in [TIME]
      Stats over 2 runs: max = [TIME], min = [TIME], avg = [TIME], dev = [TIME]
      [BASE]/execroot/_main/bazel-out/CONFIGURATION/testlogs/flaky/test_attempts/attempt_1.log
    //:fails                                                                 FAILED in [TIME]
      [BASE]/execroot/_main/bazel-out/CONFIGURATION/testlogs/fails/test.log
    //:quits                                                                 FAILED in [TIME]
      [BASE]/execroot/_main/bazel-out/CONFIGURATION/testlogs/quits/test.log
    //:unbuilt                                                      FAILED TO BUILD

    Executed 5 out of 6 tests: 3 tests pass, 1 fails to build and 2 fail locally.
    ");
    assert!(workspace.read("bazel-testlogs/sharded/shard_2_of_2/test.log").ends_with("-\n1/2\n"));
    assert_has(&workspace.read("bazel-testlogs/fails/test.xml"), r#"<error message="exited with error code 2">"#);
    assert_has(&workspace.read("bazel-testlogs/fails/test.xml"), "a &lt;b&gt; ? ]]&gt;\n");
}

#[test]
fn exit_codes_are_bazels() {
    let workspace = workspace();
    let timed_out = workspace.braze("test :hangs --test_timeout=1");
    assert_has(&timed_out.stdout, " TIMEOUT in ");
    assert_eq!(timed_out.code, 3);
    assert_eq!(
        [":fails", ":files", ":unshardable"].map(|target| workspace.braze(&format!("test {target}")).code),
        [3, 4, 1]
    );
    assert_has(&workspace.braze("test :fails --test_output=errors").stdout, "Test output for //:fails:\na <b>");
}

#[test]
fn a_pass_is_reused_until_something_that_it_saw_changes() {
    let workspace = workspace();
    let is_cached = |arguments: &str| workspace.braze(&format!("test {arguments}")).stdout.contains("(cached) PASSED");
    assert_eq!([":passes", ":passes", ":passes --nocache_test_results"].map(is_cached), [false, true, false]);
    assert_eq!(
        [":passes --test_env=A=1", ":passes --test_env=A=1", ":passes --test_arg=x"].map(is_cached),
        [false, true, false]
    );
    assert_eq!(
        [":external", ":external", ":passes --runs_per_test=2", ":passes --runs_per_test=2"].map(is_cached),
        [false; 4]
    );
    workspace.braze("test :passes").ok();
    workspace.write("data", "evil\n");
    assert_eq!(workspace.braze("test :passes").code, 3);
}

#[test]
fn a_test_gets_bazels_environment_under_every_strategy() {
    let workspace = workspace();
    for flags in ["--test_output=all", "--test_output=all --spawn_strategy=local", "--test_output=streamed"] {
        let run = workspace
            .braze(&format!("test :shows -t- --nozip_undeclared_test_outputs --test_arg=extra --test_filter=A.* --test_env=GIVEN=yes {flags}"))
            .ok();
        assert_has(&run.stdout, "shows extra //:shows medium 300 UTC A.* yes\n");
        assert_eq!(workspace.read("bazel-testlogs/shows/test.xml"), "<testsuites/>\n");
        assert_eq!(workspace.read("bazel-testlogs/shows/test.outputs/note"), "kept\n");
    }
    workspace.braze("test :shows").ok();
    let archive = std::fs::read(workspace.path("bazel-testlogs/shows/test.outputs/outputs.zip")).unwrap();
    assert!(archive.starts_with(b"PK") && archive.windows(4).any(|name| name == b"note"));
}

const REPEATED: &str = r#"
    -- BUILD --
    sh_test(name = "shaky", srcs = ["shaky.sh"], shard_count = 2)
    sh_test(name = "cases", srcs = ["cases.sh"])
    -- shaky.sh --
    #!/bin/sh
    touch "$TEST_SHARD_STATUS_FILE"
    test "$TEST_SHARD_INDEX" = 0 || test "$TEST_RUN_NUMBER" -gt "$1"
    -- cases.sh --
    #!/bin/sh
    echo "<testsuite><testcase classname='S' name='less&lt;int&gt;'><error/></testcase><testcase name='ok'/></testsuite>" > "$XML_OUTPUT_FILE"
    printf '\033[31mred\033[0m\n'; exit 1
"#;

#[test]
fn repeated_runs_show_a_flake_only_if_every_shard_passes_once() {
    let workspace = Workspace::new(REPEATED);
    let test = |flags: &str| workspace.braze(&format!("test :shaky --runs_per_test=2 {flags}"));
    assert_eq!(test("--test_arg=1").code, 3);
    assert_has(&test("--test_arg=1 --runs_per_test_detects_flakes").ok().stdout, "FLAKY, failed in 1 out of 4");
    assert_eq!(test("--test_arg=2 --runs_per_test_detects_flakes").code, 3);
}

#[test]
fn flags_shape_the_summary_and_the_logs_that_are_shown() {
    let workspace = Workspace::new(REPEATED);
    let flags = "--test_output=errors --print_relative_test_log_paths --noverbose_test_summary --test_summary=detailed";
    insta::assert_snapshot!(workspace.braze(&format!("test :cases {flags}")).stdout, @r"
    ==================== Test output for //:cases:
    red
    ================================================================================
    //:cases                                                                 FAILED
      bazel-testlogs/cases/test.log
        FAILED  S.less<int>
    Test cases: finished with 1 passing and 1 failing out of 2 test cases

    Executed 1 out of 1 test: 1 fails locally.
    ");
    assert_has(&workspace.braze("test :cases --test_output=errors --color=yes").stdout, "\x1b[31mred\x1b[0m\n");
    assert_has(
        &workspace.braze("test :cases --test_output=errors --max_test_output_bytes=9").stdout,
        " > 9), skipping",
    );
    let run = workspace.braze("test :shaky --test_arg=-1 --runs_per_test=2 --test_verbose_timeout_warnings").ok();
    assert_has(
        &run.stdout,
        r#"outside of range for MODERATE tests. Consider setting timeout="short" or size="small"."#,
    );
}

#[test]
fn default_resources_keep_tests_apart_unless_tags_say_otherwise() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        [sh_test(name = n, srcs = ["alone.sh"], size = "large") for n in ["a", "b"]]
        [sh_test(name = n, srcs = ["meet.sh"], size = "large", tags = ["resources:gpu:0"]) for n in ["c", "d"]]
        -- alone.sh --
        #!/bin/sh
        mkdir @SHARED@/busy && sleep 0.2 && rmdir @SHARED@/busy
        -- meet.sh --
        #!/bin/sh
        echo here >> @SHARED@/log; until [ $(wc -l < @SHARED@/log) = 2 ]; do sleep 0.01; done
        "#,
    );
    workspace
        .braze("test :all -j 4 --local_resources=gpu=1 --default_test_resources=gpu=0,0,1,0 --test_timeout=100")
        .ok();
}

#[test]
fn runfiles_are_linked_on_demand_when_not_built() {
    let workspace = workspace();
    let link = workspace.path("bazel-bin/passes.runfiles/_main/data");
    workspace.braze("test :passes --nobuild_runfile_links").ok();
    assert!(!link.exists());
    assert_has(&workspace.read("bazel-bin/passes.runfiles_manifest"), "_main/data ");
    workspace.braze("test :passes -t- --nobuild_runfile_links --spawn_strategy=local").ok();
    std::fs::remove_file(&link).unwrap();
    workspace.braze("run :passes --nobuild_runfile_links").ok();
}

#[test]
fn an_exclusive_test_leaves_the_sandbox_only_as_in_bazel_6() {
    let workspace = Workspace::new(
        "-- BUILD --\nsh_test(name = 't', srcs = ['t.sh'], tags = ['exclusive'])\n-- t.sh --\n#!/bin/sh",
    );
    assert_has(&workspace.braze("test :t").ok().stderr, "-sandbox.");
    assert_has(&workspace.braze("test :t --noincompatible_exclusive_test_sandboxed").ok().stderr, "1 local.");
}

#[test]
fn tests_are_set_up_by_the_shell_that_was_named() {
    let workspace = workspace();
    workspace.write("../shell", "#!/bin/sh\necho named shell\nexec bash \"$@\"");
    workspace.braze(&format!("test :passes --shell_executable={}", workspace.path("../shell").display())).ok();
    assert_has(&workspace.read("bazel-testlogs/passes/test.log"), "named shell\n");
}

#[test]
fn repeated_runs_keep_a_seed_that_was_given() {
    let workspace = Workspace::new(
        "-- BUILD --\nsh_test(name = 't', srcs = ['t.sh'])\n-- t.sh --\n#!/bin/sh\necho seed $TEST_RANDOM_SEED",
    );
    for (flags, expected) in [("", "seed 2\n"), ("--test_env=TEST_RANDOM_SEED=77", "seed 77\n")] {
        workspace.braze(&format!("test :t --runs_per_test=2 {flags}")).ok();
        assert_has(&workspace.read("bazel-testlogs/t/run_2_of_2/test.log"), expected);
    }
}

#[test]
fn a_pass_is_not_reused_under_flags_that_treat_it_otherwise() {
    let workspace = workspace();
    workspace.braze("test :shows").ok();
    workspace.braze("test :shows --nozip_undeclared_test_outputs").ok();
    assert_eq!(workspace.read("bazel-testlogs/shows/test.outputs/note"), "kept\n");
    workspace.braze("test :unshardable --noincompatible_check_sharding_support").ok();
    assert_eq!(workspace.braze("test :unshardable").code, 1);
}

#[test]
fn what_a_test_links_among_its_outputs_is_kept() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        sh_test(name = "links", srcs = ["links.sh"])
        sh_test(name = "dangles", srcs = ["dangles.sh"])
        -- links.sh --
        #!/bin/sh
        cd "$TEST_TMPDIR" && mkdir dumps && echo kept > dumps/note && echo '<testsuites/>' > report
        ln -s "$PWD/dumps" "$TEST_UNDECLARED_OUTPUTS_DIR/dumps" && ln -s "$PWD/report" "$XML_OUTPUT_FILE"
        -- dangles.sh --
        #!/bin/sh
        ln -s no/such/report "$XML_OUTPUT_FILE"
        "#,
    );
    for strategy in ["sandboxed", "local"] {
        workspace.braze(&format!("test :all -t- --spawn_strategy={strategy}")).ok();
        assert_eq!(workspace.read("bazel-testlogs/links/test.xml"), "<testsuites/>\n");
        assert_has(&workspace.read("bazel-testlogs/dangles/test.xml"), r#"errors="0""#);
        let archive = std::fs::read(workspace.path("bazel-testlogs/links/test.outputs/outputs.zip")).unwrap();
        assert_has(&String::from_utf8_lossy(&archive), "dumps/note");
    }
}
