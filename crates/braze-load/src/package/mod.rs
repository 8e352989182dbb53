//! Loaded packages and their targets. They live forever and never change.

mod rule;
mod visibility;

use std::path::PathBuf;

use braze_core::{Label, Location, Name, PackageId, RepoMapping};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub use self::rule::{Output, Rule};
pub use self::visibility::{PackageGroup, PackageSpec, Visibility};
use crate::{AttrValue, LabelContext};

pub struct Package {
    pub id: PackageId,
    /// The package's folder on disk.
    pub folder: PathBuf,
    pub build_file: Label,
    pub mapping: &'static RepoMapping,
    pub defaults: PackageDefaults,
    /// The .bzl files that the BUILD file itself loads; [`crate::Loader::bzl_loads`] has theirs.
    pub loads: Vec<Label>,
    pub(crate) targets: IndexMap<Name, Target, FxBuildHasher>,
}

impl Package {
    /// In the order of their declaration; source files that are only mentioned come last.
    pub fn targets(&self) -> impl ExactSizeIterator<Item = &Target> {
        self.targets.values()
    }

    pub fn find(&self, name: Name) -> Option<&Target> {
        self.targets.get(&name)
    }

    pub fn label_context(&self) -> LabelContext<'static> {
        LabelContext { package: self.id, mapping: self.mapping }
    }
}

/// What `package()` and REPO.bazel say.
#[derive(Clone, Default)]
pub struct PackageDefaults {
    pub visibility: Option<Visibility>,
    pub features: Vec<Name>,
    /// Defaults of attributes, by name. [`Rule::get`] already takes them into account.
    pub attrs: Vec<(Name, AttrValue)>,
}

pub struct Target {
    pub label: Label,
    /// The line of the BUILD file, even for what a macro declares.
    pub location: Location,
    /// With the package's default applied.
    pub visibility: Visibility,
    pub kind: TargetKind,
}

pub enum TargetKind {
    Rule(&'static Rule),
    SourceFile,
    /// A file that this rule makes.
    OutputFile(&'static Rule),
    PackageGroup(Box<PackageGroup>),
    EnvironmentGroup(Box<EnvironmentGroup>),
}

pub struct EnvironmentGroup {
    pub environments: Vec<Label>,
    pub defaults: Vec<Label>,
}

impl Target {
    /// The rule that it is; `None` for that rule's outputs.
    pub fn rule(&self) -> Option<&'static Rule> {
        if let TargetKind::Rule(rule) = self.kind { Some(rule) } else { None }
    }

    /// As `query --output=label_kind` has it: `cc_library rule`, `source file`.
    pub fn kind_name(&self) -> String {
        match &self.kind {
            TargetKind::Rule(rule) => format!("{} rule", rule.class.name()),
            TargetKind::SourceFile => "source file".to_owned(),
            TargetKind::OutputFile(_) => "generated file".to_owned(),
            TargetKind::PackageGroup(_) => "package group".to_owned(),
            TargetKind::EnvironmentGroup(_) => "environment group".to_owned(),
        }
    }
}
