use insta::assert_snapshot;

use super::concatenation;
use crate::harness::Workspace;

/// A workspace whose repository `@made` runs `body`. `//:out` is its file `result`.
pub fn running(body: &str, options: &str) -> Workspace {
    let workspace = Workspace::new("-- MODULE.bazel --\nuse_repo_rule('//:rule.bzl', 'made')(name = 'made')");
    let body: String = body.lines().map(|line| format!("    {}\n", line.trim())).collect();
    let exports = "    ctx.file('BUILD', 'exports_files([\"result\"])')";
    workspace.write("rule.bzl", format!("def _made(ctx):\n{body}{exports}\nmade = repository_rule(_made, {options})"));
    workspace.write("BUILD", concatenation(&["@made//:result"]));
    workspace
}

#[test]
fn files_and_paths() {
    let workspace = running(
        r#"ctx.file("a/b.txt", "é {x}")
        ctx.template("c", "a/b.txt", {"{x}": "{y}", "{y}": "z"}, executable = False)
        ctx.symlink("a", "link")
        ctx.rename("c", "d/e")
        print(ctx.name, ctx.original_name, ctx.attr.name, ctx.os.name, ctx.read("d/e"))
        print([entry.basename for entry in ctx.path("").readdir()], ctx.path("link").is_dir, ctx.path("c").exists)
        print(ctx.path("link").get_child("b.txt").realpath, ctx.path("a/../x").dirname == ctx.path("."))
        print(ctx.path(Label("//:BUILD")).dirname == ctx.workspace_root, ctx.delete("link"), ctx.delete("link"))
        print(ctx.execute(["find", ".", "-type", "f", "-perm", "-100"]).stdout.strip())"#,
        "",
    );
    assert_snapshot!(workspace.braze("fetch --repo=@made").ok().printed(), @r#"
    _main~_repo_rules~made made _main~_repo_rules~made linux é z
    ["a", "d", "link"] True False
    [BASE]/external/_main~_repo_rules~made/a/b.txt True
    True True False
    ./a/b.txt
    "#);
}

#[test]
fn programs() {
    let workspace = running(
        r#"show = lambda result: print(result.return_code, repr(result.stdout), repr(result.stderr))
        ctx.file("script", "echo $A-$B-$C-${PWD##*/} \"$1\"; echo oops >&2; exit 3")
        show(ctx.execute([ctx.path("script"), "$x y"], environment = {"A": "a", "C": None}, working_directory = "sub"))
        show(ctx.execute(["sleep", "30"], timeout = 0))
        show(ctx.execute(["no-such-program"]))
        print(ctx.which("sh").basename, ctx.which("no-such-program"), ctx.os.environ["B"], ctx.getenv("D", "unset"))"#,
        "",
    );
    assert_snapshot!(workspace.braze("fetch --repo=@made --repo_env=B=b --repo_env=C=c").ok().printed(), @r#"
    3 "a-b--sub $x y\n" "oops\n"
    256 "" "Timed out"
    1 "" "cannot run no-such-program: No such file or directory (os error 2)\n"
    sh None b unset
    "#);
}

#[test]
fn a_changed_variable_fetches_again() {
    let body = r#"ctx.file("result", ctx.os.environ.get("DECLARED", "-") + ctx.getenv("ASKED", "-"))"#;
    let workspace = running(body, "environ = ['DECLARED']");
    assert_eq!(workspace.out(""), "--");
    assert_eq!(workspace.out("--repo_env=DECLARED=1"), "1-");
    // The stored graph of the first build must notice that the repository has changed under it.
    assert_eq!(workspace.out(""), "--");
    workspace.run(workspace.command("build //:out").env("ASKED", "secret")).ok();
    assert_eq!(workspace.read("bazel-bin/out.txt"), "-secret");
    assert!(!workspace.shell("cat ../base/external/*.marker").contains("secret"));
}

#[test]
fn a_changed_file_fetches_again() {
    let workspace = running(
        r#"here = ctx.workspace_root
        ctx.watch_tree(here.get_child("tree"))
        parts = [ctx.read(Label("//:labelled")), ctx.read(here.get_child("plain")), here.get_child("flag").exists]
        parts += [len(here.get_child("listed").readdir()), ctx.execute(["cat", here.get_child("tree/deep/file")]).stdout]
        ctx.file("result", " ".join([str(part) for part in parts]))
        ctx.read(here.get_child("unwatched"), watch = "no")
        print("fetched")"#,
        "",
    );
    for file in ["labelled", "plain", "listed/1", "tree/deep/file", "unwatched"] {
        workspace.write(file, "0");
    }
    assert_eq!(workspace.out(""), "0 0 False 1 0");
    let changes = [
        ("labelled", "1 0 False 1 0"),
        ("plain", "1 1 False 1 0"),
        ("flag", "1 1 True 1 0"),
        ("tree/deep/file", "1 1 True 1 1"),
        ("listed/2", "1 1 True 2 1"),
    ];
    for (file, expected) in changes {
        workspace.write(file, "1");
        assert_eq!(workspace.out(""), expected);
    }
    workspace.write("unwatched", "1");
    assert_eq!(workspace.braze("fetch //:out").ok().printed(), "");
}

#[test]
fn local_rules_run_whenever_loading_does_and_configuring_ones_on_request() {
    for (options, again, configured) in
        [("local = True", "ran\n", "ran\n"), ("configure = True", "", "ran\n"), ("", "", "")]
    {
        let workspace = running("print('ran')", options);
        workspace.braze("fetch --repo=@made").ok();
        assert_eq!(workspace.braze("fetch --repo=@made").ok().printed(), again, "{options}");
        assert_eq!(workspace.braze("fetch --configure").ok().printed(), configured, "{options}");
    }
}

#[test]
fn writing_outside_is_refused_and_links_are_not_written_through() {
    let workspace = running("ctx.symlink(Label('//:mine'), 'result')\nctx.file('result', 'theirs')", "");
    workspace.write("mine", "mine");
    assert_eq!((workspace.out(""), workspace.read("mine")), ("theirs".to_owned(), "mine".to_owned()));
    assert_snapshot!(running("ctx.file('../x')", "").braze("fetch --repo=@made").errors(), @r"
    ERROR: [WORKSPACE]/rule.bzl:2:13: error during the fetch of repository '_main~_repo_rules~made': cannot write outside of the repository directory: [BASE]/external/x
        in _made at [WORKSPACE]/rule.bzl:2:13
        in made at [WORKSPACE]/MODULE.bazel:1:37
    ");
}

#[test]
fn a_changed_local_mirror_is_read_again_offline() {
    let body = "ctx.download(['file://%s/mirror' % ctx.workspace_root, 'https://example.invalid/x'], 'result')";
    let workspace = running(body, "");
    for contents in ["first", "second"] {
        workspace.write("mirror", contents);
        assert_eq!(workspace.out(""), contents);
    }
}

#[test]
fn a_downloader_config_from_windows_leads_to_a_file_that_is_watched() {
    let workspace = running("ctx.download('https://example.invalid/x', 'result')", "");
    workspace.write("mirror/x", "mirrored");
    let mirror = workspace.path("mirror");
    workspace.write("config", format!("\u{feff}rewrite example.invalid/(.*) file://{}/$1\r\n", mirror.display()));
    assert_eq!(workspace.out("--downloader_config=config"), "mirrored");
    workspace.write("mirror/x", "changed");
    assert_eq!(workspace.out("--downloader_config=config"), "changed");
}

#[test]
fn a_download_by_checksum_alone_says_that_it_has_no_url() {
    let errors = running("ctx.download([], 'result', sha256 = 'a' * 64)", "").braze("fetch //:out").errors();
    assert!(errors.contains("is not at hand, and no URL is given for it"), "{errors}");
}

#[test]
fn a_watched_tree_takes_in_its_linked_folders() {
    let workspace = running(
        r#"tree = ctx.workspace_root.get_child("tree")
        ctx.watch_tree(tree)
        ctx.file("result", ctx.read(tree.get_child("link/file"), watch = "no"))
        print("fetched")"#,
        "",
    );
    workspace.shell("mkdir tree real; ln -s ../real tree/link; ln -s .. tree/up; ln -s . real/cycle");
    for contents in ["first", "second"] {
        workspace.write("real/file", contents);
        assert_eq!(workspace.out(""), contents);
    }
    workspace.write("unwatched", "");
    assert_eq!(workspace.braze("fetch //:out").ok().printed(), "");
}
