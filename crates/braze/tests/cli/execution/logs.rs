//! What a build writes about itself on request.

use std::io::Read;

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::assert_has;
use crate::harness::Workspace;
use crate::wire::Wire;

const PROJECT: &str = r#"
    -- BUILD --
    genrule(name = "b", srcs = ["in"], outs = ["b.txt"], cmd = "cp $< $@", exec_properties = {"pool": "big"})
    genrule(name = "a", srcs = [":b"], outs = ["a.txt"], cmd = "exit 3", tags = ["no-cache"])
    sh_test(name = "t", srcs = ["t.sh"], data = [":b"])
    -- in --
    text
    -- t.sh --
    #!/bin/sh
    cd "$TEST_UNDECLARED_OUTPUTS_DIR" && mkdir s && echo '<html>' > s/page && echo picture > shot.txt
    echo two > "$TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR/b.part"
    echo one > "$TEST_UNDECLARED_OUTPUTS_ANNOTATIONS_DIR/a.part"
"#;

#[test]
fn the_execution_log_has_each_command_with_its_files_in_all_three_forms() {
    let workspace = Workspace::new(PROJECT);
    let flags = "--execution_log_json_file=../json --execution_log_binary_file=../binary --execution_log_compact_file=../compact";
    assert_eq!(workspace.braze(&format!("test -k //:all {flags}")).code, 1);
    let text = workspace.read("../json");
    let spawns: Vec<Value> = serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect();
    let facts = |spawn: &Value| json!([spawn["targetLabel"], spawn["exitCode"], spawn["cacheable"]]);
    assert_eq!(
        Value::from_iter(spawns.iter().map(facts)),
        json!([["//:a", 3, false], ["//:b", 0, true], ["//:t", 0, true]])
    );
    let digest = braze_core::Digest::of("text\n").to_string();
    assert_eq!(spawns[1]["actualOutputs"][0]["digest"]["hash"], digest);
    assert_eq!(spawns[1]["platform"]["properties"], json!([{"name": "pool", "value": "big"}]));
    assert_has(&spawns[2]["inputs"].to_string(), &format!(r#"t.runfiles/_main/b.txt","digest":{{"hash":"{digest}""#));

    let binary = std::fs::read(workspace.path("../binary")).unwrap();
    assert_eq!(
        Vec::from_iter(Wire::stream(&binary).iter().map(|spawn| spawn.get(18).text())),
        ["//:a", "//:b", "//:t"]
    );
    let compact = zstd::decode_all(std::fs::File::open(workspace.path("../compact")).unwrap()).unwrap();
    let entries = Wire::stream(&compact);
    let copy = entries.iter().map(|entry| entry.get(7)).find(|spawn| spawn.get(7).text() == "//:b").unwrap();
    let output = entries.iter().find(|entry| entry.number(1) == copy.get(6).number(5)).unwrap().get(3);
    assert_eq!([output.get(1).text(), output.get(2).get(1).text()], ["bazel-out/k8-fastbuild/bin/b.txt", &digest]);
}

#[test]
fn explain_gives_the_reason_of_each_action_of_this_build_alone() {
    let workspace = Workspace::new(PROJECT);
    workspace.braze("build //:b").ok();
    workspace.write("in", "other");
    workspace.braze("build //:b --explain=../why").ok();
    assert_snapshot!(workspace.read("../why"), @r"
    Build options: --offline --noshow_progress --explain=../why
    Executing action 'Executing genrule //:b': in changed.
    ");
    workspace.braze("build //:b --explain=../why").ok();
    assert_eq!(workspace.read("../why").lines().count(), 1);
}

#[test]
fn undeclared_outputs_are_listed_and_their_annotations_joined() {
    let workspace = Workspace::new(PROJECT);
    workspace.braze("test //:t").ok();
    assert_eq!(
        workspace.read("bazel-testlogs/t/test.outputs_manifest/MANIFEST"),
        "s/page\t7\ttext/html\nshot.txt\t8\ttext/plain\n"
    );
    assert_eq!(workspace.read("bazel-testlogs/t/test.outputs_manifest/ANNOTATIONS"), "one\ntwo\n");
}

#[test]
fn the_starlark_profile_has_each_call_stack() {
    let workspace = Workspace::new(
        "-- a.bzl --\ndef outer(): inner()\ndef inner(): sorted(range(9))\n-- BUILD --\nload(':a.bzl', 'outer')\nouter()",
    );
    workspace.braze("query //:BUILD --starlark_cpu_profile=../profile.gz").ok();
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(workspace.path("../profile.gz")).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    let profile = Wire(&bytes);
    let (functions, strings) = (profile.all(5), profile.all(6));
    let name = |id: u64| strings[functions[id as usize - 1].number(2) as usize].text();
    let stack =
        |sample: &Wire| Vec::from_iter(sample.fields().iter().filter(|field| field.0 == 1).map(|field| name(field.1)));
    assert!(profile.all(2).iter().any(|sample| stack(sample).starts_with(&["sorted", "inner", "outer"])));
}
