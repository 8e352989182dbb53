//! A job as the Remote Execution API describes it. The digest of that description is its key in every cache.

use std::collections::BTreeMap;
use std::sync::Arc;

use braze_core::Hasher;
use braze_exec::Job;
use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api;
use crate::blob::{Blob, Key};
use crate::fault::{Context, Kind, POLL, Result};
use crate::merkle::{Directory, Entry, Forest};
use crate::options::Options;
use crate::store::Store;

/// Part of every key, so entries of another format, and Bazel's, are never found.
const FORMAT: &str = "braze 1";
/// Some workers mount the system over the top of the inputs, where it would hide a package called `lib` or `bin`.
const WORKING_DIRECTORY: &str = "execroot";

pub struct Request {
    action: Blob,
    command: Blob,
    inputs: Arc<Directory>,
}

impl Request {
    pub fn new(job: &Job, forest: &Forest, options: &Options) -> Result<Self> {
        let mut inputs =
            forest.inputs(job).map_err(|cause| Kind::Local.because(format_args!("cannot read an input: {cause}")))?;
        for (path, text) in &job.command.param_files {
            inputs.add(path, Entry::in_memory(text.clone()));
        }
        for output in job.outputs {
            inputs.directory(if output.is_tree() { output.path().as_str() } else { output.dirname() });
        }
        let mut root = inputs.take_parent();
        root.add(WORKING_DIRECTORY, Entry::Directory(inputs.finish(&Arc::new)));
        let inputs = root.finish(&Arc::new);

        let property = |name: &str, value: &str| api::Property { name: name.to_owned(), value: value.to_owned() };
        let mut properties = BTreeMap::new();
        if !job.action.owner.platform_has_properties {
            properties.extend(options.default_properties.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        }
        properties.extend(job.spawn.exec_properties.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let properties: Vec<_> = properties.into_iter().map(|(name, value)| property(name, value)).collect();
        let platform = (!properties.is_empty()).then_some(api::Platform { properties });
        let paths = |keep: fn(bool) -> bool| {
            let kept = job.outputs.iter().filter(|output| keep(output.is_tree()));
            let mut paths: Vec<String> = kept.map(|output| output.path().to_string()).collect();
            paths.sort_unstable();
            paths
        };
        // Outputs and the platform are given both as version 2.0 wants them and as later ones do.
        let command = Blob::of_message(&api::Command {
            arguments: job.command.words.clone(),
            environment_variables: job.command.environment.iter().map(|(name, value)| property(name, value)).collect(),
            output_files: paths(|is_tree| !is_tree),
            output_directories: paths(|is_tree| is_tree),
            output_paths: paths(|_| true),
            platform: platform.clone(),
            working_directory: WORKING_DIRECTORY.to_owned(),
        });
        let action = Blob::of_message(&api::Action {
            command_digest: Some(command.key.to_api()),
            input_root_digest: Some(inputs.key.to_api()),
            timeout: job.timeout.map(api::Duration::from),
            do_not_cache: !job.spawn.is_remote_cacheable(),
            salt: Hasher::default().field(FORMAT).digest(&job.tool).finish().0.to_vec().into(),
            platform,
        });
        Ok(Self { action, command, inputs })
    }

    pub fn key(&self) -> Key {
        self.action.key
    }

    /// What must be in a server's storage before it takes a result.
    pub fn messages(&self) -> [&Blob; 2] {
        [&self.action, &self.command]
    }
}

/// What the server has been given during this build. Of many jobs that need one file, one sends it and the rest wait.
#[derive(Default)]
pub struct Uploads {
    /// Whether each has arrived, or is still under way.
    blobs: Mutex<FxHashMap<Key, bool>>,
    changed: Condvar,
    /// Directories that have arrived with all that is below them.
    whole: Mutex<FxHashSet<Key>>,
}

impl Uploads {
    /// With `doubt`, nothing is taken to be there still.
    pub fn send(&self, context: &Context, server: &dyn Store, request: &Request, doubt: bool) -> Result<()> {
        let mut blobs: Vec<Arc<Blob>> = request.messages().map(|blob| Arc::new(blob.clone())).into();
        let (mut pending, mut directories) = (vec![&request.inputs], FxHashSet::default());
        while let Some(directory) = pending.pop() {
            if !doubt && self.whole.lock().contains(&directory.key) || !directories.insert(directory.key) {
                continue;
            }
            blobs.push(Arc::new(directory.blob()));
            for (_, entry) in &directory.entries {
                match entry {
                    Entry::File { blob, .. } => blobs.push(blob.clone()),
                    Entry::Directory(inner) => pending.push(inner),
                    Entry::Link(_) => {}
                }
            }
        }
        let blobs: Vec<&Blob> = blobs.iter().map(Arc::as_ref).collect();
        if doubt {
            server.put_missing(context, &blobs)?
        } else {
            self.send_once(context, server, blobs)?
        }
        self.whole.lock().extend(directories);
        Ok(())
    }

    fn send_once(&self, context: &Context, server: &dyn Store, mut blobs: Vec<&Blob>) -> Result<()> {
        loop {
            context.go_on()?;
            let mut known = self.blobs.lock();
            blobs.retain(|blob| known.get(&blob.key) != Some(&true));
            if blobs.is_empty() {
                return Ok(());
            }
            let own: Vec<&Blob> =
                blobs.iter().copied().filter(|blob| known.insert(blob.key, false).is_none()).collect();
            if own.is_empty() {
                self.changed.wait_for(&mut known, POLL);
                continue;
            }
            drop(known);
            let sent = server.put_missing(context, &own);
            let mut known = self.blobs.lock();
            for blob in own {
                match sent {
                    Ok(()) => known.insert(blob.key, true),
                    Err(_) => known.remove(&blob.key),
                };
            }
            self.changed.notify_all();
            sent?;
        }
    }
}
