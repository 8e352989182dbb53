//! What the implementation of a rule or an aspect works with, whether it is written in Rust or in Starlark.

mod actions;
mod expand;
mod finish;
mod make_variables;
mod program;
mod repo_mapping;
mod runfiles;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use braze_core::{Artifact, ArtifactKind, Depset, Error, Label, Name, Result, name};
use braze_graph::{Action, Owner};
use braze_load::{AttrValue, Package, Rule};
use braze_options::flag;
use parking_lot::Mutex;

pub use self::expand::{Expander, PathStyle};
pub use self::runfiles::RunfilesKind;
use crate::aspects::Aspect;
use crate::attributes::Attributes;
use crate::providers::FilesToRun;
use crate::toolchains::{ExecContext, Toolchains};
use crate::{Analyzer, Config, Target};

/// A rule that is being analysed, or an aspect on it.
#[derive(Clone, Copy)]
pub struct Subject {
    pub analyzer: &'static Analyzer,
    pub declared: &'static braze_load::Target,
    pub rule: &'static Rule,
    pub config: Config,
    pub aspect: Option<&'static Aspect>,
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(aspect) = self.aspect {
            write!(f, "{} aspect on ", aspect.class)?;
        }
        write!(f, "{} rule {}", self.rule.class.name(), self.rule.label)
    }
}

impl Subject {
    pub fn in_attribute(&self, attribute: &str, error: Error) -> Error {
        error.context_if_unplaced(format_args!("in {attribute} attribute of {self}"), self.rule.location)
    }

    /// Says whose error it is. One from Starlark keeps its own place, and gets the rule's as its outermost frame.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match (error.location(), error.frames().is_empty()) {
            (None, _) => error.context(format_args!("in {self}")).at(self.rule.location),
            (Some(_), true) => error,
            (Some(_), false) => {
                error.with_frame(braze_core::Frame { function: name(&self.to_string()), location: self.rule.location })
            }
        }
    }
}

/// What an aspect sees of the rule that it is applied to.
pub struct AspectView {
    pub base: Target,
    /// With the aspect applied to the dependencies that it follows.
    pub rule_attributes: Arc<Attributes>,
    /// The same for the toolchains of each exec group, if it follows any.
    pub rule_toolchains: Vec<(Option<Name>, &'static Toolchains)>,
    /// The aspects that it sees, and last itself.
    pub path: &'static [&'static Aspect],
}

pub struct RuleContext {
    pub analyzer: &'static Analyzer,
    pub label: Label,
    pub config: Config,
    pub subject: Subject,
    pub package: &'static Package,
    /// For an aspect, its own.
    pub attributes: Arc<Attributes>,
    pub aspect_view: Option<AspectView>,
    pub(crate) exec: ExecContext,
    pub(crate) outputs: Vec<(Label, Artifact)>,
    owner: OnceLock<Arc<Owner>>,
    actions: Mutex<Vec<Arc<Action>>>,
    /// Declared files, each of which must get an action.
    promised: Mutex<Vec<Artifact>>,
    is_finished: AtomicBool,
}

impl RuleContext {
    pub(crate) fn new(
        subject: Subject,
        attributes: Attributes,
        exec: ExecContext,
        aspect_view: Option<AspectView>,
    ) -> Result<Self> {
        let Subject { analyzer, rule, config, .. } = subject;
        let mut ctx = Self {
            analyzer,
            label: rule.label,
            config,
            subject,
            package: analyzer.loader.package(rule.label.package_id())?,
            attributes: Arc::new(attributes),
            aspect_view,
            exec,
            outputs: Vec::new(),
            owner: OnceLock::new(),
            actions: Mutex::default(),
            promised: Mutex::default(),
            is_finished: AtomicBool::new(false),
        };
        if subject.aspect.is_none() {
            let declare = |label: Label| (label, ctx.declare(&label.name, ArtifactKind::File));
            ctx.outputs = rule.outputs.iter().map(|output| declare(output.label)).collect();
        }
        Ok(ctx)
    }

    pub fn rule(&self) -> &'static Rule {
        self.subject.rule
    }

    pub fn rule_class_name(&self) -> Name {
        name(self.rule().class.name())
    }

    /// The rule's attributes, even when this is the context of an aspect.
    pub fn rule_attributes(&self) -> &Arc<Attributes> {
        self.aspect_view.as_ref().map_or(&self.attributes, |view| &view.rule_attributes)
    }

    pub fn in_attribute(&self, attribute: &str, error: Error) -> Error {
        self.subject.in_attribute(attribute, error)
    }

    /// Like Bazel, stays quiet about other people's repositories, unless `--output_filter` chooses the targets.
    pub fn warn(&self, message: impl fmt::Display) {
        let Analyzer { invocation, loader, .. } = self.subject.analyzer;
        let is_wanted = match invocation.flags.observed(flag::OUTPUT_FILTER, &loader.observer) {
            Some(filter) => filter.matches_or_warn(&self.label.to_string()),
            None => self.label.repo.is_empty(),
        };
        if is_wanted {
            braze_core::report::warning(format_args!("{}: in {}: {message}", self.rule().location, self.subject));
        }
    }

    /// Reads a label as the rule's BUILD file would.
    pub fn parse_label(&self, text: &str) -> Result<Label> {
        self.package.label_context().parse(text)
    }

    pub fn toolchains(&self) -> Result<&'static Toolchains> {
        self.exec.toolchains(None)
    }

    /// The features that are asked for, and those that are turned off, by flags, the package and the rule.
    pub fn features(&self) -> (BTreeSet<Name>, BTreeSet<Name>) {
        let (mut enabled, mut disabled) = (BTreeSet::new(), BTreeSet::new());
        for level in [&self.package.defaults.features[..], self.rule_attributes().get("features").as_strings()] {
            let (off, on): (Vec<Name>, Vec<Name>) = level.iter().partition(|feature| feature.starts_with('-'));
            disabled.retain(|feature| !on.contains(feature));
            enabled.extend(on);
            disabled.extend(off.iter().map(|feature| name(&feature[1..])));
        }
        for feature in &self.config.flags[flag::FEATURES] {
            match feature.strip_prefix('-') {
                Some(off) => disabled.insert(name(off)),
                None => enabled.insert(name(feature)),
            };
        }
        (&enabled - &disabled, disabled)
    }
}

/// Each gives an empty value for an attribute that the rule lacks.
impl RuleContext {
    pub fn attr(&self, attribute: &str) -> &AttrValue {
        self.attributes.get(attribute)
    }

    pub fn strings(&self, attribute: &str) -> &[Name] {
        self.attr(attribute).as_strings()
    }

    pub fn string_dict(&self, attribute: &str) -> Vec<(Name, Name)> {
        self.attr(attribute).string_pairs().map(|(key, value)| (name(key), name(value))).collect()
    }

    pub fn deps(&self, attribute: &str) -> impl Iterator<Item = Target> + Clone + use<'_> {
        self.attributes.edges(attribute).iter().map(|dep| dep.target)
    }

    pub fn dep(&self, attribute: &str) -> Option<Target> {
        self.deps(attribute).next()
    }

    /// The files of all the attribute's targets.
    pub fn file_set(&self, attribute: &str) -> Depset<Artifact> {
        Depset::union(self.deps(attribute).map(|dep| dep.files().clone()))
    }

    pub fn files(&self, attribute: &str) -> Vec<Artifact> {
        self.file_set(attribute).to_vec()
    }

    /// The files that an output attribute lists, or the implicit output with this key.
    pub fn outputs(&self, key: &str) -> Vec<Artifact> {
        let outputs = self.rule().outputs.iter().zip(&self.outputs);
        outputs.filter(|(output, _)| output.key == key).map(|(_, (_, file))| *file).collect()
    }

    /// How to run `file`, if it is the program of a target in an executable attribute.
    pub fn program_of(&self, file: Artifact) -> Option<Arc<FilesToRun>> {
        for attributes in [&self.attributes, self.rule_attributes()] {
            let is_executable = |name: Name| attributes.definitions.find(&name).is_some_and(|attr| attr.executable);
            for dep in &attributes.deps {
                if dep.target.providers.default.executable == Some(file) && is_executable(dep.attribute) {
                    return Some(dep.target.providers.default.files_to_run());
                }
            }
        }
        None
    }
}
