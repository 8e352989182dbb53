//! `--experimental_sibling_repository_layout`. The paths are those that Bazel 7.7.1 gives.

use insta::assert_snapshot;

use crate::harness::Workspace;

pub const SIBLING: &str = "--experimental_sibling_repository_layout";

pub const PROJECT: &str = r#"
    -- .bazelversion --
    7.7.1
    -- .bazelrc --
    common --noenable_bzlmod
    -- WORKSPACE --
    workspace(name = "main")
    local_repository(name = "r", path = "../r")
    -- BUILD --
    cc_test(name = "t", srcs = ["t.c"], deps = ["@r//p:a"], data = ["@r//p:text"])
    genrule(name = "both", srcs = ["@r//p:text", "//external/own:text"], outs = ["both.txt"], cmd = "cat $(SRCS) >$@")
    -- t.c --
    #include <unistd.h>
    #include "a.h"
    int main(void) { return a() || access("../r/p/text", R_OK); }
    -- external/BUILD --
    filegroup(name = "hidden")
    -- external/own/BUILD --
    exports_files(["text"])
    filegroup(name = "all_text", srcs = ["text"])
    -- external/own/text --
    own
    -- ../r/WORKSPACE --
    -- ../r/p/BUILD --
    package(default_visibility = ["//visibility:public"])
    load(":show.bzl", "show")
    cc_library(name = "a", srcs = ["a.c"], hdrs = ["inc/a.h"], includes = ["inc"], deps = [":v"])
    cc_library(name = "v", hdrs = ["v.h"], include_prefix = "w")
    cc_test(name = "t", srcs = ["t.c"], deps = [":a"])
    genrule(name = "g", srcs = ["text"], outs = ["o"], cmd = "echo $< $@ $(RULEDIR) $(rootpath text) $(rlocationpath o) >$@")
    show(name = "show", srcs = ["text", "o", "@//external/own:text"])
    -- ../r/p/show.bzl --
    def _show(ctx):
        lines = [ctx.bin_dir.path, ctx.label.workspace_root]
        lines += ["%s %s %s" % (file, file.path, file.short_path) for file in ctx.files.srcs]
        out = ctx.actions.declare_file("shown", sibling = ctx.files.srcs[0])
        ctx.actions.write(out, "\n".join(lines))
        return [DefaultInfo(files = depset([out]))]
    show = rule(_show, attrs = {"srcs": attr.label_list(allow_files = True)})
    -- ../r/p/text --
    other
    -- ../r/p/inc/a.h --
    int a(void);
    -- ../r/p/v.h --
    #define RESULT 0
    -- ../r/p/a.c --
    #include "w/v.h"
    int a(void) { return RESULT; }
    -- ../r/p/t.c --
    #include "p/inc/a.h"
    int main(void) { return a(); }
"#;

#[test]
fn other_repositories_lie_beside_the_main_one_and_external_is_free() {
    let workspace = Workspace::new(PROJECT);
    workspace.braze(&format!("build {SIBLING} //:both @r//p:g @r//p:show")).ok();
    assert_eq!(workspace.read("bazel-bin/both.txt"), "other\nown\n");
    let made = |file| workspace.read(&format!("bazel-out/r/k8-fastbuild/bin/p/{file}"));
    assert_snapshot!(made("o") + &made("shown"), @r"
    ../r/p/text bazel-out/r/k8-fastbuild/bin/p/o bazel-out/r/k8-fastbuild/bin/p ../r/p/text r/p/o
    bazel-out/r/k8-fastbuild/bin
    ../r
    <source file p/text> ../r/p/text ../r/p/text
    <generated file p/o> bazel-out/r/k8-fastbuild/bin/p/o ../r/p/o
    <source file external/own/text> external/own/text external/own/text
    ");
    let listed = |flag| workspace.braze(&format!("query {flag} 'kind(filegroup, //...)'")).ok().stdout;
    assert_eq!([listed(SIBLING), listed("")], ["//external/own:all_text\n", ""]);

    let cached = format!("build {SIBLING} //:both --disk_cache=../cache");
    for text in ["edited\n", "edited again\n"] {
        workspace.write("../r/p/text", text);
        workspace.braze(&cached).ok();
        assert_eq!(workspace.read("bazel-bin/both.txt"), format!("{text}own\n"));
    }
}

#[test]
fn c_sees_an_edited_header_and_the_layout_can_change_back() {
    let workspace = Workspace::new(PROJECT);
    let test = |flags: &str| workspace.braze(&format!("test //:t @r//p:t --test_output=errors {flags}"));
    test(SIBLING).ok();
    assert!(workspace.path("bazel-out/r/k8-fastbuild/testlogs/p/t/test.log").exists());
    workspace.write("../r/p/v.h", "#define RESULT 1");
    assert_eq!(test(&format!("{SIBLING} --spawn_strategy=local")).code, 3);
    workspace.write("../r/p/v.h", "#define RESULT 0");
    test("").ok();
    assert_eq!(workspace.read("external/own/text"), "own\n");
    assert!(!workspace.path("external/r").exists());
    test(SIBLING).ok();
}

#[test]
fn protocol_buffers_of_another_repository_are_found_by_their_import_paths() {
    let workspace = Workspace::new(PROJECT);
    workspace.add(
        r#"
        -- ../r/q/BUILD --
        load(":roots.bzl", "roots")
        proto_library(name = "plain", srcs = ["a.proto"])
        proto_library(name = "moved", srcs = ["a.proto"], import_prefix = "x")
        roots(name = "roots", deps = [":plain", ":moved"])
        -- ../r/q/a.proto --
        -- ../r/q/roots.bzl --
        def _roots(ctx):
            print([dep[ProtoInfo].proto_source_root for dep in ctx.attr.deps])
        roots = rule(_roots, attrs = {"deps": attr.label_list()})
        -- protoc/BUILD --
        sh_binary(name = "protoc", srcs = ["protoc.sh"], visibility = ["//visibility:public"])
        -- protoc/protoc.sh --
        #!/bin/sh
        "#,
    );
    let run = workspace.braze(&format!("build {SIBLING} --nobuild --proto_compiler=//protoc @r//q:roots")).ok();
    assert!(run.stderr.contains(r#"["../r", "bazel-out/r/k8-fastbuild/bin/q/_virtual_imports/moved"]"#), "{run}");
}
