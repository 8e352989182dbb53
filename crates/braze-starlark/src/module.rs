//! Files: parsed into programs, and evaluated into modules.

use std::sync::Arc;

use braze_core::{Label, Location, Name, NameMap, RepoMapping, Result};

use crate::syntax::{self, Code, Expr, ExprKind, GlobalName, Origin, Statement};
use crate::{Globals, Thread, Value, eval, text};

/// Decides which statements a file may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Build,
    Bzl,
    Workspace,
    /// MODULE.bazel and REPO.bazel.
    Module,
}

/// What the functions of a file know about it.
pub struct FileInfo {
    pub path: Name,
    pub label: Label,
    pub mapping: RepoMapping,
}

impl FileInfo {
    pub fn parse_label(&self, text: &str) -> Result<Label> {
        Label::parse(text, self.label.package_id(), &self.mapping)
    }
}

/// A `load` statement.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// The label, as written.
    pub module: Name,
    pub location: Location,
    /// Its place in [`Program::loads`].
    pub index: usize,
}

/// A parsed file. It can be evaluated any number of times.
pub struct Program {
    pub(crate) path: Name,
    pub(crate) kind: FileKind,
    pub(crate) loads: Vec<Load>,
    pub(crate) globals: Vec<GlobalName>,
    pub(crate) top_level: Code,
}

/// Parses a file. `path` is how messages name it.
pub fn parse(path: Name, source: &[u8], kind: FileKind) -> Result<Program> {
    syntax::parse(path, &text::from_source(path, source)?, kind)
}

impl Program {
    pub fn loads(&self) -> &[Load] {
        &self.loads
    }

    /// What its `load` statements bind, given the modules that they name.
    pub fn loaded_values(&self, modules: &[Module]) -> Vec<(Name, Value)> {
        let mut values = Vec::new();
        for statement in &self.top_level.body {
            let Statement::Load(load, symbols) = statement else { continue };
            for (target, original) in symbols {
                if let ExprKind::Variable(variable) = &target.kind {
                    values.extend(modules[load.index].import(*original).map(|value| (variable.name, value)));
                }
            }
        }
        values
    }

    /// The names that the file uses and neither defines nor loads.
    pub fn predeclared_names(&self) -> impl Iterator<Item = Name> {
        self.globals.iter().filter(|global| global.origin == Origin::Predeclared).map(|global| global.variable.name)
    }

    /// The statements that are a call with `name = "literal"`: where each is, and the name.
    pub fn named_calls(&self) -> impl Iterator<Item = (Location, Name)> {
        self.top_level.body.iter().filter_map(|statement| {
            let Statement::Expression(Expr { position, kind: ExprKind::Call(call) }) = statement else { return None };
            match &call.named.iter().find(|(keyword, _)| *keyword == "name")?.1.kind {
                ExprKind::Constant(Value::Str(text)) => Some((position.in_file(self.path), Name::from(text))),
                _ => None,
            }
        })
    }

    /// Runs the file, which is known by `label` and reads other labels through `mapping`.
    ///
    /// It sees `globals`, and behind them the core language with `depset`, `select`, `struct`, `provider`, `Label`,
    /// `json` and `proto`. `load` is called as each `load` statement is reached.
    pub fn evaluate(
        &self,
        thread: &mut Thread,
        label: Label,
        mapping: RepoMapping,
        globals: &Globals,
        load: &mut dyn FnMut(&Load) -> Result<Module>,
    ) -> Result<Module> {
        // Every frame and function refers to this, from any thread, so it is not reference-counted.
        let file = Box::leak(Box::new(FileInfo { path: self.path, label, mapping }));
        let values = eval::run_file(self, thread, file, globals, load)?;
        Ok(Module(Arc::new(ModuleData { file, values, make_up: None })))
    }
}

/// The frozen globals of an evaluated file. Cloning is cheap.
#[derive(Clone)]
pub struct Module(Arc<ModuleData>);

struct ModuleData {
    file: &'static FileInfo,
    values: NameMap<Value>,
    make_up: Option<Box<dyn Fn(Name) -> Value + Send + Sync>>,
}

impl Module {
    /// A file from which any symbol can be loaded.
    pub fn with_any_symbol(file: FileInfo, make_up: impl Fn(Name) -> Value + Send + Sync + 'static) -> Self {
        let (file, values) = (Box::leak(Box::new(file)), NameMap::default());
        Module(Arc::new(ModuleData { file, values, make_up: Some(Box::new(make_up)) }))
    }

    /// What a `load` statement gets.
    pub(crate) fn import(&self, name: Name) -> Option<Value> {
        self.get(name).cloned().or_else(|| Some(self.0.make_up.as_ref()?(name)))
    }

    pub fn file(&self) -> &'static FileInfo {
        self.0.file
    }

    /// A global, even a private one. What a .bzl file loaded is not among its globals; in other files it is.
    pub fn get(&self, name: Name) -> Option<&Value> {
        self.0.values.get(&name)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Name, &Value)> {
        self.0.values.iter().map(|(name, value)| (*name, value))
    }
}
