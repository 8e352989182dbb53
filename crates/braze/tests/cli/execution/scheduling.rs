use super::{assert_has, in_private_mounts, with_shared_folder};
use crate::harness::{Run, Workspace};

/// What was started, in order, by a build with `-s`.
fn started(run: &Run) -> Vec<&str> {
    run.stderr.lines().filter_map(|line| line.strip_prefix("SUBCOMMAND: # ")?.split('\'').nth(1)).collect()
}

#[test]
fn hundreds_of_jobs_run_at_once() {
    // Nobody can finish before the last has started.
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        WAIT = "exec 3<> @SHARED@/gate; echo >> @SHARED@/log; mapfile all < @SHARED@/log; (( $${#all[@]} < 256 )) || printf '%256s' >&3; read -t 100 -N 1 <&3; > $@"
        [genrule(name = "g%d" % i, outs = ["o%d" % i], cmd = WAIT) for i in range(256)]
        "#,
    );
    workspace.run(workspace.program("mkfifo").arg("../shared/gate")).ok();
    workspace.braze("build //... -j 256 --local_resources=memory=100000").ok();
    assert_eq!(workspace.read("../shared/log").len(), 256);
}

#[test]
fn the_longest_chain_goes_first_unless_something_failed_last_time() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        genrule(name = "a", srcs = ["input"], outs = ["a.out"], cmd = "grep good $< > $@")
        genrule(name = "x", srcs = ["input"], outs = ["x.out"], cmd = "sleep 0.05; cp $< $@")
        genrule(name = "y", srcs = ["x.out"], outs = ["y.out"], cmd = "cp $< $@")
        -- input --
        bad
        "#,
    );
    assert_eq!(started(&workspace.braze("build -s -k -j 1 //..."))[0], "Executing genrule //:x");
    workspace.write("input", "worse");
    assert_eq!(started(&workspace.braze("build -s -j 1 //...")), ["Executing genrule //:a"]);
}

#[test]
fn one_compile_of_each_set_of_flags_goes_early() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        cc_library(name = "bulk", srcs = glob(["bulk*.c"]), linkstatic = True)
        genrule(name = "late", srcs = [":bulk"], outs = ["late.out"], cmd = "touch $@")
        cc_library(name = "odd", srcs = ["odd.c"], copts = ["-fno-such-flag"], linkstatic = True)
        -- odd.c --
        "#,
    );
    (0..5).for_each(|number| workspace.write(&format!("bulk{number}.c"), ""));
    let run = workspace.braze("build -s -j 1 //...");
    assert!(matches!(started(&run)[..], [_, "Compiling odd.c"]), "{run}");
}

/// Each action fails if it has company. The text is what it does first.
fn solitary(first: &str, tags: &str) -> Workspace {
    let command = format!("{first}; mkdir @SHARED@/busy; sleep 0.1; rmdir @SHARED@/busy; touch $@");
    with_shared_folder(&format!(
        "-- BUILD --\n[genrule(name = n, outs = [n + '.out'], cmd = '{command}', tags = {tags}) for n in ['a', 'b', 'c']]"
    ))
}

#[test]
fn every_spelling_of_a_limit_keeps_actions_apart() {
    let workspace = solitary("true", "['resources:licence:1']");
    for limit in [
        "--local_cpu_resources=1",
        "--local_ram_resources=20",
        "--local_resources=memory=HOST_RAM*0",
        "--local_resources=licence=1",
    ] {
        workspace.braze("clean").ok();
        workspace.braze(&format!("build //... -j 3 {limit}")).ok();
    }
}

#[test]
fn the_limit_of_a_control_group_counts() {
    let workspace = solitary("true", "[]");
    // A made-up limit, over the real ones and in this process's view alone.
    let script = r#"mount -t tmpfs -o size=64k none /sys/fs/cgroup; mkdir /sys/fs/cgroup/memory
        echo 20000000 | tee /sys/fs/cgroup/memory.max > /sys/fs/cgroup/memory/memory.limit_in_bytes; "$@""#;
    in_private_mounts(&workspace, script, "build //... -j 3").map(Run::ok);
}

#[test]
fn an_actions_peak_memory_is_learnt() {
    let workspace = solitary("dd if=/dev/zero of=/dev/null bs=150M count=1 status=none", "[]");
    workspace.braze("build //... -j 1").ok();
    workspace.braze("build //... -j 3 --local_resources=memory=250 --action_env=AGAIN=1").ok();
}

#[test]
fn a_killed_action_is_tried_again_with_less_beside_it() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        CROWDED = "mkdir @SHARED@/busy 2> /dev/null || kill -KILL $$$$; sleep 0.1; rmdir @SHARED@/busy; touch $@"
        [genrule(name = name, outs = [name + ".out"], cmd = CROWDED) for name in ["a", "b", "c", "d"]]
        genrule(name = "doomed", outs = ["never"], cmd = "kill -KILL $$$$")
        "#,
    );
    workspace.braze("build :a :b :c :d -j 4").ok();
    let run = workspace.braze("build :doomed");
    assert_eq!((run.code, run.stderr.matches("probably for want of memory").count()), (1, 2), "{run}");
    assert_has(&run.stderr, "Executing genrule //:doomed failed: (Killed)");
}

#[test]
fn a_wave_of_kills_does_not_make_each_command_run_alone() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        ONCE = "mkdir @SHARED@/%d 2> /dev/null && { sleep 0.3; kill -KILL $$$$; }; touch $@"
        [genrule(name = "g%d" % i, outs = ["%d.out" % i], cmd = ONCE % i) for i in range(12)]
        "#,
    );
    let run = workspace.braze("build //:all -j 12 --local_resources=memory=4000").ok();
    assert_eq!(run.stderr.matches("with 1000 MiB set aside").count(), 12, "{run}");
}
