//! What an action finds around it.

use std::fs;

use super::{assert_has, has_namespaces, in_private_mounts, through_shell, wait_until, with_shared_folder};
use crate::harness::Workspace;

/// Its target `:g` writes what `script` prints to `o`.
fn running(script: &str) -> Workspace {
    let workspace = Workspace::new("-- input --\ntext");
    let command = format!("({}) > $@", script.replace('$', "$$"));
    workspace.write("BUILD", format!("genrule(name = 'g', srcs = ['input'], outs = ['o'], cmd = {command:?})"));
    workspace
}

#[track_caller]
fn printed(workspace: &Workspace, flags: &str) -> String {
    workspace.braze(&format!("build :g --nouse_action_cache {flags}")).ok();
    workspace.read("bazel-bin/o")
}

#[test]
fn an_action_sees_only_its_inputs() {
    let workspace = running("ls");
    assert_eq!(printed(&workspace, ""), "bazel-out\nexternal\ninput\n");
    assert_has(&printed(&workspace, "--spawn_strategy=local"), "MODULE.bazel\n");
}

#[test]
fn an_action_cannot_write_to_its_inputs() {
    if !has_namespaces() {
        return;
    }
    let workspace = running("echo changed > input");
    assert_eq!(workspace.braze("build :g").code, 1);
    assert_eq!(workspace.read("input"), "text\n");
}

#[test]
fn a_sandbox_keeps_nothing_of_the_action_before() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        LOOK = "find . -name '*.out' -o -printf '%p %M\\n' | sort; cat in/put"
        VANDALIZE = "touch junk in/junk; ln -sfn /dev/null in/put; chmod 700 in; chmod 500 ."
        genrule(name = "first", srcs = ["in/put"], outs = ["first.out"], cmd = "(%s) > $@; %s" % (LOOK, VANDALIZE))
        genrule(name = "second", srcs = ["in/put", "first.out"], outs = ["second.out"], cmd = "(%s) > $@; %s" % (LOOK, VANDALIZE))
        -- in/put --
        text
        "#,
    );
    workspace.braze("build :second -j 1").ok();
    let clean = workspace.read("bazel-bin/first.out");
    assert_eq!(workspace.read("bazel-bin/second.out"), clean);
    workspace.braze("build :first -j 1 --nouse_action_cache").ok();
    assert_eq!(workspace.read("bazel-bin/first.out"), clean);
}

#[test]
fn a_server_that_an_action_leaves_cannot_write_into_the_next_ones_sandbox() {
    let workspace = with_shared_folder(
        r#"
        -- BUILD --
        SERVER = "touch @SHARED@/up; until [ -e @SHARED@/go ]; do sleep 0.01; done; touch junk; touch @SHARED@/done"
        genrule(name = "first", outs = ["a"], cmd = "setsid timeout 100 sh -c '%s' & until [ -e @SHARED@/up ]; do sleep 0.01; done; touch $@" % SERVER)
        genrule(name = "second", srcs = ["a"], outs = ["b"], cmd = "touch @SHARED@/go; until [ -e @SHARED@/done ]; do sleep 0.01; done; test ! -e junk; touch $@")
        "#,
    );
    workspace.braze("build :second -j 1 --spawn_strategy=processwrapper-sandbox").ok();
    wait_until(|| workspace.path("../shared/done").exists());
}

#[test]
fn an_action_inherits_neither_the_umask_nor_ignored_signals() {
    let workspace = running("umask; grep SigIgn /proc/self/status; stat -c %a .");
    through_shell(&workspace, r#"umask 077; exec env --ignore-signal=CHLD,USR1,PIPE,QUIT "$@""#, "build :g").ok();
    assert_eq!(workspace.read("bazel-bin/o"), "0022\nSigIgn:\t0000000000000000\n755\n");
}

#[test]
fn flags_change_what_the_sandbox_shows_of_the_machine() {
    if !has_namespaces() {
        return;
    }
    let workspace = running("cd $MACHINE; touch private/new; echo */*; wc -c < secret");
    for path in ["private/file", "blocked/file", "secret", "source/moved", "target/file"] {
        workspace.write(&format!("../machine/{path}"), "text");
    }
    let flags = "--action_env=MACHINE=@ --sandbox_tmpfs_path=@/private --sandbox_block_path=@/blocked \
                 --sandbox_block_path=@/secret --sandbox_add_mount_pair=@/source:@/target";
    let flags = flags.replace('@', workspace.path("../machine").to_str().unwrap());
    assert_eq!(printed(&workspace, &flags), "private/new source/moved target/moved\n0\n");
    assert!(!workspace.path("../machine/private/new").exists());
}

#[test]
fn each_action_has_its_own_tmp_in_which_the_builds_own_files_still_show() {
    if !has_namespaces() {
        return;
    }
    let [unrelated, linked] = [(); 2].map(|()| tempfile::tempdir_in("/tmp").unwrap());
    let name = unrelated.path().display();
    let workspace = running(&format!("cat input; mkdir {name} && echo private || echo shared"));
    fs::write(linked.path().join("input"), "linked\n").unwrap();
    fs::remove_file(workspace.path("input")).unwrap();
    std::os::unix::fs::symlink(linked.path().join("input"), workspace.path("input")).unwrap();
    for (flag, expected) in [
        ("", "private"),
        ("--incompatible_sandbox_hermetic_tmp", "private"),
        ("--noincompatible_sandbox_hermetic_tmp", "shared"),
        ("--sandbox_add_mount_pair=/tmp", "shared"),
    ] {
        assert_eq!(printed(&workspace, flag), format!("linked\n{expected}\n"), "{flag}");
    }
}

#[test]
fn the_hermetic_sandbox_shows_only_inputs_and_mount_pairs() {
    if !has_namespaces() {
        return;
    }
    let workspace = running("cat input; touch /tmp/new; (ls /etc/passwd $WORKSPACE/BUILD || true) | wc -l");
    let mut flags = format!("--action_env=WORKSPACE={}", workspace.path("").display());
    assert_eq!(printed(&workspace, &flags), "text\n2\n");
    flags += " --experimental_use_hermetic_linux_sandbox";
    for folder in ["/bin", "/lib", "/lib64", "/usr"].into_iter().filter(|folder| fs::exists(folder).unwrap()) {
        flags += &format!(" --sandbox_add_mount_pair={folder}");
    }
    workspace.braze("clean").ok();
    assert_eq!(printed(&workspace, &flags), "text\n0\n");
    assert_eq!(printed(&workspace, &format!("{flags} --sandbox_add_mount_pair=/etc/group:/etc/passwd")), "text\n1\n");
}

#[test]
fn sandboxes_may_be_on_another_file_system_and_leave_nothing_there() {
    let base = tempfile::tempdir_in("/dev/shm").unwrap();
    let workspace = running("pwd");
    let place = printed(&workspace, &format!("--sandbox_base={}", base.path().display()));
    assert!(place.starts_with(base.path().canonicalize().unwrap().to_str().unwrap()), "{place}");
    assert_eq!(fs::read_dir(base.path()).unwrap().count(), 0);
    let run = workspace.braze("build :g --sandbox_base=/no/such/folder");
    assert_eq!(run.code, 2);
    assert_has(&run.stderr, "--sandbox_base");
}

#[test]
fn the_sandbox_can_fake_names_and_leave_out_the_loopback() {
    if !has_namespaces() {
        return;
    }
    let workspace = running("uname -n; id -u; grep -q 127.0.0.1 /proc/net/fib_trie && echo up || echo down");
    let flags = "--sandbox_fake_hostname --sandbox_fake_username --nosandbox_default_allow_network";
    assert_eq!(printed(&workspace, flags), "localhost\n65534\nup\n");
    assert_eq!(printed(&workspace, &format!("{flags} --nosandbox_enable_loopback_device")), "localhost\n65534\ndown\n");
}

#[test]
fn the_sandbox_holds_without_the_system_calls_that_linux_4_18_lacks() {
    if !has_namespaces() {
        return;
    }
    let outside = tempfile::tempdir_in("/var/tmp").unwrap();
    let workspace = running(&format!("touch {}/written || echo refused", outside.path().display()));
    let calls = "mount_setattr,close_range";
    let script = format!(r#"exec strace -f -o ../trace -e trace={calls} -e inject={calls}:error=ENOSYS "$@""#);
    through_shell(&workspace, &script, "build :g").ok();
    assert_has(&workspace.read("../trace"), "(INJECTED)");
    assert_eq!(workspace.read("bazel-bin/o"), "refused\n");
}

#[test]
fn without_namespaces_it_says_so_once_and_builds() {
    let workspace =
        Workspace::new("-- BUILD --\n[genrule(name = n, outs = [n + '.o'], cmd = 'touch $@') for n in ['a', 'b']]");
    // This limit belongs to the test's own user namespace.
    let script = r#"echo 0 > /proc/sys/user/max_mnt_namespaces || exit 77; "$@""#;
    let Some(run) = in_private_mounts(&workspace, script, "build :all") else { return };
    if run.code == 77 {
        return super::say_skipped("the limit on namespaces cannot be set");
    }
    assert_eq!(run.stderr.matches("allows no namespaces").count(), 1, "{run}");
    assert_has(&run.ok().stderr, "2 processwrapper-sandbox");
}
