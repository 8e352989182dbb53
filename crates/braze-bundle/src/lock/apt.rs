//! Asks apt, as if no package were installed.

use std::path::Path;

use braze_core::{Result, error};
use braze_fetch::percent_decoded;
use braze_process::Command;

use super::{Entry, Resolver, ask};

const PROGRAM: &str = "apt-get";
/// The packages of the base system, which a bundle does not carry.
const BASE_SYSTEM: [&str; 3] = ["libc6", "libgcc-s1", "libstdc++6"];

#[derive(Default)]
pub(crate) struct Apt {
    pub names: Vec<String>,
}

impl Resolver for Apt {
    fn resolve(&self, scratch: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>> {
        let mut command = Command::new(PROGRAM);
        command.args(["install", "--print-uris", "--no-install-recommends", "-qq", "-oAcquire::ForceHash=SHA256"]);
        // With the machine's own state, what is installed or in its cache would be left out.
        command.args(["-oDir::State::status=/dev/null", "-oDir::Cache::pkgcache=", "-oDebug::NoLocking=1"]);
        command.args([format!("-oDir::Cache::archives={}", scratch.display())]).args(&self.names);
        let answer = ask(PROGRAM, &command)
            .map_err(|error| error.with_hint("'apt-get update' fetches the lists of packages"))?;
        let mut entries = Vec::new();
        for line in String::from_utf8_lossy(&answer).lines().filter(|line| line.starts_with('\'')) {
            let unreadable = || error!("cannot read this line of the answer of {PROGRAM}: {line}");
            // 'URL' NAME_VERSION_ARCHITECTURE.deb SIZE SHA256:HASH
            let (url, rest) = line[1..].rsplit_once("' ").ok_or_else(unreadable)?;
            let file_name = rest.split(' ').next().unwrap_or_default();
            let [name, version, _] = file_name.split('_').collect::<Vec<_>>()[..] else { return Err(unreadable()) };
            if is_wanted(name) && !BASE_SYSTEM.contains(&name) {
                let sha256 = rest.split_once("SHA256:").map(|(_, hash)| hash.trim());
                entries.push(Entry::new(name, &percent_decoded(version), url, sha256, file_name)?);
            }
        }
        Ok(entries)
    }

    fn download(&self, entries: &[Entry], scratch: &Path) -> Result<()> {
        let exact = entries.iter().map(|entry| format!("{}={}", entry.name, entry.version));
        ask(PROGRAM, Command::new(PROGRAM).args(["download", "-qq"]).args(exact).current_dir(scratch)).map(drop)
    }
}
