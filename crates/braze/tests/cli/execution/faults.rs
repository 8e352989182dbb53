//! Whatever happens to one build, the next is right and keeps what was finished.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Instant;

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use super::{assert_has, commands_run, in_private_mounts, steps, wait_until, with_shared_folder};
use crate::harness::Workspace;

/// `waits` and its children hold a lock from before it reports that it has started until it is let go.
const WAITING: &str = r#"
    -- BUILD --
    genrule(name = "quick", outs = ["quick.out"], cmd = "touch $@")
    genrule(name = "waits", srcs = ["quick.out", "input"], outs = ["waits.out"], cmd = """
        exec 3> @SHARED@/lock; flock 3; trap '' INT TERM; sleep 1000 & $${STRAY:-true} sleep 1000 &
        echo half > $@; touch @SHARED@/started
        until [ -e @SHARED@/go ]; do sleep 0.01; done; cat input > $@""")
    -- input --
    old
"#;

fn start(workspace: &Workspace, line: &str) -> Child {
    workspace.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn start_and_wait(workspace: &Workspace, line: &str) -> Child {
    let braze = start(workspace, line);
    wait_until(|| workspace.path("../shared/started").exists());
    braze
}

#[test]
fn no_child_outlives_an_interrupt_or_a_kill() {
    for (signal, code) in [(Signal::INT, Some(8)), (Signal::TERM, Some(8)), (Signal::KILL, None)] {
        for strategy in ["sandboxed", "local"] {
            let workspace = with_shared_folder(WAITING);
            let mut braze = start_and_wait(
                &workspace,
                &format!("build :waits --spawn_strategy={strategy} --action_env=STRAY=setsid"),
            );
            kill_process(Pid::from_child(&braze), signal).unwrap();
            assert_eq!(braze.wait().unwrap().code(), code);
            wait_until(|| File::open(workspace.path("../shared/lock")).unwrap().try_lock().is_ok());
            workspace.write("../shared/go", "");
            workspace.write("BUILD", workspace.read("BUILD").replace("$${STRAY:-true}", "true"));
            assert_eq!(commands_run(&workspace.braze("build :waits --action_env=STRAY=setsid").ok()), 1);
            assert_eq!(workspace.read("bazel-bin/waits.out"), "old\n");
        }
    }
}

#[test]
fn an_interrupted_test_may_clean_up_until_its_grace_ends() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        sh_test(name = "test", srcs = ["test.sh"])
        -- test.sh --
        #!/bin/bash
        trap 'touch @SHARED@/cleaned' TERM
        touch @SHARED@/started
        while true; do sleep 1000 & wait; done
        "#,
    );
    let mut braze = start_and_wait(&workspace, "test :test --local_termination_grace_seconds=3");
    kill_process(Pid::from_child(&braze), Signal::INT).unwrap();
    assert_eq!(braze.wait().unwrap().code(), Some(8));
    assert!(workspace.path("../shared/cleaned").exists());
}

#[test]
fn suspending_braze_suspends_its_actions() {
    for strategy in ["sandboxed", "local"] {
        let workspace = with_shared_folder(WAITING);
        let mut braze = start_and_wait(&workspace, &format!("build :waits --spawn_strategy={strategy}"));
        let is_suspended = || {
            let is_ours = |process: &PathBuf| {
                fs::read_link(process.join("fd/3")).is_ok_and(|held| held == workspace.path("../shared/lock"))
            };
            let mut ours = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path()).filter(is_ours);
            ours.any(|process| fs::read_to_string(process.join("stat")).is_ok_and(|stat| stat.contains("(sleep) T")))
        };
        kill_process(Pid::from_child(&braze), Signal::TSTP).unwrap();
        wait_until(is_suspended);
        workspace.write("../shared/go", "");
        wait_until(|| {
            // Again and again, as braze may not have stopped itself yet.
            kill_process(Pid::from_child(&braze), Signal::CONT).unwrap();
            braze.try_wait().unwrap().is_some()
        });
        assert_eq!(workspace.read("bazel-bin/waits.out"), "old\n");
    }
}

#[test]
fn a_repository_rules_program_does_not_outlive_a_kill() {
    let workspace = with_shared_folder(
        r#"
        -- WORKSPACE --
        load(":slow.bzl", "slow")
        slow(name = "slow")
        -- BUILD --
        -- slow.bzl --
        def _slow(ctx):
            ctx.execute(["sh", "-c", "exec 3> @SHARED@/lock; flock 3; touch @SHARED@/started; exec sleep 200"])
        slow = repository_rule(_slow)
        "#,
    );
    let mut braze = start_and_wait(&workspace, "build @slow//:all");
    braze.kill().and_then(|()| braze.wait()).unwrap();
    wait_until(|| File::open(workspace.path("../shared/lock")).unwrap().try_lock().is_ok());
}

#[test]
fn a_source_edited_while_its_action_runs_is_not_cached_under_the_old_content() {
    let workspace = with_shared_folder(WAITING);
    let mut braze = start_and_wait(&workspace, "build :waits");
    workspace.write("input", "new\n");
    workspace.write("../shared/go", "");
    assert!(braze.wait().unwrap().success());
    assert_eq!(workspace.read("bazel-bin/waits.out"), "new\n");
    workspace.write("input", "old\n");
    workspace.braze("build :waits").ok();
    assert_eq!(workspace.read("bazel-bin/waits.out"), "old\n");
}

#[test]
fn two_commands_take_turns() {
    let workspace = with_shared_folder(WAITING);
    let mut first = start_and_wait(&workspace, "build :waits");
    assert_eq!(workspace.braze("--noblock_for_lock build :waits").code, 9);
    let messages = File::create(workspace.path("../messages")).unwrap();
    let mut second = workspace.command("build :waits").stderr(messages).spawn().unwrap();
    wait_until(|| workspace.read("../messages").contains("Another command is running"));
    workspace.write("../shared/go", "");
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_has(&workspace.read("../messages"), "INFO: 1 process: 1 internal.");
}

/// Each link of the chain writes its output in two parts, and two of them outside the sandbox.
const CHAIN: &str = r#"
    -- BUILD --
    [
        genrule(name = "link%d" % i, srcs = ["out%d" % (i - 1) if i else "input"], outs = ["out%d" % i], local = i % 3 == 1,
                cmd = "cat $< > $@; echo %d >> $@" % i)
        for i in range(6)
    ]
    sh_binary(name = "end", srcs = ["end.sh"], data = ["out5"])
    -- end.sh --
    #!/bin/sh
    exec cat out5
    -- input --
"#;

fn assert_right(workspace: &Workspace, input: u64) {
    assert_eq!(workspace.braze("run :end").ok().stdout, format!("{input}\n0\n1\n2\n3\n4\n5\n"));
}

#[test]
fn a_build_is_right_after_a_kill_at_any_moment() {
    let workspace = Workspace::new(CHAIN);
    let started = Instant::now();
    workspace.braze("build :end").ok();
    let mut longest = started.elapsed();
    for step in 0..steps(12) {
        let mut random = Rng::with_seed(step);
        let inputs = [(); 2].map(|()| random.u64(0..3));
        workspace.write("input", format!("{}\n", inputs[0]));
        match random.u8(0..6) {
            0 => drop(workspace.braze("clean --expunge").ok()),
            1 => workspace.write("BUILD", workspace.read("BUILD") + "\n"),
            _ => {}
        }
        let mut braze = start(&workspace, "run :end --script_path=../script");
        std::thread::sleep(longest.mul_f64(random.f64()));
        // The moments are spread over the time that a build takes here and now.
        longest = longest.mul_f64(if braze.try_wait().unwrap().is_some() { 0.7 } else { 1.05 });
        if braze.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&braze), if random.u8(0..4) == 0 { Signal::INT } else { Signal::KILL })
                .unwrap();
            braze.wait().unwrap();
        }
        workspace.write("input", format!("{}\n", inputs[1]));
        assert_right(&workspace, inputs[1]);
    }
}

#[test]
fn damaged_or_foreign_state_is_rebuilt() {
    let workspace = Workspace::new(CHAIN);
    for step in 0..steps(12) {
        let mut random = Rng::with_seed(step);
        let input = random.u64(0..2);
        workspace.write("input", format!("{input}\n"));
        assert_right(&workspace, input);
        let folders =
            ["../base/state", "../base/snapshots"].map(|folder| walkdir::WalkDir::new(workspace.path(folder)));
        let files = folders.into_iter().flatten().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file());
        for path in files.collect::<Vec<_>>() {
            let mut bytes = fs::read(&path).unwrap();
            let place = random.usize(0..=bytes.len());
            let version = bytes.iter().position(u8::is_ascii_digit);
            match random.u8(0..5) {
                0 => bytes.truncate(place),
                1 => bytes[place..].fill(0),
                2 => bytes[place..].iter_mut().take(3).for_each(|byte| *byte = random.u8(..)),
                3 => version.into_iter().for_each(|version| bytes[version] = b'0'),
                _ => {}
            }
            fs::remove_file(&path).unwrap();
            fs::write(path, bytes).unwrap();
        }
        workspace.braze("why :end");
    }
}

#[test]
fn a_build_is_right_after_the_disk_was_full() {
    let workspace = Workspace::new(CHAIN);
    fs::create_dir(workspace.path("../base")).unwrap();
    for step in 0..steps(4) {
        // Every few pages the disk fills at another step.
        let spare_kibibytes = 4 * Rng::with_seed(step).u64(0..10);
        workspace.write("input", "1\n");
        let script = format!(
            r#"mount -t tmpfs -o size=16m none ../base
            "$@" --nobuild 2> /dev/null
            head -c {spare_kibibytes}k /dev/zero > ../base/spare
            cat /dev/zero > ../base/filler 2> /dev/null || rm ../base/spare
            "$@" > /dev/null && echo "the disk never filled"
            rm ../base/filler
            "$@""#
        );
        let Some(run) = in_private_mounts(&workspace, &script, "run :end") else { return };
        assert_has(&run.stderr, "No space left on device");
        assert_eq!(run.ok().stdout, "1\n0\n1\n2\n3\n4\n5\n");
    }
}
