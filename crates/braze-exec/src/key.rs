//! What an action's result depends on, in parts, so that the comparison that finds it stale can also say why.

use std::io;
use std::sync::OnceLock;

use braze_core::{Artifact, Depset, Digest, Hasher, Name, Result};
use braze_graph::{Action, ActionKind, Content as Text, Environment, LinkTarget};

use crate::graph::NodeId;
use crate::inputs::Inputs;
use crate::state::{Content, ContentKind};
use crate::tools::Tools;
use crate::{Layout, TestOptions};

/// Half a digest: plenty against accidents, and keys never leave the output base.
pub type Fingerprint = u128;

pub fn fingerprint(hasher: &mut Hasher) -> Fingerprint {
    halve(&hasher.finish())
}

fn halve(digest: &Digest) -> Fingerprint {
    u128::from_le_bytes(digest.0.as_chunks().0[0])
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Key {
    /// The command line or the text to write, and the outputs' names.
    pub recipe: Fingerprint,
    pub environment: Fingerprint,
    pub tool: Fingerprint,
    pub inputs: SetKey,
}

/// One depset node with all below it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SetKey {
    /// Which files there are. A directory adds its contents, since a new file in it may hide a header, and a
    /// link its text, which runfiles trees copy.
    pub names: Fingerprint,
    pub contents: Fingerprint,
}

impl Key {
    /// The key of a result of `--fast_compile`, which a plain build does not take.
    pub fn shared(self) -> Self {
        Self { recipe: !self.recipe, ..self }
    }

    /// With the flags that are not in a test's command, but decide its verdict or what is left of its outputs.
    pub fn for_test(self, options: &TestOptions) -> Self {
        let mut recipe = Hasher::default();
        recipe.raw(&self.recipe.to_le_bytes()).raw(&[options.zips_outputs.into(), options.check_sharding.into()]);
        Self { recipe: fingerprint(&mut recipe), ..self }
    }

    pub fn parts(&self) -> [Fingerprint; 5] {
        [self.recipe, self.environment, self.tool, self.inputs.names, self.inputs.contents]
    }

    pub fn from_parts([recipe, environment, tool, names, contents]: [Fingerprint; 5]) -> Self {
        Self { recipe, environment, tool, inputs: SetKey { names, contents } }
    }
}

/// Works out the keys of a graph's nodes, each after those that it needs.
pub struct Keys<'a> {
    inputs: Inputs<'a>,
    tools: &'a Tools<'a>,
    /// Of the workspace's and the output base's paths, which links spell out.
    place: Digest,
    links_runfiles: bool,
    backend_settings: Option<Digest>,
    /// By node; actions' places stay empty.
    sets: Vec<OnceLock<SetKey>>,
}

impl<'a> Keys<'a> {
    pub fn new(
        inputs: Inputs<'a>,
        tools: &'a Tools<'a>,
        layout: &Layout,
        links_runfiles: bool,
        backend_settings: Option<Digest>,
    ) -> Self {
        let mut place = Hasher::default();
        for path in [&layout.workspace, &layout.output_base] {
            place.field(path.as_os_str().as_encoded_bytes());
        }
        let sets = inputs.graph.nodes().map(|_| OnceLock::new()).collect();
        Self { inputs, tools, place: place.finish(), links_runfiles, backend_settings, sets }
    }

    /// `None` until all the set's files are there.
    pub fn of_set(&self, node: NodeId) -> Option<SetKey> {
        self.sets[node as usize].get().copied()
    }

    /// Fails with each file that cannot be read.
    pub fn add_set(&self, node: NodeId, set: &Depset<Artifact>) -> Result<(), Vec<(Artifact, io::Error)>> {
        let mut names = Hasher::default();
        let mut contents = Hasher::default();
        let mut unreadable = Vec::new();
        names.number(set.direct().len() as u64);
        for &file in set.direct() {
            names.field(file.path().as_str());
            match self.inputs.files.content(file.path()) {
                Ok(content) if matches!(content.kind, ContentKind::Directory | ContentKind::Link) => {
                    content.add_to(&mut names);
                    content.add_to(&mut contents);
                }
                Ok(content) => content.add_to(&mut contents),
                Err(error) => unreadable.push((file, error)),
            }
        }
        if !unreadable.is_empty() {
            return Err(unreadable);
        }
        let children = &self.inputs.graph.needs(node)[..set.children().len()];
        for child in children.iter().filter_map(|&child| self.of_set(child)) {
            names.raw(&child.names.to_le_bytes());
            contents.raw(&child.contents.to_le_bytes());
        }
        let key = SetKey { names: fingerprint(&mut names), contents: fingerprint(&mut contents) };
        self.sets[node as usize].get_or_init(|| key);
        Ok(())
    }

    pub fn of_action(&self, node: NodeId, action: &Action) -> Result<Key> {
        let mut sets = self.inputs.graph.needs(node).iter().filter_map(|&set| self.of_set(set));
        let mut key = Key { inputs: sets.next().unwrap_or_default(), ..Key::default() };
        let mandatory = sets.next().unwrap_or_default();
        key.recipe = self.recipe(action, mandatory)?;
        if let Some(spawn) = action.spawn() {
            key.environment = environment_fingerprint(&spawn.environment);
            key.tool = halve(&self.tools.identify(spawn));
            // The contents of the inputs that turn out to matter are compared apart from the key.
            if spawn.header_scan.is_some() || spawn.unused_inputs_list.is_some() {
                key.inputs.contents = mandatory.contents;
            }
        } else if let Some(directory) = action.runfiles_directory() {
            // For those that read it, a tree is its layout together with all that it links to.
            let mut whole = Hasher::default();
            for part in key.parts() {
                whole.raw(&part.to_le_bytes());
            }
            let content = Content { kind: ContentKind::Executable, digest: whole.finish(), size: 0 };
            self.inputs.files.define(directory.path(), content);
            // The links themselves do not change with what they lead to, but with whether they are wanted.
            key.inputs.contents = self.links_runfiles.into();
        }
        Ok(key)
    }

    fn recipe(&self, action: &Action, mandatory: SetKey) -> Result<Fingerprint> {
        let files = self.inputs.files;
        let recipe = &mut Hasher::default();
        recipe.number(action.outputs.len() as u64);
        for output in &action.outputs {
            recipe.raw(&[output.kind() as u8]).field(output.path().as_str());
        }
        recipe.raw(&mandatory.names.to_le_bytes());
        match &action.kind {
            ActionKind::Spawn(spawn) => {
                spawn.command.add_to(recipe.raw(b"s"), files)?;
                add_pairs(recipe, &spawn.requirements);
                add_pairs(recipe, &spawn.exec_properties);
                if let Some(settings) = &self.backend_settings {
                    recipe.digest(settings);
                }
            }
            ActionKind::Write { content: Text::Bytes(bytes), executable } => {
                recipe.raw(&[b'b', (*executable).into()]).field(bytes);
            }
            ActionKind::Write { content: Text::Arguments(words, format), .. } => {
                words.add_to(recipe.raw(&[b'a', *format as u8]), files)?;
            }
            ActionKind::Template { substitutions, .. } => add_pairs(recipe.raw(b"t"), substitutions),
            ActionKind::Symlink(LinkTarget::Path(text)) => _ = recipe.raw(b"p").field(text.as_str()),
            ActionKind::Symlink(LinkTarget::Artifact { target, must_be_executable }) => {
                recipe.raw(&[b'l', (*must_be_executable).into()]).field(target.path().as_str()).digest(&self.place);
            }
            ActionKind::Runfiles(tree) => {
                recipe.raw(&[b'r', tree.legacy_external.into(), tree.runfiles.python_init_files.into()]);
                recipe.field(tree.workspace_name.as_str());
                recipe.field(tree.repo_mapping.map_or("", |file| file.path().as_str()));
                for links in [&tree.runfiles.symlinks, &tree.runfiles.root_symlinks] {
                    add_pairs(recipe, &links.to_vec().into_iter().map(|(at, to)| (at, to.path())).collect::<Vec<_>>());
                }
                recipe.digest(&self.place);
            }
            ActionKind::WorkspaceStatus | ActionKind::Fail(_) => {}
        }
        Ok(fingerprint(recipe))
    }
}

fn add_pairs(hasher: &mut Hasher, pairs: &[(Name, Name)]) {
    hasher.number(pairs.len() as u64);
    for (name, value) in pairs {
        hasher.field(name.as_str()).field(value.as_str());
    }
}

pub fn environment_fingerprint(environment: &Environment) -> Fingerprint {
    let hasher = &mut Hasher::default();
    for (name, value) in environment.resolve() {
        hasher.field(name.as_str()).field(value.as_str());
    }
    fingerprint(hasher)
}
