//! Downloads from servers that behave as those of the real internet do.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use braze_core::Digest;
use insta::assert_snapshot;

use super::{LOAD_HTTP, Server, concatenation, steady};
use crate::harness::{Run, Workspace};

const TEXT: &str = "0123456789abcdefghijklmnopqrstuvwxyz\n";

/// A server that gives prepared answers in order, and keeps the head of each request.
struct Script {
    url: String,
    heads: Arc<Mutex<Vec<Vec<String>>>>,
}

impl Script {
    fn start(answers: Vec<Vec<u8>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = Self { url: format!("http://{}", listener.local_addr().unwrap()), heads: Arc::default() };
        let heads = script.heads.clone();
        std::thread::spawn(move || {
            for (answer, mut stream) in answers.into_iter().zip(listener.incoming().flatten()) {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                heads.lock().unwrap().push(lines.take_while(|line| !line.is_empty()).collect());
                _ = stream.write_all(&answer);
            }
        });
        script
    }

    /// A line for each request: its target, and those of its headers that are not always the same.
    fn requests(&self) -> String {
        let usual = ["host:", "accept", "user-agent:"];
        let is_usual = |line: &str| usual.iter().any(|start| line.to_lowercase().starts_with(start));
        let mut text = String::new();
        for head in self.heads.lock().unwrap().iter() {
            let notable = head.iter().filter(|line| !is_usual(line));
            text += &notable.map(|line| line.trim_end_matches(" HTTP/1.1")).collect::<Vec<_>>().join(" | ");
            text += "\n";
        }
        steady(&text)
    }
}

/// `head` is the status and any headers. Only `sent` bytes of the body come before the connection closes.
fn cut(head: &str, body: impl AsRef<[u8]>, sent: usize) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!("HTTP/1.1 {head}\nContent-Length: {}\nConnection: close\n\n", body.len());
    [head.replace('\n', "\r\n").as_bytes(), &body[..sent]].concat()
}

fn answer(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    cut(head, &body, body.as_ref().len())
}

/// Promises `TEXT` from `start` on, and sends it up to `end`.
fn part(start: usize, end: usize, headers: &str) -> Vec<u8> {
    let head = format!("206 Partial Content\nContent-Range: bytes {start}-{}/{}{headers}", TEXT.len() - 1, TEXT.len());
    cut(&head, &TEXT[start..], end - start)
}

/// A workspace whose `//:out` is the file at `urls`, pinned to `contents` if they are given.
fn wanting(urls: &[String], contents: Option<&[u8]>) -> Workspace {
    let workspace = Workspace::new("-- WORKSPACE --");
    let sha256 = contents.map(|contents| Digest::of(contents).to_string()).unwrap_or_default();
    workspace.write("WORKSPACE", format!("{LOAD_HTTP}\nhttp_file(name = 'f', urls = {urls:?}, sha256 = '{sha256}')"));
    workspace.write("BUILD", concatenation(&["@f//file"]));
    workspace
}

fn pinned(script: &Script) -> Workspace {
    wanting(&[format!("{}/a/f.txt", script.url)], Some(TEXT.as_bytes()))
}

fn fetch(workspace: &Workspace, flags: &str) -> Run {
    workspace.braze(&format!("fetch --nooffline --repo=@f {flags}"))
}

#[test]
fn a_busy_server_is_asked_again_when_it_says() {
    let script = Script::start(vec![
        answer("429 Too Many Requests\nRetry-After: 1", ""),
        answer("403 Forbidden", ""),
        answer("503 Service Unavailable\nRetry-After: Wed, 21 Oct 2015 07:28:00 GMT", ""),
        Vec::new(),
        answer("200 OK", TEXT),
    ]);
    let started = Instant::now();
    assert_eq!(pinned(&script).out("--nooffline"), TEXT);
    assert!(started.elapsed() > Duration::from_secs(2));
}

#[test]
fn attempts_are_counted_and_a_dead_mirror_holds_up_no_other() {
    let busy = Script::start(vec![answer("503 Service Unavailable\nRetry-After: 3600", ""); 20]);
    assert_snapshot!(fetch(&pinned(&busy), "--http_connector_retry_max_timeout=1ms").errors(), @"
    ERROR: [WORKSPACE]/WORKSPACE:2:10: error during the fetch of repository 'f': cannot download f.txt:
      http://[SERVER]/a/f.txt: the server answered 503 Service Unavailable, and asks to wait 3600s
    hint: put the file with the checksum [SHA] ([INTEGRITY]) in a folder, and pass --distdir=FOLDER
    without a network, --offline lists all that is lacking, and --repo_source, --repo_source_dir or --vendor_dir supplies it
    ");
    assert_eq!(busy.requests().lines().count(), 8);

    let working = Script::start(vec![answer("200 OK", TEXT)]);
    let urls = [&busy, &working].map(|script| format!("{}/f.txt", script.url));
    assert_eq!(wanting(&urls, Some(TEXT.as_bytes())).out("--nooffline"), TEXT);
    assert_eq!(busy.requests().lines().count(), 9);
}

#[test]
fn a_download_goes_on_where_it_broke_off_also_in_a_later_run() {
    let script = Script::start(vec![
        cut("200 OK", TEXT, 5),
        part(5, 10, ""),
        answer("500 Internal Server Error", ""),
        part(10, TEXT.len(), ""),
    ]);
    let workspace = pinned(&script);
    assert_ne!(fetch(&workspace, "--http_connector_attempts=1 --repository_cache=../cache").code, 0);
    assert_eq!(workspace.out("--nooffline --repository_cache=../cache"), TEXT);
    assert_snapshot!(script.requests(), @"
    GET /a/f.txt
    GET /a/f.txt | range: bytes=5-
    GET /a/f.txt | range: bytes=10-
    GET /a/f.txt | range: bytes=10-
    ");
    assert_eq!(workspace.shell("ls ../cache/partial-v1"), "");
}

#[test]
fn parts_of_different_files_are_never_joined() {
    let other = "another version of the file";
    let script = Script::start(vec![cut("200 OK", other, 5), part(5, TEXT.len(), ""), answer("200 OK", TEXT)]);
    assert_eq!(pinned(&script).out("--nooffline"), TEXT);

    // Without a checksum only the server's word counts.
    let script = Script::start(vec![
        cut("200 OK", other, 5),
        cut("200 OK\nETag: \"1\"", other, 5),
        part(5, TEXT.len(), "\nETag: \"2\""),
        cut("200 OK\nETag: \"2\"", TEXT, 7),
        part(7, TEXT.len(), "\nETag: \"2\""),
    ]);
    assert_eq!(wanting(&[format!("{}/f.txt", script.url)], None).out("--nooffline"), TEXT);
    assert_snapshot!(script.requests(), @r#"
    GET /f.txt
    GET /f.txt
    GET /f.txt | range: bytes=5- | if-range: "1"
    GET /f.txt
    GET /f.txt | range: bytes=7- | if-range: "2"
    "#);
}

#[test]
fn a_content_encoding_is_undone_unless_it_is_the_files_own() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(TEXT.as_bytes()).unwrap();
    let gzip = encoder.finish().unwrap();
    let cases = [
        ("f.txt", TEXT.as_bytes(), false),
        ("f.tgz", &gzip, false),
        ("f.tgz", TEXT.as_bytes(), true),
        ("f", &gzip, true),
    ];
    for (name, stored, is_pinned) in cases {
        let script = Script::start(vec![answer("200 OK\nContent-Encoding: gzip", &gzip)]);
        let workspace = wanting(&[format!("{}/{name}", script.url)], is_pinned.then_some(stored));
        workspace.braze("build --nooffline //:out").ok();
        assert_eq!(std::fs::read(workspace.path("bazel-bin/out.txt")).unwrap(), stored, "{name}");
    }
}

#[test]
fn redirects_are_resolved_and_take_no_secret_to_another_server() {
    let other = Script::start(vec![answer("200 OK", TEXT)]);
    let places = ["../b/./c d.txt", "?signed=1#part", &format!("{}/last", other.url.trim_start_matches("http:"))];
    let script = Script::start(places.map(|place| answer(&format!("302 Found\nLocation: {place}"), "")).into());
    let url = format!("{}/a/f.txt", script.url.replace("//", "//me:p%40ss@"));
    assert_eq!(wanting(&[url], Some(TEXT.as_bytes())).out("--nooffline"), TEXT);
    assert_snapshot!(script.requests() + &other.requests(), @"
    GET /a/f.txt | authorization: Basic bWU6cEBzcw==
    GET /b/c%20d.txt | authorization: Basic bWU6cEBzcw==
    GET /b/c%20d.txt?signed=1 | authorization: Basic bWU6cEBzcw==
    GET /last
    ");
}

#[test]
fn a_proxy_forwards_plain_requests_and_tunnels_the_others() {
    let origin = Script::start(Vec::new());
    let proxy = Script::start(vec![answer("403 Forbidden", ""), answer("200 OK", TEXT)]);
    let plain = format!("{}/f.txt", origin.url);
    let workspace = wanting(&[plain.replace("http:", "https:"), plain], Some(TEXT.as_bytes()));
    let address = proxy.url.replace("//", "//me:word@");
    assert_eq!(
        workspace.out(&format!("--nooffline --repo_env=http_proxy={address} --repo_env=HTTPS_PROXY={address}")),
        TEXT
    );
    assert_snapshot!(proxy.requests(), @"
    CONNECT [SERVER] | Proxy-Connection: Keep-Alive | Proxy-Authorization: Basic bWU6d29yZA==
    GET http://[SERVER]/f.txt | proxy-authorization: Basic bWU6d29yZA==
    ");
}

#[test]
fn a_credential_helper_is_asked_for_the_url_and_again_after_a_refusal() {
    let script = Script::start(vec![answer("401 Unauthorized", ""), answer("200 OK", TEXT), answer("200 OK", TEXT)]);
    let workspace = pinned(&script);
    let helper = r#"cat >>asked; echo >>asked; echo '{"headers": {"Authorization": ["Bearer '$(wc -l <asked)'"]}}'"#;
    workspace.write("login", format!("#!/bin/sh\n{helper}"));
    workspace.write("../home/.netrc", "default login me password word");
    let flags = "--repository_cache= --credential_helper=false --credential_helper=127.0.0.1=%workspace%/login";
    fetch(&workspace, flags).ok();
    assert_snapshot!(steady(&workspace.read("asked")), @r#"
    {"uri":"http://[SERVER]/a/f.txt"}
    {"uri":"http://[SERVER]/a/f.txt"}
    "#);

    workspace.write("login", "#!/bin/sh\nsleep 100");
    assert_snapshot!(fetch(&workspace, &format!("{flags} --force --credential_helper_timeout=100ms")), @"
    exit 0
    -- stderr --
    WARNING: the credential helper [WORKSPACE]/login failed: no answer within 100ms; 127.0.0.1 is asked without its credentials
    INFO: All external dependencies for the requested targets fetched successfully.
    ");
    assert_snapshot!(script.requests(), @"
    GET /a/f.txt | authorization: Bearer 1
    GET /a/f.txt | authorization: Bearer 2
    GET /a/f.txt | authorization: Basic bWU6d29yZA==
    ");
}

#[test]
fn plain_http_without_a_checksum_is_warned_of_and_no_message_has_the_password() {
    let script = Script::start(vec![answer("404 Not Found", ""), answer("200 OK", TEXT)]);
    let workspace = wanting(&[format!("{}/f.txt", script.url.replace("//", "//me:hunter2@"))], None);
    let missing = workspace.braze("build @f//file").errors();
    assert!(missing.contains("me:***@") && !missing.contains("hunter2"), "{missing}");
    let runs = ["", ""].map(|flags| fetch(&workspace, flags).to_string());
    let offline = fetch(&workspace, "--offline --force --repository_cache=").errors();
    assert!(offline.contains("me:***@") && !offline.contains("hunter2"), "{offline}");
    assert_snapshot!(steady(&runs.concat()), @r#"
    exit 1
    -- stderr --
    ERROR: [WORKSPACE]/WORKSPACE:2:10: error during the fetch of repository 'f': cannot download f.txt:
      http://me:***@[SERVER]/f.txt: the server answered 404 Not Found
    hint: give it a checksum, and it can be taken from --distdir or the repository cache
    without a network, --offline lists all that is lacking, and --repo_source, --repo_source_dir or --vendor_dir supplies it
    exit 0
    -- stderr --
    WARNING: http://me:***@[SERVER]/f.txt came over plain http and has no checksum, so anybody on the way could have changed it
    hint: use https, or pin its checksum
    INFO: @f: f.txt is not pinned; its checksum is sha256 = "[SHA]" (integrity = "[INTEGRITY]")
    INFO: All external dependencies for the requested targets fetched successfully.
    "#);
}

#[test]
fn a_self_signed_certificate_is_trusted_for_its_own_name_only() {
    let cases = [
        ("-subj /CN=test -addext subjectAltName=IP:127.0.0.1", true),
        ("-subj /CN=127.0.0.1", true),
        ("-subj /CN=127.0.0.1 -addext subjectAltName=DNS:other.test", false),
        ("-subj /CN=other.test", false),
    ];
    for (names, is_trusted) in cases {
        let keys = Workspace::new("");
        keys.write("f.txt", TEXT);
        keys.shell(&format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem {names}"
        ));
        let server = Server::start(keys.path(""), Some(&keys.path("")));
        let workspace = wanting(&[format!("{}/f.txt", server.url)], None);
        let run =
            workspace.run(workspace.command("fetch --nooffline --repo=@f").env("SSL_CERT_FILE", keys.path("cert.pem")));
        assert_eq!(run.code == 0, is_trusted, "{names}: {run}");
    }
}

#[test]
fn a_distdir_has_the_file_under_any_name_and_is_hashed_once() {
    let workspace = wanting(&["https://mirror.invalid/f.txt".to_owned()], Some(TEXT.as_bytes()));
    workspace.write("../dist/f.txt", "another version");
    workspace.write("../dist/renamed", TEXT.to_uppercase());
    let build = || workspace.braze("build //:out --distdir=../dist --repository_cache=../cache");
    let notes = || workspace.shell("ls -i ../cache/by_file-v1");
    assert!(build().errors().contains("dist/f.txt is not used: checksum mismatch"));
    let first_notes = notes();
    build();
    assert_eq!(notes(), first_notes);

    workspace.write("../dist/renamed", TEXT);
    assert!(!build().ok().stderr.contains("WARNING"));
    assert_eq!(workspace.read("bazel-bin/out.txt"), TEXT);
}

/// Release 0.1.0 wrote the sample. It is never to be written again.
#[test]
fn a_vendor_folder_of_format_1_opens() {
    let workspace = Workspace::new(
        r#"
        -- WORKSPACE --
        load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive", "http_file")
        http_archive(name = "lib", url = "https://example.invalid/lib.tar.gz", strip_prefix = "lib",
            sha256 = "7eddf1a1399e328faf0a937e2efadb8d163858dd32a7705e0355d9b1eac5fdeb")
        http_file(name = "pinned", url = "https://example.invalid/pinned.txt",
            sha256 = "dbdbfc4eea60c31dfdb68830dcf4393aa7e1fb5b64af6377e444c6c42e909203")
        http_file(name = "unpinned", url = "https://example.invalid/unpinned.txt")
        "#,
    );
    workspace.write("BUILD", concatenation(&["@lib//:lib.txt", "@pinned//file", "@unpinned//file"]));
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/vendor-1");
    assert_eq!(workspace.out(&format!("--vendor_dir={sample}")), "from the archive\npinned\nunpinned\n");
}
