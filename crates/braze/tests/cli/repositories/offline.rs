use insta::assert_snapshot;

use super::downloads::{LIBRARY, PATCH};
use super::modules::{Registry, deps, with_library};
use super::{LOAD_HTTP, Server, concatenation, steady};
use crate::harness::Workspace;

/// `//:out` reads `@a`, which is pinned and patched, and `@b`, which is neither. Nothing needs `@unused`.
fn two_archives() -> (Workspace, Server) {
    let workspace = Workspace::new("-- WORKSPACE --");
    let (server, sha256) = (workspace.serve(), workspace.publish("a", "-- lib.txt --\nfirst\nsecond"));
    workspace.publish("b", LIBRARY);
    let archive = |name: &str, more: &str| {
        format!(
            "http_archive(name = '{name}', url = '{}/{name}.tar.gz', strip_prefix = '{name}', {more})\n",
            server.url
        )
    };
    let pinned = format!(
        "sha256 = '{sha256}', patches = ['//:fix.patch'], patch_strip = 1, build_file_content = 'exports_files([\"lib.txt\"])'"
    );
    workspace.write(
        "WORKSPACE",
        [LOAD_HTTP, "\n", &archive("a", &pinned), &archive("b", ""), &archive("unused", "")].concat(),
    );
    workspace.write("fix.patch", PATCH);
    workspace.write("BUILD", concatenation(&["@a//:lib.txt", "@b//:lib.txt"]));
    (workspace, server)
}

/// As on another machine.
fn forget_downloads(workspace: &Workspace) {
    workspace.braze("clean --expunge").ok();
    workspace.shell("rm -r ../home/.cache");
}

#[test]
fn one_message_names_all_that_is_missing() {
    let (workspace, server) = two_archives();
    assert_snapshot!(workspace.braze("fetch //:out").errors(), @"
    ERROR: --offline: 2 downloads are not at hand:
    needed by the build:
      a (sha256:[SHA])
        http://[SERVER]/a.tar.gz
      b (unpinned)
        http://[SERVER]/b.tar.gz
    hint: put each that is needed in one folder, as NAME/ or NAME.tar.gz, and add
      --repo_source_dir=FOLDER
    or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network
    ");
    assert_eq!(workspace.braze("build //:out").errors().matches(".tar.gz\n").count(), 2);
    assert!(workspace.braze("build -k //:out").errors().starts_with("ERROR: --offline: 2 downloads are not at hand"));
    assert_eq!(server.requests(), [""; 0]);

    workspace.write("../dist/a.tar.gz", "not it");
    assert!(
        workspace
            .braze("fetch --distdir=../dist //:out")
            .errors()
            .contains("dist/a.tar.gz is not used: checksum mismatch")
    );

    let registry = Registry::new();
    registry.workspace.write("MODULE.bazel", deps("one@1.0 two@2.0 platforms@1.0.0"));
    assert_snapshot!(registry.workspace.braze("fetch //...").errors(), @r"
    ERROR: --offline: 2 downloads are not at hand:
    needed by the build:
      one@1.0 (unpinned)
        http://[SERVER]/modules/one/1.0/MODULE.bazel
      two@2.0 (unpinned)
        http://[SERVER]/modules/two/2.0/MODULE.bazel
    hint: for the modules, pass a copy of their registry
      --registry=file:///FOLDER
    or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network
    ");
}

#[test]
fn programs_of_repository_rules_are_offline_too() {
    let workspace = Workspace::new("-- BUILD --\n-- WORKSPACE --\nload('//:rule.bzl', 'asks')\nasks(name = 'asks')");
    let server = workspace.serve();
    let rule = format!(
        "asks = repository_rule(lambda ctx: print(ctx.execute(['git', 'ls-remote', '{}']).return_code))",
        server.url
    );
    workspace.write("rule.bzl", rule);
    workspace.braze("fetch --repo=@asks").ok();
    assert_eq!(server.requests(), [""; 0]);
    workspace.braze("fetch --nooffline --force --repo=@asks").ok();
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_list_has_what_the_targets_need() {
    let (workspace, _server) = two_archives();
    assert_snapshot!(steady(&workspace.braze("fetch --list //:out").to_string()), @r"
    exit 0
    -- stdout --
    a sha256:[SHA] http://[SERVER]/a.tar.gz
    b unpinned http://[SERVER]/b.tar.gz
    -- stderr --
    WARNING: the archives that are missing may need others: list again once they are at hand
    ");
    assert_snapshot!(steady(&workspace.braze("fetch --nooffline --list --output=json //:out").ok().stdout), @r#"
    {
      "version": 1,
      "complete": true,
      "archives": [
        {
          "name": "a",
          "urls": [
            "http://[SERVER]/a.tar.gz"
          ],
          "sha256": "[SHA]",
          "integrity": "[INTEGRITY]",
          "pinned": true,
          "present": true
        },
        {
          "name": "b",
          "urls": [
            "http://[SERVER]/b.tar.gz"
          ],
          "sha256": "[SHA]",
          "integrity": "[INTEGRITY]",
          "pinned": false,
          "present": true
        }
      ],
      "registry_files": []
    }
    "#);
    // What was fetched earlier is listed from its record.
    assert_eq!(workspace.braze("fetch --list //:out").ok().stdout.matches(" sha256:").count(), 2);
}

#[test]
fn a_vendored_folder_is_enough_to_build() {
    let (workspace, server) = two_archives();
    workspace.braze("vendor --nooffline ../vendor //:out").ok();
    assert_eq!(workspace.shell("ls ../vendor"), "a.tar.gz\nb.tar.gz\nby_url-v1\n");
    forget_downloads(&workspace);
    server.requests();
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "first\npatched\nfirst\nsecond\n");
    assert_eq!(server.requests(), [""; 0]);

    let Registry { workspace, server: _server } = with_library();
    workspace.braze("vendor --nooffline ../vendor").ok();
    forget_downloads(&workspace);
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "first\npatched\n");
}

#[test]
fn what_bazel_vendored_serves_offline() {
    let Registry { workspace, server } = with_library();
    let index = format!("../vendor/_registries/{}", server.url.trim_start_matches("http://"));
    workspace.shell(&format!("mkdir -p {index}; cp -r ../www/modules {index}"));
    workspace.add(&LIBRARY.replace("-- ", "-- ../vendor/lib~/"));
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "first\nsecond\n");
}

#[test]
fn stand_bys_serve_until_the_real_repository_is_supplied() {
    let (workspace, server) = two_archives();
    let sha256 = workspace.publish(
        "real",
        "-- shell/BUILD --\n-- shell/sh_library.bzl --\nprint('real')\nsh_library = native.sh_library",
    );
    let archive = format!(
        "http_archive(name = 'rules_shell', url = '{}/real.tar.gz', sha256 = '{sha256}', strip_prefix = 'real')",
        server.url
    );
    workspace.write("WORKSPACE", format!("{LOAD_HTTP}\n{archive}"));
    workspace.write("BUILD", "load('@rules_shell//shell:sh_library.bzl', 'sh_library')\nsh_library(name = 'lib')");
    assert!(workspace.braze("build --distdir=../dist //:lib").ok().stderr.contains("@rules_shell is not at hand"));
    workspace.shell("cp -r ../www ../dist");
    assert_eq!(workspace.braze("build --distdir=../dist //:lib").ok().printed(), "real\n");
}

#[test]
fn a_git_checkout_is_vendored_too() {
    let (workspace, server) = two_archives();
    workspace.publish("lib", LIBRARY);
    super::downloads::commit_twice(&workspace);
    workspace.shell("git clone -q --bare ../src/lib ../www/lib.git; git -C ../www/lib.git update-server-info; cd ../www/lib.git/info; mv refs 'refs?service=git-upload-pack'");
    // The test's server speaks only git's plain protocol, which cannot send a single commit.
    let rule = format!("git_repository(name = 'lib', remote = '{}/lib.git', tag = 'v1')", server.url);
    workspace
        .write("WORKSPACE", format!("load('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')\n{rule}"));
    workspace.write("BUILD", concatenation(&["@lib//:lib.txt"]));
    assert!(workspace.braze("fetch //:out").errors().contains("git+http://[SERVER]/lib.git#refs/tags/v1"));
    workspace.braze("vendor --nooffline ../vendor").ok();
    forget_downloads(&workspace);
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "first\nsecond\n");
}

#[test]
fn repo_source_keeps_the_build_file_and_the_patches() {
    let (workspace, _server) = two_archives();
    let flags = "--repo_source=a=../src/a --repo_source=b=../www/b.tar.gz";
    assert_eq!(workspace.out(flags), "first\npatched\nfirst\nsecond\n");
    assert_eq!(workspace.shell("cd ../src/a; ls; cat lib.txt"), "lib.txt\nfirst\nsecond\n");
    workspace.shell("echo third >> ../src/a/lib.txt");
    assert_eq!(workspace.out(flags), "first\npatched\nthird\nfirst\nsecond\n");
    assert_snapshot!(workspace.braze("fetch --repo=@a --repo_source=a=../nowhere --repo_source=unusd=..").errors(), @r"
    WARNING: --repo_source names 'unusd', which no WORKSPACE or MODULE.bazel file declares
    hint: did you mean 'unused'?
    ERROR: [WORKSPACE]/WORKSPACE:2:13: error during the fetch of repository 'a': cannot read --repo_source [TEMP]/nowhere: No such file or directory (os error 2)
    ");

    let Registry { workspace, server } = with_library();
    workspace.write("../src/lib-1.0/lib.txt", "first\nsecond\nmine\n");
    assert_eq!(workspace.out("--nooffline --repo_source=lib=../src/lib-1.0"), "first\npatched\nmine\n");
    assert!(!server.requests().iter().any(|path| path.ends_with(".tar.gz")));
}

#[test]
fn a_system_library_answers_for_every_label_of_its_repository() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        bazel_dep(name = "answers", version = "1.0", repo_name = "dep")
        bazel_dep(name = "rules_cc", version = "0.1.1")
        -- BUILD --
        load("@rules_cc//cc:defs.bzl", "cc_binary")
        cc_binary(name = "app", srcs = ["app.c"], deps = ["@dep", "@dep//any/thing:else"])
        -- app.c --
        #include <stdio.h>
        #include "answer.h"
        int main(void) { printf("%s %d\n", WORDS, answer()); }
        -- ../prefix/include/answer.h --
        int answer(void);
        -- ../prefix/answer.pc --
        Name: answer
        Description: The answer
        Version: 1
        Cflags: -I${pcfiledir}/include -DWORDS="\"it is\""
        Libs: -L${pcfiledir} -lanswer
        "#,
    );
    workspace.shell("echo 'int answer(void) { return 42; }' | cc -shared -fPIC -xc - -o ../prefix/libanswer.so");
    let flags = format!("--repo_env=PKG_CONFIG_PATH={}", workspace.path("../prefix").display());
    assert_eq!(workspace.braze(&format!("run {flags} --system_library=dep=answer //:app")).ok().stdout, "it is 42\n");
    let errors = workspace.braze("fetch --system_library=answers=absent //:app").errors();
    assert!(
        errors.contains(
            "--system_library: error during the fetch of repository 'answers~': pkg-config does not know absent"
        ),
        "{errors}"
    );
}

#[test]
fn a_stub_satisfies_loads_and_fails_what_needs_it() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        load("@apple//:deps.bzl", "apple_dependencies", "pods")
        apple_dependencies()
        pods(name = "pods")
        load("@pods//:defs.bzl", "pin")
        pin()
        register_toolchains("@apple//toolchains:xcode")
        -- rules.bzl --
        load("@apple//apple:providers.bzl", "AppleInfo", "support")
        bundle = rule(lambda ctx: [], attrs = dict(support.attrs(), deps = attr.label_list(providers = [AppleInfo])))
        -- BUILD --
        load("@apple//apple:ios.bzl", "ios_application")
        load(":rules.bzl", "bundle")
        ios_application(name = "phone", deps = ["@pods//:ui"])
        genrule(name = "out", outs = ["out.txt"], cmd = select({"@apple//:ios": "echo ios", "//conditions:default": "echo linux"}) + " > $@")
        filegroup(name = "release", srcs = [":phone"], tags = ["manual"])
        "#,
    );
    workspace.braze("build --stub_repository=apple //...").ok();
    assert_eq!(workspace.read("bazel-bin/out.txt"), "linux\n");
    assert_snapshot!(workspace.braze("fetch --stub_repository=apple //:release").errors(), @r"
    ERROR: [WORKSPACE]/BUILD:3:16: in actual attribute of alias rule //:phone: @apple//apple:ios_application is needed, but its repository is a stub
    hint: take it out of --stub_repository, or leave out the targets that need it
    ");
}

#[test]
fn a_stubbed_module_needs_no_registry() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        bazel_dep(name = "rules_jvm", version = "6.0")
        maven = use_extension("@rules_jvm//:extensions.bzl", "maven")
        maven.install(artifacts = ["junit"])
        use_repo(maven, "maven")
        register_toolchains("@maven//:all")
        -- BUILD --
        load("@maven//:defs.bzl", "artifact")
        java_library(name = "java", deps = ["@maven//:junit"], tags = ["manual"])
        genrule(name = "out", outs = ["out.txt"], cmd = "echo built > $@")
        "#,
    );
    assert_eq!(workspace.out("--stub_repository=rules_jvm"), "built\n");
}

#[test]
fn the_toolchains_of_a_module_that_a_stand_by_replaces_are_left_out() {
    let registry = Registry::new();
    let rest = "use_repo(use_extension('//lib:extensions.bzl', 'tools'), 'jq')\nregister_toolchains('@jq//:all')";
    registry.add("aspect_bazel_lib@2.0", rest, "-- BUILD --", serde_json::json!({}));
    let workspace = registry.workspace;
    workspace.write(".bazelrc", format!("common --registry=file://{}", workspace.path("../www").display()));
    workspace.write("MODULE.bazel", deps("aspect_bazel_lib@2.0"));
    workspace.write("BUILD", "cc_library(name = 'a')");
    assert!(workspace.braze("build //:a").ok().stderr.contains("@aspect_bazel_lib is not at hand"));
}
