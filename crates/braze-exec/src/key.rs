//! What an action's result depends on, in parts, so that the comparison that finds it stale can also say why.

use braze_core::{Artifact, Depset, Digest, Hasher, Name, NameMap, Result, name, paths};
use braze_graph::{Action, ActionKind, Content as Text, Environment, LinkTarget, Part, Spawn};
use parking_lot::RwLock;

use crate::ContentKind;
use crate::build::Build;
use crate::state::Files;
use braze_process::{DEFAULT_PATH, find_program};

/// Half a digest: plenty against accidents, and keys never leave the output base.
pub type Fingerprint = u128;

pub fn fingerprint(hasher: &mut Hasher) -> Fingerprint {
    u128::from_le_bytes(hasher.finish().0.as_chunks().0[0])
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

impl SetKey {
    /// Fails with each file that cannot be read.
    pub fn of(
        set: &Depset<Artifact>,
        children: impl Iterator<Item = Self>,
        files: &Files,
    ) -> Result<Self, Vec<(Artifact, std::io::Error)>> {
        let (mut names, mut contents, mut unreadable) = (Hasher::default(), Hasher::default(), Vec::new());
        names.number(set.direct().len() as u64);
        for &file in set.direct() {
            names.field(file.path().as_str());
            match files.content(file.path()) {
                Ok(content) if matches!(content.kind, ContentKind::Directory | ContentKind::Link) => {
                    content.add_to(&mut names);
                    content.add_to(&mut contents);
                }
                Ok(content) => content.add_to(&mut contents),
                Err(error) => unreadable.push((file, error)),
            }
        }
        for child in children {
            names.raw(&child.names.to_le_bytes());
            contents.raw(&child.contents.to_le_bytes());
        }
        let key = Self { names: fingerprint(&mut names), contents: fingerprint(&mut contents) };
        if unreadable.is_empty() { Ok(key) } else { Err(unreadable) }
    }
}

impl Key {
    /// `focus` is the key of [`crate::graph::focus`].
    pub fn of(build: &Build, action: &Action, mut inputs: SetKey, focus: Option<SetKey>) -> Result<Self> {
        let mut key = Self::default();
        let recipe = &mut Hasher::default();
        recipe.number(action.outputs.len() as u64);
        action.outputs.iter().for_each(|output| _ = recipe.raw(&[output.kind() as u8]).field(output.path().as_str()));
        recipe.raw(&focus.unwrap_or_default().names.to_le_bytes());
        match &action.kind {
            ActionKind::Spawn(spawn) => {
                spawn.command.add_to(recipe.raw(b"s"), build)?;
                add_pairs(recipe, &spawn.requirements);
                add_pairs(recipe, &spawn.exec_properties);
                key.environment = environment_fingerprint(&spawn.environment);
                key.tool = u128::from_le_bytes(build.tools.identify(action, spawn, &build.files).0.as_chunks().0[0]);
                // The contents of the inputs that turn out to matter are compared apart from the key.
                if spawn.header_scan.is_some() || spawn.unused_inputs_list.is_some() {
                    inputs.contents = focus.unwrap_or_default().contents;
                }
            }
            ActionKind::Write { content, executable } => match content {
                Text::Bytes(bytes) => _ = recipe.raw(&[b'b', (*executable).into()]).field(bytes),
                Text::Arguments(words, format) => words.add_to(recipe.raw(&[b'a', *format as u8]), build)?,
            },
            ActionKind::Template { substitutions, .. } => add_pairs(recipe.raw(b"t"), substitutions),
            ActionKind::Symlink(LinkTarget::Path(text)) => _ = recipe.raw(b"p").field(text.as_str()),
            ActionKind::Symlink(LinkTarget::Artifact { target, must_be_executable }) => {
                recipe.raw(&[b'l', (*must_be_executable).into()]).field(target.path().as_str()).digest(&build.place);
            }
            ActionKind::Runfiles(tree) => {
                recipe.raw(&[b'r', tree.legacy_external.into(), tree.runfiles.python_init_files.into()]);
                recipe
                    .field(tree.workspace_name.as_str())
                    .field(tree.repo_mapping.map_or("", |file| file.path().as_str()));
                for links in [&tree.runfiles.symlinks, &tree.runfiles.root_symlinks] {
                    add_pairs(recipe, &links.to_vec().into_iter().map(|(at, to)| (at, to.path())).collect::<Vec<_>>());
                }
                recipe.digest(&build.place);
                // A tree of links does not change with what they lead to.
                inputs.contents = 0;
            }
            ActionKind::WorkspaceStatus | ActionKind::Fail(_) => {}
        }
        Ok(Self { recipe: fingerprint(recipe), inputs, ..key })
    }

    pub fn parts(&self) -> [Fingerprint; 5] {
        [self.recipe, self.environment, self.tool, self.inputs.names, self.inputs.contents]
    }

    pub fn from_parts([recipe, environment, tool, names, contents]: [Fingerprint; 5]) -> Self {
        Self { recipe, environment, tool, inputs: SetKey { names, contents } }
    }
}

fn add_pairs(hasher: &mut Hasher, pairs: &[(Name, Name)]) {
    hasher.number(pairs.len() as u64);
    pairs.iter().for_each(|(name, value)| _ = hasher.field(name.as_str()).field(value.as_str()));
}

fn environment_fingerprint(environment: &Environment) -> Fingerprint {
    let hasher = &mut Hasher::default();
    environment.resolve().iter().for_each(|(name, value)| _ = hasher.field(name.as_str()).field(value.as_str()));
    fingerprint(hasher)
}

/// The identities of the programs that actions take from the machine.
#[derive(Default)]
pub struct Tools {
    /// By the program's path; the second is for when it drives a C++ toolchain, the third for when it compiles.
    known: [RwLock<NameMap<Digest>>; 3],
}

impl Tools {
    /// The zero digest for a program among the inputs, unless it compiles.
    pub fn identify(&self, action: &Action, spawn: &Spawn, files: &Files) -> Digest {
        let first_word = spawn.command.parts.first().and_then(|part| match part {
            Part::Word(word) => Some(word),
            Part::Words(words) => words.first(),
            _ => None,
        });
        let program = match first_word {
            // A wrapper among the inputs still calls the system's compiler.
            Some(word) if word.starts_with('/') || word.contains('/') && spawn.header_scan.is_some() => *word,
            Some(word) if !word.contains('/') => {
                let search_path = spawn.environment.resolve().get(&name!("PATH")).map_or(DEFAULT_PATH, Name::as_str);
                let Some(found) = find_program(word, search_path) else { return Digest::default() };
                name(&found.to_string_lossy())
            }
            _ => return Digest::default(),
        };
        let is_driver = action.mnemonic == "CppCompile" || action.mnemonic == "CppLink";
        let known = &self.known[if spawn.header_scan.is_some() { 2 } else { usize::from(is_driver) }];
        if let Some(digest) = known.read().get(&program) {
            return *digest;
        }
        let mut known = known.write();
        *known.entry(program).or_insert_with(|| {
            let mut hasher = Hasher::default();
            let mut helpers = if is_driver { helpers_of(&program) } else { Vec::new() };
            let folders = spawn.header_scan.iter().flat_map(|scan| scan.builtin_include_dirs.iter());
            helpers.extend(folders.flat_map(|folder| compilers_with_headers_in(folder)));
            let programs = [program].into_iter().chain(helpers.iter().map(|helper| name(helper)));
            let programs = programs.filter(|path| path.starts_with('/'));
            programs.filter_map(|path| files.content(path).ok()).for_each(|content| content.add_to(&mut hasher));
            hasher.finish()
        })
    }
}

/// A compiler keeps headers of its own, which give it away behind any wrapper.
fn compilers_with_headers_in(folder: &str) -> Vec<String> {
    let Some(home) = folder.strip_suffix("/include") else { return Vec::new() };
    if let Some((prefix, _)) = home.split_once("/lib/clang/") {
        return vec![format!("{prefix}/bin/clang")];
    }
    let homes = home.contains("/gcc/").then(|| [home.to_owned(), home.replace("/lib/gcc/", "/libexec/gcc/")]);
    homes.into_iter().flatten().flat_map(|home| ["cc1", "cc1plus"].map(|name| format!("{home}/{name}"))).collect()
}

/// Where a compiler driver's assembler, linkers and compilers proper would be. They are upgraded apart from it.
fn helpers_of(driver: &str) -> Vec<String> {
    let beside = ["as", "ld", "ld.gold", "ld.lld", "ld.mold"].map(|helper| paths::join(paths::dirname(driver), helper));
    let entries = |folder: std::path::PathBuf| {
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let prefix = std::path::Path::new(paths::dirname(paths::dirname(driver)));
    let versions = ["lib/gcc", "libexec/gcc"].into_iter().flat_map(|top| entries(prefix.join(top))).flat_map(entries);
    let mut proper: Vec<_> = versions
        .flat_map(|folder| ["cc1", "cc1plus"].map(|name| folder.join(name).to_string_lossy().into_owned()))
        .collect();
    proper.sort_unstable();
    beside.into_iter().chain(proper).collect()
}
