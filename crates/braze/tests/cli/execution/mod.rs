//! Execution: what runs, in what order and where, and what survives a fault.

mod beside;
mod building;
mod coverage;
mod event_service;
mod events;
mod fast_compile;
mod faults;
mod headers;
mod incremental;
mod limits;
mod logs;
mod reuse;
mod running;
mod sandbox;
mod scheduling;
mod terminal;
mod testing;
mod why;

use std::io::Write;
use std::time::{Duration, Instant};

use crate::harness::{Run, Workspace};

/// The commands that a build ran, by its summary line.
fn commands_run(run: &Run) -> usize {
    let line =
        run.stderr.lines().find(|line| line.starts_with("INFO: ") && line.contains(" process")).expect(&run.stderr);
    let groups = line.rsplit(": ").next().unwrap().trim_end_matches('.').split(", ");
    groups
        .filter_map(|group| {
            group
                .split_once(' ')
                .filter(|(_, runner)| !["internal", "earlier result"].contains(runner))?
                .0
                .parse::<usize>()
                .ok()
        })
        .sum()
}

/// A workspace whose actions may write to `$SHARED`, which is `../shared`, and which the fixture calls `@SHARED@`.
fn with_shared_folder(fixture: &str) -> Workspace {
    let workspace = Workspace::new("");
    workspace.write("../shared/log", "");
    let shared = workspace.path("../shared");
    workspace.add(&fixture.replace("@SHARED@", shared.to_str().unwrap()));
    workspace.write(".bazelrc", format!("build --sandbox_writable_path={}\n", shared.display()));
    workspace
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// How many random steps a property test takes: `usual`, unless `BRAZE_TEST_STEPS` asks for a longer search.
fn steps(usual: u64) -> u64 {
    std::env::var("BRAZE_TEST_STEPS").map_or(usual, |steps| steps.parse().unwrap())
}

/// Straight to standard error, since the harness shows nothing that a passing test prints.
fn say_skipped(reason: &str) {
    let test = std::thread::current();
    let line = format!("SKIPPED {}: {reason}\n", test.name().unwrap_or_default());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether braze's sandbox gets namespaces here. If not, says that the calling test is skipped.
pub fn has_namespaces() -> bool {
    let has_them = braze_process::Namespaces::available().is_some();
    if !has_them {
        say_skipped("this machine allows no namespaces");
    }
    has_them
}

/// Runs braze from a shell script, which has its command line as `"$@"`.
fn through_shell(workspace: &Workspace, script: &str, line: &str) -> Run {
    let braze = workspace.command(line);
    workspace.run(workspace.program("bash").args(["-ec", script, "sh"]).arg(braze.get_program()).args(braze.get_args()))
}

/// The same as root of private user and mount namespaces. `None`, which it says, where there are none.
fn in_private_mounts(workspace: &Workspace, script: &str, line: &str) -> Option<Run> {
    let unshare = || {
        let mut command = workspace.program("unshare");
        command.args(["--map-root-user", "--mount", "--propagation=private", "sh", "-ec"]);
        command
    };
    if !unshare().arg("true").output().is_ok_and(|probe| probe.status.success()) {
        say_skipped("this machine allows no user namespaces");
        return None;
    }
    let braze = workspace.command(line);
    Some(workspace.run(unshare().args([script, "sh"]).arg(braze.get_program()).args(braze.get_args())))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "'{part}' is not in:\n{text}");
}
