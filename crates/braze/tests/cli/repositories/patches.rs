//! Patches as people's tools write them.

use super::context::running;
use crate::harness::Workspace;

const CHANGE: &str = "--- a/result\n+++ b/result\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n";

/// A workspace whose `//:out` is the lines `a` and `b` after `patch`.
fn patching(patch: impl AsRef<[u8]>) -> Workspace {
    let workspace = running("ctx.file('result', 'a\\nb\\n')\nctx.patch(Label('//:x.patch'), 1)", "");
    workspace.write("x.patch", patch);
    workspace
}

#[test]
fn a_patch_in_another_form_is_applied_or_refused() {
    let utf16: Vec<u8> = format!("\u{feff}{CHANGE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(patching(utf16).out(""), "a\nc\n");
    assert_eq!(patching("Nothing to change for now.\n").out(""), "a\nb\n");

    let refusal = |patch: &str| patching(patch).braze("fetch //:out").errors();
    assert!(refusal("2c2\n< b\n---\n> c\n").contains("this is not a unified diff"));
    assert!(refusal("\x1b[1m--- a/result\x1b[m\n\x1b[1m+++ b/result\x1b[m\n").contains("colour codes"));
}

#[test]
fn the_line_ends_of_a_patch_do_not_reach_the_file() {
    assert_eq!(patching(CHANGE.replace('\n', "\r\n")).out(""), "a\nc\n");
}

#[test]
fn a_file_of_the_earliest_date_is_not_a_missing_one() {
    let dated = CHANGE.replace("result\n", "result\t1970-01-01 00:00:00.000000000 +0000\n");
    assert_eq!(patching(dated).out(""), "a\nc\n");
}

#[test]
fn quoted_names_are_read_as_git_means_them() {
    let workspace = patching("--- /dev/null\n+++ \"b/caf\\303\\251\"\n@@ -0,0 +1 @@\n+x\n");
    workspace.braze("fetch //:out").ok();
    assert_eq!(workspace.read("../base/external/_main~_repo_rules~made/café"), "x\n");
}

#[test]
fn a_patch_for_an_overridden_repository_is_refused_after_a_build_too() {
    let workspace = patching(CHANGE);
    workspace
        .add("-- ../other/WORKSPACE --\n-- ../other/BUILD --\nexports_files(['result'])\n-- ../other/result --\nb");
    let flag = "--override_repository=_main~_repo_rules~made=../other";
    assert_eq!(workspace.out(flag), "b\n");
    let errors = workspace.braze(&format!("build //:out {flag} --repo_patch=made=x.patch")).errors();
    assert!(errors.contains("which is not fetched but used as it is"), "{errors}");
}

#[test]
fn a_patch_for_a_registrys_own_folder_is_warned_of() {
    let workspace = Workspace::new(
        r#"
        -- MODULE.bazel --
        bazel_dep(name = "m", version = "1")
        single_version_override(module_name = "m", patch_cmds = ["false"])
        -- ../registry/modules/m/1/MODULE.bazel --
        module(name = "m", version = "1")
        -- ../registry/modules/m/1/source.json --
        {"type": "local_path", "path": "m"}
        -- ../registry/m/MODULE.bazel --"#,
    );
    let registry = workspace.path("../registry");
    let run = workspace.braze(&format!("fetch --repo=@m --registry=file://{}", registry.display())).ok();
    assert!(run.stderr.contains("cannot patch the sources of m@1"), "{run}");
}

#[test]
fn creating_a_file_that_exists_keeps_its_lines() {
    let workspace = patching("--- /dev/null\n+++ b/result\n@@ -0,0 +1 @@\n+x\n");
    let run = workspace.braze("fetch //:out").ok();
    assert!(run.stderr.contains("the patch creates 'result', which exists"), "{run}");
    assert_eq!(workspace.out(""), "x\na\nb\n");
}

#[test]
fn links_and_binary_files_in_a_patch_are_warned_of() {
    let link = "diff --git a/link b/link\nnew file mode 120000\n--- /dev/null\n+++ b/link\n@@ -0,0 +1 @@\n+result\n";
    let run = patching(format!("{link}Binary files a/logo and b/logo differ\n")).braze("fetch //:out").ok();
    assert!(run.stderr.contains("the symbolic link that this patch creates becomes a regular file"), "{run}");
    assert!(run.stderr.contains("the patch names a binary file, but does not hold its contents"), "{run}");
}
