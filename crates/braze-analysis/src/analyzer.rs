//! Analyses each target once in each configuration, when it is first asked for, from any thread.

use std::fmt;
use std::sync::{Arc, OnceLock};

use braze_core::observed::Observer;
use braze_core::{Artifact, Depset, Dialect, Error, Label, Name, OnceMap, PackageId, Result, error, name, pool};
use braze_load::{Cfg, Loader, TargetKind};
use braze_options::stage::Loading;
use braze_options::{Invocation, flag};
use parking_lot::Mutex;

use crate::aspects::Aspects;
use crate::config::Configurations;
use crate::providers::Providers;
use crate::rules::package_group::PackageSpecification;
use crate::toolchains::Resolver;
use crate::workspace_status::WorkspaceStatus;
use crate::{Config, ConfiguredTarget, Incompatibility, Languages, Role, Target, setup};

pub struct Analyzer {
    pub loader: &'static Loader,
    pub invocation: Invocation<Loading>,
    /// What runs genrules and shell actions.
    pub shell: Name,
    pub(crate) languages: Languages,
    pub(crate) configurations: Configurations,
    pub(crate) resolver: Resolver,
    pub(crate) aspects: Aspects,
    pub(crate) status: OnceLock<WorkspaceStatus>,
    /// A target fails with the error of its first bad dependency. Under `--keep_going`, those of its others are here.
    pub(crate) further_errors: Mutex<Vec<Error>>,
    targets: OnceMap<Key, Target>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub label: Label,
    pub config: Option<Config>,
    /// A toolchain builds its own tools for the platform that it was chosen for.
    pub execution_platform: Option<Label>,
    /// The rule's own transition has been applied to `config`.
    is_transitioned: bool,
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

impl Analyzer {
    pub fn new(invocation: &Invocation, observer: Arc<Observer>, languages: Languages) -> Result<&'static Self> {
        let analyzer = Self::unprepared(invocation, observer, languages)?;
        analyzer.loader.prepare().map_err(|error| analyzer.loader.repos.explain_failure(error))?;
        Ok(analyzer)
    }

    /// For a caller that wants the loader even if [`Loader::prepare`], which it must call, fails.
    pub fn unprepared(invocation: &Invocation, observer: Arc<Observer>, languages: Languages) -> Result<&'static Self> {
        let invocation = invocation.for_analysis();
        let shell = invocation.flags[flag::SHELL_EXECUTABLE].clone();
        let shell = shell.or_else(|| observer.variable("BAZEL_SH")).map_or(name!("/bin/bash"), |path| name(&path));
        Ok(Box::leak(Box::new(Self {
            loader: setup::loader(&invocation, observer, languages)?,
            invocation,
            shell,
            languages,
            configurations: Configurations::default(),
            resolver: Resolver::default(),
            aspects: Aspects::default(),
            status: OnceLock::new(),
            further_errors: Mutex::default(),
            targets: OnceMap::new("dependency graph"),
        })))
    }

    pub fn dialect(&self) -> Dialect {
        self.invocation.dialect
    }

    pub(crate) fn language_of_fragment(&self, fragment: &str) -> Option<&'static dyn crate::Language> {
        self.languages.iter().copied().find(|language| language.fragment_name() == fragment)
    }

    /// The main repository's folder in runfiles trees.
    pub fn workspace_name(&self) -> Result<Name> {
        Ok(self.loader.repos.workspace_name())
    }

    /// Reads a label from the command line.
    pub fn flag_label(&self, text: &str) -> Result<Label> {
        Label::parse(text, PackageId::new("", ""), self.loader.repos.mapping(name!(""))?)
    }

    pub fn configured(&'static self, label: Label, config: Config) -> Result<Target> {
        self.get(self.loader.target(label)?, Key::new(label, config))
    }

    /// Starts to analyse a target if a core is free.
    pub fn prefetch(&'static self, label: Label, config: Config) {
        let key = Key::new(label, config);
        if !self.targets.is_started(&key) {
            pool::spawn(move || {
                // Whoever needs the target reports the error, and knows where it was named.
                if let Ok(declared) = self.loader.target(label) {
                    let key = self.settle(declared, key);
                    self.targets.prefetch(&key, || self.analyse(declared, key));
                }
            });
        }
    }

    pub fn target_count(&self) -> usize {
        self.targets.count()
    }

    pub(crate) fn get(&'static self, declared: &'static braze_load::Target, key: Key) -> Result<Target> {
        let key = self.settle(declared, key);
        self.targets.get(&key, || self.analyse(declared, key))
    }

    /// Drops from a key what cannot matter to its target, so that all who ask share one node.
    fn settle(&'static self, declared: &braze_load::Target, key: Key) -> Key {
        match declared.kind {
            TargetKind::Rule(rule) if rule.class.cfgs().any(|cfg| cfg == Cfg::NoConfig) => {
                Key::new(key.label, self.blank_config())
            }
            TargetKind::Rule(_) | TargetKind::OutputFile(_) => key,
            _ => Key { label: key.label, config: None, execution_platform: None, is_transitioned: false },
        }
    }

    fn analyse(&'static self, declared: &'static braze_load::Target, key: Key) -> Result<Target> {
        let plain = || ConfiguredTarget::new(declared, None, Role::Plain);
        let result = match (&declared.kind, key.config) {
            (TargetKind::Rule(rule), Some(config)) => {
                let transitions =
                    || rule.class.cfgs().filter_map(|cfg| if let Cfg::Starlark(it) = cfg { Some(it) } else { None });
                if key.is_transitioned || transitions().next().is_none() {
                    self.analyse_rule(declared, rule, config, key.execution_platform).map(ConfiguredTarget::leak)
                } else {
                    let config =
                        transitions().try_fold(config, |config, it| self.incoming_transition(it, rule, config))?;
                    self.get(declared, Key { config: Some(config), is_transitioned: true, ..key })
                }
            }
            (TargetKind::OutputFile(rule), Some(config)) => output_of(self.configured(rule.label, config)?, declared),
            (TargetKind::SourceFile, _) => {
                let providers = Providers::of_plain_files(Depset::single(Artifact::source(key.label)));
                Ok(ConfiguredTarget { providers, ..plain() }.leak())
            }
            (TargetKind::PackageGroup(_), _) => {
                let providers = Providers::default().with(PackageSpecification::new(self.loader, key.label))?;
                Ok(ConfiguredTarget { providers, ..plain() }.leak())
            }
            _ => Ok(plain().leak()),
        };
        result.map_err(|error| error.at(declared.location))
    }
}

fn output_of(rule: Target, declared: &'static braze_load::Target) -> Result<Target> {
    let mut output = ConfiguredTarget::new(declared, rule.config, Role::Output { rule });
    if rule.incompatibility.is_some() {
        return Ok(output.incompatible(Incompatibility::Through(rule))?.leak());
    }
    if let Some(failures) = rule.providers.get(crate::providers::ANALYSIS_FAILURE_INFO.id()) {
        output.providers.add(failures.clone())?;
        return Ok(output.leak());
    }
    let mut outputs = rule.details.iter().flat_map(|details| &details.outputs);
    let found = outputs.find(|(label, _)| *label == declared.label);
    let (_, file) = found.ok_or_else(|| error!("{rule} does not make {}", declared.label))?;
    output.providers = Providers::of_plain_files(Depset::single(*file));
    output.validations = rule.validations.clone();
    Ok(output.leak())
}
