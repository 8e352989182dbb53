//! Machines that are short of something, as on a cluster.

use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{assert_has, commands_run, through_shell, wait_until, with_shared_folder};
use crate::harness::Workspace;

const MANY: &str = r#"
    -- BUILD --
    [genrule(name = "g%d" % i, outs = ["a/b/c/d/e/f/g/h/%d" % i], cmd = "sleep 0.05; touch $@") for i in range(24)]
    sh_test(name = "test", srcs = ["test.sh"])
    -- test.sh --
    #!/bin/sh
    echo streamed
"#;

/// 11 is `EAGAIN`.
const NO_THREADS: &str = "int pthread_create() { return 11; }";

/// Braze's command with a library, made from `source`, whose functions take the place of the C library's.
fn preloading(workspace: &Workspace, source: &str, line: &str) -> Command {
    workspace.write("../shim.c", source);
    workspace.run(workspace.program("gcc").args(["-shared", "-fPIC", "-w", "../shim.c", "-o", "../shim.so"])).ok();
    let mut braze = workspace.command(line);
    braze.env("LD_PRELOAD", workspace.path("../shim.so"));
    braze
}

#[test]
fn few_open_files_only_slow_a_build_down() {
    let run = through_shell(&Workspace::new(MANY), r#"ulimit -n 32; exec "$@""#, "build //... -j 64").ok();
    assert_eq!(commands_run(&run), 24);
}

#[test]
fn a_build_needs_no_second_thread() {
    let workspace = Workspace::new(MANY);
    let run = workspace.run(&mut preloading(&workspace, NO_THREADS, "test :test :g1 :g2 --test_output=streamed")).ok();
    assert_has(&run.stdout, "streamed\n");
}

#[test]
fn a_lone_thread_that_waits_for_a_command_still_hears_an_interrupt() {
    let workspace = with_shared_folder(
        "-- BUILD --\ngenrule(name = 'g', outs = ['o'], cmd = 'touch @SHARED@/started; sleep 100; touch $@')",
    );
    let mut braze = preloading(&workspace, NO_THREADS, "build :g").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| workspace.path("../shared/started").exists());
    kill_process(Pid::from_child(&braze), Signal::INT).unwrap();
    assert_eq!(braze.wait().unwrap().code(), Some(8));
    assert!(!workspace.path("bazel-bin/o").exists());
}

#[test]
fn a_command_that_could_not_fork_is_tried_once_more_alone() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        FAIL = "echo run >> @SHARED@/log; echo 'fork: Resource temporarily unavailable'; exit 1"
        genrule(name = "once", outs = ["a"], cmd = "if [ -s @SHARED@/log ]; then touch $@; else %s; fi" % FAIL)
        genrule(name = "always", outs = ["b"], cmd = FAIL)
        "#,
    );
    workspace.braze("build :once").ok();
    assert_eq!(workspace.braze("build :always").code, 1);
    assert_eq!(workspace.read("../shared/log").lines().count(), 3);
}

#[test]
fn no_file_is_removed_while_braze_has_it_open() {
    const WATCH: &str = r#"
        #define _GNU_SOURCE
        #include <fcntl.h>
        #include <stdio.h>
        #include <sys/stat.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int unlinkat(int folder, const char *name, int flags) {
            struct stat doomed, held;
            int is_file = fstatat(folder, name, &doomed, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(doomed.st_mode);
            for (int fd = 3; is_file && fd < 100; fd++)
                if (fstat(fd, &held) == 0 && held.st_dev == doomed.st_dev && held.st_ino == doomed.st_ino)
                    dprintf(2, "STILL OPEN: %s\n", name);
            return syscall(SYS_unlinkat, folder, name, flags);
        }
        int unlink(const char *name) { return unlinkat(AT_FDCWD, name, 0); }
    "#;
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "linked", outs = ["o"], cmd = "echo chatter; touch other; ln other $@")
        sh_test(name = "test", srcs = ["test.sh"], data = ["o"], flaky = True)
        -- test.sh --
        #!/bin/sh
        touch "$TEST_UNDECLARED_OUTPUTS_DIR/note"; false
        "#,
    );
    for (line, code) in [("test :test -j 1 --disk_cache=../cache", 3), ("clean --expunge", 0)] {
        let run = workspace.run(&mut preloading(&workspace, WATCH, line));
        assert!(run.code == code && !run.stderr.contains("STILL OPEN"), "{run}");
    }
    assert!(!workspace.path("../base").exists());
}

#[test]
fn what_an_action_prints_goes_to_the_output_base_and_is_shown_by_its_ends() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "g", outs = ["o"], cmd = "echo first; yes | head -c 5M || true; echo last; readlink /proc/self/fd/2 > $@")
        "#,
    );
    let run = workspace.braze("build :g").ok();
    for part in ["\nfirst\n", " bytes of output left out]\n", "\nlast\n"] {
        assert!(run.stderr.contains(part), "{part}");
    }
    assert!(workspace.read("bazel-bin/o").starts_with(workspace.path("../base").to_str().unwrap()));
}
