//! Puts a result's files in place. A result is not trusted: it can write only the job's outputs, with verified contents.

use std::fs::{self, File};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use braze_core::Artifact;
use braze_exec::{Content, ContentKind, Job};
use bytes::Bytes;
use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{self, ActionResult};
use crate::blob::{Blob, Key};
use crate::collect::{MAX_DEPTH, Outcome};
use crate::fault::{Context, Fault, Kind, Result};
use crate::outside;
use crate::store::Store;

/// A tree names a directory once however often it occurs, so a small one can stand for any number of files.
const MAX_ENTRIES: usize = 1 << 22;

pub struct Restored {
    pub printed: Vec<u8>,
    /// For a cache nearer by. It is whole only if no output stayed away.
    pub outcome: Outcome,
    pub away: Vec<(Artifact, Content)>,
}

pub struct Download {
    pub path: PathBuf,
    pub key: Key,
    pub is_executable: bool,
}

/// All that a result asks for, checked before anything is written.
#[derive(Default)]
struct Listing {
    directories: Vec<PathBuf>,
    files: Vec<Download>,
    links: Vec<(PathBuf, String)>,
}

pub struct Restorer<'a> {
    pub context: &'a Context<'a>,
    pub store: &'a dyn Store,
    pub job: &'a Job<'a>,
    /// Whether a file need not come to this machine.
    pub may_stay_away: &'a dyn Fn(Artifact) -> bool,
}

impl Restorer<'_> {
    /// A cached result must be a success with all its outputs. After a failure, nothing of it is left.
    pub fn cached(&self, result: ActionResult) -> Result<Restored> {
        let mut made: FxHashSet<&str> = result.output_files.iter().map(|file| file.name.as_str()).collect();
        made.extend(result.output_directories.iter().map(|directory| directory.path.as_str()));
        made.extend(links(&result).map(|link| link.name.as_str()));
        let has_all = self.job.outputs.iter().all(|output| made.contains(output.path().as_str()));
        if result.exit_code != 0 || !self.job.is_test() && !has_all {
            return Err(Kind::Missing.because("the result is that of a failure"));
        }
        self.fresh(result)
    }

    pub fn fresh(&self, result: ActionResult) -> Result<Restored> {
        self.restore(result).or_else(|fault| {
            self.job.clear_outputs().map_err(|error| Kind::Local.because(error))?;
            Err(fault)
        })
    }

    fn restore(&self, result: ActionResult) -> Result<Restored> {
        let (mut listing, mut blobs, mut away) = (Listing::default(), Vec::new(), Vec::new());
        let mut fetch = |digest: Option<&api::Digest>| -> Result<Bytes> {
            let bytes = self.store.bytes(self.context, Key::parse(digest)?)?;
            blobs.push(Blob::of(bytes.clone()));
            Ok(bytes)
        };
        let mut unclaimed: FxHashMap<&str, Artifact> =
            self.job.outputs.iter().map(|it| (it.path().as_str(), *it)).collect();
        let mut claim = |path: &str| {
            unclaimed
                .remove(path)
                .ok_or_else(|| Kind::Corrupt.because(format_args!("'{path}' is not an output of the action")))
        };
        let root = self.job.execution_root();
        for file in &result.output_files {
            if file.name == outside::LIST {
                if !outside::are_the_same(self.job, &fetch(file.digest.as_ref())?) {
                    return Err(Kind::Missing.because("it was compiled against other system headers"));
                }
                continue;
            }
            let (output, key) = (claim(&file.name)?, Key::parse(file.digest.as_ref())?);
            if result.exit_code == 0 && key.size > 0 && (self.may_stay_away)(output) {
                // Every output on this machine is executable, and keys must not tell the two apart.
                away.push((output, Content { kind: ContentKind::Executable, digest: key.digest, size: key.size }));
            } else {
                listing.files.push(Download { path: root.join(&file.name), key, is_executable: file.is_executable });
            }
        }
        for directory in &result.output_directories {
            claim(&directory.path)?;
            listing
                .add_tree(root.join(&directory.path), &api::Tree::decode(fetch(directory.tree_digest.as_ref())?)?)?;
        }
        for link in links(&result) {
            claim(&link.name)?;
            listing.links.push((root.join(&link.name), link.target.clone()));
        }
        let mut printed = Vec::new();
        for (inline, digest) in
            [(&result.stdout_raw, &result.stdout_digest), (&result.stderr_raw, &result.stderr_digest)]
        {
            match digest {
                Some(digest) if inline.is_empty() => printed.extend_from_slice(&fetch(Some(digest))?),
                _ => printed.extend_from_slice(inline),
            }
        }
        let keys: Vec<Key> = away.iter().map(|(_, content)| Key::from(*content)).collect();
        if let Some(evicted) = self.store.missing(self.context, &keys)?.first() {
            return Err(Kind::Missing.because(format_args!("{evicted} has been evicted")));
        }
        listing.write(self.context, self.store)?;
        blobs.extend(listing.files.into_iter().map(|file| Blob::in_file(file.key, file.path)));
        Ok(Restored { printed, outcome: Outcome { result, blobs, listings: Vec::new() }, away })
    }
}

/// Servers may fill in the fields of version 2.0 as well.
pub fn links(result: &ActionResult) -> impl Iterator<Item = &api::SymlinkNode> {
    let old = result.output_file_symlinks.iter().chain(&result.output_directory_symlinks);
    result.output_symlinks.iter().chain(old.filter(|_| result.output_symlinks.is_empty()))
}

impl Listing {
    fn add_tree(&mut self, top: PathBuf, tree: &api::Tree) -> Result<()> {
        let children: FxHashMap<Key, &Bytes> = tree.children.iter().map(|child| (Key::of(child), child)).collect();
        let empty = Bytes::new();
        let mut pending = vec![(top, &tree.root, 0)];
        while let Some((path, encoded, depth)) = pending.pop() {
            if depth > MAX_DEPTH
                || self.directories.len() + self.files.len() + self.links.len() + pending.len() > MAX_ENTRIES
            {
                return Err(Kind::Corrupt.because("an output directory is too deep or too large"));
            }
            let directory = api::Directory::decode(&**encoded)?;
            let mut names = FxHashSet::default();
            let mut inside = |name: &str| {
                if matches!(name, "" | "." | "..") || name.contains(['/', '\0']) || !names.insert(name.to_owned()) {
                    return Err(Kind::Corrupt.because(format_args!("an output directory has the entry '{name}'")));
                }
                Ok(path.join(name))
            };
            for file in directory.files {
                let key = Key::parse(file.digest.as_ref())?;
                self.files.push(Download { path: inside(&file.name)?, key, is_executable: file.is_executable });
            }
            for link in directory.symlinks {
                self.links.push((inside(&link.name)?, link.target));
            }
            for inner in directory.directories {
                let key = Key::parse(inner.digest.as_ref())?;
                let found = children.get(&key).copied().or((key.size == 0).then_some(&empty));
                let found = found.ok_or_else(|| Kind::Corrupt.because("a part of an output directory is missing"))?;
                pending.push((inside(&inner.name)?, found, depth + 1));
            }
            self.directories.push(path);
        }
        Ok(())
    }

    /// Links come last, so that nothing is written through one.
    fn write(&self, context: &Context, store: &dyn Store) -> Result<()> {
        self.directories.iter().try_for_each(|path| fs::create_dir_all(path).map_err(Fault::local("create", path)))?;
        download(context, store, &self.files)?;
        self.links.iter().try_for_each(|(path, target)| symlink(target, path).map_err(Fault::local("create", path)))
    }
}

/// Fetches each content once, however many files have it.
pub fn download(context: &Context, store: &dyn Store, files: &[Download]) -> Result<()> {
    let mut first_paths: FxHashMap<Key, &Path> = FxHashMap::default();
    let (fetched, others): (Vec<&Download>, Vec<&Download>) = files
        .iter()
        .partition(|file| file.key.size > 0 && *first_paths.entry(file.key).or_insert(&file.path) == file.path);
    let keys: Vec<Key> = fetched.iter().map(|file| file.key).collect();
    store.get(context, &keys, &mut |index, source| fetched[index].write(source))?;
    others.into_iter().try_for_each(|file| match first_paths.get(&file.key) {
        Some(first) => file.write(&mut File::open(first).map_err(Fault::local("read", first))?),
        None => file.write(&mut std::io::empty()),
    })
}

impl Download {
    fn write(&self, source: &mut dyn std::io::Read) -> Result<()> {
        let mut options = File::options();
        options.write(true).create(true).truncate(true).mode(if self.is_executable { 0o777 } else { 0o666 });
        let mut file = options.open(&self.path).map_err(Fault::local("write", &self.path))?;
        self.key.verify(source).write_to(&mut file, &self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(root: &api::Directory, children: &[api::Directory]) -> Result<Vec<PathBuf>> {
        let children = children.iter().map(|child| child.encode_to_vec().into()).collect();
        let mut listing = Listing::default();
        listing.add_tree("top".into(), &api::Tree { root: root.encode_to_vec().into(), children })?;
        Ok(listing.files.into_iter().map(|file| file.path).collect())
    }

    fn with_file(name: &str) -> api::Directory {
        let file = api::FileNode { name: name.into(), digest: Some(Key::of(b"").to_api()), is_executable: false };
        api::Directory { files: vec![file], ..Default::default() }
    }

    #[test]
    fn a_tree_stays_within_its_directory() {
        let inner = with_file("a");
        let node = api::DirectoryNode { name: "d".into(), digest: Some(Blob::of_message(&inner).key.to_api()) };
        let mut root = api::Directory { directories: vec![node], ..Default::default() };
        assert_eq!(listed(&root, std::slice::from_ref(&inner)).unwrap(), [Path::new("top/d/a")]);
        assert_eq!(listed(&root, &[]).unwrap_err().kind, Kind::Corrupt);
        root.symlinks.push(api::SymlinkNode { name: "d".into(), target: "..".into() });
        assert_eq!(listed(&root, &[inner]).unwrap_err().kind, Kind::Corrupt);
        for name in ["..", "../a", "/a", ""] {
            assert_eq!(listed(&with_file(name), &[]).unwrap_err().kind, Kind::Corrupt, "{name}");
        }
    }
}
