//! What `add_all` and `add_joined` stand for, turned into words only when an action is needed.

use std::cell::Cell;
use std::sync::Arc;

use braze_core::{Artifact, Location, Name, Result, bail};
use braze_graph::{Expand, Trees};
use braze_starlark::{Args, Object, Semantics, Thread, Value, methods};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

/// A format string with exactly one `%s`.
pub struct Template {
    before: String,
    after: String,
}

impl Template {
    pub fn named(args: &mut Args, parameter: &'static str) -> Result<Option<Self>> {
        args.named(parameter)?.map(|text| Self::parse(text, parameter)).transpose()
    }

    pub fn parse(text: String, parameter: &str) -> Result<Self> {
        let mut pieces = vec![String::new()];
        let mut chars = text.chars();
        let mut is_valid = true;
        while let Some(c) = chars.next() {
            let last = pieces.len() - 1;
            match (c, (c == '%').then(|| chars.next()).flatten()) {
                ('%', Some('s')) => pieces.push(String::new()),
                ('%', escaped) if escaped != Some('%') => is_valid = false,
                _ => pieces[last].push(c),
            }
        }
        match <[String; 2]>::try_from(pieces) {
            Ok([before, after]) if is_valid => Ok(Self { before, after }),
            _ => bail!(
                "Invalid value for parameter \"{parameter}\": Expected string with a single \"%s\", got \"{text}\""
            ),
        }
    }

    pub fn apply(template: Option<&Self>, word: String) -> String {
        match template {
            Some(Self { before, after }) => [before, word.as_str(), after].concat(),
            None => word,
        }
    }
}

pub enum Joining {
    Apart { before_each: Option<String>, last: Option<String> },
    Joined { separator: String, template: Option<Template> },
}

pub struct Vector {
    pub flag: Option<Name>,
    /// A tuple or a depset.
    pub values: Value,
    pub map_each: Option<Value>,
    pub template: Option<Template>,
    pub joining: Joining,
    pub omit_if_empty: bool,
    pub uniquify: bool,
    pub expand_directories: bool,
    pub semantics: Semantics,
    pub location: Location,
}

/// How a value reads on a command line.
pub fn stringify(value: &Value, semantics: Semantics) -> String {
    match value {
        Value::Str(text) => text.to_string(),
        Value::File(file) => file.path().to_string(),
        Value::Label(label) => label.to_string(),
        Value::Bool(truth) => truth.to_string(),
        other => match other.downcast::<braze_starlark::Root>() {
            Some(root) => root.0.to_string(),
            None => Thread::new(semantics).str(other),
        },
    }
}

/// The strings that a `map_each` function returned.
pub fn mapped_words(result: Value) -> Result<Vec<String>> {
    match result {
        Value::None => Ok(Vec::new()),
        Value::Str(word) => Ok(vec![word.to_string()]),
        other => other.unpack("the result of map_each, which must be None, a string or a list of strings"),
    }
}

pub fn remove_repeats(words: &mut Vec<String>) {
    let mut seen = FxHashSet::default();
    words.retain(|word| seen.insert(word.clone()));
}

impl Vector {
    fn elements(&self) -> Vec<Value> {
        match &self.values {
            Value::Depset(depset) => depset.to_vec(),
            tuple => tuple.to_vec().unwrap_or_default(),
        }
    }

    pub fn directories(&self) -> Vec<Artifact> {
        let elements = if self.expand_directories { self.elements() } else { Vec::new() };
        elements.iter().filter_map(Value::as_file).filter(|file| file.is_tree()).collect()
    }

    fn wants_expander(&self) -> bool {
        matches!(&self.map_each, Some(Value::Function(function)) if function.parameter_names().len() >= 2)
    }

    fn mapped(&self, trees: &dyn Trees) -> Result<Vec<String>> {
        let elements = self.elements().into_iter().flat_map(|element| {
            let tree = element.as_file().filter(|file| self.expand_directories && file.is_tree());
            let files = tree.and_then(|tree| trees.files(tree));
            files.map_or_else(|| vec![element], |files| files.into_iter().map(Value::from).collect())
        });
        let Some(function) = &self.map_each else {
            return Ok(elements.map(|element| stringify(&element, self.semantics)).collect());
        };
        let expander = self.wants_expander().then(Arc::<DirectoryExpander>::default);
        let mut words = Vec::new();
        for element in elements {
            let result = loop {
                let arguments = [element.clone()].into_iter().chain(expander.clone().map(Value::from));
                let result = Thread::new(self.semantics).call(function, arguments, Vec::new());
                if !expander.as_ref().is_some_and(|expander| expander.look_up_wanted(trees)) {
                    break result?;
                }
            };
            words.extend(mapped_words(result)?);
        }
        Ok(words)
    }
}

impl Expand for Vector {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        let mut mapped = self.mapped(trees).map_err(|error| error.at(self.location))?;
        if self.uniquify {
            remove_repeats(&mut mapped);
        }
        if mapped.is_empty() && self.omit_if_empty {
            return Ok(());
        }
        words.extend(self.flag.map(|flag| flag.to_string()));
        let formatted = mapped.into_iter().map(|word| Template::apply(self.template.as_ref(), word));
        match &self.joining {
            Joining::Apart { before_each, last } => {
                words.extend(formatted.flat_map(|word| before_each.clone().into_iter().chain([word])));
                words.extend(last.clone());
            }
            Joining::Joined { separator, template } => {
                words.push(Template::apply(template.as_ref(), formatted.collect::<Vec<_>>().join(separator)));
            }
        }
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        if !self.directories().is_empty() {
            return true;
        }
        // A function may take an expander and never meet a directory, as is usual for module maps. So it is tried.
        let watch = WatchForTrees::default();
        self.wants_expander() && (self.mapped(&watch).is_err() || watch.was_asked.get())
    }
}

#[derive(Default)]
struct WatchForTrees {
    was_asked: Cell<bool>,
}

impl Trees for WatchForTrees {
    fn files(&self, _tree: Artifact) -> Option<Vec<Artifact>> {
        self.was_asked.set(true);
        None
    }
}

/// The second argument of a `map_each` function.
///
/// A Starlark value cannot borrow the executor's view of the disk. So on meeting a new directory it notes that and
/// fails, and the function, which has no side effects, is called again once the directory has been looked up.
#[derive(Default)]
struct DirectoryExpander {
    known: Mutex<FxHashMap<Artifact, Vec<Artifact>>>,
    wanted: Mutex<Option<Artifact>>,
}

impl DirectoryExpander {
    fn expand(&self, _: &mut Thread, args: Args) -> Result<Vec<Artifact>> {
        let file: Artifact = args.single("file")?;
        if !file.is_tree() {
            return Ok(vec![file]);
        }
        if let Some(files) = self.known.lock().get(&file) {
            return Ok(files.clone());
        }
        *self.wanted.lock() = Some(file);
        bail!("the contents of {file} are not known yet")
    }

    /// Returns whether a directory was wanted.
    fn look_up_wanted(&self, trees: &dyn Trees) -> bool {
        let Some(tree) = self.wanted.lock().take() else { return false };
        self.known.lock().insert(tree, trees.files(tree).unwrap_or_else(|| vec![tree]));
        true
    }
}

impl Object for DirectoryExpander {
    fn type_name(&self) -> &'static str {
        "DirectoryExpander"
    }

    methods!(expand);
}
