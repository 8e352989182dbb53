//! The variables, files, folders and repository names that an extension looked at when Bazel ran it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use braze_core::observed::PathKind;
use braze_core::{Digest, Hasher, name};
use serde::Deserialize;

use super::Standing;
use crate::Repositories;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RecordedInputs {
    /// `KIND:SUBJECT STATE`, since Bazel 9. Earlier releases have the other fields instead.
    recorded_inputs: Vec<String>,
    env_variables: BTreeMap<String, Option<String>>,
    recorded_repo_mapping_entries: Vec<(String, String, String)>,
    recorded_file_inputs: BTreeMap<String, String>,
    recorded_dirents_inputs: BTreeMap<String, String>,
}

struct Input {
    kind: String,
    subject: String,
    state: Option<String>,
}

impl RecordedInputs {
    pub fn standing(&self, repos: &'static Repositories) -> Standing {
        for Input { kind, subject, state } in self.all() {
            // What lies in another repository may be braze's stand-by, or be supplied by a flag.
            let is_own_path = subject.starts_with("@@//") || subject.starts_with('/');
            let (now, is_certain) = match kind.as_str() {
                "ENV" => (repos.options.variable(&subject, &repos.observer), true),
                "FILE" => (file_state(repos, &subject), is_own_path),
                "DIRENTS" => (folder_state(repos, &subject), is_own_path),
                "REPO_MAPPING" => (canonical_name(repos, &subject), false),
                _ => return Standing::Undecided,
            };
            if now != state {
                let what = if kind == "ENV" { format!("${subject}") } else { subject.replace("@@//", "") };
                return Standing::changed(&what, is_certain);
            }
        }
        Standing::Holds
    }

    fn all(&self) -> Vec<Input> {
        let mut all = Vec::new();
        let mut add = |kind: &str, subject: &str, state: Option<&str>| {
            all.push(Input { kind: kind.to_owned(), subject: subject.to_owned(), state: state.map(str::to_owned) });
        };
        for line in &self.recorded_inputs {
            let (input, state) = line.split_once(' ').unwrap_or((line, ""));
            let (kind, subject) = input.split_once(':').unwrap_or((input, ""));
            add(kind, &unescaped(subject), (state != r"\0").then(|| unescaped(state)).as_deref());
        }
        for (variable, value) in &self.env_variables {
            add("ENV", variable, value.as_deref());
        }
        for (user, apparent, canonical) in &self.recorded_repo_mapping_entries {
            add("REPO_MAPPING", &format!("{user},{apparent}"), Some(canonical));
        }
        for (file, state) in &self.recorded_file_inputs {
            add("FILE", file, Some(state));
        }
        for (folder, state) in &self.recorded_dirents_inputs {
            add("DIRENTS", folder, Some(state));
        }
        all
    }
}

fn unescaped(text: &str) -> String {
    let parts = text.split(r"\\").map(|part| part.replace(r"\s", " ").replace(r"\n", "\n"));
    parts.collect::<Vec<_>>().join(r"\")
}

/// From `@@REPO//PATH`, or an absolute path.
fn path_of(repos: &'static Repositories, subject: &str) -> Option<PathBuf> {
    let Some(in_repo) = subject.strip_prefix("@@") else { return Some(subject.into()) };
    let (repo, path) = in_repo.split_once("//")?;
    Some(repos.root(name(repo)).ok()?.join(path))
}

fn file_state(repos: &'static Repositories, subject: &str) -> Option<String> {
    let path = path_of(repos, subject)?;
    Some(match repos.observer.kind(&path) {
        PathKind::Missing => "ENOENT".to_owned(),
        PathKind::Directory => "DIR".to_owned(),
        PathKind::File => Digest::of(repos.observer.read(&path).ok()?).to_string(),
    })
}

/// The SHA-256 of the number of entries, and of each name after its length. The numbers are Protocol Buffers' varints.
fn folder_state(repos: &'static Repositories, subject: &str) -> Option<String> {
    fn add_varint(hasher: &mut Hasher, mut number: usize) {
        while number >= 0x80 {
            hasher.raw(&[number as u8 | 0x80]);
            number >>= 7;
        }
        hasher.raw(&[number as u8]);
    }
    let entries = repos.observer.list(&path_of(repos, subject)?).ok()?;
    let mut hasher = Hasher::default();
    add_varint(&mut hasher, entries.len());
    for entry in entries {
        add_varint(&mut hasher, entry.name.len());
        hasher.raw(entry.name.as_bytes());
    }
    Some(hasher.finish().to_string())
}

/// From `USER,APPARENT_NAME`.
fn canonical_name(repos: &'static Repositories, subject: &str) -> Option<String> {
    let (user, apparent) = subject.split_once(',')?;
    Some(repos.mapping(name(user)).ok()?.resolve(name(apparent)).to_string())
}
