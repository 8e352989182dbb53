use insta::assert_snapshot;

use super::concatenation;
use crate::harness::Workspace;

/// `note(name, text)` makes a repository whose file `:note` holds the text.
const NOTE: &str = r#"
    -- note.bzl --
    def _note(ctx):
        print("fetching", ctx.name)
        ctx.file("note", ctx.attr.text + "\n")
        ctx.file("BUILD", "exports_files(['note'])\n" + ctx.attr.rules)
    note = repository_rule(_note, attrs = {"text": attr.string(), "rules": attr.string()})
"#;

fn with_notes(declarations: &str, sources: &[&str]) -> Workspace {
    let workspace = Workspace::new(NOTE);
    workspace.write("WORKSPACE", format!("load('//:note.bzl', 'note')\n{declarations}"));
    workspace.write("BUILD", concatenation(sources));
    workspace
}

#[test]
fn only_what_is_needed_is_fetched_and_only_once() {
    let workspace = with_notes("note(name = 'a', text = 'one')\nnote(name = 'unused')", &["@a//:note"]);
    assert_eq!(workspace.braze("build //:out").ok().printed(), "fetching a\n");
    workspace.write("BUILD", concatenation(&["@a//:note"]) + "\n# edited");
    assert_eq!(workspace.braze("build //:out").ok().printed(), "");
    workspace.shell("sed -i s/one/two/ WORKSPACE");
    assert_eq!(workspace.out(""), "two\n");
    workspace.shell(r#"sed -i 's/text + "/text + "!/' note.bzl"#);
    assert_eq!(workspace.out(""), "two!\n");
    assert_eq!(workspace.braze("fetch --force --repo=@a").ok().printed(), "fetching a\n");
}

#[test]
fn the_last_declaration_before_a_load_wins_and_maybe_yields() {
    let declarations = "
note(name = 'a', text = 'replaced')
note(name = 'a', text = 'a')
load('@bazel_tools//tools/build_defs/repo:utils.bzl', 'maybe')
note(name = 'a', text = 'too late')
note(name = 'b', text = 'b')
maybe(note, name = 'b', text = 'declared already')
maybe(note, name = 'c', text = 'c')";
    let workspace = with_notes(declarations, &["@a//:note", "@b//:note", "@c//:note"]);
    assert_eq!(workspace.out("--noenable_bzlmod"), "a\nb\nc\n");
}

#[test]
fn bind_and_repo_mapping_rename() {
    let declarations = r#"
note(name = 'real', text = 'real')
note(name = 'user', repo_mapping = {'@dep': '@real'}, rules = "filegroup(name = 'all_notes', srcs = ['@dep//:note'], visibility = ['//visibility:public'])")
bind(name = 'notes', actual = '@user//:all_notes')"#;
    assert_eq!(with_notes(declarations, &["//external:notes"]).out("--noenable_bzlmod"), "real\n");
}

#[test]
fn an_override_replaces_a_repository_even_one_never_declared() {
    let workspace = with_notes("note(name = 'a', text = 'declared')", &["@a//:note"]);
    workspace.add("-- ../other/BUILD --\nexports_files(['note'])\n-- ../other/note --\nother");
    for (flags, expected) in [("", "declared\n"), ("--override_repository=a=../other", "other\n"), ("", "declared\n")] {
        assert_eq!(workspace.out(flags), expected);
    }
    assert_eq!(workspace.read("../other/note"), "other\n");
    workspace.write("WORKSPACE", "");
    assert_eq!(workspace.out("--override_repository=a=%workspace%/../other"), "other\n");
}

#[test]
fn local_repositories_follow_their_folders() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        workspace(name = "top")
        local_repository(name = "whole", path = "../whole")
        new_local_repository(name = "bare", path = "../bare", build_file = "@top//:bare.BUILD")
        -- bare.BUILD --
        filegroup(name = "bare", srcs = glob(["*.txt"]), visibility = ["//visibility:public"])
        -- ../whole/BUILD --
        exports_files(["w.txt"])
        -- ../whole/w.txt --
        w
        -- ../bare/1.txt --
        1
        "#,
    );
    workspace.write("BUILD", concatenation(&["@whole//:w.txt", "@bare"]));
    assert_eq!(workspace.out(""), "w\n1\n");
    workspace.add("-- ../bare/2.txt --\n2\n-- ../whole/w.txt --\nW");
    assert_eq!(workspace.out(""), "W\n1\n2\n");
    assert_eq!(workspace.shell("ls ../bare"), "1.txt\n2.txt\n");
}

#[test]
fn mistakes_are_named_with_their_place() {
    let cases = [
        "load('@late//:x.bzl', 'x')\nnote(name = 'late')",
        "note(name = 'dep')",
        "note(name = 'deps', txet = '')",
        "note(name = '../deps')",
        "local_repository(name = 'deps', path = 'nowhere')",
    ];
    let errors =
        cases.map(|declarations| with_notes(declarations, &[]).braze("fetch --noenable_bzlmod --repo=@deps").errors());
    assert_snapshot!(errors.concat(), @r#"
    ERROR: [WORKSPACE]/WORKSPACE:2:6: The repository '@late' could not be resolved: Repository '@late' is not defined
    hint: WORKSPACE must declare a repository before the first load() that needs it
    ERROR: The repository '@deps' could not be resolved: Repository '@deps' is not defined
    hint: did you mean 'dep'?
    ERROR: [WORKSPACE]/WORKSPACE:2:5: note 'deps': no such attribute 'txet'
    hint: did you mean 'text'?
    ERROR: [WORKSPACE]/WORKSPACE:2:5: invalid repository name '../deps'
    hint: use up to 200 letters, digits, '_', '-' and '.', and start with neither of the last two
    ERROR: [WORKSPACE]/WORKSPACE:2:17: error during the fetch of repository 'deps': The repository's path is "nowhere" (absolute: "[WORKSPACE]/nowhere") but it does not exist or is not a directory.
    "#);
}

#[test]
fn a_failed_repository_is_reported_once_and_leaves_nothing() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        load("//:rules.bzl", "broken", "user")
        broken(name = "broken")
        user(name = "user")
        -- rules.bzl --
        def _broken(ctx):
            ctx.file("BUILD", "exports_files(['x'])")
            fail("no luck")
        broken = repository_rule(_broken)
        user = repository_rule(lambda ctx: ctx.read(Label("@broken//:x")))
        -- BUILD --
        filegroup(name = "a", srcs = ["@broken//:x"])
        filegroup(name = "b", srcs = ["@broken//sub:y"])
        filegroup(name = "c", srcs = ["@user//:z"])
        "#,
    );
    assert_snapshot!(workspace.braze("fetch -k //...").errors(), @r"
    ERROR: [WORKSPACE]/rules.bzl:3:9: error during the fetch of repository 'broken': no luck
        in _broken at [WORKSPACE]/rules.bzl:3:9
        in broken at [WORKSPACE]/WORKSPACE:2:7
    ");
    assert!(!workspace.has_repository("broken") && !workspace.has_repository("user"));
}

#[test]
fn repositories_that_need_each_other_are_a_cycle() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        load("//:rules.bzl", "reader")
        reader(name = "a", file = "@b//:x")
        reader(name = "b", file = "@a//:x")
        -- rules.bzl --
        reader = repository_rule(lambda ctx: ctx.read(ctx.attr.file), attrs = {"file": attr.label()})
        -- BUILD --
        "#,
    );
    assert_snapshot!(workspace.braze("fetch --repo=@a").errors(), @r"
    ERROR: cycle in repositories:
    .-> a
    |   b
    `-- a
    hint: remove one of these edges
    ");
}

#[test]
fn sync_writes_the_attributes_that_pin_what_it_fetched() {
    let workspace = Workspace::new("-- .bazelversion --\n7.7.1\n-- BUILD --\n-- a.txt --\na\n-- WORKSPACE --");
    let file = format!("http_file(name = 'a', url = 'file://{}')", workspace.path("a.txt").display());
    workspace.write("WORKSPACE", format!("{}\n{file}\n", super::LOAD_HTTP));
    workspace.braze("sync --noenable_bzlmod --only=a --experimental_repository_resolved_file=resolved.bzl").ok();
    workspace.write("BUILD", "load(':resolved.bzl', 'resolved')\n[print(it) for it in resolved[0].values()]");
    let printed = workspace.braze("query --noenable_bzlmod :BUILD").ok().printed();
    insta::assert_snapshot!(super::steady(&printed), @r#"
    @bazel_tools//tools/build_defs/repo:http.bzl%http_file
    {"name": "a", "url": "file://[WORKSPACE]/a.txt"}
    [{"rule_class": "@bazel_tools//tools/build_defs/repo:http.bzl%http_file", "attributes": {"downloaded_file_path": "downloaded", "integrity": "[INTEGRITY]", "name": "a", "url": "file://[WORKSPACE]/a.txt"}}]
    "#);
}
