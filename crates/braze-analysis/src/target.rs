//! The nodes of the analysed graph.

use std::fmt;
use std::sync::Arc;

use braze_core::{Artifact, Depset, Label, Name, RepoMapping};
use braze_graph::{Action, Coverage, Environment, Owner, Pairs};

use crate::aspects::Aspect;
use crate::attributes::{Attributes, Dependency};
use crate::providers::Providers;
use crate::{Config, Incompatibility};

/// Analysed targets live forever and are compared by identity.
pub type Target = &'static ConfiguredTarget;

pub struct ConfiguredTarget {
    /// What rules see as its label: for an alias, that of the target behind it.
    pub label: Label,
    /// The target that was asked for.
    pub declared: &'static braze_load::Target,
    /// `None` for source files and package groups.
    pub config: Option<Config>,
    pub role: Role,
    pub providers: Providers,
    pub incompatibility: Option<Incompatibility>,
    /// The `_validation` outputs of this target and of those that it is built from.
    pub validations: Depset<Artifact>,
    /// For a rule or an aspect that ran.
    pub details: Option<Box<Details>>,
}

#[derive(Clone, Copy)]
pub enum Role {
    /// A source file, or a group of packages or environments.
    Plain,
    Rule,
    Output {
        rule: Target,
    },
    /// `actual` is at the end of the chain.
    Alias {
        actual: Target,
    },
    /// What one aspect returned.
    Aspect {
        base: Target,
        aspect: &'static Aspect,
    },
    /// A target as it is seen through an attribute that asks for aspects.
    WithAspects {
        base: Target,
        aspects: &'static [Target],
    },
}

/// What running a rule or an aspect left behind.
pub struct Details {
    pub attributes: Arc<Attributes>,
    /// Conditions of `select()`, and toolchains.
    pub hidden_deps: Vec<Dependency>,
    pub actions: Vec<Arc<Action>>,
    /// The files that are targets of their own.
    pub outputs: Vec<(Label, Artifact)>,
    pub run: Option<Box<RunDetails>>,
    /// For a toolchain, the execution platform that it was chosen for, unless that is the first.
    pub forced_platform: Option<Label>,
    /// The repositories of this target and of all that it depends on, sorted; empty without Bzlmod.
    pub repositories: Repositories,
}

pub type Repositories = Arc<[(Name, &'static RepoMapping)]>;

/// How a program or test is started.
pub struct RunDetails {
    pub owner: Arc<Owner>,
    pub arguments: Vec<Name>,
    pub environment: Environment,
    pub requirements: Pairs,
    pub exec_properties: Pairs,
    pub coverage: Option<Coverage>,
}

impl ConfiguredTarget {
    pub(crate) fn new(declared: &'static braze_load::Target, config: Option<Config>, role: Role) -> Self {
        let (providers, validations) = Default::default();
        let label = declared.label;
        Self { label, declared, config, role, providers, incompatibility: None, validations, details: None }
    }

    pub(crate) fn leak(self) -> Target {
        Box::leak(Box::new(self))
    }

    /// The label by which it was named, even if that is an alias.
    pub fn requested_label(&self) -> Label {
        self.declared.label
    }

    pub fn files(&self) -> &Depset<Artifact> {
        &self.providers.default.files
    }

    pub fn without_aspects(&'static self) -> Target {
        match self.role {
            Role::WithAspects { base, .. } => base,
            _ => self,
        }
    }

    /// What each aspect that is applied to it returned.
    pub fn aspects(&self) -> &'static [Target] {
        if let Role::WithAspects { aspects, .. } = self.role { aspects } else { &[] }
    }

    /// The target behind any aliases, without aspects.
    pub fn actual(&'static self) -> Target {
        let plain = self.without_aspects();
        if let Role::Alias { actual } = plain.role { actual } else { plain }
    }

    /// The rule behind any aliases; `None` for a file.
    pub fn rule(&'static self) -> Option<&'static braze_load::Rule> {
        self.actual().declared.rule()
    }

    /// Whether it is a source file or an output, rather than a rule that has files.
    pub fn is_file(&'static self) -> bool {
        use braze_load::TargetKind::{OutputFile, SourceFile};
        matches!(self.actual().declared.kind, SourceFile | OutputFile(_))
    }

    /// The values of a rule's attributes in its configuration, and the targets that they name.
    pub fn attributes(&'static self) -> Option<&'static Arc<Attributes>> {
        self.without_aspects().details.as_ref().map(|details| &details.attributes)
    }

    pub fn actions(&self) -> &[Arc<Action>] {
        self.details.as_ref().map_or(&[], |details| &details.actions)
    }

    /// Every node that this one was made from, through attributes or not.
    pub fn dependencies(&self) -> impl Iterator<Item = Target> {
        let base = match self.role {
            Role::Output { rule: base } | Role::Aspect { base, .. } | Role::WithAspects { base, .. } => Some(base),
            Role::Plain | Role::Rule | Role::Alias { .. } => None,
        };
        let edges = self.details.iter().flat_map(|details| details.attributes.deps.iter().chain(&details.hidden_deps));
        base.into_iter().chain(self.aspects().iter().copied()).chain(edges.map(|dep| dep.target))
    }
}

braze_load::compare_by_identity!(ConfiguredTarget);

impl fmt::Display for ConfiguredTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.requested_label().fmt(f)
    }
}
