use std::fs;

use super::{assert_has, commands_run};
use crate::harness::Workspace;

const CHAIN: &str = r#"
    -- BUILD --
    print("loading")
    genrule(name = "first", srcs = ["in put.txt"], outs = ["first.txt"], cmd = "head -1 'in put.txt' > $@")
    genrule(name = "second", srcs = ["first.txt"], outs = ["second.txt"], cmd = "tr a-z A-Z < $< > $@")
    -- in put.txt --
    one
    two
"#;

#[test]
fn a_second_build_neither_loads_nor_runs_anything() {
    let workspace = Workspace::new(CHAIN);
    let first = workspace.braze("build //...").ok();
    assert_eq!((commands_run(&first), first.stderr.contains("loading")), (2, true));
    assert_eq!(workspace.read("bazel-bin/second.txt"), "ONE\n");
    let again = workspace.braze("build //...").ok();
    assert_eq!((commands_run(&again), again.stderr.contains("loading")), (0, false), "{again}");
    workspace.braze("build :second").ok();
    insta::assert_snapshot!(workspace.braze("build :second"), @r"
    exit 0
    -- stderr --
    INFO: Analyzed target //:second (0 packages loaded, 0 targets configured).
    INFO: Found 1 target...
    Target //:second up-to-date:
      bazel-bin/second.txt
    INFO: Elapsed time: [TIME], Critical Path: [TIME]
    INFO: 1 process: 1 internal.
    INFO: Build completed successfully, 1 total action
    ");
}

#[test]
fn an_input_rebuilt_to_the_same_bytes_stops_the_rebuild() {
    let workspace = Workspace::new(CHAIN);
    workspace.braze("build :second").ok();
    workspace.write("in put.txt", "one\nthree\n");
    assert_eq!(commands_run(&workspace.braze("build :second").ok()), 1);
    workspace.write("in put.txt", "one\nthree\n");
    assert_eq!(commands_run(&workspace.braze("build :second").ok()), 0);
}

#[test]
fn clean_removes_outputs_and_links_but_nothing_of_the_user() {
    let workspace = Workspace::new(CHAIN);
    workspace.write("out/testlogs", "mine");
    assert_has(&workspace.braze("build :second --symlink_prefix=out/").ok().stderr, "\n  out/bin/second.txt\n");
    workspace.braze("clean --symlink_prefix=out/").ok();
    assert!(!workspace.path("out/bin").is_symlink());
    assert_eq!(workspace.read("out/testlogs"), "mine");
    assert_eq!(commands_run(&workspace.braze("build :second").ok()), 2);
    workspace.braze("clean --expunge").ok();
    assert!(!workspace.path("../base").exists() && !workspace.path("bazel-bin").is_symlink());
    assert_eq!(workspace.read("in put.txt"), "one\ntwo\n");
}

#[test]
fn failures_say_where_and_what() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "exits", outs = ["a"], cmd = "echo oops; echo clue > $@; exit 3")
        genrule(name = "forgets", outs = ["b"], cmd = "true")
        genrule(name = "lacks", srcs = ["absent"], outs = ["c"], cmd = "touch $@")
        genrule(name = "works", outs = ["d"], cmd = "echo chatter; touch $@")
        "#,
    );
    let run = workspace.braze("build -k //...");
    assert_eq!(run.code, 1);
    for part in [
        "ERROR: [WORKSPACE]/BUILD:1:8: Executing genrule //:exits failed: (Exit 3): bash failed: error executing Genrule command (from target //:exits) /bin/bash -c",
        "\noops\n",
        "BUILD:2:8: Executing genrule //:forgets failed: declared output 'b' was not created\n",
        "BUILD:3:8: Executing genrule //:lacks failed: missing input file '//:absent'\n",
        "INFO: From Executing genrule //:works:\nchatter\n",
        "ERROR: Build did NOT complete successfully\n",
    ] {
        assert_has(&run.stderr, part);
    }
    assert!(workspace.path("bazel-bin/d").exists());
    assert_eq!(workspace.read("bazel-bin/a"), "clue\n", "a failed action's output can be read");
    assert_has(&workspace.read("../base/command.log"), "\noops\n");
    assert_has(
        &workspace.braze("build -s :exits").stderr,
        "SUBCOMMAND: # //:exits [action 'Executing genrule //:exits', ",
    );
}

const RULES: &str = r#"
    -- rules.bzl --
    def _split(ctx):
        folder = ctx.actions.declare_directory(ctx.label.name)
        command = 'for word in $(cat "$1"); do mkdir -p "$2/in"; echo $word > "$2/in/$word"; done'
        ctx.actions.run_shell(inputs = [ctx.file.src], outputs = [folder], arguments = [ctx.file.src.path, folder.path], command = command)
        return DefaultInfo(files = depset([folder]))
    split = rule(_split, attrs = {"src": attr.label(allow_single_file = True)})

    def _join(ctx):
        out = ctx.actions.declare_file(ctx.label.name + ".txt")
        arguments = ctx.actions.args().add_all(ctx.files.srcs).use_param_file("%s", use_always = True)
        ctx.actions.run_shell(inputs = ctx.files.srcs, outputs = [out], arguments = [arguments], command = "xargs cat < $1 > " + out.path)
        return DefaultInfo(files = depset([out]))
    join = rule(_join, attrs = {"srcs": attr.label_list(allow_files = True)})

    def _first(ctx):
        out, unused = [ctx.actions.declare_file(ctx.label.name + end) for end in [".txt", ".unused"]]
        command = "cp {} {}; echo {} > {}".format(ctx.files.srcs[0].path, out.path, ctx.files.srcs[1].path, unused.path)
        ctx.actions.run(executable = "/bin/sh", arguments = ["-c", command], inputs = ctx.files.srcs, outputs = [out, unused], unused_inputs_list = unused)
        return DefaultInfo(files = depset([out]))
    first = rule(_first, attrs = {"srcs": attr.label_list(allow_files = True)})

    def _link(ctx):
        out = ctx.actions.declare_symlink(ctx.label.name)
        ctx.actions.symlink(output = out, target_path = ctx.attr.to)
        return DefaultInfo(files = depset([out]))
    link = rule(_link, attrs = {"to": attr.string()})

    def _loop(ctx):
        a, b = ctx.actions.declare_file("a"), ctx.actions.declare_file("b")
        ctx.actions.run_shell(inputs = [a], outputs = [b], command = "true")
        ctx.actions.run_shell(inputs = [b], outputs = [a], command = "true")
        return DefaultInfo(files = depset([a]))
    loop = rule(_loop)
    -- BUILD --
    load(":rules.bzl", "first", "join", "loop", "split")
    print("loading")
    split(name = "parts", src = "words")
    join(name = "joined", srcs = [":parts"])
    first(name = "first", srcs = ["words", "other"])
    loop(name = "loop")
    -- words --
    b a
    -- other --
"#;

#[test]
fn a_generated_directory_is_expanded_when_it_is_known() {
    let workspace = Workspace::new(RULES);
    workspace.braze("build :joined").ok();
    assert_eq!(workspace.read("bazel-bin/joined.txt"), "a\nb\n");
    workspace.write("bazel-bin/parts/stray", "stray\n");
    let repair = workspace.braze("build :joined").ok();
    assert_eq!((commands_run(&repair), repair.stderr.contains("loading")), (1, false));
    workspace.write("words", "c a");
    workspace.braze("build :joined").ok();
    assert_eq!(workspace.read("bazel-bin/joined.txt"), "a\nc\n");
}

#[test]
fn an_input_that_the_action_calls_unused_does_not_rerun_it() {
    let workspace = Workspace::new(RULES);
    workspace.braze("build :first").ok();
    workspace.write("other", "changed");
    assert_eq!(commands_run(&workspace.braze("build :first").ok()), 0);
    workspace.write("words", "changed");
    assert_eq!(commands_run(&workspace.braze("build :first").ok()), 1);
}

#[test]
fn actions_that_need_each_other_are_an_error() {
    let run = Workspace::new(RULES).braze("build :loop");
    assert_eq!(run.code, 1);
    assert_has(&run.stderr, "cycle");
}

#[test]
fn nothing_is_written_through_an_earlier_builds_link() {
    let workspace = Workspace::new(RULES);
    workspace.write("precious/file", "mine");
    let precious = workspace.path("precious");
    workspace.write("BUILD", format!("load(':rules.bzl', 'link')\nlink(name = 'out', to = '{}')", precious.display()));
    workspace.braze("build :out").ok();
    assert_eq!(fs::read_link(workspace.path("bazel-bin/out")).unwrap(), precious);
    workspace.write("BUILD", "genrule(name = 'g', outs = ['out/file'], cmd = 'echo built > $@')");
    workspace.braze("build :g").ok();
    assert_eq!([workspace.read("bazel-bin/out/file"), workspace.read("precious/file")], ["built\n", "mine"]);
}

#[test]
fn a_changed_program_of_the_machine_reruns_its_actions() {
    let workspace = Workspace::new("-- BUILD --\nload(':r.bzl', 'r')\nr(name = 'r')");
    let rule = "def _r(ctx):\n  ctx.actions.run(executable = '@', arguments = [ctx.outputs.o.path], outputs = [ctx.outputs.o])\nr = rule(_r, outputs = {'o': 'o'})";
    workspace.write("r.bzl", rule.replace('@', workspace.path("../tool").to_str().unwrap()));
    for version in ["1", "2"] {
        workspace.write("../tool", format!("#!/bin/sh\nprintf {version} > $1"));
        workspace.braze("build :r").ok();
        assert_eq!(workspace.read("bazel-bin/o"), version);
    }
}

#[test]
fn only_stable_status_reruns_a_stamped_action() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "g", outs = ["o"], stamp = 1, cmd = "grep -h _KEY bazel-out/stable-status.txt bazel-out/volatile-status.txt > $@")
        "#,
    );
    for (stable, volatile, expected) in [
        (1, 1, "STABLE_KEY 1\nOTHER_KEY 1\n"),
        (1, 2, "STABLE_KEY 1\nOTHER_KEY 1\n"),
        (2, 3, "STABLE_KEY 2\nOTHER_KEY 3\n"),
    ] {
        workspace.write("status", format!("#!/bin/sh\necho STABLE_KEY {stable}; echo OTHER_KEY {volatile}"));
        workspace.braze("build :g --workspace_status_command=./status").ok();
        assert_eq!(workspace.read("bazel-bin/o"), expected);
    }
    assert_eq!(workspace.braze("build :g --workspace_status_command=false").code, 1);
}

#[test]
fn the_time_of_a_build_is_written_as_bazel_writes_it() {
    let workspace = Workspace::new("-- BUILD --");
    let mut command = workspace.command("build :all --workspace_status_command=true");
    workspace.run(command.env("SOURCE_DATE_EPOCH", "951782403")).ok();
    let expected = "BUILD_TIMESTAMP 951782403\nFORMATTED_DATE 2000 Feb 29 00 00 03 Tue\n";
    assert_eq!(workspace.read("bazel-out/volatile-status.txt"), expected);
}

#[test]
fn the_action_cache_can_be_turned_off_and_params_files_kept() {
    let workspace = Workspace::new(RULES);
    workspace.braze("build :joined").ok();
    assert!(!workspace.path("bazel-bin/joined.txt-0.params").exists());
    assert_eq!(commands_run(&workspace.braze("build :joined --nouse_action_cache --materialize_param_files").ok()), 2);
    assert_has(&workspace.read("bazel-bin/joined.txt-0.params"), "parts/in/a\n");
}

#[test]
fn the_profile_has_phases_and_the_critical_path() {
    let workspace = Workspace::new(CHAIN);
    assert_has(&workspace.braze("build :second --profile=../trace.json").ok().stderr, "Critical path, 2 commands:");
    let trace: serde_json::Value = serde_json::from_str(&workspace.read("../trace.json")).unwrap();
    let named = |category: &str| -> Vec<_> {
        let events = trace["traceEvents"].as_array().unwrap().iter();
        events.filter(|event| event["cat"] == category).map(|event| event["name"].as_str().unwrap()).collect()
    };
    assert_eq!(named("critical path component"), ["Executing genrule //:first", "Executing genrule //:second"]);
    assert!(named("build phase").contains(&"Load and analyse"));
}

#[test]
fn bad_values_of_flags_are_usage_errors() {
    let workspace = Workspace::new(CHAIN);
    for flag in [
        "--jobs=0",
        "--jobs=many",
        "--local_resources=cpu",
        "--spawn_strategy=docker",
        "--test_timeout=1,2",
        "--runs_per_test=0",
        "--output_filter=(",
    ] {
        let run = workspace.braze(&format!("test :second {flag}"));
        assert_eq!(run.code, 2, "{run}");
        assert_has(&run.stderr, flag.split('=').next().unwrap());
    }
}
