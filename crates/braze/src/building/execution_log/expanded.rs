//! A `SpawnExec` for each command, with every one of its files spelt out.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use braze_core::{Artifact, Digest, Name};
use braze_exec::{Input, Job, Served};
use braze_query::message::Message;

use super::{Facts, Format, digest_message, has_made};

pub struct Expanded {
    out: BufWriter<File>,
    encode: fn(&Message) -> Vec<u8>,
    /// Set if the log is to be sorted.
    spool: Option<Spool>,
}

/// The entries wait in a file, since a large build's do not fit in memory.
struct Spool {
    file: File,
    length: u64,
    /// The first output of each entry's action, its start and its length.
    entries: Vec<(Name, u64, usize)>,
}

impl Expanded {
    pub fn new(out: File, encode: fn(&Message) -> Vec<u8>, spool_folder: Option<&PathBuf>) -> io::Result<Self> {
        let file = spool_folder.map(tempfile::tempfile_in).transpose()?;
        let spool = file.map(|file| Spool { file, length: 0, entries: Vec::new() });
        Ok(Self { out: BufWriter::new(out), encode, spool })
    }
}

impl Format for Expanded {
    fn add(&mut self, job: &Job, served: &Served) -> io::Result<()> {
        let entry = (self.encode)(&spawn(job, served));
        let Some(spool) = &mut self.spool else { return self.out.write_all(&entry) };
        spool.entries.push((job.action.outputs[0].path(), spool.length, entry.len()));
        spool.length += entry.len() as u64;
        spool.file.write_all(&entry)
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if let Some(spool) = &mut self.spool {
            spool.entries.sort_unstable();
            for &(_, start, length) in &spool.entries {
                let mut entry = vec![0; length];
                spool.file.read_exact_at(&mut entry, start)?;
                self.out.write_all(&entry)?;
            }
        }
        self.out.flush()
    }
}

fn spawn(job: &Job, served: &Served) -> Message {
    let facts = Facts::of(job, served);
    let mut inputs = files(job, job.action.inputs.to_vec());
    for (path, text) in &job.command.param_files {
        inputs.insert(path.clone(), with_digest(path, Digest::of(text), text.len() as u64));
    }
    let made = job.outputs.iter().copied().filter(|output| has_made(job, served, *output)).collect();
    let mut listed: Vec<&str> = job.outputs.iter().map(|output| output.path().as_str()).collect();
    listed.sort_unstable();
    Message::new()
        .with_all(1, "command_args", job.command.words.iter().cloned())
        .with_all(2, "environment_variables", facts.environment)
        .with(3, "platform", facts.platform)
        .with_all(4, "inputs", inputs.into_values())
        .with_all(5, "listed_outputs", listed)
        .with(6, "remotable", job.spawn.is_remotable())
        .with(7, "cacheable", job.spawn.is_cacheable())
        .with(8, "timeout_millis", facts.timeout_millis)
        .with(10, "mnemonic", job.action.mnemonic.as_str())
        .with_all(11, "actual_outputs", files(job, made).into_values())
        .with(12, "runner", served.runner.to_string())
        .with(13, "cache_hit", served.runner.is_cache())
        .with(14, "status", facts.status)
        .with(15, "exit_code", facts.exit_code)
        .with(16, "remote_cacheable", job.spawn.is_remote_cacheable())
        .with(18, "target_label", job.action.owner.label.to_string())
        .with(20, "metrics", facts.metrics)
}

/// By path. Directories and runfiles trees stand for the files in them.
fn files(job: &Job, artifacts: Vec<Artifact>) -> BTreeMap<String, Message> {
    let mut files = BTreeMap::new();
    for artifact in artifacts {
        // A file that has gone since is the build's to complain of.
        drop(job.visit(artifact, &mut |path, input| {
            let named = || Message::new().with(1, "path", path.to_owned());
            let file = match input {
                Input::File(_, content) => with_digest(path, content.digest, content.size),
                Input::Link(text) => named().with(4, "symlink_target_path", text),
                Input::EmptyFile => named(),
                Input::Directory => return,
            };
            files.insert(path.to_owned(), file);
        }));
    }
    files
}

fn with_digest(path: &str, digest: Digest, size: u64) -> Message {
    let digest = digest_message(digest, size).with(3, "hash_function_name", "SHA-256");
    Message::new().with(1, "path", path.to_owned()).with(2, "digest", digest)
}
