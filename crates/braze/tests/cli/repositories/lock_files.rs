//! Lock files that real Bazel wrote for `samples/lock-files/workspace.txt`, with `NEWEST=1 DECLARED=yes` and
//! `bazel query --keep_going '@first//:all + @lone//:all + @same//:all + @web//:all'`.

use insta::assert_snapshot;

use super::concatenation;
use crate::harness::{Run, Workspace};

const RELEASES: [(&str, &str); 3] = [
    ("7.7.1", include_str!("../../samples/lock-files/7.7.1.lock")),
    ("8.7.0", include_str!("../../samples/lock-files/8.7.0.lock")),
    ("9.0.0", include_str!("../../samples/lock-files/9.0.0.lock")),
];

fn locked((release, lock): (&str, &str)) -> Workspace {
    let workspace = Workspace::new(include_str!("../../samples/lock-files/workspace.txt"));
    workspace.write(".bazelversion", release);
    workspace.write("MODULE.bazel.lock", lock);
    workspace
}

/// The extensions, if they are run, take their version from `$NEWEST`.
fn show(workspace: &Workspace, newest: u32, words: &str) -> Run {
    workspace.braze(&format!("mod show_repo --repo_env=DECLARED=yes --repo_env=NEWEST={newest} {words}"))
}

#[test]
fn what_is_pinned_is_built_and_is_what_a_run_gave() {
    for release in RELEASES {
        let workspace = locked(release);
        let all = "@first @second @lone @web @same";
        let pinned = show(&workspace, 2, &format!("{all} --lockfile_mode=error")).ok();
        let run = show(&workspace, 1, &format!("{all} --lockfile_mode=off")).ok();
        let calls = |run: &Run| run.stdout.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
        assert_eq!((pinned.stderr.as_str(), calls(&pinned)), ("", calls(&run)), "{}", release.0);

        workspace.write("use/BUILD", concatenation(&["@first//:made.txt"]));
        workspace.braze("build //use:out --repo_env=DECLARED=yes --repo_env=NEWEST=2").ok();
        assert_eq!(workspace.read("bazel-bin/use/out.txt"), "1 {\"@@a\": [\"@@b//:c\", \"'q'\", \"é<\"]}\n");
    }
}

#[test]
fn a_change_to_anything_recorded_runs_the_extension_and_a_difference_is_reported() {
    let changes = [
        ("echo >>pins.txt", "pins.txt"),
        ("touch absent", "absent"),
        ("touch data/three", "data"),
        ("echo '# more' >>dep/sub/rule.bzl", "its .bzl files"),
        ("echo 'common --repo_env=ASKED=1' >>.bazelrc", "$ASKED"),
    ];
    for release in [RELEASES[0], RELEASES[2]] {
        for (change, what) in changes {
            let workspace = locked(release);
            workspace.shell(change);
            let error = show(&workspace, 1, "@first --lockfile_mode=error").errors();
            assert!(error.contains(&format!("after a change to {what}\n")), "{error}");
            assert_eq!(show(&workspace, 1, "@first").ok().stderr, "", "{change}");
        }
    }
    let workspace = locked(RELEASES[1]);
    workspace.shell("sed -i s/third/fourth/ MODULE.bazel");
    let newer = show(&workspace, 2, "@first").ok();
    assert!(newer.stdout.contains("version = \"2\""), "{newer}");
    assert_snapshot!(newer.stderr, @r#"
    WARNING: [WORKSPACE]/MODULE.bazel.lock: the module extension '@@dep+//:tools.bzl%tools' now gives what it does not pin:
      'first' has version = "2", not "1"
      'fourth' is new
      'second' has version = "2", not "1"
      'third' is gone
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    "#);
}

#[test]
fn where_it_cannot_be_decided_the_results_are_compared() {
    // As if another release, with another http.bzl, had written it.
    let workspace = locked(("8.7.0", RELEASES[2].1));
    show(&workspace, 1, "@web --lockfile_mode=error").ok();
    workspace.braze("clean --expunge").ok();
    assert_snapshot!(show(&workspace, 2, "@web --lockfile_mode=error").errors(), @r#"
    ERROR: [WORKSPACE]/MODULE.bazel.lock: the module extension '//:e.bzl%web' now gives what it does not pin:
      'web' has urls = ["file:///nowhere/2"], not ["file:///nowhere/1"]
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    "#);
}

#[test]
fn an_enforced_lock_file_must_have_every_extension_that_is_not_reproducible() {
    let errors = ["{}", "<<<<<<< HEAD\n{}"].map(|lock| {
        let workspace = locked(("8.7.0", lock));
        // The second time, the extension's result is at hand already.
        show(&workspace, 1, "@web @same").ok();
        [show(&workspace, 1, "@same --lockfile_mode=error"), show(&workspace, 1, "@web --lockfile_mode=error")]
            .map(|run| run.stderr)
            .concat()
    });
    assert_snapshot!(errors.concat(), @"
    ERROR: [WORKSPACE]/MODULE.bazel.lock: it lacks the module extension '//:e.bzl%web'
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    ERROR: [WORKSPACE]/MODULE.bazel.lock: it cannot be read, so it pins nothing: expected value at line 1 column 1
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    ERROR: [WORKSPACE]/MODULE.bazel.lock: it cannot be read, so it pins nothing: expected value at line 1 column 1
    hint: update it with Bazel's 'mod deps', or pass --lockfile_mode=off
    ");
}
