//! Shared caches and remote execution.

mod compression;
mod disk;
mod execution;
mod server;
mod web;

use std::path::{Path, PathBuf};

use crate::harness::{Run, Workspace};

/// Five processes: a command that prints, a generated directory with a link, a large file, a copy of them, and a test.
const PROJECT: &str = r#"
    -- rules.bzl --
    def _tree(ctx):
        out = ctx.actions.declare_directory(ctx.label.name)
        script = "mkdir -p $1/sub $1/empty; echo leaf > $1/sub/a; echo leaf > $1/b; touch $1/nothing; ln -s sub/a $1/link"
        ctx.actions.run_shell(outputs = [out], command = script, arguments = [out.path])
        return [DefaultInfo(files = depset([out]))]
    tree = rule(_tree)
    -- BUILD --
    load(":rules.bzl", "tree")
    tree(name = "tree")
    genrule(name = "upper", srcs = ["lib/text"], outs = ["upper.txt"], cmd = "echo shouting; tr a-z A-Z < $< > $@")
    genrule(name = "large", outs = ["large.txt"], cmd = "seq 600000 > $@")
    genrule(
        name = "all_of_it",
        srcs = [":upper", ":tree", ":large"],
        outs = ["all.txt"],
        cmd = "cat $(location :upper) $(location :tree)/link > $@; tail -1 $(location :large) >> $@",
    )
    sh_test(name = "check", srcs = ["check.sh"], data = ["all.txt"])
    -- lib/text --
    quiet
    -- check.sh --
    #!/bin/sh
    echo checking; grep -q 600000 all.txt
"#;

fn out(workspace: &Workspace, path: &str) -> String {
    workspace.read(&format!("bazel-bin/{path}"))
}

/// Tests [`PROJECT`], checks its result, and gives who ran its processes.
#[track_caller]
fn build_and_check(workspace: &Workspace, flags: &str) -> (String, Run) {
    let run = workspace.braze(&format!("test //:check {flags}")).ok();
    assert_eq!(out(workspace, "all.txt"), "QUIET\nleaf\n600000\n");
    (runners(&run), run)
}

/// The summary line's counts, without the internal ones, and with any runner on this machine called `here`.
fn runners(run: &Run) -> String {
    let line = run.stderr.lines().find(|line| line.starts_with("INFO: ") && line.contains(" process")).unwrap();
    let counts = line.split_once(": ").unwrap().1.split_once(": ").unwrap().1.trim_end_matches('.').split(", ");
    let counts = counts.filter(|count| !count.ends_with("internal")).collect::<Vec<_>>().join(", ");
    ["linux-sandbox", "processwrapper-sandbox", "local"]
        .iter()
        .fold(counts, |text, runner| text.replace(runner, "here"))
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn bad_flags_are_refused_before_the_build_without_repeating_a_secret() {
    let workspace = Workspace::new("");
    let flags = [
        "--remote_cache=ftp://ci:hunter2@localhost",
        "--remote_executor=http://localhost:1",
        "--remote_cache=grpc://localhost:1 --remote_header=hunter2",
        "--remote_cache=grpc://localhost:1 --remote_timeout=soon",
        "--remote_cache=grpcs://localhost:1 --tls_certificate=MODULE.bazel",
        "--remote_cache=https://localhost:1 --tls_client_key=key.pem",
        "--disk_cache=cache --experimental_disk_cache_gc_max_size=1.5G",
    ];
    insta::assert_snapshot!(flags.map(|flags| workspace.braze(&format!("build {flags}")).to_string()).concat(), @"
    exit 2
    -- stderr --
    ERROR: --remote_cache names an unknown protocol
    hint: write grpcs://HOST:PORT, grpc://HOST:PORT, unix:PATH or, for a cache, an http(s) URL
    exit 2
    -- stderr --
    ERROR: remote execution needs gRPC, for its cache too
    hint: start --remote_executor and --remote_cache with grpc:// or grpcs://
    exit 2
    -- stderr --
    ERROR: a --remote_header is not NAME=VALUE, or has characters that a header cannot hold
    exit 2
    -- stderr --
    ERROR: While parsing option --remote_timeout=soon: it is not a whole number and a unit, such as 90s
    exit 2
    -- stderr --
    ERROR: [WORKSPACE]/MODULE.bazel holds no certificate
    hint: it must be in PEM form, and not encrypted
    exit 2
    -- stderr --
    ERROR: --tls_client_certificate and --tls_client_key must be given together
    exit 2
    -- stderr --
    ERROR: While parsing option --experimental_disk_cache_gc_max_size=1.5G: it is not a whole number and a unit, such as 20G
    ");
}
