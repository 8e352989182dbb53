//! What a user sees when a BUILD or .bzl file is wrong, and that loading notices what changes on disk.

use std::collections::BTreeSet;
use std::ops::Range;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;

use crate::harness::Workspace;

/// The messages for a package that has this BUILD file.
fn errors(workspace: &Workspace, build_file: &str) -> String {
    workspace.write("pkg/BUILD", build_file);
    let run = workspace.braze("query //pkg:all");
    assert_ne!(run.code, 0, "{run}");
    run.stderr
}

const RULES: &str = r#"
    -- pkg/sub/BUILD --
    -- pkg/defs.bzl --
    pack = rule(lambda ctx: [], attrs = {"parts": attr.string_list(mandatory = True)}, outputs = {"out": "%{parts}.tar"})

    def wrapper(name, **kwargs):
        native.filegroup(name = name, **kwargs)
"#;

#[test]
fn a_wrong_rule_call_is_reported_at_its_line_with_a_next_step() {
    let workspace = Workspace::new(RULES);
    let calls = [
        "filegroup(name = 'a', src = [])",
        "wrapper(name = 'a', srcs = 'a.txt')",
        "pack(name = 'a')",
        "pack(name = 'a', parts = ['x', 'y'])",
        "filegroup(name = 'a', srcs = ['sub/a.txt'])",
        "filegroup(name = 'a', srcs = ['x', ':x'])",
        "filegroup(name = 'a', visibility = ['//visibility:pubic'])",
        "filegroup(name = 'a')\nfilegroup(name = 'a')",
        "glob(['*.none'], allow_empty = False)",
        "package(default_visibilty = [])",
    ];
    let messages = calls.map(|call| errors(&workspace, &format!("load(':defs.bzl', 'pack', 'wrapper')\n{call}\n")));
    assert_snapshot!(messages.concat(), @r#"
    ERROR: [WORKSPACE]/pkg/BUILD:2:10: //pkg:a: no such attribute 'src' in 'filegroup' rule
    hint: did you mean 'srcs'?
    ERROR: [WORKSPACE]/pkg/BUILD:2:8: //pkg:a: attribute 'srcs' of 'filegroup': expected value of type 'list(label)', but got "a.txt" (string)
        in wrapper at [WORKSPACE]/pkg/defs.bzl:4:21
        in <toplevel> at [WORKSPACE]/pkg/BUILD:2:8
    hint: write ["a.txt"]
    ERROR: [WORKSPACE]/pkg/BUILD:2:5: //pkg:a: missing value for mandatory attribute 'parts' in 'pack' rule
    hint: add parts = ..., of type list(string)
    ERROR: [WORKSPACE]/pkg/BUILD:2:5: //pkg:a: in the output '%{parts}.tar': Invalid placeholder: 'parts' must be an attribute with exactly one string or label
    ERROR: [WORKSPACE]/pkg/BUILD:2:10: Label '//pkg:sub/a.txt' is invalid because '//pkg/sub' is a subpackage
    hint: perhaps you meant to put the colon here: '//pkg/sub:a.txt'?
    ERROR: [WORKSPACE]/pkg/BUILD:2:10: //pkg:a: Label '//pkg:x' is duplicated in the 'srcs' attribute
    hint: list it once
    ERROR: [WORKSPACE]/pkg/BUILD:2:10: //pkg:a: Invalid visibility label '//visibility:pubic'
    hint: did you mean //visibility:public or //visibility:private?
    ERROR: [WORKSPACE]/pkg/BUILD:3:10: filegroup rule 'a' conflicts with existing filegroup rule, defined at [WORKSPACE]/pkg/BUILD:2:10
    hint: rules and files share one set of names in a package; rename one of them
    ERROR: [WORKSPACE]/pkg/BUILD:2:5: glob pattern '*.none' didn't match anything, but allow_empty is set to False
    hint: fix the pattern, or add allow_empty = True
    ERROR: [WORKSPACE]/pkg/BUILD:2:8: package() got unexpected keyword argument 'default_visibilty'
    hint: did you mean 'default_visibility'?
    "#);
}

#[test]
fn a_wrong_load_is_reported_at_its_line_with_a_next_step() {
    let workspace = Workspace::new(
        r#"
        -- pkg/one.bzl --
        load(":two.bzl", "x")
        -- pkg/two.bzl --
        load(":one.bzl", "x")
        -- tools/BUILD --
        -- tools/private.bzl --
        visibility("private")
        x = 1
        -- loose/defs.bzl --
        "#,
    );
    let files = [":absent.bzl", "//tool:private.bzl", "//loose:defs.bzl", "//tools:private.bzl", ":one.bzl", ":a.txt"];
    let messages = files.map(|file| errors(&workspace, &format!("load('{file}', 'x')\n")));
    assert_snapshot!(messages.concat(), @r#"
    ERROR: [WORKSPACE]/pkg/BUILD:1:6: cannot load '//pkg:absent.bzl': no such file
    hint: it should be at [WORKSPACE]/pkg/absent.bzl
    ERROR: [WORKSPACE]/pkg/BUILD:1:6: cannot load '//tool:private.bzl': no such package 'tool': BUILD file not found in [WORKSPACE]/tool
    hint: did you mean '//tools'?
    ERROR: [WORKSPACE]/pkg/BUILD:1:6: cannot load '//loose:defs.bzl': no such package 'loose': BUILD file not found in [WORKSPACE]/loose
    hint: add a BUILD file to the folder, even an empty one, to make it a package
    ERROR: [WORKSPACE]/pkg/BUILD:1:6: Starlark file //tools:private.bzl is not visible for loading from package //pkg
    hint: check the file's visibility() declaration, or pass --nocheck_bzl_visibility
    ERROR: [WORKSPACE]/pkg/two.bzl:1:6: cycle in extension files:
    .-> //pkg:one.bzl
    |   //pkg:two.bzl
    `-- //pkg:one.bzl
    hint: remove one of these edges
    ERROR: [WORKSPACE]/pkg/BUILD:1:6: in load statement: The label must reference a file with extension ".bzl" or ".scl"
    "#);
}

#[test]
fn a_broken_bzl_file_is_reported_once_for_all_who_load_it() {
    let workspace = Workspace::new("-- BUILD --\nfilegroup(name = 'fine')\n-- broken.bzl --\nx = 1 + 'one'");
    (0..20).for_each(|index| workspace.write(&format!("p{index}/BUILD"), "load('//:broken.bzl', 'x')"));
    let run = workspace.braze("query --keep_going //...");
    assert_eq!((run.code, run.stdout.as_str(), run.stderr.matches("unsupported binary").count()), (3, "//:fine\n", 1));
}

#[test]
fn files_saved_on_windows_load() {
    let workspace = Workspace::new("-- old/BUILD --\nfail()\n-- my data/caf\u{e9}.txt --");
    workspace.write(".bazelignore", "\u{feff}old\r\n");
    workspace.write("defs.bzl", "\u{feff}# \u{e9}\r\ndef files():\r\n    return native.glob(['**/*.txt'])\r\n");
    workspace
        .write("BUILD", "\u{feff}load(':defs.bzl', 'files')\r\nfilegroup(\r\n\tname = 'a',\r\n\tsrcs = files(),\r\n)");
    assert_eq!(workspace.braze("query deps(//...)").ok().stdout, "//:a\n//:my data/caf\u{e9}.txt\n");
}

#[test]
fn bazelignore_is_read_however_it_was_saved() {
    let workspace = Workspace::new("-- BUILD --\nfilegroup(name = 'a')\n-- old/BUILD --\nfail()");
    let utf16: Vec<u8> = "\u{feff}old\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [utf16, b"# Comment\rold\r".to_vec()] {
        workspace.write(".bazelignore", saved);
        assert_eq!(workspace.braze("query //...").ok().stdout, "//:a\n");
    }
}

#[test]
fn links_that_lead_in_a_circle_are_named() {
    let workspace = Workspace::new("-- pkg/a/x --\n-- pkg/b/x --");
    symlink("../b", workspace.path("pkg/a/to_b")).unwrap();
    symlink("../a", workspace.path("pkg/b/to_a")).unwrap();
    assert_snapshot!(errors(&workspace, "glob(['**'])"), @r#"
    ERROR: [WORKSPACE]/pkg/BUILD:1:5: Infinite symlink expansion: [WORKSPACE]/pkg/a/to_b/to_a leads back to [WORKSPACE]/pkg/a
    hint: remove the link, or list it in .bazelignore
    "#);

    workspace.write("pkg/BUILD", "filegroup(name = 'f')");
    let run = workspace.braze("query //...").ok();
    assert_eq!((run.stdout.as_str(), run.stderr.matches("WARNING: skipping").count()), ("//pkg:f\n", 2));
}

#[test]
fn a_build_sees_each_change_to_what_a_glob_matches() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "list", srcs = glob(["**/*.txt", "opt/extra"]), outs = ["out"], cmd = "echo $(SRCS) > $@")
        -- a.txt --
        "#,
    );
    let listed = || {
        workspace.braze("build //...").ok();
        workspace.read("bazel-bin/out")
    };
    assert_eq!(listed(), "a.txt\n");
    for (file, contents, expected) in [
        ("dir/deep/b.txt", "", "a.txt dir/deep/b.txt\n"),
        ("opt/extra", "", "a.txt dir/deep/b.txt opt/extra\n"),
        ("dir/BUILD", "", "a.txt opt/extra\n"),
        (".bazelignore", "opt", "a.txt\n"),
    ] {
        workspace.write(file, contents);
        assert_eq!(listed(), expected, "after writing {file}");
    }
}

/// The documented meaning of a pattern, for names that are not hidden.
fn as_regex(pattern: &[&str]) -> regex::Regex {
    let segment =
        |text: &&str| if *text == "**" { "(/[^/]+)*".into() } else { format!("/{}", text.replace('*', "[^/]*")) };
    let last_must_match = if pattern.last() == Some(&"**") { "/[^/]+" } else { "" };
    regex::Regex::new(&format!("^{}{last_must_match}$", pattern.iter().map(segment).collect::<String>())).unwrap()
}

fn some_of<'a>(random: &mut fastrand::Rng, choices: &[&'a str], count: Range<usize>) -> Vec<&'a str> {
    (0..random.usize(count)).map(|_| choices[random.usize(..choices.len())]).collect()
}

#[test]
fn globs_find_what_regular_expressions_do() {
    let random = &mut fastrand::Rng::with_seed(1);
    let mut path = |_| [some_of(random, &["a", "b", "ab"], 0..4), some_of(random, &["x", "xa", "bx"], 1..2)].concat();
    let files: BTreeSet<String> = (0..60).map(|index| path(index).join("/")).collect();
    let mut pattern = || some_of(random, &["**", "*", "a", "a*", "*b", "x", "*x*"], 1..5);
    let globs: Vec<_> = (0..100).map(|_| [pattern(), pattern(), pattern()]).collect();

    let workspace = Workspace::new("");
    files.iter().for_each(|file| workspace.write(&format!("pkg/{file}"), ""));
    let call = |patterns: &[Vec<&str>; 3]| {
        let [first, second, excluded] = patterns.each_ref().map(|pattern| pattern.join("/"));
        format!("print(glob(['{first}', '{second}'], exclude = ['BUILD', '{}']))\n", excluded.replace("**", "*"))
    };
    workspace.write("pkg/BUILD", globs.iter().map(call).collect::<String>());
    let run = workspace.braze("query //pkg:BUILD").ok();
    let printed: Vec<_> = run.stderr.lines().filter_map(|line| Some(line.rsplit_once(": [")?.1)).collect();
    assert_eq!(printed.len(), globs.len());
    for ([first, second, excluded], printed) in globs.iter().zip(printed) {
        let excluded: Vec<_> = excluded.iter().map(|segment| if *segment == "**" { "*" } else { segment }).collect();
        let regexes = [first, second, &excluded].map(|pattern| as_regex(pattern));
        let is_match = |file: &&String| {
            let [first, second, excluded] = regexes.each_ref().map(|regex| regex.is_match(&format!("/{file}")));
            (first || second) && !excluded
        };
        let expected: Vec<_> = files.iter().filter(is_match).collect();
        assert_eq!(format!("[{printed}"), format!("{expected:?}"), "{first:?} {second:?} without {excluded:?}");
    }
}

#[test]
fn a_lambda_among_the_arguments_may_capture_what_is_called() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        load(":defs.bzl", "call_function", "call_method")
        filegroup(name = "%s_%d" % (call_function(type), call_method()))
        -- defs.bzl --
        def call_function(function):
            return function(lambda: function)

        def call_method():
            items = []
            items.append(lambda: items)
            return len(items[0]())
        "#,
    );
    assert_eq!(workspace.braze("query //:all").ok().stdout, "//:function_1\n");
}

#[test]
fn subrules_that_one_function_makes_keep_their_own_dependencies() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        load(":rule.bzl", "r")
        [filegroup(name = name) for name in ["a", "b", "c"]]
        r(name = "t")
        -- make.bzl --
        def make(dep):
            return subrule(implementation = lambda ctx, _dep: _dep.label.name, attrs = {"_dep": attr.label(default = dep)})
        -- other.bzl --
        load(":make.bzl", "make")
        c = make("//:c")
        -- rule.bzl --
        load(":make.bzl", "make"); load(":other.bzl", "c")
        a, b = make("//:a"), make("//:b")
        r = rule(lambda ctx: print("got", a(), b(), c()), subrules = [a, b, c])
        "#,
    );
    let run = workspace.braze("build //:t").ok();
    assert!(run.stderr.contains("got a b c\n"), "{run}");
}

#[test]
fn a_call_cannot_set_a_private_attribute_of_a_rule_that_extends_another() {
    let workspace = Workspace::new(
        r#"
        -- pkg/defs.bzl --
        base = rule(lambda ctx: [], attrs = {"_inherited": attr.string()})
        child = rule(lambda ctx: [], parent = base, attrs = {"_own": attr.string()})
        "#,
    );
    for attr in ["_inherited", "_own"] {
        let message = errors(&workspace, &format!("load(':defs.bzl', 'child')\nchild(name = 'a', {attr} = 'x')"));
        assert!(message.contains(&format!("no such attribute '{attr}' in 'child' rule")), "{message}");
    }
}
