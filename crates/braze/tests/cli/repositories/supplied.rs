//! `--repo_source`, `--repo_source_dir`, and the flags that change a supplied source's patches.

use insta::assert_snapshot;

use super::{LOAD_HTTP, concatenation};
use crate::harness::Workspace;

const SOURCES: &str = "--repo_source_dir=../sources";
const EXPORT_ALL: &str = r#"build_file_content = 'exports_files(glob(["**"]))'"#;

/// A workspace whose `@dep` comes from a rule with this body, and counts its runs in `../runs`.
fn with_rule(body: &str, wanted: &[&str]) -> Workspace {
    let workspace = Workspace::new("-- WORKSPACE --\nload('//:rule.bzl', 'dep')\ndep(name = 'dep')");
    let runs = workspace.path("../runs");
    let body: String = body.lines().map(|line| format!("    {}\n", line.trim())).collect();
    workspace.write(
        "rule.bzl",
        format!(
            "URL = 'https://example.invalid/'\ndef _dep(ctx):\n{body}    ctx.file('BUILD', 'exports_files(glob([\"**\"]))')\n    \
             ctx.execute(['sh', '-c', 'echo >> $0', {runs:?}])\ndep = repository_rule(_dep)"
        ),
    );
    workspace.write("BUILD", concatenation(wanted));
    workspace
}

fn patch(file: &str, old: &str, new: &str) -> String {
    format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
}

#[test]
fn each_entry_of_the_folder_stands_for_its_repository() {
    let workspace = Workspace::new(&format!(
        "-- WORKSPACE --
{LOAD_HTTP}
load('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')
http_archive(name = 'folder', url = 'https://example.invalid/v1.zip', strip_prefix = 'folder-1', {EXPORT_ALL})
http_archive(name = 'newer.lib', url = 'https://example.invalid/v1.zip', strip_prefix = 'lib-1/src', {EXPORT_ALL})
http_archive(name = 'tagged', url = 'https://example.invalid/release.tar.gz')
http_file(name = 'file', url = 'https://example.invalid/data.bin')
http_file(name = 'boxed', url = 'https://example.invalid/data.bin')
git_repository(name = 'cloned', remote = 'https://example.invalid/x.git', commit = 'abc', {EXPORT_ALL})
-- ../sources/folder/a --
folder
-- ../pack/lib-2/src/a --
another version
-- ../pack/tagged-1/WORKSPACE --
-- ../pack/tagged-1/BUILD --
exports_files(['a'])
-- ../pack/tagged-1/a --
with a top folder
-- ../sources/file.txt --
file
-- ../sources/boxed/any name --
the only file
-- ../sources/cloned/a --
cloned
-- ../sources/undeclared/BUILD --
exports_files(['a'])
-- ../sources/undeclared/a --
undeclared
-- ../sources/README.md --"
    ));
    workspace.shell("cd ../pack; tar -cJf ../sources/newer.lib.tar.xz lib-2; tar -czf ../sources/tagged.tgz tagged-1");
    let wanted = [
        "@folder//:a",
        "@newer.lib//:a",
        "@tagged//:a",
        "@file//file",
        "@boxed//file",
        "@cloned//:a",
        "@undeclared//:a",
    ];
    workspace.write("BUILD", concatenation(&wanted));
    let flags = format!("{SOURCES} --noenable_bzlmod");
    let expected = "folder\nanother version\nwith a top folder\nfile\nthe only file\ncloned\nundeclared\n";
    assert_eq!(workspace.out(&flags), expected);

    workspace.write("../mine/a", "named\n");
    assert!(workspace.out(&format!("{flags} --repo_source=folder=../mine")).starts_with("named\n"));
    workspace.write("../sources/folder.zip", "");
    assert_snapshot!(workspace.braze(&format!("fetch {flags} //:out")).errors(), @"
    ERROR: [WORKSPACE]/BUILD:1:8: in srcs attribute of genrule rule //:out: both [TEMP]/sources/folder and [TEMP]/sources/folder.zip stand for the repository 'folder'
    hint: take one of them out of --repo_source_dir
    ");
}

#[test]
fn a_source_is_copied_again_only_when_its_contents_change() {
    let workspace = with_rule("ctx.download_and_extract(URL + 'dep.zip')", &["@dep//:a"]);
    workspace.write("../sources/dep/a", "one\n");
    let runs_after = |script: &str, expected: &str| {
        workspace.shell(&format!("cd ../sources/dep; {script}"));
        assert_eq!(workspace.out(SOURCES), expected);
        workspace.read("../runs").len()
    };
    assert_eq!(runs_after("sleep 0.1", "one\n"), 1);
    assert_eq!(runs_after("ln a ../../link; touch a; mkdir .git", "one\n"), 1);
    assert_eq!(runs_after("touch -r a ../time; echo two > a; touch -r ../time a", "two\n"), 2);
    assert_eq!(runs_after("chmod +x a", "two\n"), 3);
}

#[test]
fn patches_that_do_not_fit_are_named_before_the_copy() {
    let body = "ctx.download_and_extract(URL + 'dep.zip')
        [ctx.patch(Label('//:%s.patch' % name), strip = 1) for name in ['gone', 'fits', 'backport']]";
    let workspace = with_rule(body, &["@dep//:a"]);
    workspace.write("../sources/dep/a", "newer\n");
    workspace.write("gone.patch", patch("gone", "x", "y"));
    workspace.write("fits.patch", patch("a", "newer", "patched"));
    workspace.write("backport.patch", patch("a", "older", "fixed"));
    let run = workspace.braze(&format!("fetch {SOURCES} //:out"));
    assert_snapshot!(run.errors(), @"
    ERROR: [WORKSPACE]/WORKSPACE:2:4: error during the fetch of repository 'dep': 2 patches do not fit the supplied source:
      gone.patch: cannot find the file to patch, 'a/gone'
      backport.patch: this hunk does not match a near line 1
    hint: if this version has no need of the change, add --skip_patch=dep=gone.patch --skip_patch=dep=backport.patch
    ");
    assert!(!workspace.path("../base/tree-digests-v1").exists(), "the source was read");

    let flags = format!("{SOURCES} --skip_patch=dep=gone.patch,backport.patch");
    assert_eq!(workspace.out(&flags), "patched\n");
    workspace.write("../mine.patch", patch("a", "patched", "mine"));
    assert_eq!(workspace.out(&format!("{flags} --repo_patch=dep=../mine.patch")), "mine\n");
    workspace.write("../mine.patch", patch("a", "patched", "edited"));
    assert_eq!(workspace.out(&format!("{flags} --repo_patch=dep=../mine.patch")), "edited\n");
    assert_eq!(workspace.read("../sources/dep/a"), "newer\n");
    let run = workspace.braze(&format!("fetch {flags} --skip_patch=dep=typo.patch //:out")).ok();
    assert!(run.stderr.contains("--skip_patch names typo.patch, which @dep does not apply"), "{run}");
}

#[test]
fn a_patch_that_a_program_applies_can_be_left_out_too() {
    let workspace = Workspace::new(&format!(
        "-- WORKSPACE --\n{LOAD_HTTP}\nhttp_archive(name = 'dep', url = 'https://example.invalid/a.zip', \
         patches = ['//:old.patch'], patch_args = ['-p1', '--force'], {EXPORT_ALL})\n-- ../sources/dep/a --\nnewer"
    ));
    workspace.write("old.patch", patch("a", "older", "fixed"));
    workspace.write("BUILD", concatenation(&["@dep//:a"]));
    assert!(workspace.braze(&format!("build {SOURCES} //:out")).errors().contains("add --skip_patch=dep=old.patch"));
    assert_eq!(workspace.out(&format!("{SOURCES} --skip_patch=dep=old.patch")), "newer\n");
}

#[test]
fn a_source_covers_the_later_downloads_of_its_rule() {
    let body = "ctx.download(URL + 'tool.tar.xz', 'tool.tar.xz')
        ctx.execute(['sh', '-c', 'tar -xf tool.tar.xz --strip-components=1'])
        ctx.download(URL + 'extra.so', 'lib/extra.so')
        ctx.download(URL + 'renamed', 'lib/other.so')
        ctx.download_and_extract(URL + 'part.zip', 'part')
        ctx.download(URL + 'more.tar.gz', 'more.tar.gz')
        ctx.extract('more.tar.gz')";
    let workspace = with_rule(body, &["@dep//:tool", "@dep//:lib/extra.so", "@dep//:lib/other.so", "@dep//:part/a"]);
    workspace.add(
        "-- ../sources/dep/tool --\ntool\n-- ../sources/dep/lib/extra.so --\nextra\n-- ../sources/dep/part/a --\npart",
    );
    assert_snapshot!(workspace.braze(&format!("fetch {SOURCES} //:out")).errors(), @"
    WARNING: @dep: extra.so is not at hand, and is taken to be in the supplied source
    ERROR: --offline: 1 download is not at hand:
    needed beside a source that was supplied:
      dep (unpinned)
        https://example.invalid/renamed
    hint: put the files that a supplied source lacks in its folder, or in a --distdir
    or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network
    ");
    workspace.write("../sources/dep/renamed", "other\n");
    assert_eq!(workspace.out(SOURCES), "tool\nextra\nother\npart\n");
}

#[test]
fn a_folder_never_passes_for_a_file_that_it_lacks() {
    let workspace = with_rule("ctx.download(URL + 'data.zip', 'data.zip')", &["@dep//:data.zip"]);
    workspace.add("-- ../sources/dep/a --\n-- ../sources/dep/b --");
    assert_snapshot!(workspace.braze(&format!("fetch {SOURCES} //:out")).errors(), @"
    ERROR: [WORKSPACE]/WORKSPACE:2:4: error during the fetch of repository 'dep': its rule keeps the download data.zip as a file, and the supplied source has none of that name
    hint: put the file in [TEMP]/sources/dep
    ");
}

#[test]
fn a_repository_of_an_extension_is_supplied_by_its_own_name() {
    let workspace = Workspace::new(&format!(
        "-- MODULE.bazel --
use_repo(use_extension('//:ext.bzl', 'ext'), 'hub')
-- ext.bzl --
{LOAD_HTTP}
hub = repository_rule(lambda ctx: ctx.file('BUILD', \"alias(name = 'a', actual = '@inner//:a', visibility = ['//visibility:public'])\"))
def _ext(ctx):
    http_archive(name = 'inner', url = 'https://example.invalid/a.zip', {EXPORT_ALL})
    hub(name = 'hub')
ext = module_extension(_ext)
-- ../given/a --
given"
    ));
    workspace.write("BUILD", concatenation(&["@hub//:a"]));
    let run = workspace.braze("build //:out --repo_source=inner=../given").ok();
    assert!(!run.stderr.contains("WARNING"), "{run}");
    let run = workspace.braze("build //:out --repo_source=inner=../given --repo_source=iner=../given").ok();
    assert!(run.stderr.contains("--repo_source names 'iner'"), "{run}");
}
