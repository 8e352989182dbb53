use insta::assert_snapshot;

use super::{LOAD_HTTP, Server, concatenation};
use crate::harness::Workspace;

pub const LIBRARY: &str = "-- BUILD --\nexports_files(['lib.txt'])\n-- lib.txt --\nfirst\nsecond";
pub const PATCH: &str = "--- a/lib.txt\n+++ b/lib.txt\n@@ -1,2 +1,2 @@\n first\n-second\n+patched\n";

/// A workspace that reads `@lib//:lib.txt`, a server that has `lib.tar.gz`, and its checksum.
fn served() -> (Workspace, Server, String) {
    let workspace = Workspace::new("-- WORKSPACE --");
    workspace.write("BUILD", concatenation(&["@lib//:lib.txt"]));
    let (server, sha256) = (workspace.serve(), workspace.publish("lib", LIBRARY));
    (workspace, server, sha256)
}

fn declare(workspace: &Workspace, urls: &[String], more: &str) {
    workspace.write("WORKSPACE", format!("{LOAD_HTTP}\nhttp_archive(name = 'lib', urls = {urls:?}, {more})"));
}

#[test]
fn an_archive_is_patched_and_its_download_kept() {
    let (workspace, server, sha256) = served();
    workspace.write("fix.patch", PATCH);
    let more = format!(
        "sha256 = '{sha256}', strip_prefix = 'lib', patches = ['//:fix.patch'], patch_args = ['-p1'], patch_cmds = ['echo last >> lib.txt']"
    );
    declare(&workspace, &[format!("{}/lib.tar.gz", server.url)], &more);
    assert_eq!(workspace.out("--nooffline"), "first\npatched\nlast\n");
    workspace.write("fix.patch", PATCH.replace("patched", "again"));
    assert_eq!(workspace.out("--nooffline"), "first\nagain\nlast\n");
    assert_eq!(server.requests(), ["/lib.tar.gz"]);
    workspace.write("fix.patch", PATCH.replace("second", "other"));
    assert_snapshot!(workspace.braze("fetch --nooffline //:out").errors(), @r"
    ERROR: [WORKSPACE]/fix.patch:3: error during the fetch of repository 'lib': error applying patch [WORKSPACE]/fix.patch: this hunk does not match lib.txt near line 1
        in http_archive at [WORKSPACE]/WORKSPACE:2:13
    hint: the patch may be for another version of the sources, or be applied already
    ");
    assert!(!workspace.has_repository("lib"));
}

#[test]
fn every_kind_of_archive_is_unpacked() {
    let (workspace, _, _) = served();
    workspace.shell(
        "cd ../src; for kind in tar tar.xz tar.zst tar.bz2; do tar -caf ../www/lib.$kind lib; done
         python3 -m zipfile -c ../www/lib.zip lib; cd ../www; cp lib.zip lib.whl
         cp lib.tar.xz data.tar.xz; ar rc lib.deb data.tar.xz; cp lib.tar.zst pkg.tar.zst; python3 -m zipfile -c lib.conda pkg.tar.zst",
    );
    workspace.write(
        "rule.bzl",
        r#"
def _unpack(ctx):
    for kind in ["tar", "tar.gz", "tar.xz", "tar.zst", "tar.bz2", "zip", "whl", "deb", "conda"]:
        ctx.download_and_extract("file://%s/../www/lib.%s" % (ctx.workspace_root, kind), kind)
    ctx.extract("deb/data.tar.xz", "deb")
    ctx.extract("conda/pkg.tar.zst", "conda")
    ctx.file("lib.txt", "".join([ctx.read(kind.get_child("lib/lib.txt")) for kind in ctx.path("").readdir()]))
    ctx.file("BUILD", "exports_files(['lib.txt'])")
unpack = repository_rule(_unpack)"#,
    );
    workspace.write("WORKSPACE", "load('//:rule.bzl', 'unpack')\nunpack(name = 'lib')");
    assert_eq!(workspace.out(""), "first\nsecond\n".repeat(9));
}

#[test]
fn mirrors_redirects_and_retries() {
    let (workspace, server, sha256) = served();
    workspace.write("../www/wrong.tar.gz", "something else");
    let urls = ["missing.tar.gz", "wrong.tar.gz", "moved/busy/lib.tar.gz"].map(|path| format!("{}/{path}", server.url));
    declare(&workspace, &urls, &format!("sha256 = '{sha256}', strip_prefix = 'lib'"));
    assert_eq!(workspace.out("--nooffline"), "first\nsecond\n");
    assert_snapshot!(server.requests().join(" "), @r"/missing.tar.gz /wrong.tar.gz /moved/busy/lib.tar.gz /busy/lib.tar.gz /moved/busy/lib.tar.gz /busy/lib.tar.gz");
}

#[test]
fn bad_downloads_are_refused_by_name_and_leave_nothing() {
    let (workspace, server, _) = served();
    workspace.shell(
        "cd ../src; head -c 60 ../www/lib.tar.gz >../www/short.tar.gz; tar -cPf ../www/climbs.tar ../src/lib/BUILD
         ln -s ../../outside lib/link; tar -cf ../www/links.tar lib",
    );
    let wrong_checksum = format!("sha256 = '{}'", "0".repeat(64));
    let cases = [
        ("lib.tar.gz", &*wrong_checksum),
        ("lib.tar.gz", "sha256 = 'abc'"),
        ("lib.tar.gz", "strip_prefix = 'lib-1.0'"),
        ("absent.zip", ""),
        ("cut/lib.tar.gz", ""),
        ("short.tar.gz", ""),
        ("climbs.tar", ""),
        ("links.tar", ""),
        ("lib.rar", ""),
    ];
    let errors = cases.map(|(path, more)| {
        declare(&workspace, &[format!("{}/{path}", server.url)], more);
        let errors = workspace.braze("fetch --nooffline --http_connector_attempts=1 --repo=@lib").errors();
        assert!(!workspace.has_repository("lib"), "{path}");
        errors[errors.find("ERROR").unwrap()..]
            .replace("[WORKSPACE]/WORKSPACE:2:13: error during the fetch of repository 'lib'", "...")
    });
    assert_snapshot!(errors.concat(), @"
    ERROR: ...: cannot download lib.tar.gz:
      http://[SERVER]/lib.tar.gz: checksum mismatch: it was [SHA] ([INTEGRITY]) but wanted [SHA] ([INTEGRITY])
    hint: if the file has changed for a good reason, update its checksum
    ERROR: ...: 'abc' is not a SHA-256 checksum of 64 hexadecimal digits
    ERROR: ...: cannot extract lib.tar.gz: the prefix 'lib-1.0' is not in it; it has 'lib'
    ERROR: ...: cannot download absent.zip:
      http://[SERVER]/absent.zip: the server answered 404 Not Found
    hint: give it a checksum, and it can be taken from --distdir or the repository cache
    without a network, --offline lists all that is lacking, and --repo_source, --repo_source_dir or --vendor_dir supplies it
    ERROR: ...: cannot download lib.tar.gz:
      http://[SERVER]/cut/lib.tar.gz: the download broke off: Peer disconnected
    hint: give it a checksum, and it can be taken from --distdir or the repository cache
    without a network, --offline lists all that is lacking, and --repo_source, --repo_source_dir or --vendor_dir supplies it
    ERROR: ...: cannot extract short.tar.gz: incomplete deflate stream
    ERROR: ...: cannot extract climbs.tar: entry '../src/lib/BUILD': its name leaves the folder that it is extracted to
    ERROR: ...: cannot extract links.tar: entry 'lib/link': its link to '../../outside' leaves the folder that it is extracted to
    ERROR: ...: cannot tell from its name what kind of archive 'lib.rar' is
    hint: set `type` to one of zip, jar, war, aar, nupkg, whl, conda, tar, tar.gz, tgz, tar.xz, txz, tar.zst, tzst, tar.bz2, tbz, tar.br, 7z, ar, deb, gz, xz, zst, bz2, br
    ");
}

#[test]
fn a_server_that_stalls_is_given_up() {
    let (workspace, server, _) = served();
    declare(&workspace, &[format!("{}/stall/lib.tar.gz", server.url)], "");
    let errors = workspace
        .braze("fetch --nooffline --http_timeout_scaling=0.01 --http_connector_attempts=1 --repo=@lib")
        .errors();
    // On a busy machine the answer itself may come too late.
    assert!(errors.contains("the server sent nothing for 300ms") || errors.contains("no connection"), "{errors}");
    assert_eq!(workspace.shell("ls -A ../base/external | grep lib || true"), "");
}

#[test]
fn logins_come_from_netrc() {
    let (workspace, server, _) = served();
    workspace.write("../home/.netrc", "machine 127.0.0.1 login me password word");
    for (more, header) in
        [("", "Basic bWU6d29yZA=="), ("auth_patterns = {'127.0.0.1': 'Bearer <password>'}", "Bearer word")]
    {
        declare(&workspace, &[format!("{}/lib.tar.gz", server.url)], more);
        workspace.braze("fetch --nooffline --repo=@lib").ok();
        assert_eq!(server.requests(), [format!("/lib.tar.gz {header}")]);
    }
}

#[test]
fn proxies_and_rewritten_urls_are_heeded() {
    let (workspace, server, _) = served();
    let (proxy, host) = (workspace.serve(), server.url.trim_start_matches("http://"));
    declare(&workspace, &[format!("{}/lib.tar.gz", server.url)], "");
    let fetch = |flags: &str| workspace.braze(&format!("fetch --nooffline --force --repo=@lib {flags}")).ok();
    fetch(&format!("--repo_env=http_proxy={}", proxy.url));
    assert_eq!((proxy.requests(), server.requests().len()), (vec![format!("http://{host}/lib.tar.gz")], 0));
    fetch(&format!("--repo_env=http_proxy={} --repo_env=no_proxy=127.0.0.1", proxy.url));
    assert_eq!((proxy.requests().len(), server.requests().len()), (0, 1));
    workspace.write("mirror.cfg", format!("rewrite {host}/(.*) {}/$1", proxy.url));
    fetch("--downloader_config=mirror.cfg");
    assert_eq!((proxy.requests().len(), server.requests().len()), (1, 0));
}

#[test]
fn https_needs_a_trusted_certificate() {
    let (workspace, _, _) = served();
    workspace.shell(
        "cd ../home; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
         -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false",
    );
    let server = Server::start(workspace.path("../www"), Some(&workspace.path("../home")));
    declare(&workspace, &[format!("{}/lib.tar.gz", server.url)], "");
    let fetch = || workspace.command("fetch --nooffline --repo=@lib");
    assert!(workspace.run(&mut fetch()).errors().contains("certificate"));
    workspace.run(fetch().env("SSL_CERT_FILE", workspace.path("../home/cert.pem"))).ok();
    assert_eq!(server.requests(), ["/lib.tar.gz"]);
}

#[test]
fn a_distdir_saves_the_download_and_a_file_can_be_a_program() {
    let (workspace, server, sha256) = served();
    workspace.write("../www/tool", "#!/bin/sh\necho tool");
    declare(
        &workspace,
        &[format!("{}/elsewhere/lib.tar.gz", server.url)],
        &format!("sha256 = '{sha256}', strip_prefix = 'lib'"),
    );
    workspace.shell(&format!(
        "echo \"\nhttp_file(name = 'tool', url = '{}/tool', executable = True)\" >> WORKSPACE",
        server.url
    ));
    workspace.write(
        "BUILD",
        r#"genrule(name = "out", srcs = ["@lib//:lib.txt"], tools = ["@tool//file"], outs = ["out.txt"], cmd = "($(location @tool//file); cat $<) > $@")"#,
    );
    assert_eq!(workspace.out("--nooffline --distdir=../www"), "tool\nfirst\nsecond\n");
    assert_eq!(server.requests(), ["/tool"]);
}

/// Makes a repository at `../src/lib` with two commits, the first tagged `v1`, and returns the first's hash.
pub fn commit_twice(workspace: &Workspace) -> String {
    let script = "cd ../src/lib; git() { command git -c user.name=t -c user.email=t@localhost \"$@\"; }
        git init -qb main; git add .; git commit -qm one; git tag v1; git rev-parse HEAD; echo third >> lib.txt; git commit -qam two";
    workspace.shell(script).trim().to_owned()
}

#[test]
fn git_checks_out_a_commit_a_tag_or_a_branch() {
    let (workspace, _, _) = served();
    let first = commit_twice(&workspace);
    workspace.write("fix.patch", PATCH);
    let cases = [
        (format!("commit = '{first}'"), "first\nsecond\n"),
        (format!("commit = '{}', patches = ['//:fix.patch'], patch_strip = 1", &first[..10]), "first\npatched\n"),
        ("tag = 'v1'".to_owned(), "first\nsecond\n"),
        ("branch = 'main'".to_owned(), "first\nsecond\nthird\n"),
    ];
    for (reference, expected) in cases {
        let load = "load('@bazel_tools//tools/build_defs/repo:git.bzl', 'git_repository')";
        let remote = workspace.path("../src/lib");
        workspace.write("WORKSPACE", format!("{load}\ngit_repository(name = 'lib', remote = {remote:?}, {reference})"));
        assert_eq!(workspace.out(""), expected);
    }
}

#[test]
fn vendoring_without_a_cache_uses_the_login_of_the_rule() {
    let (workspace, server, _) = served();
    workspace.write("../home/.netrc", "machine 127.0.0.1 login me password word");
    declare(&workspace, &[format!("{}/lib.tar.gz", server.url)], "auth_patterns = {'127.0.0.1': 'Bearer <password>'}");
    for command in ["fetch", "vendor ../dist"] {
        workspace.braze(&format!("{command} --nooffline --repository_cache= --repo=@lib")).ok();
        assert_eq!(server.requests(), ["/lib.tar.gz Bearer word"]);
    }
    assert!(workspace.path("../dist/lib.tar.gz").is_file());
}
