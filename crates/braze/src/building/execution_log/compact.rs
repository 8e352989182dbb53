//! A zstd stream of `ExecLogEntry`s. Each file and each depset node is there once, and later entries give its number.

use std::fs::File;
use std::io::{self, Write};

use braze_core::{Artifact, Depset, Digest, Name, NameMap};
use braze_exec::{Input, Job, Served};
use braze_query::message::Message;
use rustc_hash::FxHashMap;

use super::{Facts, Format, digest_message, has_made};

pub struct Compact {
    out: zstd::Encoder<'static, File>,
    last_id: u32,
    files: NameMap<u32>,
    /// By depset node.
    sets: FxHashMap<usize, u32>,
}

impl Compact {
    pub fn new(file: File, workspace_name: Name) -> io::Result<Self> {
        let out = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        let mut log = Self { out, last_id: 0, files: NameMap::default(), sets: FxHashMap::default() };
        let about = Message::new().with(1, "hash_function_name", "SHA-256");
        let about = about.with(2, "workspace_runfiles_directory", workspace_name.as_str());
        log.out.write_all(&Message::new().with(2, "invocation", about).to_delimited())?;
        Ok(log)
    }

    /// Gives the entry's number.
    fn entry(&mut self, number: u32, kind: &'static str, body: Message) -> io::Result<u32> {
        self.last_id += 1;
        self.out.write_all(&Message::new().with(1, "id", self.last_id).with(number, kind, body).to_delimited())?;
        Ok(self.last_id)
    }

    /// A runfiles tree is written as the directory that it makes.
    fn add_artifact(&mut self, job: &Job, artifact: Artifact) -> io::Result<u32> {
        let top = artifact.path();
        let mut entry = (3, "file", file(&top, None));
        let mut inside = Vec::new();
        // A file that has gone since is the build's to complain of.
        drop(job.visit(artifact, &mut |path, input| match (path[top.len()..].strip_prefix('/'), input) {
            (None, Input::File(_, content)) => entry.2 = file(path, Some((content.digest, content.size))),
            (None, Input::Link(text)) => {
                entry = (5, "unresolved_symlink", file(path, None).with(2, "target_path", text))
            }
            (None, Input::Directory) => entry = (4, "directory", file(path, None)),
            (Some(relative), Input::File(_, content)) => {
                inside.push(file(relative, Some((content.digest, content.size))))
            }
            (Some(relative), Input::EmptyFile) => inside.push(file(relative, None)),
            _ => {}
        }));
        let (number, kind, body) = if inside.is_empty() { entry } else { (4, "directory", file(&top, None)) };
        let id = self.entry(number, kind, body.with_all(2, "files", inside))?;
        self.files.insert(top, id);
        Ok(id)
    }

    /// 0 stands for the empty set.
    fn add_set(&mut self, job: &Job, top: &Depset<Artifact>) -> io::Result<u32> {
        for set in top.new_nodes(|set| set.is_empty() || self.sets.contains_key(&set.id())) {
            let mut direct = Vec::new();
            for &artifact in set.direct() {
                let known = self.files.get(&artifact.path()).copied();
                direct.push(known.map_or_else(|| self.add_artifact(job, artifact), Ok)?);
            }
            let children: Vec<u32> = set.children().iter().map(|child| self.sets[&child.id()]).collect();
            let id = self.input_set(direct, children)?;
            self.sets.insert(set.id(), id);
        }
        Ok(self.sets.get(&top.id()).copied().unwrap_or(0))
    }

    fn input_set(&mut self, direct: Vec<u32>, children: Vec<u32>) -> io::Result<u32> {
        let set = Message::new().with_all(4, "transitive_set_ids", children).with_all(5, "input_ids", direct);
        self.entry(6, "input_set", set)
    }
}

impl Format for Compact {
    fn add(&mut self, job: &Job, served: &Served) -> io::Result<()> {
        let mut inputs = self.add_set(job, &job.action.inputs)?;
        let mut param_files = Vec::new();
        for (path, text) in &job.command.param_files {
            param_files.push(self.entry(3, "file", file(path, Some((Digest::of(text), text.len() as u64))))?);
        }
        if !param_files.is_empty() {
            inputs = self.input_set(param_files, Vec::from_iter(Some(inputs).filter(|id| *id != 0)))?;
        }
        let mut outputs = Vec::new();
        for &output in job.outputs {
            outputs.push(if has_made(job, served, output) {
                Message::new().with(5, "output_id", self.add_artifact(job, output)?)
            } else {
                Message::new().with(4, "invalid_output_path", output.path().as_str())
            });
        }
        let facts = Facts::of(job, served);
        let spawn = Message::new()
            .with_all(1, "args", job.command.words.iter().cloned())
            .with_all(2, "env_vars", facts.environment)
            .with(3, "platform", facts.platform)
            .with_set(4, "input_set_id", inputs)
            .with_all(6, "outputs", outputs)
            .with(7, "target_label", job.action.owner.label.to_string())
            .with(8, "mnemonic", job.action.mnemonic.as_str())
            .with_set(9, "exit_code", facts.exit_code)
            .with_set(10, "status", facts.status)
            .with(11, "runner", served.runner.to_string())
            .with_set(12, "cache_hit", served.runner.is_cache())
            .with_set(13, "remotable", job.spawn.is_remotable())
            .with_set(14, "cacheable", job.spawn.is_cacheable())
            .with_set(15, "remote_cacheable", job.spawn.is_remote_cacheable())
            .with_set(17, "timeout_millis", facts.timeout_millis)
            .with(18, "metrics", facts.metrics);
        self.out.write_all(&Message::new().with(7, "spawn", spawn).to_delimited())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.out.finish().map(drop)
    }
}

fn file(path: &str, content: Option<(Digest, u64)>) -> Message {
    let digest = content.map(|(digest, size)| digest_message(digest, size));
    Message::new().with(1, "path", path.to_owned()).with_some(2, "digest", digest)
}
