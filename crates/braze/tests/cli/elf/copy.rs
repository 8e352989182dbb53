//! `copy_to_directory`.

use insta::assert_snapshot;

use super::{assert_refused, build, prepared, shell};
use crate::harness::Workspace;

/// `rules` go into the package `p`, beside files of every origin.
fn workspace(rules: &str) -> Workspace {
    let workspace = prepared(
        r#"
        -- MODULE.bazel --
        bazel_dep(name = "far")
        local_path_override(module_name = "far", path = "far")
        -- far/MODULE.bazel --
        module(name = "far")
        -- far/BUILD --
        exports_files(["lib/far.txt"])
        -- far/lib/far.txt --
        far
        -- q/BUILD --
        exports_files(["q.txt"])
        -- q/q.txt --
        q
        -- p/sub/BUILD --
        exports_files(["s.txt"])
        -- p/sub/s.txt --
        s
        -- p/a.txt --
        a
        -- p/deep/er/b.dat --
        b
    "#,
        "ln -s a.txt p/link.txt",
    );
    let start = r#"
load("@braze//runtime:defs.bzl", "copy_to_directory", "directory_path")
genrule(name = "made", outs = ["made.txt"], cmd = "echo made > $@")
SRCS = ["a.txt", "link.txt", "deep/er/b.dat", "made.txt", "//p/sub:s.txt", "//q:q.txt", "@far//:lib/far.txt"]
"#;
    let rules = rules.lines().map(|line| format!("{}\n", line.trim()));
    workspace.write("p/BUILD", start.to_owned() + &rules.collect::<String>());
    workspace
}

#[test]
fn filters_and_renamings_apply_in_order() {
    let workspace = workspace(
        r#"
        copy_to_directory(name = "plain", srcs = SRCS)
        copy_to_directory(name = "foreign", srcs = SRCS, include_external_repositories = ["far*"], exclude_srcs_packages = ["./**"])
        copy_to_directory(name = "packages", srcs = SRCS, include_srcs_packages = ["./*", "q"], out = "named")
        copy_to_directory(name = "roots", srcs = SRCS, root_paths = ["p", "p/deep/*", "**/su"])
        copy_to_directory(name = "patterns", srcs = SRCS, include_srcs_patterns = ["*.txt", "deep/**"], exclude_srcs_patterns = ["m*"])
        copy_to_directory(name = "prefixes", srcs = SRCS, replace_prefixes = {"d": "x", "deep/er": "", "a.txt": "n/ew", "s*/": "", "li": "pi"})
        copy_to_directory(name = "last", srcs = SRCS[:4], replace_prefixes = {"*.txt": "one"}, allow_overwrites = True, hardlink = "off")
        directory_path(name = "part", directory = ":plain", path = "deep")
        copy_to_directory(name = "trees", srcs = [":part", ":packages", ":packages_again"])
        filegroup(name = "packages_again", srcs = [":packages"])
    "#,
    );
    build(&workspace, "//p:all").ok();
    let run = shell(
        &workspace,
        r#"
        cd bazel-bin/p
        for tree in plain foreign named roots patterns prefixes last trees; do echo $tree: $(files $tree); done
        cat last/one plain/link.txt; test -x plain/a.txt
    "#,
    );
    assert_snapshot!(run.stdout, @"
    plain: a.txt deep/er/b.dat link.txt made.txt q/q.txt sub/s.txt
    foreign: lib/far.txt q/q.txt
    named: q/q.txt sub/s.txt
    roots: a.txt b.dat b/s.txt link.txt made.txt q/q.txt
    patterns: a.txt deep/er/b.dat link.txt
    prefixes: b.dat made.txt n/ew pink.txt q/q.txt s.txt
    last: deep/er/b.dat one
    trees: named/q/q.txt named/sub/s.txt plain/deep/er/b.dat
    made
    a
    ");
}

#[test]
fn mistakes_are_named() {
    let workspace = workspace(
        r#"
        copy_to_directory(name = "twice", srcs = SRCS, replace_prefixes = {"*.txt": "one"})
        copy_to_directory(name = "out", srcs = SRCS, replace_prefixes = {"deep": "../.."})
        copy_to_directory(name = "stars", replace_prefixes = {"a/**": "b"})
        copy_to_directory(name = "empty", include_srcs_patterns = [])
        copy_to_directory(name = "nothing", exclude_srcs_packages = ["**"])
        copy_to_directory(name = "bad", root_paths = ["a[b"])
    "#,
    );
    assert_refused(
        &workspace,
        "-k //p:all",
        &[
            "both p/a.txt and p/link.txt would become one",
            "replace_prefixes turns deep/er/b.dat into '../../er/b.dat', which is no file inside the directory",
            "the key 'a/**' would match whole paths",
            "an empty list would leave out every file",
            "'**' would leave out every file",
            "the pattern 'a[b' is invalid",
        ],
    );
}

#[test]
fn offline_it_stands_in_for_bazel_lib() {
    let rule = "-- BUILD --\nload('@aspect_bazel_lib//lib:copy_to_directory.bzl', 'copy_to_directory')\n\
                copy_to_directory(name = 'tree', srcs = ['BUILD'])\n";
    let declarations = [
        "-- MODULE.bazel --\nbazel_dep(name = 'aspect_bazel_lib', version = '2.14.0')",
        "-- WORKSPACE --\nload('@bazel_tools//tools/build_defs/repo:http.bzl', 'http_archive')\n\
         http_archive(name = 'aspect_bazel_lib', urls = ['https://example.invalid/bazel-lib.tar.gz'])",
    ];
    for declaration in declarations {
        let workspace = Workspace::new(&format!("{rule}{declaration}"));
        workspace.braze("build :tree").ok();
        assert_eq!(workspace.read("bazel-bin/tree/BUILD"), workspace.read("BUILD"));
    }
}
