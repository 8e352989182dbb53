//! What packagers' builders do with repositories.

use insta::assert_snapshot;

use super::{LOAD_HTTP, concatenation};
use crate::harness::Workspace;

/// `@dep` comes from an archive on this machine, and `@counted` notes each of its runs.
fn workspace() -> Workspace {
    let workspace = Workspace::new(
        "-- .bazelrc --\ncommon --noenable_bzlmod
-- rule.bzl --
def _counted(ctx):
    ctx.execute(['sh', '-c', 'echo $0 >> $1/../runs', ctx.name, ctx.workspace_root])
    ctx.file('BUILD', 'filegroup(name = \"f\")')
counted = repository_rule(_counted)",
    );
    workspace.publish("dep", "-- a --\nupstream\n-- BUILD --\nexports_files(['a'])");
    let url = format!("file://{}", workspace.path("../www/dep.tar.gz").display());
    workspace.write(
        "WORKSPACE",
        format!(
            "{LOAD_HTTP}\nload('//:rule.bzl', 'counted')\ncounted(name = 'counted')\ncounted(name = 'other')\n\
             http_archive(name = 'dep', url = '{url}', strip_prefix = 'dep')"
        ),
    );
    workspace.write("BUILD", concatenation(&["@dep//:a"]));
    workspace
}

#[test]
fn a_repository_outlives_its_archive_and_follows_its_changes() {
    let workspace = workspace();
    assert_snapshot!(super::steady(&workspace.braze("fetch //:out").ok().stderr), @r#"
    INFO: @dep: dep.tar.gz is not pinned; its checksum is sha256 = "[SHA]" (integrity = "[INTEGRITY]")
    INFO: All external dependencies for the requested targets fetched successfully.
    "#);
    workspace.publish("dep", "-- a --\nchanged");
    assert_eq!(workspace.out(""), "changed\n");
    workspace.shell("rm ../www/dep.tar.gz");
    assert_eq!(workspace.out(""), "changed\n");
}

#[test]
fn nofetch_uses_what_is_there_and_fetches_nothing() {
    let workspace = workspace();
    assert_snapshot!(workspace.braze("build --nofetch @counted//:f").errors().lines().take(2).collect::<Vec<_>>().join("\n"), @"
    ERROR: External repository @counted not found and fetching repositories is disabled
    hint: run 'braze fetch' on the same targets first, or leave out --nofetch
    ");
    assert!(!workspace.path("../runs").exists());
    workspace.braze("fetch //:out").ok();
    assert!(!workspace.braze("build --nofetch //:out").ok().stderr.contains("WARNING"));
    workspace.publish("dep", "-- a --\nchanged");
    for _ in 0..2 {
        assert!(workspace.braze("build --nofetch //:out").ok().stderr.contains("'dep' is not up-to-date"));
        assert_eq!(workspace.read("bazel-bin/out.txt"), "upstream\n");
    }
    assert_eq!(workspace.out(""), "changed\n");
}

#[test]
fn sync_fetches_again() {
    let workspace = workspace();
    workspace.braze("sync --only=counted").ok();
    workspace.braze("sync --only=counted").ok();
    assert_eq!(workspace.read("../runs"), "counted\ncounted\n");
    workspace.braze("sync").ok();
    assert_eq!(workspace.shell("sort ../runs"), "counted\ncounted\ncounted\nother\n");
    assert!(workspace.braze("sync --only=countd").errors().contains("did you mean 'counted'?"));
}

#[test]
fn repositories_are_targets_of_the_external_package() {
    let workspace = workspace();
    assert_eq!(
        workspace.braze("query 'kind(counted, //external:*)'").ok().stdout,
        "//external:counted\n//external:other\n"
    );
    assert_snapshot!(workspace.braze("query --output=build //external:dep").ok().stdout, @r#"
    # [WORKSPACE]/WORKSPACE:5:13
    http_archive(
      name = "dep",
      url = "file://[TEMP]/www/dep.tar.gz",
      strip_prefix = "dep",
    )
    "#);
    let built = workspace.braze("build //external:dep").ok();
    assert!(
        built.stderr.contains("it only declares a repository, whose targets are those such as @dep//:all"),
        "{built}"
    );
}

#[test]
fn external_means_the_bindings_in_every_repository() {
    let workspace = Workspace::new(
        "-- WORKSPACE --\nlocal_repository(name = 'dep', path = '../dep')\nbind(name = 'text', actual = '//:a')
-- a --\nbound\n-- ../dep/WORKSPACE --\n-- ../dep/BUILD --
filegroup(name = 'f', srcs = ['//external:text'], visibility = ['//visibility:public'])",
    );
    workspace.write("BUILD", concatenation(&["@dep//:f"]) + "\nexports_files(['a'])");
    assert_eq!(workspace.out(""), "bound\n");
}

#[test]
fn vendor_bazel_pins_and_ignores() {
    let workspace = workspace();
    workspace.add("-- ../vendor/dep/a --\npatched\n-- ../vendor/dep/BUILD --\nexports_files(['a'])");
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "upstream\n");
    workspace.write("../vendor/VENDOR.bazel", "pin('@@dep')");
    assert_eq!(workspace.out("--vendor_dir=../vendor"), "patched\n");
    workspace.write("../vendor/VENDOR.bazel", "ignore('@@dep')");
    workspace.braze("vendor ../vendor //:out").ok();
    assert_eq!(workspace.shell("ls ../vendor"), "VENDOR.bazel\ndep\n");
    workspace.write("../vendor/VENDOR.bazel", "\npin('@dep')");
    assert_snapshot!(workspace.braze("fetch --vendor_dir=../vendor //:out").errors(), @"
    ERROR: [TEMP]/vendor/VENDOR.bazel:2:4: '@dep' is not the canonical name of a repository
    hint: write @@ and the name of its folder
    ");
}

/// nixpkgs fetches with a network, packs `external` with its markers emptied, and builds from that without one. It
/// either leaves the folders there, or moves each to a vendor folder and pins it.
#[test]
fn a_build_goes_on_from_another_machines_repositories() {
    let pin_all = r#"mkdir ../vendor; for repo in $(find ../base/external -mindepth 1 -maxdepth 1 -type d); do
        mv $repo ../vendor; echo "pin('@@${repo##*/}')" >> ../vendor/VENDOR.bazel; done"#;
    for (unpack, flags) in [("true", ""), (pin_all, "--vendor_dir=../vendor")] {
        let workspace = workspace();
        workspace.write("main.c", "int main(void) { return 0; }");
        workspace.write("BUILD", concatenation(&["@dep//:a"]) + "\ncc_test(name = 't', srcs = ['main.c'])");
        let common = "--curses=no --repository_cache= --incompatible_strict_action_env=false --jobs 2";
        workspace.braze(&format!("--batch build --nobuild {common} --loading_phase_threads=1 //...")).ok();
        workspace.shell(
            r#"cd ../base; rm -rf external/bazel_tools external/local_*
            find external -name '@*.marker' -exec sh -c 'echo > {}' \;
            find external -maxdepth 1 -type l -delete
            tar -cf ../deps.tar external; cd ..; rm -rf base www; mkdir base; tar -C base -xf deps.tar
            echo patched > base/external/dep/a"#,
        );
        assert!(!workspace.shell("tar -tvf ../deps.tar").contains(crate::harness::BRAZE));
        workspace.shell(unpack);
        let install_base = workspace.braze("--batch info install_base").ok().stdout;
        assert_eq!(install_base, "[TEMP]/home/.cache/braze/install/braze\n");
        workspace.braze(&format!("--batch test {common} {flags} --test_output=errors //...")).ok();
        assert_eq!(workspace.read("bazel-bin/out.txt"), "patched\n");
    }
}

#[test]
fn a_rule_of_ones_own_can_use_the_git_worker() {
    let workspace = Workspace::new(
        "-- rule.bzl --
load('@bazel_tools//tools/build_defs/repo:git_worker.bzl', 'git_repo')
def _clone(ctx):
    ctx.file('commit', git_repo(ctx, 'sources').commit + '\\n')
    ctx.file('BUILD', 'exports_files([\"commit\", \"sources/shared\"])')
clone = repository_rule(_clone, attrs = {'remote': attr.string()})
-- ../upstream/shared --\ntext\n-- ../upstream/sub/BUILD --\nexports_files(['link'])",
    );
    let commit = workspace.shell(
        "cd ../upstream; ln -s ../shared sub/link; git init -q; git add .
        git -c user.name=a -c user.email=a@example.invalid commit -qm one; git rev-parse HEAD",
    );
    let remote = workspace.path("../upstream");
    workspace.write(
        "WORKSPACE",
        format!(
            "load('//:rule.bzl', 'clone')\nload('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')\n\
             clone(name = 'own', remote = {remote:?})\ngit_repository(name = 'head', remote = {remote:?}, strip_prefix = 'sub')"
        ),
    );
    workspace.write("BUILD", concatenation(&["@own//:commit", "@own//:sources/shared", "@head//:link"]));
    assert_eq!(workspace.out(""), commit + "text\ntext\n");
}
