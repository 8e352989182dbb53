//! `--remote_cache` over HTTP, against a server in the test.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::server::{behind_tls, certificates};
use super::{PROJECT, build_and_check, files_below, out};
use crate::harness::Workspace;

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    /// A request without this header line is refused.
    wanted_header: Option<String>,
    /// How many of the next requests fail.
    outages: usize,
    requests: Vec<String>,
}

struct Cache {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Cache {
    fn start() -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let cache = Self { port: listener.local_addr().unwrap().port(), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = state.clone();
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        cache
    }

    fn flag(&self) -> String {
        format!("--remote_cache=http://127.0.0.1:{}/team", self.port)
    }

    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().unwrap())
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let head: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some([method, path, _]) =
            head.first().and_then(|line| <[&str; 3]>::try_from(line.split(' ').collect::<Vec<_>>()).ok())
        else {
            return Ok(());
        };
        let mut body =
            vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let mut state = state.lock().unwrap();
        state.requests.push(format!("{method} {path}"));
        let (status, content) = if state.wanted_header.as_ref().is_some_and(|wanted| !head.contains(wanted)) {
            (401, Vec::new())
        } else if state.outages > 0 {
            state.outages -= 1;
            (503, Vec::new())
        } else if method == "PUT" {
            state.files.insert(path.to_owned(), body);
            (200, Vec::new())
        } else {
            state.files.get(path).map_or((404, Vec::new()), |content| (200, content.clone()))
        };
        drop(state);
        let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n", content.len());
        stream.write_all(&[head.as_bytes(), if method == "HEAD" { &[] } else { &content }].concat())?;
    }
}

#[test]
fn a_second_checkout_gets_only_hits_through_passing_outages_and_fills_its_disk_cache() {
    let cache = Cache::start();
    assert_eq!(build_and_check(&Workspace::new(PROJECT), &cache.flag()).0, "5 here");
    assert!(
        cache.with(|state| state
            .files
            .keys()
            .all(|path| path.starts_with("/team/ac/") || path.starts_with("/team/cas/")))
    );
    cache.with(|state| state.outages = 3);
    let (second, flags) = (Workspace::new(PROJECT), format!("{} --disk_cache=../cache", cache.flag()));
    assert_eq!(build_and_check(&second, &flags).0, "5 remote cache hit");
    second.braze("clean").ok();
    assert_eq!(build_and_check(&second, &flags).0, "5 disk cache hit");
}

#[test]
fn wrong_contents_are_misses_and_are_replaced() {
    let cache = Cache::start();
    build_and_check(&Workspace::new(PROJECT), &cache.flag());
    cache.with(|state| {
        state.files.iter_mut().filter(|(path, _)| path.contains("/cas/")).for_each(|(_, bytes)| bytes[0] ^= 1)
    });
    let (who, run) = build_and_check(&Workspace::new(PROJECT), &cache.flag());
    assert!(who == "5 here" && run.stderr.contains("does not match its digest"), "{run}");
    assert_eq!(build_and_check(&Workspace::new(PROJECT), &cache.flag()).0, "5 remote cache hit");
}

#[test]
fn reading_and_writing_can_each_be_turned_off() {
    let cache = Cache::start();
    let with = |flag: &str| build_and_check(&Workspace::new(PROJECT), &format!("{} {flag}", cache.flag())).0;
    with("--noremote_upload_local_results");
    assert!(cache.with(|state| state.files.is_empty()));
    with("");
    assert_eq!(with("--noremote_accept_cached"), "5 here");
}

#[test]
fn a_cache_that_is_down_costs_one_warning() {
    let cache = Cache::start();
    cache.with(|state| state.outages = usize::MAX);
    let (who, run) = build_and_check(&Workspace::new(PROJECT), &format!("{} --remote_retries=1 -j 1", cache.flag()));
    assert_eq!((who.as_str(), run.stderr.matches("WARNING").count()), ("5 here", 1), "{run}");
    assert_eq!(cache.with(|state| state.requests.len()), 2);
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let (cache, workspace) = (Cache::start(), Workspace::new(PROJECT));
    workspace.write("helper", "#!/bin/sh\ncat > asked; echo '{\"headers\": {\"X-Key\": [\"hunter2\"]}}'");
    let ways = [
        ("x-key: hunter2", format!("{} --remote_header=X-Key=hunter2", cache.flag())),
        ("x-key: hunter2", format!("{} --remote_cache_header X-Key=hunter2", cache.flag())),
        (
            "x-key: hunter2",
            format!("{} --credential_helper=false --credential_helper=127.0.0.1=%workspace%/helper", cache.flag()),
        ),
        ("authorization: Basic Y2k6aHVudGVyMg==", cache.flag().replace("//", "//ci:hunter2@")),
    ];
    for (header, flags) in ways {
        cache.with(|state| state.wanted_header = Some(header.into()));
        workspace.write(".bazelrc", format!("build {flags}"));
        workspace.braze("clean").ok();
        let (_, run) = build_and_check(&workspace, "-s --announce_rc --profile=../base/profile.json");
        assert!(!run.stderr.contains("WARNING:") && !run.to_string().contains("hunter2"), "{run}");
        let has_secret =
            |file: &std::path::PathBuf| String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("hunter2");
        let files = files_below(&workspace.path("../base")).into_iter().filter(|file| !file.ends_with("large.txt"));
        assert_eq!(files.filter(has_secret).collect::<Vec<_>>(), [] as [std::path::PathBuf; 0]);
    }
    assert_eq!(workspace.read("asked"), format!(r#"{{"uri":"http://127.0.0.1:{}/team/"}}"#, cache.port));
}

#[test]
fn outputs_stay_in_the_cache_until_something_here_needs_them() {
    let cache = Cache::start();
    build_and_check(&Workspace::new(PROJECT), &cache.flag());
    let workspace = Workspace::new(PROJECT);
    let build =
        |flag: &str| super::runners(&workspace.braze(&format!("build //:all_of_it {} {flag}", cache.flag())).ok());
    let present = || ["large.txt", "all.txt"].map(|file| workspace.path(&format!("bazel-bin/{file}")).exists());
    assert_eq!((build("--remote_download_minimal").as_str(), present()), ("4 remote cache hit", [false, false]));
    build("--remote_download_outputs=toplevel");
    assert_eq!(present(), [false, true]);
    workspace.write("lib/text", "loud\n");
    build("--remote_download_outputs=toplevel");
    assert_eq!((out(&workspace, "all.txt").as_str(), present()), ("LOUD\nleaf\n600000\n", [true, true]));
}

#[test]
fn https_checks_the_servers_certificate_and_shows_the_clients() {
    let (cache, workspace) = (Cache::start(), Workspace::new(PROJECT));
    let proxy = behind_tls(&workspace, cache.port);
    let is_stored = ["other", "server"].map(|authority| {
        let flags = format!("--remote_cache=https://127.0.0.1:{} {}", proxy.port, certificates(authority, "client"));
        workspace.braze("clean").ok();
        workspace.braze(&format!("build //:upper {flags}")).ok();
        cache.with(|state| !state.files.is_empty())
    });
    assert_eq!(is_stored, [false, true]);
}
