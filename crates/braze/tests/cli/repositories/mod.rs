//! External repositories: WORKSPACE, Bzlmod, downloads and offline work.

mod context;
mod disturbed;
mod downloads;
mod extensions;
mod lock_files;
mod modules;
mod network;
mod offline;
mod packagers;
mod patches;
mod server;
mod supplied;
mod survey;
mod tools;
mod unpacked;
mod workspace_file;

use braze_core::Digest;

use self::server::Server;
use crate::harness::{Run, Workspace};

const LOAD_HTTP: &str = r#"load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive", "http_file")"#;

/// A BUILD file whose `//:out` is the concatenation of `sources`.
fn concatenation(sources: &[&str]) -> String {
    format!(r#"genrule(name = "out", srcs = {sources:?}, outs = ["out.txt"], cmd = "cat $(SRCS) > $@")"#)
}

impl Workspace {
    /// Builds `//:out` with more flags, and returns what it made.
    #[track_caller]
    fn out(&self, flags: &str) -> String {
        self.braze(&format!("build //:out {flags}")).ok();
        self.read("bazel-bin/out.txt")
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        self.run(self.program("sh").args(["-ec", script])).ok().stdout
    }

    /// Serves the folder `../www`.
    fn serve(&self) -> Server {
        Server::start(self.path("../www"), None)
    }

    /// Packs the files of `fixture` as `../www/NAME.tar.gz`, under the prefix `NAME`, and returns its SHA-256.
    fn publish(&self, name: &str, fixture: &str) -> String {
        self.add(&fixture.replace("-- ", &format!("-- ../src/{name}/")));
        self.shell(&format!(
            "mkdir -p ../www; cd ../src; tar -c --sort=name --mtime=@0 --owner=0 --group=0 {name} | gzip -n >../www/{name}.tar.gz"
        ));
        Digest::of_file(&self.path(&format!("../www/{name}.tar.gz"))).unwrap().to_string()
    }

    fn has_repository(&self, name: &str) -> bool {
        self.path(&format!("../base/external/{name}")).symlink_metadata().is_ok()
    }
}

impl Run {
    /// What Starlark printed.
    fn printed(&self) -> String {
        let messages = self.stderr.lines().filter_map(|line| line.strip_prefix("DEBUG: ")?.split_once(": "));
        messages.map(|(_, message)| format!("{message}\n")).collect()
    }

    /// The errors of a run that failed, without ports and checksums, which differ from run to run.
    #[track_caller]
    fn errors(&self) -> String {
        assert_ne!(self.code, 0, "{self}");
        steady(&self.stderr)
    }
}

fn steady(text: &str) -> String {
    let varying =
        [(r"127\.0\.0\.1:\d+", "[SERVER]"), (r"\b[0-9a-f]{64}\b", "[SHA]"), (r"sha256-[\w+/]{43}=", "[INTEGRITY]")];
    let replace =
        |text: String, (pattern, name)| regex::Regex::new(pattern).unwrap().replace_all(&text, name).into_owned();
    varying.into_iter().fold(text.to_owned(), replace)
}
