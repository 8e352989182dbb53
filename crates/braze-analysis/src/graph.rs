//! The configured targets, each analysed once, when it is first asked for, from any thread.
//!
//! Analysis is recursive: a rule needs a configuration and toolchains, and those need the targets that declare
//! platforms. [`Graph`] is the one way back into that recursion, so the parts that it serves need not know the
//! [`crate::Analyzer`].

use std::fmt;
use std::sync::OnceLock;

use braze_core::{Label, OnceMap, Result, pool};
use braze_load::{Cfg, Loader, TargetKind};

use crate::{Config, Target};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub label: Label,
    pub config: Option<Config>,
    /// A toolchain builds its own tools for the platform that it was chosen for.
    pub execution_platform: Option<Label>,
    /// The rule's own transition has been applied to `config`.
    pub is_transitioned: bool,
}

impl Key {
    pub fn new(label: Label, config: Config) -> Self {
        Self { label, config: Some(config), execution_platform: None, is_transitioned: false }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label.fmt(f)
    }
}

/// Computes one node of the graph.
pub(crate) trait Analyse: Sync {
    fn analyse(&'static self, declared: &'static braze_load::Target, key: Key) -> Result<Target>;
}

pub struct Graph {
    pub(crate) loader: &'static Loader,
    /// For platforms, constraints and other targets that are the same everywhere.
    pub(crate) blank_config: Config,
    targets: OnceMap<Key, Target>,
    analyzer: OnceLock<&'static dyn Analyse>,
}

impl Graph {
    pub(crate) fn new(loader: &'static Loader, blank_config: Config) -> &'static Self {
        let targets = OnceMap::new("dependency graph");
        Box::leak(Box::new(Self { loader, blank_config, targets, analyzer: OnceLock::new() }))
    }

    /// Gives the graph its analyzer, which is made after it. No target may be asked for before.
    pub(crate) fn connect(&self, analyzer: &'static dyn Analyse) {
        self.analyzer.get_or_init(|| analyzer);
    }

    pub fn configured(&self, label: Label, config: Config) -> Result<Target> {
        self.get(self.loader.target(label)?, Key::new(label, config))
    }

    /// Starts to analyse a target if a core is free.
    pub fn prefetch(&'static self, label: Label, config: Config) {
        let key = Key::new(label, config);
        if self.targets.is_started(&key) {
            return;
        }
        pool::spawn(move || {
            // Whoever needs the target reports the error, and knows where it was named.
            if let Ok(declared) = self.loader.target(label) {
                let key = self.simplify(declared, key);
                self.targets.prefetch(&key, || self.analyse(declared, key));
            }
        });
    }

    pub(crate) fn count(&self) -> usize {
        self.targets.count()
    }

    pub(crate) fn get(&self, declared: &'static braze_load::Target, key: Key) -> Result<Target> {
        let key = self.simplify(declared, key);
        self.targets.get(&key, || self.analyse(declared, key))
    }

    fn analyse(&self, declared: &'static braze_load::Target, key: Key) -> Result<Target> {
        let analyzer = self.analyzer.get().expect("Analyzer::assemble connects the graph");
        analyzer.analyse(declared, key).map_err(|error| error.at(declared.location))
    }

    /// Drops from a key what cannot matter to its target, so that all who ask share one node.
    fn simplify(&self, declared: &braze_load::Target, key: Key) -> Key {
        match declared.kind {
            TargetKind::Rule(rule) if rule.class.cfgs().any(|cfg| cfg == Cfg::NoConfig) => {
                Key::new(key.label, self.blank_config)
            }
            TargetKind::Rule(_) | TargetKind::OutputFile(_) => key,
            _ => Key { label: key.label, config: None, execution_platform: None, is_transitioned: false },
        }
    }
}
