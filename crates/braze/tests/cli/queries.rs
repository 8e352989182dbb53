//! What the recorded transcripts leave out: messages, aspects, and where braze does more than Bazel.

use insta::assert_snapshot;

use crate::harness::Workspace;

fn all(workspace: &Workspace, lines: &[&str]) -> String {
    lines.iter().map(|line| format!("$ {line}\n{}", workspace.braze(line))).collect()
}

#[test]
fn a_malformed_query_says_what_to_write() {
    let lines = [
        "query",
        "query 'dep(//a)'",
        "query 'rdeps(//a)'",
        "query 'deps(//a, x)'",
        "query 'set(//a, //b)'",
        "query //a //b",
        "query 'kind(a|b, //a)'",
        "query '$v'",
        "query 'allrdeps(//a)'",
        "query 'mnemonic(x, //a)'",
        "aquery 'deps(mnemonic(x, //a))'",
        "cquery --output=file //a",
    ];
    assert_snapshot!(all(&Workspace::new(""), &lines), @r#"
    $ query
    exit 2
    -- stderr --
    ERROR: missing query expression
    hint: braze query 'deps(//pkg:name)'
    $ query 'dep(//a)'
    exit 2
    -- stderr --
    ERROR: Error while parsing 'dep(//a)': unknown function 'dep'
    hint: did you mean 'deps'?
    $ query 'rdeps(//a)'
    exit 2
    -- stderr --
    ERROR: Error while parsing 'rdeps(//a)': expected ',', found ')'
    hint: write rdeps(UNIVERSE, TARGETS[, DEPTH])
    $ query 'deps(//a, x)'
    exit 2
    -- stderr --
    ERROR: Error while parsing 'deps(//a, x)': expected a number, found 'x'
    hint: write deps(TARGETS[, DEPTH])
    $ query 'set(//a, //b)'
    exit 2
    -- stderr --
    ERROR: Error while parsing 'set(//a, //b)': expected a target pattern or ')', found ','
    hint: only spaces separate the patterns of set()
    $ query //a //b
    exit 2
    -- stderr --
    ERROR: Error while parsing '//a //b': expected an operator, found '//b'
    hint: join targets with '+', or list them in set()
    $ query 'kind(a|b, //a)'
    exit 2
    -- stderr --
    ERROR: Error while parsing 'kind(a|b, //a)': unexpected '|'
    hint: put the word that it is part of in quotes
    $ query '$v'
    exit 2
    -- stderr --
    ERROR: Error while parsing '$v': undefined variable 'v'
    hint: let v = TARGETS in ...
    $ query 'allrdeps(//a)'
    exit 2
    -- stderr --
    ERROR: allrdeps() needs a universe to search
    hint: add --universe_scope=//...
    $ query 'mnemonic(x, //a)'
    exit 2
    -- stderr --
    ERROR: query has no function mnemonic()
    hint: use it with aquery
    $ aquery 'deps(mnemonic(x, //a))'
    exit 2
    -- stderr --
    ERROR: mnemonic() gives actions, which nothing that takes targets can use
    hint: put it around the whole expression
    $ cquery --output=file //a
    exit 2
    -- stderr --
    ERROR: Invalid output format 'file'. Valid values are: label, label_kind, build, graph, proto, jsonproto, textproto, files, starlark, streamed_proto, transitions
    hint: did you mean 'files'?
    "#);
}

#[test]
fn a_broken_dependency_is_reported_once_and_can_be_passed_over() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        filegroup(name = "a", srcs = ["//broken", ":b"])
        filegroup(name = "b", srcs = ["//broken", "//lib:utl"])
        -- broken/BUILD --
        filegroup(nam = "broken")
        -- lib/BUILD --
        filegroup(name = "util", srcs = ["util.txt"])
        "#,
    );
    assert_snapshot!(all(&workspace, &["query 'deps(:a)'", "query -k 'deps(:a)'", "cquery -k --output=files :a+//lib:all"]), @r#"
    $ query 'deps(:a)'
    exit 7
    -- stderr --
    ERROR: [WORKSPACE]/broken/BUILD:1:10: filegroup rule has no 'name' attribute
    hint: add name = "..."
    $ query -k 'deps(:a)'
    exit 3
    -- stdout --
    //:a
    //:b
    -- stderr --
    ERROR: [WORKSPACE]/broken/BUILD:1:10: filegroup rule has no 'name' attribute
    hint: add name = "..."
    ERROR: [WORKSPACE]/BUILD:2:10: in //:b: no such target '//lib:utl': target 'utl' not declared in package 'lib' defined by [WORKSPACE]/lib/BUILD
    hint: did you mean 'util'?
    WARNING: --keep_going specified, ignoring errors. Results may be inaccurate
    $ cquery -k --output=files :a+//lib:all
    exit 1
    -- stdout --
    lib/util.txt
    -- stderr --
    ERROR: [WORKSPACE]/broken/BUILD:1:10: filegroup rule has no 'name' attribute
    hint: add name = "..."
    WARNING: --keep_going specified, ignoring errors. Results may be inaccurate
    "#);
}

#[test]
fn a_cycle_can_be_queried() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        filegroup(name = "a", srcs = [":b"])
        filegroup(name = "b", srcs = [":c"])
        filegroup(name = "c", srcs = [":a"])
        "#,
    );
    assert_eq!(workspace.braze("query 'somepath(:b, :a)'").ok().stdout, "//:b\n//:c\n//:a\n");
    assert_eq!(workspace.braze("query 'deps(:a)' --output=maxrank").ok().stdout, "0 //:a\n1 //:b\n2 //:c\n");
}

#[test]
fn aspects_add_their_tools_and_actions() {
    let workspace = Workspace::new(
        r#"
        -- defs.bzl --
        def _note(target, ctx):
            ctx.actions.write(ctx.actions.declare_file(ctx.label.name + ".note"), "")
            return []

        note = aspect(_note, attr_aspects = ["srcs"], attrs = {"_tool": attr.label(default = ":tool")})
        notes = rule(lambda ctx: None, attrs = {"deps": attr.label_list(aspects = [note])})
        -- BUILD --
        load(":defs.bzl", "notes")
        notes(name = "notes", deps = [":outer"])
        filegroup(name = "outer", srcs = [":inner"])
        filegroup(name = "inner")
        filegroup(name = "tool")
        "#,
    );
    let lines = |line: &str, start: &str| {
        let stdout = workspace.braze(line).ok().stdout;
        stdout.lines().filter_map(|line| line.trim().strip_prefix(start)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(lines("query 'deps(:notes)'", "//:"), "inner notes outer tool");
    assert_eq!(lines("query 'deps(:notes)' --noinclude_aspects", "//:"), "inner notes outer");
    assert!(lines("cquery 'deps(:notes)'", "//:").contains("tool"));
    assert_eq!(lines("aquery 'deps(:notes)'", "Target: "), "//:outer //:inner");
    assert_eq!(lines("aquery :inner --aspects=//:defs.bzl%note", "AspectDescriptors: "), "[//:defs.bzl%note()]");
    assert_eq!(lines("aquery 'deps(:notes)' --noinclude_aspects", "Target: "), "");
}

#[test]
fn files_can_hold_the_query_its_format_and_its_result() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "g", outs = ["o"], cmd = "echo \"it's\" > $@")
        -- format.bzl --
        def format(target):
            return target.label.name.upper()
        "#,
    );
    workspace.write("query", "\u{feff}kind(rule,\r\n\t//:*)\r\n");
    workspace.braze("cquery --query_file=query --output=starlark --starlark:file=format.bzl --output_file=out").ok();
    assert_eq!(workspace.read("out"), "G\n");
    let command = workspace.braze("aquery :g --output=commands").ok().stdout;
    assert!(command.ends_with("echo \"it'\\''s\" > bazel-out/k8-fastbuild/bin/o'\n"), "{command}");
}

#[test]
fn a_rule_whose_definition_loads_from_a_stub_can_be_queried() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        -- BUILD --
        load(":defs.bzl", "r")
        r(name = "t")
        -- defs.bzl --
        load("@gone//sub:tools.bzl", "tool")
        r = rule(lambda ctx: [])
        "#,
    );
    let query = |rest: &str| workspace.braze(&format!("query --stub_repository=gone {rest}")).ok().stdout;
    assert!(query("--output=textproto //:t").contains("$rule_implementation_hash"));
    assert_eq!(query("'loadfiles(//:t)'"), "//:defs.bzl\n@gone//sub:tools.bzl\n");
    assert_eq!(query("'buildfiles(//:t)'"), "//:BUILD\n//:defs.bzl\n@gone//sub:BUILD\n@gone//sub:tools.bzl\n");
}
