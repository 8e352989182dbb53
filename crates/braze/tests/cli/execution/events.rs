//! The Build Event Protocol, as files.

use std::collections::HashSet;
use std::process::Stdio;

use insta::assert_snapshot;
use serde_json::Value;

use super::{assert_has, wait_until, with_shared_folder};
use crate::harness::Workspace;
use crate::wire::Wire;

const TO_JSON: &str = "--build_event_json_file=../events.json";

const PROJECT: &str = r#"
    -- rules.bzl --
    def _tree(ctx):
        folder = ctx.actions.declare_directory("d")
        ctx.actions.run_shell(outputs = [folder], command = "for f in a b c; do echo $f > %s/$f; done" % folder.path)
        return [DefaultInfo(files = depset([folder]))]
    tree = rule(_tree)
    def _note(target, ctx):
        note = ctx.actions.declare_file(target.label.name + ".note")
        ctx.actions.write(note, "")
        return [OutputGroupInfo(notes = depset([note]))]
    note = aspect(_note)
    -- BUILD --
    load(":rules.bzl", "tree")
    genrule(name = "good", outs = ["a b.txt"], cmd = "echo hi > '$@'", tags = ["x"])
    genrule(name = "bad", outs = ["bad.txt"], cmd = "echo oops >&2; exit 3")
    genrule(name = "after_bad", srcs = [":bad"], outs = ["after.txt"], cmd = "touch $@")
    genrule(name = "lost", srcs = ["//nowhere:x"], outs = ["lost.txt"], cmd = "touch $@")
    genrule(name = "never", outs = ["n"], cmd = "touch $@", target_compatible_with = ["@platforms//os:windows"])
    sh_test(name = "passes", srcs = ["passes.sh"], size = "small")
    sh_test(name = "fails", srcs = ["fails.sh"], flaky = True)
    test_suite(name = "suite", tests = [":passes"])
    tree(name = "tree")
    -- passes.sh --
    #!/bin/sh
    echo picture > "$TEST_UNDECLARED_OUTPUTS_DIR/shot.txt"
    -- fails.sh --
    #!/bin/sh
    exit 1
"#;

/// The events of the last run, once it has held them to the protocol's promise.
#[track_caller]
fn events(workspace: &Workspace) -> Vec<Value> {
    let text = workspace.read("../events.json");
    let events: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut announced = HashSet::from([r#"{"started":{}}"#.to_owned()]);
    let mut sent = HashSet::new();
    for (index, event) in events.iter().enumerate() {
        let id = event["id"].to_string();
        assert!(announced.contains(&id), "{id} was not announced");
        assert!(sent.insert(id), "{} came twice", event["id"]);
        assert_eq!(event["lastMessage"] == true, index + 1 == events.len(), "{event}");
        announced.extend(event["children"].as_array().into_iter().flatten().map(Value::to_string));
    }
    assert_eq!(Vec::from_iter(announced.difference(&sent)), [""; 0], "these never came");
    events
}

/// A sorted line for each event about a target or an action, and for the end.
fn outline(events: &[Value]) -> String {
    let mut lines = Vec::new();
    for event in events {
        let (kind, id) = event["id"].as_object().unwrap().iter().next().unwrap();
        let verdicts = [
            &event["aborted"]["reason"],
            &event["completed"]["success"],
            &event["testResult"]["status"],
            &event["testSummary"]["overallStatus"],
            &event["action"]["failureDetail"]["spawn"]["spawnExitCode"],
            &event["finished"]["exitCode"]["name"],
        ];
        let words = [&id["label"], &id["aspect"], &id["attempt"]].into_iter().chain(verdicts);
        let words: Vec<_> =
            words.filter(|word| !word.is_null()).map(|word| word.to_string().replace('"', "")).collect();
        if !words.is_empty() && event["configured"].is_null() {
            lines.push(format!("{kind} {}", words.join(" ")));
        }
    }
    lines.sort();
    lines.join("\n")
}

#[track_caller]
fn payload<'a>(events: &'a [Value], kind: &str, label: &str) -> &'a Value {
    let is_about =
        |event: &&Value| event["id"].as_object().unwrap().values().any(|id| label.is_empty() || id["label"] == label);
    events.iter().filter(is_about).find_map(|event| event.get(kind)).unwrap()
}

/// The files of a named set and of all below it, each of which must have come before `events` ends.
fn files_of<'a>(events: &'a [Value], set: &Value) -> Vec<&'a Value> {
    let position = events.iter().position(|event| event["id"]["namedSet"] == *set).unwrap();
    let list = |field: &str| events[position]["namedSetOfFiles"][field].as_array().into_iter().flatten();
    list("files").chain(list("fileSets").flat_map(|inner| files_of(&events[..position], inner))).collect()
}

fn path_of(file: &Value) -> std::path::PathBuf {
    braze_fetch::Url::parse(file["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap()
}

#[test]
fn a_build_that_fails_in_every_way_tells_of_each_target_as_bazel_does() {
    let workspace = Workspace::new(PROJECT);
    assert_eq!(
        workspace.braze(&format!("test -k //:all {TO_JSON} --build_event_max_named_set_of_file_entries=2")).code,
        1
    );
    let events = events(&workspace);
    assert_snapshot!(outline(&events), @r"
    actionCompleted //:bad 3
    buildFinished BUILD_FAILURE
    targetCompleted //:after_bad
    targetCompleted //:bad
    targetCompleted //:fails true
    targetCompleted //:good true
    targetCompleted //:never SKIPPED
    targetCompleted //:passes true
    targetCompleted //:tree true
    targetConfigured //:lost ANALYSIS_FAILURE
    testResult //:fails 1 FAILED
    testResult //:fails 2 FAILED
    testResult //:fails 3 FAILED
    testResult //:passes 1 PASSED
    testSummary //:fails FAILED
    testSummary //:passes PASSED
    ");
    let outputs = |label| files_of(&events, &payload(&events, "completed", label)["outputGroup"][0]["fileSets"][0]);
    let good = outputs("//:good")[0];
    assert_eq!(std::fs::read(path_of(good)).unwrap(), b"hi\n");
    assert_eq!([&good["name"], &good["length"]], ["a b.txt", "3"]);
    assert_eq!(good["digest"], braze_core::Digest::of("hi\n").to_string());
    assert_eq!(Vec::from_iter(outputs("//:tree").iter().map(|file| &file["name"])), ["d/a", "d/b", "d/c"]);
    assert_eq!(std::fs::read(path_of(&payload(&events, "action", "//:bad")["stderr"])).unwrap(), b"oops\n");
    let logs = payload(&events, "testResult", "//:passes")["testActionOutput"].as_array().unwrap();
    let names = ["test.log", "test.xml", "test.outputs_manifest__MANIFEST", "test.outputs__outputs.zip"];
    assert_eq!(Vec::from_iter(logs.iter().map(|log| &log["name"])), names);
    assert_eq!(payload(&events, "expanded", "")["testSuiteExpansions"][0]["testLabels"][0], "//:passes");
    assert_eq!(payload(&events, "configured", "//:passes")["testSize"], "SMALL");
    assert_eq!(payload(&events, "buildMetrics", "")["actionSummary"]["runnerCount"][0]["name"], "total");
    let printed = |stream| events.iter().filter_map(|event| event["progress"][stream].as_str()).collect::<String>();
    assert_has(&printed("stderr"), "oops");
    assert_has(&printed("stdout"), "Executed 2 out of 2 tests");
}

#[test]
fn a_stored_plan_and_a_cached_test_give_the_same_events() {
    let workspace = Workspace::new(PROJECT);
    let line = format!("test //:passes //:good BUILD --aspects=//:rules.bzl%note --output_groups=+notes {TO_JSON}");
    workspace.braze(&line).ok();
    let first = outline(&events(&workspace));
    assert_has(&first, "targetCompleted //:good //:rules.bzl%note true");
    workspace.braze(&line).ok();
    let second = events(&workspace);
    assert_eq!(outline(&second), first);
    assert_eq!(payload(&second, "testResult", "//:passes")["cachedLocally"], true);
}

#[test]
fn every_early_end_leaves_a_whole_stream() {
    let workspace = Workspace::new(PROJECT);
    let lines = [
        "build //nope:x",
        "build //:lost //:good",
        "build //:after_bad",
        "build --nobuild //:good",
        "run //:passes",
        "run",
        "query //:good",
    ];
    let outlines = lines.map(|line| {
        workspace.braze(&format!("{line} {TO_JSON}"));
        format!("{line}\n  {}\n", outline(&events(&workspace)).replace('\n', "\n  "))
    });
    assert_snapshot!(outlines.concat(), @r"
    build //nope:x
      buildFinished BUILD_FAILURE
      pattern LOADING_FAILURE
    build //:lost //:good
      buildFinished BUILD_FAILURE
      targetConfigured //:good INCOMPLETE
      targetConfigured //:lost ANALYSIS_FAILURE
    build //:after_bad
      actionCompleted //:bad 3
      buildFinished BUILD_FAILURE
      targetCompleted //:after_bad
    build --nobuild //:good
      buildFinished SUCCESS
      targetCompleted //:good NO_BUILD
    run //:passes
      buildFinished SUCCESS
      targetCompleted //:passes true
    run
      buildFinished COMMAND_LINE_ERROR
      pattern LOADING_FAILURE
    query //:good
      buildFinished SUCCESS
    ");
    let before = workspace.read("../events.json");
    workspace.braze(&format!("info release {TO_JSON}")).ok();
    assert_eq!(workspace.read("../events.json"), before);
    assert_snapshot!(workspace.braze("build //:good --build_event_json_file=no/such"), @r"
    exit 36
    -- stderr --
    ERROR: --build_event_json_file: cannot write [WORKSPACE]/no/such: No such file or directory (os error 2)
    hint: name a file in a folder that exists
    ");
    assert_eq!(workspace.braze("build //:good --build_event_json_file=/dev/full").code, 36);
}

#[test]
fn an_interrupt_during_a_fetch_or_an_action_leaves_a_whole_stream() {
    let workspace = with_shared_folder(
        r#"
        -- slow.bzl --
        slow = repository_rule(lambda ctx: ctx.execute(["sh", "-c", "touch @SHARED@/fetch; sleep 100"]))
        -- MODULE.bazel --
        use_repo_rule("//:slow.bzl", "slow")(name = "slow")
        -- BUILD --
        genrule(name = "action", outs = ["out"], cmd = "touch @SHARED@/action; sleep 100")
        alias(name = "fetch", actual = "@slow//:x")
        "#,
    );
    for target in ["action", "fetch"] {
        let mut build =
            workspace.command(&format!("build //:{target} {TO_JSON}")).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| workspace.path(&format!("../shared/{target}")).exists());
        rustix::process::kill_process(rustix::process::Pid::from_child(&build), rustix::process::Signal::INT).unwrap();
        assert_eq!(build.wait().unwrap().code(), Some(8));
        assert_has(&outline(&events(&workspace)), "buildFinished INTERRUPTED");
    }
}

#[test]
fn the_three_formats_hold_the_same_events_and_no_secret() {
    let workspace = Workspace::new(PROJECT);
    workspace.write(
        ".bazelrc",
        "build --remote_header x-key=hunter2 --test_env=API_TOKEN=hunter2 --build_metadata=ROLE=CI\n",
    );
    let files = "--build_event_binary_file=../events.bin --build_event_text_file=../events.txt";
    let secrets = "--bes_header=a=hunter2 --registry=https://ci:hunter2@localhost/r --announce_rc";
    workspace.braze(&format!("run //:passes {TO_JSON} {files} {secrets} -- hunter2")).ok();
    let events = events(&workspace);
    assert_eq!(payload(&events, "buildMetadata", "")["metadata"]["ROLE"], "CI");
    assert_has(&payload(&events, "optionsParsed", "").to_string(), "--remote_header=x-key=***");
    let binary = std::fs::read(workspace.path("../events.bin")).unwrap();
    let decoded = Wire::stream(&binary);
    assert_eq!(decoded.len(), events.len());
    assert_eq!(decoded[0].get(5).get(1).text(), events[0]["started"]["uuid"]);
    assert_eq!(workspace.read("../events.txt").lines().filter(|line| *line == "event {").count(), events.len());
    // What the terminal shows is passed on as it is.
    assert_eq!(events.iter().find(|event| event["progress"].is_null() && event.to_string().contains("hunter2")), None);
}

#[test]
fn downloads_and_convenience_links_have_events() {
    let workspace = Workspace::new(
        r#"
        -- .bazelversion --
        7.7.1
        -- BUILD --
        -- there.txt --
        -- get.bzl --
        def _get(ctx):
            ctx.download(["file://%s/%s.txt" % (ctx.workspace_root, name) for name in ("gone", "there", "spare")], "x")
            ctx.file("BUILD", "exports_files(['x'])")
        get = repository_rule(_get)
        -- WORKSPACE --
        load(":get.bzl", "get")
        get(name = "got")
        "#,
    );
    let build = || {
        workspace.braze(&format!("build --noenable_bzlmod @got//:x {TO_JSON}")).ok();
        events(&workspace)
    };
    let fetches = |events: &[Value]| -> Vec<String> {
        let line = |event: &Value| {
            let file = event["id"]["fetch"]["url"].as_str()?.rsplit('/').next()?;
            Some(format!("{file} {}", event["fetch"]))
        };
        events.iter().filter_map(line).collect()
    };
    let first = build();
    assert_eq!(fetches(&first), ["gone.txt {}", r#"there.txt {"success":true}"#]);
    let link = &payload(&first, "convenienceSymlinksIdentified", "")["convenienceSymlinks"][0];
    let target = "execroot/__main__/bazel-out/k8-fastbuild/bin";
    assert_eq!([&link["path"], &link["action"], &link["target"]], ["bazel-bin", "CREATE", target]);
    assert_eq!(fetches(&build()), [""; 0]);
}
