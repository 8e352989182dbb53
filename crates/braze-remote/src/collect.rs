//! Describes the outputs of a job that ran here.

use std::fs;
use std::io::{self, ErrorKind};
use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Name, name, paths};
use braze_exec::Job;
use rustc_hash::FxHashSet;

use crate::api::{self, ActionResult};
use crate::blob::Blob;
use crate::fault::{Fault, Kind, Result};
use crate::merkle::{Directory, Draft, Entry};
use crate::outside;

/// Links that lead in a circle end here.
pub const MAX_DEPTH: usize = 256;

/// A result, with every content that it names.
#[derive(Default)]
pub struct Outcome {
    pub result: ActionResult,
    pub blobs: Vec<Blob>,
    /// The listings inside its trees, each by itself. Some servers count a tree without them as evicted.
    pub listings: Vec<Blob>,
}

impl Outcome {
    pub fn collect(job: &Job, printed: &[u8], outside: &[Name]) -> Result<Self> {
        let mut outcome = Self::default();
        // It comes first, so that a result which was cut short cannot lose it and keep its outputs.
        if let Some(list) = outside::list(job, outside)? {
            outcome.add_file(outside::LIST, list, false);
        }
        for output in job.outputs {
            match outcome.add_output(job, *output) {
                Err(cause) if cause.kind() == ErrorKind::NotFound && job.is_test() => {}
                added => added.map_err(Fault::local("read", output.path().as_ref()))?,
            }
        }
        if printed.len() as u64 > crate::store::MAX_MESSAGE_BYTES {
            return Err(Kind::Local.because("it printed too much"));
        }
        // Even an empty one is named, so that no result is an empty message.
        let printed = Blob::of(printed.to_vec());
        outcome.result.stdout_digest = Some(printed.key.to_api());
        outcome.blobs.push(printed);
        Ok(outcome)
    }

    fn add_file(&mut self, path: &str, blob: Blob, is_executable: bool) {
        self.result.output_files.push(api::FileNode {
            name: path.to_owned(),
            digest: Some(blob.key.to_api()),
            is_executable,
        });
        self.blobs.push(blob);
    }

    fn add_output(&mut self, job: &Job, output: Artifact) -> io::Result<()> {
        let path = output.path();
        // A command's outputs were looked at when they were adopted, but not those that a test may leave out.
        if job.is_test() {
            job.output(output)?;
        }
        // An absolute link would lead into this checkout, so what it leads to is stored in its place.
        let link =
            link_text(job, &path).filter(|text| output.kind() == ArtifactKind::Symlink || !text.starts_with('/'));
        match link.map_or_else(|| read(job, &path, &path, 0), |text| Ok(Entry::Link(name(&text))))? {
            Entry::File { blob, is_executable } => self.add_file(&path, Blob::clone(&blob), is_executable),
            Entry::Link(target) => {
                self.result
                    .output_symlinks
                    .push(api::SymlinkNode { name: path.to_string(), target: target.to_string() });
            }
            Entry::Directory(root) => {
                let tree = self.add_tree(&root).map_err(io::Error::other)?;
                let tree_digest = Some(tree.key.to_api());
                self.result.output_directories.push(api::OutputDirectory { path: path.to_string(), tree_digest });
                self.blobs.push(tree);
            }
        }
        Ok(())
    }

    fn add_tree(&mut self, root: &Directory) -> Result<Blob> {
        let mut tree = api::Tree { root: root.blob().bytes()?, children: Vec::new() };
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        while let Some(directory) = pending.pop() {
            self.listings.push(directory.blob());
            for (_, entry) in &directory.entries {
                match entry {
                    Entry::File { blob, .. } => self.blobs.push(Blob::clone(blob)),
                    Entry::Directory(inner) if seen.insert(inner.key) => {
                        tree.children.push(inner.blob().bytes()?);
                        pending.push(inner);
                    }
                    _ => {}
                }
            }
        }
        Ok(Blob::of_message(&tree))
    }
}

fn link_text(job: &Job, path: &str) -> Option<String> {
    fs::read_link(job.execution_root().join(path)).ok()?.into_os_string().into_string().ok()
}

/// What is at `path`, in or at the output `top`. A link stays one if it leads to something else in `top`, or nowhere.
fn read(job: &Job, top: &str, path: &str, depth: usize) -> io::Result<Entry> {
    let on_disk = job.execution_root().join(path);
    if let Some(text) = link_text(job, path).filter(|_| path != top) {
        let target = paths::normalize(&paths::join(paths::dirname(path), &text));
        if !text.starts_with('/') && paths::strip_folder(&target, top).is_some() || !on_disk.exists() {
            return Ok(Entry::Link(name(&text)));
        }
    }
    if !on_disk.is_dir() {
        let content = job.content(name(path))?;
        return Ok(Entry::on_disk(job, path, content));
    }
    if depth > MAX_DEPTH {
        return Err(io::Error::other("its links lead in a circle"));
    }
    let mut draft = Draft::default();
    for entry in fs::read_dir(on_disk)? {
        let inner = entry?.file_name().into_string().map_err(|_| io::Error::other("a name in it is not UTF-8"))?;
        draft.add(&inner, read(job, top, &format!("{path}/{inner}"), depth + 1)?);
    }
    Ok(Entry::Directory(draft.finish(&Arc::new)))
}
