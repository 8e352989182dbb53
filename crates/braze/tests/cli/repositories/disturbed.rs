//! Edits and kills while a repository is fetched: the next build must be right.

use std::process::Stdio;
use std::time::{Duration, Instant};

use super::concatenation;
use crate::harness::Workspace;

/// Halfway, the rule waits for as long as `../hold` exists, with a grandchild that keeps writing to the repository.
/// It reads two of its inputs before that, and three after.
const RULE: &str = r#"
def _dep(ctx):
    early = ctx.read(Label("//:early.txt"))
    late = ctx.path(Label("//:late.txt"))
    ctx.download_and_extract("https://example.invalid/dep.zip")
    wait = "while [ -e $0/../hold ]; do touch $0/../held; echo litter >> $1; sleep 0.01; done"
    ctx.execute(["sh", "-c", "setsid sh -c '%s' $0 $1; true" % wait, ctx.workspace_root, ctx.path("litter")])
    ctx.file("litter", "")
    ctx.execute(["cp", late, "late.txt"])
    ctx.template("made.txt", Label("//:template.txt"), {"EARLY": early, "CODE": "VERSION\n"})
    ctx.file("BUILD", "exports_files(glob(['*']))")
dep = repository_rule(_dep)
"#;
const INPUTS: usize = 5;

struct Scene {
    workspace: Workspace,
    /// The version of each input. There are few, so that edits often go back to what a record once named.
    versions: [u8; INPUTS],
}

impl Scene {
    fn new() -> Self {
        let workspace = Workspace::new("-- WORKSPACE --\nload('//:rule.bzl', 'dep')\ndep(name = 'dep')");
        workspace.write(".bazelrc", "common --repo_source=dep=../source");
        workspace
            .write("BUILD", concatenation(&["@dep//:made.txt", "@dep//:late.txt", "@dep//:supplied", "@dep//:litter"]));
        let mut scene = Self { workspace, versions: [0; INPUTS] };
        (0..INPUTS).for_each(|input| scene.set(input, 0));
        scene
    }

    fn set(&mut self, input: usize, version: u8) {
        self.versions[input] = version;
        match input {
            0 => self.workspace.write("early.txt", format!("{version}\n")),
            1 => self.workspace.write("rule.bzl", RULE.replace("VERSION", &version.to_string())),
            2 => self.workspace.write("template.txt", format!("EARLYCODE{version}\n")),
            3 => self.workspace.write("late.txt", format!("{version}\n")),
            _ => self.workspace.write("../source/supplied", format!("{version}\n")),
        }
    }

    fn edit(&mut self, random: &mut fastrand::Rng) {
        let input = random.usize(..INPUTS);
        self.set(input, (self.versions[input] + random.u8(1..3)) % 3);
    }

    /// Starts a build, and returns when its fetch is halfway.
    fn start_and_hold(&self) -> std::process::Child {
        self.workspace.shell("touch ../hold; rm -f ../held");
        let child = self.workspace.command("build //:out").stderr(Stdio::null()).spawn().unwrap();
        let start = Instant::now();
        while !self.workspace.path("../held").exists() {
            assert!(start.elapsed() < Duration::from_secs(120), "the fetch did not start");
            std::thread::sleep(Duration::from_millis(2));
        }
        child
    }

    #[track_caller]
    fn check(&self, step: usize) {
        let expected: String = self.versions.iter().map(|version| format!("{version}\n")).collect();
        assert_eq!(self.workspace.out(""), expected, "at step {step}");
    }
}

/// `BRAZE_TEST_STEPS` asks for a longer run.
#[test]
fn random_edits_and_kills_during_a_fetch_never_give_a_stale_repository() {
    let steps = std::env::var("BRAZE_TEST_STEPS").map_or(16, |steps| steps.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(13);
    let mut scene = Scene::new();
    scene.check(0);
    for step in 1..=steps {
        scene.edit(&mut random);
        let before = scene.versions;
        let mut child = scene.start_and_hold();
        for _ in 0..random.usize(..3) {
            scene.edit(&mut random);
        }
        if let Some(signal) = random.choice([None, None, Some("TERM"), Some("INT"), Some("KILL")]).flatten() {
            scene.workspace.shell(&format!("kill -{signal} {}", child.id()));
            child.wait().unwrap();
        }
        scene.workspace.shell("rm ../hold");
        child.wait().unwrap();
        if random.bool() {
            for (input, version) in before.into_iter().enumerate() {
                scene.set(input, version);
            }
        }
        scene.check(step);
    }
}

#[test]
fn all_that_a_program_starts_ends_with_its_timeout() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        -- WORKSPACE --
        load("//:rule.bzl", "slow")
        slow(name = "slow")
        -- rule.bzl --
        def _slow(ctx):
            script = "setsid sh -c 'echo $$ > pid; exec sleep 600' & sleep 600"
            print(ctx.execute(["sh", "-c", script], timeout = 100).return_code)
            print(ctx.execute(["sh", "-c", "test -s pid && ! kill -0 $(cat pid)"]).return_code)
        slow = repository_rule(_slow)
        "#,
    );
    assert_eq!(workspace.braze("fetch --repo=@slow --experimental_scale_timeouts=0.03").ok().printed(), "256\n0\n");
}

#[test]
fn a_server_that_a_program_starts_serves_the_rest_of_the_rule_and_ends_with_braze() {
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        -- WORKSPACE --
        load("//:rule.bzl", "served")
        served(name = "served")
        -- rule.bzl --
        def _served(ctx):
            pid = ctx.execute(["sh", "-c", "echo $(setsid sh -c 'echo $$; exec sleep 600 >&-' &)"]).stdout.strip()
            print(ctx.execute(["sh", "-c", "kill -0 " + pid]).return_code, pid)
            ctx.file("BUILD", "")
        served = repository_rule(_served)
        "#,
    );
    let printed = workspace.braze("fetch --repo=@served").ok().printed();
    let pid = printed.trim().strip_prefix("0 ").unwrap();
    workspace.shell(&format!("timeout 120 sh -c 'while [ -e /proc/{pid} ]; do sleep 0.01; done'"));
}

#[test]
fn a_local_rule_looks_again_after_shutdown() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        load("//:rule.bzl", "detect")
        detect(name = "sdk")
        -- rule.bzl --
        def _detect(ctx):
            ctx.execute(["cp", str(ctx.workspace_root) + "/../installed", "version"])
            ctx.file("BUILD", "exports_files(['version'])")
        detect = repository_rule(_detect, local = True)
        -- ../installed --
        1
        "#,
    );
    workspace.write("BUILD", concatenation(&["@sdk//:version"]));
    assert_eq!(workspace.out(""), "1\n");
    workspace.write("../installed", "2\n");
    workspace.braze("shutdown").ok();
    assert_eq!(workspace.out(""), "2\n");
    workspace.write("../installed", "3\n");
    workspace.braze("--batch build //:out").ok();
    assert_eq!(workspace.read("bazel-bin/out.txt"), "3\n");
}
