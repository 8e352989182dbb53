//! Commands that only read, while a build has the output base.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{assert_has, wait_until, with_shared_folder};

#[test]
fn queries_and_info_wait_only_to_replace_a_repository() {
    let workspace = with_shared_folder(
        r#"
        -- repo.bzl --
        def _repo(ctx):
            ctx.file("BUILD", "filegroup(name = '%s', visibility = ['//visibility:public'])" % ctx.getenv("NAME", "x"))
        repo = repository_rule(_repo)
        local = repository_rule(_repo, local = True)
        -- MODULE.bazel --
        use_repo_rule("//:repo.bzl", "local")(name = "used")
        use_repo_rule("//:repo.bzl", "repo")(name = "new")
        -- BUILD --
        genrule(
            name = "slow",
            srcs = ["@used//:x"],
            outs = ["out"],
            cmd = "touch @SHARED@/running; until test -e @SHARED@/go; do sleep 0.05; done; touch $@",
        )
        "#,
    );
    let mut build = workspace.command("build //:slow").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| workspace.path("../shared/running").exists());
    for (line, expected) in [
        ("info bazel-bin", "/bin\n"),
        ("query 'labels(srcs, //:slow) + @new//:all'", "@new//:x\n@used//:x\n"),
        ("cquery --output=files //:slow", "bin/out\n"),
        ("aquery //:slow", "Mnemonic: Genrule"),
        ("mod dump_repo_mapping ''", "\"new\""),
    ] {
        assert_has(&workspace.braze(&format!("--noblock_for_lock {line}")).ok().stdout, expected);
    }

    let mut query = workspace.command("query -k @used//:all --repo_env=NAME=y");
    let mut query = query.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first_message = BufReader::new(query.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_has(&first_message, "Waiting for it to complete");
    workspace.write("../shared/go", "");
    assert!(build.wait().unwrap().success());
    assert_eq!(query.wait_with_output().unwrap().stdout, b"@used//:y\n");
}
