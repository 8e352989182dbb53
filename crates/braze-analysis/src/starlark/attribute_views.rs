//! `ctx.attr`, `ctx.files`, `ctx.file`, `ctx.executable` and `ctx.split_attr`. Each field is made when it is first read.

use std::sync::Arc;

use braze_core::{Depset, Label, Name, NameMap, Result, name};
use braze_load::{Attr, AttrKind, AttrValue, Cfg};
use braze_starlark::{Object, Printer, Value};
use indexmap::{IndexMap, IndexSet};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::TargetValue;
use crate::attributes::{Attributes, Dependency};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Attr,
    Files,
    File,
    Executable,
    SplitAttr,
}

impl View {
    fn shows(self, attr: &Attr) -> bool {
        match self {
            Self::Attr => true,
            Self::Files => attr.is_dependency(),
            Self::File => attr.is_dependency() && attr.single_file,
            Self::Executable => attr.is_dependency() && attr.executable,
            Self::SplitAttr => attr.is_dependency() && matches!(attr.cfg, Cfg::Starlark(_)),
        }
    }

    pub fn value(self, attributes: &Attributes, attr: &Attr) -> Value {
        let edges = attributes.edges(&attr.name);
        let first = edges.first().map(|edge| edge.target);
        let written = attributes.get(&attr.name);
        match self {
            Self::Attr if !attr.is_dependency() => written.to_value(),
            // A transition may split, so even a single label stands for a list.
            Self::Attr if attr.kind == AttrKind::Label && matches!(attr.cfg, Cfg::Starlark(_)) => target_list(edges),
            Self::Attr => with_targets(attr, written, edges),
            Self::Files => Depset::union(edges.iter().map(|edge| edge.target.files().clone())).to_vec().into(),
            Self::File => first.and_then(|target| target.files().only_element()).into(),
            Self::Executable => first.and_then(|target| target.providers.default.files_to_run().executable).into(),
            Self::SplitAttr => {
                let mut by_key: IndexMap<Option<Name>, Vec<Dependency>> = IndexMap::new();
                for edge in edges {
                    by_key.entry(edge.split).or_default().push(*edge);
                }
                Value::dict(by_key.into_iter().map(|(key, edges)| (key, with_targets(attr, written, &edges))))
            }
        }
    }
}

fn target_list(edges: &[Dependency]) -> Value {
    let targets = edges.iter().map(|edge| edge.target);
    if edges.iter().all(|edge| edge.split.is_none()) {
        return Value::list(targets.map(TargetValue));
    }
    // The sides of a split share their source files, and may be the same configuration.
    Value::list(targets.collect::<IndexSet<_>>().into_iter().map(TargetValue))
}

fn with_targets(attr: &Attr, written: &AttrValue, edges: &[Dependency]) -> Value {
    if attr.kind == AttrKind::LabelList {
        return target_list(edges);
    }
    let mut by_label = FxHashMap::default();
    for edge in edges {
        by_label.entry(edge.target.requested_label()).or_insert(TargetValue(edge.target));
    }
    let target = |label: Label| Value::from(by_label.get(&label).copied());
    written.to_value_with(&target, false)
}

pub struct AttributeView {
    attributes: Arc<Attributes>,
    view: View,
    made: Mutex<NameMap<Value>>,
}

impl AttributeView {
    pub fn new(attributes: Arc<Attributes>, view: View) -> Self {
        Self { attributes, view, made: Mutex::default() }
    }
}

impl Object for AttributeView {
    fn type_name(&self) -> &'static str {
        "struct"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        let definitions = self.attributes.definitions;
        let renamed = || (name == name!("package_metadata")).then(|| definitions.find("applicable_licenses"))?;
        let attr = definitions.find(&name).or_else(renamed).filter(|attr| self.view.shows(attr));
        Ok(attr.map(|attr| {
            self.made.lock().entry(name).or_insert_with(|| self.view.value(&self.attributes, attr).frozen()).clone()
        }))
    }

    fn attr_names(&self) -> Vec<Name> {
        let shown = self.attributes.definitions.iter().filter(|attr| self.view.shows(attr));
        let mut names: Vec<Name> = shown.map(|attr| attr.name).collect();
        if names.contains(&name!("applicable_licenses")) && !names.contains(&name!("package_metadata")) {
            names.push(name!("package_metadata"));
        }
        names
    }

    fn missing_attr_message(&self, name: Name) -> Option<String> {
        let (field, condition) = match self.view {
            View::Attr => ("attr", "a rule attribute"),
            View::Files => ("files", "a label or label_list attribute"),
            View::File => ("file", "a label attribute with allow_single_file"),
            View::Executable => ("executable", "a label attribute with executable = True"),
            View::SplitAttr => ("split_attr", "an attribute with a transition"),
        };
        Some(format!("No attribute '{name}' in {field}. Make sure that there is {condition} of this name."))
    }

    fn write_repr(&self, out: &mut Printer) {
        let mut names = self.attr_names();
        names.sort_unstable();
        let fields = names.into_iter().filter_map(|name| Some((name, self.get_attr(name).ok()??)));
        out.repr(&braze_starlark::Struct::new(fields).into());
    }
}
