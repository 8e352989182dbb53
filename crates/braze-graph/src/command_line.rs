//! Command lines that stay shared structure until somebody needs the words.

use std::sync::Arc;

use braze_core::{Artifact, Digest, Hasher, Name, Result, shell};

#[derive(Clone, Default)]
pub struct CommandLine {
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub enum Part {
    Word(Name),
    Words(Arc<[Name]>),
    Deferred(Arc<dyn Expand>),
    ParamFile(Box<ParamFile>),
}

/// Words that are worked out only for actions that are run or queried, which most declared actions never are.
pub trait Expand: Send + Sync {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()>;

    /// Whether the words depend on the contents of a generated directory, and so are unknown until that is built.
    fn reads_trees(&self) -> bool {
        false
    }

    /// The digest of the words, if it is at hand without expanding them.
    fn known_digest(&self) -> Option<Digest> {
        None
    }
}

pub(crate) fn digest_of_words(words: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Digest {
    let mut hasher = Hasher::default();
    for word in words {
        hasher.field(word);
    }
    hasher.finish()
}

/// Knows the files inside generated directories.
pub trait Trees {
    /// The files below `tree`, sorted; `None` while it is not built, when the directory stands for itself.
    fn files(&self, tree: Artifact) -> Option<Vec<Artifact>>;
}

/// For expanding before anything is built.
pub struct NoTrees;

impl Trees for NoTrees {
    fn files(&self, _tree: Artifact) -> Option<Vec<Artifact>> {
        None
    }
}

/// Words that go into a file, with one word naming that file in their place.
#[derive(Clone)]
pub struct ParamFile {
    pub words: CommandLine,
    pub format: ParamFormat,
    /// The word that replaces them, with `%s` for the file's path.
    pub flag: Name,
    /// The file is not used while the command has at most this many bytes. With `None` it always is.
    pub inline_up_to: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamFormat {
    Multiline,
    Shell,
    /// Backslashes before what GCC's `@file` reader would split on.
    Gcc,
    /// Only `--flag=value` words go into the file; the others stay on the command line.
    FlagPerLine,
}

impl ParamFormat {
    pub fn render(self, words: &[String]) -> String {
        let mut text = String::new();
        for word in words {
            match self {
                Self::Multiline | Self::FlagPerLine => text.push_str(word),
                Self::Shell => text.push_str(&shell::quote(word)),
                Self::Gcc if word.is_empty() => text.push_str("''"),
                Self::Gcc => {
                    for c in word.chars() {
                        if c.is_ascii_whitespace() || "'\"\\".contains(c) {
                            text.push('\\');
                        }
                        text.push(c);
                    }
                }
            }
            text.push('\n');
        }
        text
    }
}

/// A command line ready to run.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Expanded {
    pub words: Vec<String>,
    /// Paths under the execution root, with the text that must be there while the command runs.
    pub param_files: Vec<(String, String)>,
}

impl CommandLine {
    pub fn from_words<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> Self {
        Self { parts: vec![Part::Words(words.into_iter().map(|word| Name::from(word.as_ref())).collect())] }
    }

    pub fn reads_trees(&self) -> bool {
        self.parts.iter().any(|part| match part {
            Part::Word(_) | Part::Words(_) => false,
            Part::Deferred(deferred) => deferred.reads_trees(),
            Part::ParamFile(file) => file.words.reads_trees(),
        })
    }

    /// Adds all that decides the words and the params files.
    pub fn add_to(&self, hasher: &mut Hasher, trees: &dyn Trees) -> Result<()> {
        hasher.number(self.parts.len() as u64);
        for part in &self.parts {
            match part {
                Part::Word(word) => _ = hasher.raw(b"w").field(word.as_str()),
                Part::Deferred(deferred) if let Some(digest) = deferred.known_digest() => {
                    hasher.raw(b"d").digest(&digest);
                }
                Part::Words(_) | Part::Deferred(_) => {
                    let mut words = Vec::new();
                    part.append_words(trees, &mut words)?;
                    hasher.raw(b"d").digest(&digest_of_words(words));
                }
                Part::ParamFile(file) => {
                    hasher.raw(&[b'p', file.format as u8, file.inline_up_to.is_some().into()]);
                    hasher.number(file.inline_up_to.unwrap_or(0) as u64).field(file.flag.as_str());
                    file.words.add_to(hasher, trees)?;
                }
            }
        }
        Ok(())
    }

    /// Every word in place, as if there were no params files.
    pub fn all_words(&self, trees: &dyn Trees) -> Result<Vec<String>> {
        let mut words = Vec::new();
        self.parts.iter().try_for_each(|part| part.append_words(trees, &mut words))?;
        Ok(words)
    }

    /// The words to run. Params files are named after `first_output`.
    pub fn expand(&self, trees: &dyn Trees, first_output: Artifact) -> Result<Expanded> {
        let mut expanded = Expanded::default();
        let length = |words: &[String]| words.iter().map(|word| word.len() + 1).sum::<usize>();
        for part in &self.parts {
            let Part::ParamFile(file) = part else {
                part.append_words(trees, &mut expanded.words)?;
                continue;
            };
            let words = file.words.all_words(trees)?;
            if file.inline_up_to.is_some_and(|limit| length(&expanded.words) + length(&words) <= limit) {
                expanded.words.extend(words);
                continue;
            }
            let (inside, outside): (Vec<_>, Vec<_>) =
                words.into_iter().partition(|word| file.format != ParamFormat::FlagPerLine || word.starts_with("--"));
            let path = format!("{first_output}-{}.params", expanded.param_files.len());
            expanded.words.push(file.flag.replacen("%s", &path, 1));
            expanded.words.extend(outside);
            expanded.param_files.push((path, file.format.render(&inside)));
        }
        Ok(expanded)
    }
}

impl Part {
    fn append_words(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        match self {
            Self::Word(word) => words.push(word.to_string()),
            Self::Words(shared) => words.extend(shared.iter().map(Name::to_string)),
            Self::Deferred(deferred) => deferred.expand(trees, words)?,
            Self::ParamFile(file) => words.extend(file.words.all_words(trees)?),
        }
        Ok(())
    }
}
