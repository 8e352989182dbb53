//! Files as events name them, and sets of files, each of which is sent once.

use std::path::Path;

use braze_core::{Artifact, Depset, Name, name};
use braze_exec::{BuiltFiles, Input, Layout};
use braze_fetch::Url;
use braze_options::{FlagValues, flag};
use braze_query::message::Message;
use braze_remote::Remote;
use rustc_hash::FxHashMap;

use super::ids;
use super::ledger::{Event, Ledger};

fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub fn local(name: String, path: &Path) -> Message {
    Message::new().with_set(1, "name", name).with(2, "uri", uri(path))
}

#[derive(Clone, Copy)]
pub struct Namer<'a> {
    pub layout: &'a Layout,
    remote: Option<&'a Remote>,
    /// Logs go to the remote cache, since a service cannot read this machine's files.
    publishes: bool,
}

impl<'a> Namer<'a> {
    pub fn new(layout: &'a Layout, remote: Option<&'a Remote>, flags: &FlagValues) -> Self {
        let files = [
            (flag::BUILD_EVENT_BINARY_FILE, flag::BUILD_EVENT_BINARY_FILE_PATH_CONVERSION),
            (flag::BUILD_EVENT_JSON_FILE, flag::BUILD_EVENT_JSON_FILE_PATH_CONVERSION),
            (flag::BUILD_EVENT_TEXT_FILE, flag::BUILD_EVENT_TEXT_FILE_PATH_CONVERSION),
        ];
        let publishes = files.into_iter().all(|(file, converts)| flags[file].is_none() || flags[converts]);
        Self { layout, remote, publishes }
    }

    pub fn log(self, name: String, path: &Path) -> Message {
        match self.remote.filter(|_| self.publishes).and_then(|remote| remote.publish(path)) {
            Some(address) => Message::new().with_set(1, "name", name).with(2, "uri", address),
            None => local(name, path),
        }
    }

    /// A generated directory stands for the files in it.
    pub fn expand(self, artifact: Artifact, built: BuiltFiles) -> Vec<Message> {
        let mut files = Vec::new();
        // What cannot be read has failed its action, or was changed by somebody else since.
        drop(built.visit(artifact, &mut |path, input| {
            let file = named(artifact, name(path));
            match input {
                Input::File(source, content) => {
                    let place = self.layout.location(source);
                    // It may have been left in the remote cache.
                    let remote = self.remote.filter(|_| !place.exists());
                    let address = remote.and_then(|remote| remote.address(content.digest, content.size));
                    let file = file.with(2, "uri", address.unwrap_or_else(|| uri(&place)));
                    let file = file.with(5, "digest", content.digest.to_string());
                    files.push(file.with_set(6, "length", content.size as i64));
                }
                Input::Link(text) => files.push(file.with(7, "symlink_target_path", text)),
                Input::Directory | Input::EmptyFile => {}
            }
        }));
        files
    }

    pub fn output(self, artifact: Artifact) -> Message {
        named(artifact, artifact.path()).with(2, "uri", uri(&self.layout.location(artifact.path())))
    }
}

/// `path` is that of `artifact`, or of a file in it.
pub fn named(artifact: Artifact, path: Name) -> Message {
    let root = if artifact.is_source() { "" } else { artifact.root() };
    let relative = path.as_str()[root.len()..].trim_start_matches('/');
    Message::new().with(1, "name", relative).with_all(4, "path_prefix", root.split_terminator('/'))
}

pub struct NamedSets {
    /// By depset node.
    numbers: FxHashMap<usize, usize>,
    count: usize,
    most_entries: usize,
}

impl NamedSets {
    pub fn new(flags: &FlagValues) -> Self {
        let limit =
            usize::try_from(flags[flag::BUILD_EVENT_MAX_NAMED_SET_OF_FILE_ENTRIES]).ok().filter(|limit| *limit >= 2);
        Self { numbers: FxHashMap::default(), count: 0, most_entries: limit.unwrap_or(usize::MAX) }
    }

    /// Sends the nodes of `top` that are new, children first, and gives its number.
    pub fn post(
        &mut self,
        top: &Depset<Artifact>,
        expand: &dyn Fn(Artifact) -> Vec<Message>,
        ledger: &mut Ledger,
    ) -> usize {
        for set in top.new_nodes(|set| self.numbers.contains_key(&set.id())) {
            let files = set.direct().iter().flat_map(|file| expand(*file)).collect();
            let children = set.children().iter().map(|child| self.numbers[&child.id()]).collect();
            let number = self.post_node(files, children, ledger);
            self.numbers.insert(set.id(), number);
        }
        self.numbers[&top.id()]
    }

    /// A node with too many entries becomes a tree of smaller ones.
    fn post_node(&mut self, mut files: Vec<Message>, mut children: Vec<usize>, ledger: &mut Ledger) -> usize {
        if files.len() + children.len() > self.most_entries {
            for some in std::mem::take(&mut files).chunks(self.most_entries) {
                children.push(self.post_node(some.to_vec(), Vec::new(), ledger));
            }
            while children.len() > self.most_entries {
                let groups = children.chunks(self.most_entries);
                children = groups.map(|some| self.post_node(Vec::new(), some.to_vec(), ledger)).collect();
            }
        }
        let number = self.count;
        self.count += 1;
        let sets = children.into_iter().map(ids::of_named_set);
        let payload = Message::new().with_all(1, "files", files).with_all(2, "file_sets", sets);
        ledger.post(Event::new(ids::named_set(number), 15, "named_set_of_files", payload));
        number
    }
}
