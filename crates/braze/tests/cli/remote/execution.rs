//! `--remote_executor`, and `--remote_cache` over gRPC.

use insta::assert_snapshot;

use super::server::{Server, behind_tls, certificates};
use super::{PROJECT, build_and_check, out, runners};
use crate::harness::Workspace;

#[test]
fn a_build_and_its_test_run_remotely_and_a_fresh_checkout_gets_only_hits() {
    let server = Server::start();
    let (first, flag) = (Workspace::new(PROJECT), server.flag("remote_executor"));
    let (who, run) = build_and_check(&first, &flag);
    assert!(who == "5 remote" && run.stderr.contains("shouting"), "{run}");
    assert!(first.read("bazel-testlogs/check/test.log").ends_with("checking\n"));
    assert_eq!(build_and_check(&Workspace::new(PROJECT), &flag).0, "5 remote cache hit");
}

#[test]
fn the_server_is_a_cache_for_what_ran_here() {
    let server = Server::start();
    let builds = [(); 2].map(|()| build_and_check(&Workspace::new(PROJECT), &server.flag("remote_cache")).0);
    assert_eq!(builds, ["5 here", "5 remote cache hit"]);
}

#[test]
fn a_cache_without_zstd_gets_plain_bytes_and_events_name_logs_in_it() {
    let server = Server::start();
    let build =
        |workspace: &Workspace, flags| build_and_check(workspace, &format!("{} {flags}", server.flag("remote_cache")));
    let first = Workspace::new(PROJECT);
    let (who, run) = build(&first, "--remote_cache_compression --build_event_json_file=../events");
    assert!(who == "5 here" && run.stderr.contains("does not offer zstd, so nothing is compressed"), "{run}");
    let log = first.read("bazel-testlogs/check/test.log");
    let address =
        format!("bytestream://127.0.0.1:{}/blobs/{}/{}", server.listener.port, braze_core::Digest::of(&log), log.len());
    assert!(first.read("../events").contains(&address));
    for flags in ["", "--remote_cache_compression"] {
        assert_eq!(build(&Workspace::new(PROJECT), flags).0, "5 remote cache hit");
    }
}

#[test]
fn c_compiles_links_and_fails_remotely_as_it_does_here() {
    let server = Server::start();
    let workspace = Workspace::new(
        r#"
        -- lib/BUILD --
        cc_library(name = "answer", srcs = ["answer.c"], hdrs = ["answer.h"])
        cc_test(name = "test", srcs = ["test.c"], deps = [":answer"])
        -- lib/answer.h --
        int answer(void);
        -- lib/answer.c --
        int answer(void) { return 42; }
        -- lib/test.c --
        #include "lib/answer.h"
        int main(void) { return answer() != 42; }
        "#,
    );
    let test =
        || workspace.braze(&format!("test //lib:test --remote_download_minimal {}", server.flag("remote_executor")));
    assert_eq!(runners(&test().ok()), "5 remote");
    workspace.write("lib/answer.c", "int answer(void) { return 41; }");
    assert_eq!(test().code, 3);
    workspace.write("lib/answer.c", "#include <absent.h>");
    let failed = test();
    assert!(failed.code == 1 && failed.stderr.contains("[missing-header]"), "{failed}");
}

#[test]
fn a_stamped_action_gets_the_volatile_status_of_its_own_build() {
    let server = Server::start();
    for revision in ["a", "b"] {
        let workspace = Workspace::new(
            r#"
            -- BUILD --
            genrule(name = "g", outs = ["o"], stamp = 1, cmd = "grep REVISION bazel-out/volatile-status.txt > $@")
            "#,
        );
        let status = format!("'--workspace_status_command=echo REVISION {revision}'");
        let run = workspace.braze(&format!("build //:g {status} {}", server.flag("remote_executor"))).ok();
        assert_eq!(runners(&run), "1 remote");
        assert_eq!(out(&workspace, "o"), format!("REVISION {revision}\n"));
    }
}

#[test]
fn tags_and_strategies_keep_actions_here() {
    let server = Server::start();
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        TAGS = ["local", "no-remote", "no-remote-exec", "no-remote-cache", "no-cache"]
        [genrule(name = tag, outs = [tag + ".txt"], cmd = "touch $@", tags = [tag]) for tag in TAGS]
        "#,
    );
    let build = |flags: &str| {
        workspace.braze("clean").ok();
        let mut counts: Vec<String> =
            runners(&workspace.braze(&format!("build {flags} {}", server.flag("remote_executor"))).ok())
                .split(", ")
                .map(Into::into)
                .collect();
        counts.sort();
        counts.join(", ")
    };
    let twice = ["local", "no-remote", "no-remote-exec", "no-remote-cache", "no-cache"]
        .map(|tag| format!("{tag}: {}, {}", build(tag), build(tag)));
    assert_snapshot!(twice.join("\n"), @"
    local: 1 here, 1 here
    no-remote: 1 here, 1 here
    no-remote-exec: 1 here, 1 remote cache hit
    no-remote-cache: 1 remote, 1 remote
    no-cache: 1 remote, 1 remote
    ");
    assert_eq!(build("no-cache --strategy=Genrule=sandboxed"), "1 here");
    assert_eq!(build("no-cache --spawn_strategy=local --strategy=Genrule=remote,local"), "1 remote");
}

#[test]
fn an_exclusive_test_runs_here() {
    let server = Server::start();
    let workspace = Workspace::new(
        r#"
        -- BUILD --
        [sh_test(name = tag, srcs = ["t.sh"], tags = [tag]) for tag in ["exclusive", "exclusive-if-local"]]
        -- t.sh --
        #!/bin/sh
        "#,
    );
    let test = |name| runners(&workspace.braze(&format!("test :{name} {}", server.flag("remote_executor"))).ok());
    assert_eq!(["exclusive", "exclusive-if-local"].map(test), ["1 here", "1 remote"]);
}

/// `between` runs on this machine after one remote action and before another.
fn disturbed(between: &str) -> Workspace {
    Workspace::new(&format!(
        r#"
        -- BUILD --
        genrule(name = "first", srcs = ["source"], outs = ["a"], cmd = "rev $< > $@")
        genrule(name = "between", srcs = ["a"], outs = ["b"], cmd = "{between}; cp $< $@", local = True)
        genrule(name = "last", srcs = ["source", "b"], outs = ["c"], cmd = "cat $(SRCS) > $@")
        -- source --
        live
        "#
    ))
}

#[test]
fn inputs_that_the_server_has_lost_are_sent_again() {
    let server = Server::start();
    let workspace = disturbed(&format!("find {}/cas/objects -type f -delete", server.storage.path().display()));
    workspace.braze(&format!("build //:last {}", server.flag("remote_executor"))).ok();
    assert_eq!(out(&workspace, "c"), "live\nevil\n");
}

#[test]
fn a_server_that_dies_ends_in_a_clear_error_or_the_fallback() {
    let build = |flag: &str| {
        let server = Server::start();
        let workspace = disturbed(&format!("kill -9 {}", server.listener.id()));
        let run =
            workspace.braze(&format!("build //:last --remote_retries=1 {} {flag}", server.flag("remote_executor")));
        let complaints = run.stderr.lines().filter(|line| line.contains("127.0.0.1") || line.starts_with("hint"));
        let complaints = complaints.collect::<Vec<_>>().join("\n").replace(&server.listener.port.to_string(), "PORT");
        format!("exit {}, {:?}\n{complaints}\n", run.code, std::fs::read_to_string(workspace.path("bazel-bin/c")).ok())
    };
    assert_snapshot!(build("") + &build("--remote_local_fallback"), @r#"
    exit 34, None
    WARNING: Cannot read from the remote cache grpc://127.0.0.1:PORT, so the build goes on without: Connection refused (os error 111)
    ERROR: [WORKSPACE]/BUILD:3:8: Executing genrule //:last failed: remote execution on grpc://127.0.0.1:PORT failed: Connection refused (os error 111)
    hint: with --remote_local_fallback such actions run here
    exit 0, Some("live\nevil\n")
    WARNING: Cannot read from the remote cache grpc://127.0.0.1:PORT, so the build goes on without: Connection refused (os error 111)
    WARNING: Running actions here, as grpc://127.0.0.1:PORT failed: Connection refused (os error 111)
    "#);
}

#[test]
fn an_action_may_be_silent_for_longer_than_the_timeout() {
    let server = Server::start();
    let workspace = Workspace::new("-- BUILD --\ngenrule(name = 'slow', outs = ['a'], cmd = 'sleep 3; touch $@')");
    let run = workspace.braze(&format!("build //:slow --remote_timeout=2 {}", server.flag("remote_executor"))).ok();
    assert_eq!(runners(&run), "1 remote");
}

#[test]
fn both_sides_show_certificates() {
    let (workspace, server) = (Workspace::new(PROJECT), Server::start());
    let proxy = behind_tls(&workspace, server.listener.port);
    let flags = |authority, client| {
        format!("--remote_executor=127.0.0.1:{} --remote_retries=0 {}", proxy.port, certificates(authority, client))
    };
    for wrong in
        [flags("other", "client"), flags("server", "other"), flags("server", "client") + " --tls_authority_override=a"]
    {
        assert_eq!(workspace.braze(&format!("build //:upper {wrong}")).code, 34, "{wrong}");
    }
    assert_eq!(build_and_check(&workspace, &flags("server", "client")).0, "5 remote");
}

#[test]
fn a_worker_finds_other_repositories_beside_the_main_one_in_the_sibling_layout() {
    use crate::sibling_layout::{PROJECT, SIBLING};
    let (server, workspace) = (Server::start(), Workspace::new(PROJECT));
    let run = workspace.braze(&format!("build //:both {SIBLING} {}", server.flag("remote_executor"))).ok();
    assert_eq!([runners(&run), out(&workspace, "both.txt")], ["1 remote", "other\nown\n"]);
}
