//! Puts the parts of analysis together, and turns a loaded target into a configured one.

use std::sync::Arc;

use braze_core::observed::Observer;
use braze_core::{Artifact, Depset, Dialect, Error, Name, Result, error};
use braze_load::{Cfg, Loader, Rule, TargetKind};
use braze_options::Invocation;
use braze_options::stage::Loading;
use braze_repo::Repositories;
use parking_lot::Mutex;

use crate::aspects::Aspects;
use crate::config::{Configuration, Configurations};
use crate::graph::{Analyse, Graph, Key};
use crate::providers::{ANALYSIS_FAILURE_INFO, Providers};
use crate::rules::package_group::PackageSpecification;
use crate::toolchains::Resolver;
use crate::{Attempt, Config, ConfiguredTarget, Incompatibility, Languages, Role, Target, analyse_rule, setup};

/// All that the implementation of a rule can reach. Each part uses only those above it.
pub struct Analyzer {
    pub invocation: &'static Invocation<Loading>,
    pub loader: &'static Loader,
    pub(crate) languages: Languages,
    /// What runs genrules and shell actions.
    pub shell: Name,
    pub graph: &'static Graph,
    pub configurations: Configurations,
    pub(crate) resolver: Resolver,
    pub(crate) aspects: Aspects,
    /// A target fails with the error of its first bad dependency. Under `--keep_going`, those of its others are here.
    pub(crate) further_errors: Mutex<Vec<Error>>,
    /// What the planner has found so far, for the build events of an analysis that fails and so leaves no plan.
    pub attempt: Mutex<Attempt>,
}

impl Analyzer {
    pub fn new(invocation: &Invocation, observer: Arc<Observer>, languages: Languages) -> Result<&'static Self> {
        let analyzer = Self::unprepared(invocation, observer, languages)?;
        analyzer.loader.prepare().map_err(|error| analyzer.loader.repos.explain_failure(error))?;
        Ok(analyzer)
    }

    /// For a caller that wants the loader even if [`Loader::prepare`], which it must call, fails.
    pub fn unprepared(invocation: &Invocation, observer: Arc<Observer>, languages: Languages) -> Result<&'static Self> {
        let analyzer = Self::assemble(invocation, observer, languages)?;
        Repositories::of(analyzer.loader).set_surveyor(crate::survey::surveyor(invocation, languages));
        Ok(analyzer)
    }

    pub(crate) fn assemble(
        invocation: &Invocation,
        observer: Arc<Observer>,
        languages: Languages,
    ) -> Result<&'static Self> {
        let invocation = &*Box::leak(Box::new(invocation.for_analysis()));
        let shell = setup::shell(invocation, &observer);
        let loader = setup::loader(invocation, observer, languages)?;
        let graph = Graph::new(loader, Configuration::blank(invocation, languages));
        let analyzer = &*Box::leak(Box::new(Self {
            invocation,
            loader,
            languages,
            shell,
            graph,
            configurations: Configurations::new(invocation, graph, languages),
            resolver: Resolver::new(graph, languages),
            aspects: Aspects::default(),
            further_errors: Mutex::default(),
            attempt: Mutex::default(),
        }));
        graph.connect(analyzer);
        Ok(analyzer)
    }

    pub fn dialect(&self) -> Dialect {
        self.invocation.dialect
    }

    /// A misuse of the command line that only the workspace can show: a flag that its rules cannot carry out.
    pub fn refusal_of_flags(&self) -> Result<Option<Error>> {
        self.languages.iter().find_map(|language| language.refusal_of_flags(self).transpose()).transpose()
    }

    /// The main repository's folder in runfiles trees.
    pub fn workspace_name(&self) -> Name {
        self.loader.repos.workspace_name()
    }

    /// The configuration after the rule's own transitions; `None` if it has none.
    fn transitioned(&self, rule: &'static Rule, config: Config) -> Result<Option<Config>> {
        let mut result = None;
        for cfg in rule.class.cfgs() {
            if let Cfg::Starlark(transition) = cfg {
                result = Some(self.configurations.incoming_transition(transition, rule, result.unwrap_or(config))?);
            }
        }
        Ok(result)
    }
}

impl Analyse for Analyzer {
    fn analyse(&'static self, declared: &'static braze_load::Target, key: Key) -> Result<Target> {
        let plain = |providers| ConfiguredTarget { providers, ..ConfiguredTarget::new(declared, None, Role::Plain) };
        let target = match (&declared.kind, key.config) {
            (TargetKind::Rule(rule), Some(config)) => {
                if !key.is_transitioned
                    && let Some(config) = self.transitioned(rule, config)?
                {
                    return self.graph.get(declared, Key { config: Some(config), is_transitioned: true, ..key });
                }
                analyse_rule::analyse(self, declared, rule, config, key.execution_platform)?
            }
            (TargetKind::OutputFile(rule), Some(config)) => {
                output_of(self.graph.configured(rule.label, config)?, declared)?
            }
            (TargetKind::SourceFile, _) => {
                plain(Providers::of_plain_files(Depset::single(Artifact::source(key.label))))
            }
            (TargetKind::PackageGroup(_), _) => {
                plain(Providers::default().with(PackageSpecification { loader: self.loader, group: key.label })?)
            }
            _ => plain(Providers::default()),
        };
        Ok(target.leak())
    }
}

fn output_of(rule: Target, declared: &'static braze_load::Target) -> Result<ConfiguredTarget> {
    let mut output = ConfiguredTarget::new(declared, rule.config, Role::Output { rule });
    if rule.incompatibility.is_some() {
        return output.incompatible(Incompatibility::Through(rule));
    }
    if let Some(failures) = rule.providers.get(ANALYSIS_FAILURE_INFO.id()) {
        output.providers.add(failures.clone())?;
        return Ok(output);
    }
    let mut outputs = rule.details.iter().flat_map(|details| &details.outputs);
    let found = outputs.find(|(label, _)| *label == declared.label);
    let (_, file) = found.ok_or_else(|| error!("{rule} does not make {}", declared.label))?;
    output.providers = Providers::of_plain_files(Depset::single(*file));
    output.validations = rule.validations.clone();
    Ok(output)
}
