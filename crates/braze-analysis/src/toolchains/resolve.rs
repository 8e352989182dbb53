//! Picks an execution platform and toolchains from those that are registered.
//!
//! Registrations are read in order and only until one fits, so the repositories of later ones are never fetched.

use std::fmt;
use std::sync::Arc;

use braze_core::{Error, Label, OnceMap, PackageId, Result, bail, error, name, report};
use braze_load::{Rule, TargetPattern, ToolchainRequirement};
use braze_options::flag;
use braze_starlark::{Object, ProviderDef, ProviderId};

use super::{ConstraintValue, Platform, ResolvedToolchain, Toolchains};
use crate::graph::{Graph, Key};
use crate::providers::TOOLCHAIN_INFO;
use crate::{Config, Languages, select};

static DECLARED_TOOLCHAIN_INFO: ProviderDef = ProviderDef::opaque("DeclaredToolchainInfo");

/// What a `toolchain` rule provides.
pub struct DeclaredToolchain {
    pub toolchain_type: Label,
    pub implementation: Label,
    pub exec_constraints: Vec<ConstraintValue>,
    pub target_constraints: Vec<ConstraintValue>,
    pub settings_match: bool,
    /// It runs wherever the constraints of the target platform hold.
    pub follows_target_platform: bool,
}

impl Object for DeclaredToolchain {
    fn type_name(&self) -> &'static str {
        "DeclaredToolchainInfo"
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(DECLARED_TOOLCHAIN_INFO.id())
    }
}

impl DeclaredToolchain {
    /// Why it is passed over; `None` if it fits both platforms.
    fn misfit(&self, execution: &Platform, target: &Platform) -> Option<String> {
        let lacking = |platform: &Platform, wanted: &[ConstraintValue]| {
            let value = wanted.iter().find(|value| !platform.has(value))?;
            Some(format!("the platform {} lacks {}", platform.label, value.label))
        };
        if !self.settings_match {
            return Some("its target_settings do not match".to_owned());
        }
        let on_execution = if self.follows_target_platform { &target.constraints } else { &self.exec_constraints };
        lacking(target, &self.target_constraints).or_else(|| lacking(execution, on_execution))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub config: Config,
    pub types: Vec<ToolchainRequirement>,
    pub constraints: Vec<Label>,
    pub forced_platform: Option<Label>,
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the toolchains for [{}]", listed(self.types.iter().map(|required| required.toolchain_type)))
    }
}

fn listed(labels: impl Iterator<Item = Label>) -> String {
    labels.map(|label| label.to_string()).collect::<Vec<_>>().join(", ")
}

pub(crate) struct Resolver {
    pub(super) graph: &'static Graph,
    pub(super) languages: Languages,
    resolved: OnceMap<Request, &'static Toolchains>,
}

/// A platform, and for each requested type the toolchain that fits it.
type Candidate = (Arc<Platform>, Vec<Option<Label>>);

impl Resolver {
    pub fn new(graph: &'static Graph, languages: Languages) -> Self {
        Self { graph, languages, resolved: OnceMap::new("dependency graph") }
    }

    pub(super) fn resolve(&self, request: Request) -> Result<&'static Toolchains> {
        self.resolved.get(&request, || {
            let config = request.config;
            let types =
                request.types.iter().map(|required| Ok(self.graph.configured(required.toolchain_type, config)?.label));
            let types = types.collect::<Result<Vec<_>>>()?;
            let (execution_platform, chosen) = self.choose(&request, &types)?;
            let mut resolved = Vec::new();
            for ((required, toolchain_type), label) in request.types.iter().zip(types).zip(chosen) {
                let target =
                    label.map(|label| self.toolchain_target(label, config, &execution_platform)).transpose()?;
                resolved.push(ResolvedToolchain {
                    requested_type: required.toolchain_type,
                    toolchain_type,
                    target,
                    execution_platform: execution_platform.clone(),
                });
            }
            Ok(&*Box::leak(Box::new(Toolchains { execution_platform, resolved })))
        })
    }

    fn toolchain_target(&self, label: Label, config: Config, platform: &Platform) -> Result<crate::Target> {
        let mut key = Key::new(label, config);
        // The first platform is the default, and leaving it out shares the node with those who name the target directly.
        let first = self.execution_platforms(config)?.into_iter().next();
        if first.is_none_or(|first| first.label != platform.label) {
            key.execution_platform = Some(platform.label);
        }
        self.graph.loader.repos.refuse_stub(name!("toolchain"), label)?;
        let target = self.graph.get(self.graph.loader.target(label)?, key)?;
        if target.incompatibility.is_some() {
            return Err(target.incompatibility_error().context("a toolchain was chosen that cannot be built"));
        }
        if !target.providers.has(TOOLCHAIN_INFO.id()) {
            bail!("the toolchain {label} does not provide ToolchainInfo");
        }
        Ok(target)
    }

    /// The first platform with all mandatory toolchains and the most optional ones.
    fn choose(&self, request: &Request, types: &[Label]) -> Result<Candidate> {
        let config = request.config;
        let constraints = request.constraints.iter().map(|label| self.graph.constraint_value(*label, config));
        let constraints = constraints.collect::<Result<Vec<_>>>()?;
        let mut platforms = self.execution_platforms(config)?;
        platforms.retain(|platform| constraints.iter().all(|value| platform.has(value)));
        platforms.retain(|platform| platform.allowed_toolchain_types.is_none() || !types.is_empty());
        platforms.sort_by_key(|platform| Some(platform.label) != request.forced_platform);
        let is_unused = |toolchain_type| self.languages.iter().any(|it| it.bypasses_resolution(toolchain_type, config));
        let mut best: Option<Candidate> = None;
        let mut lacking = Vec::new();
        for platform in platforms {
            let find =
                |wanted: &Label| if is_unused(*wanted) { Ok(None) } else { self.first_fit(*wanted, &platform, config) };
            let chosen = types.iter().map(find).collect::<Result<Vec<_>>>()?;
            let absent = || (0..types.len()).filter(|index| chosen[*index].is_none() && !is_unused(types[*index]));
            lacking = absent().filter(|index| request.types[*index].mandatory).map(|index| types[index]).collect();
            if !lacking.is_empty() {
                continue;
            }
            if absent().next().is_none() || Some(platform.label) == request.forced_platform {
                return Ok((platform, chosen));
            }
            let count = |chosen: &[Option<Label>]| chosen.iter().flatten().count();
            if best.as_ref().is_none_or(|(_, so_far)| count(&chosen) > count(so_far)) {
                best = Some((platform, chosen));
            }
        }
        best.ok_or_else(|| self.no_fit(request, &lacking))
    }

    fn no_fit(&self, request: &Request, lacking: &[Label]) -> Error {
        if lacking.is_empty() {
            return error!("no execution platform has the constraints {}", listed(request.constraints.iter().copied()))
                .with_hint("add one with --extra_execution_platforms or register_execution_platforms()");
        }
        for label in lacking {
            let rule = self.graph.loader.target(*label).ok().and_then(|target| target.rule());
            if rule.is_none_or(|rule| rule.class.name() != "toolchain_type")
                && !self.graph.loader.repos.is_stub(label.repo)
            {
                return error!(
                    "Target {label} was referenced as a toolchain type, but does not provide ToolchainTypeInfo"
                )
                .with_hint("name a toolchain_type");
            }
        }
        let platform = self.graph.target_platform(request.config).map(|it| it.label.to_string()).unwrap_or_default();
        error!("No matching toolchains found for types {}", listed(lacking.iter().copied())).with_hint(format!(
            "add one that fits the platform {platform} with --extra_toolchains or register_toolchains()"
        ))
    }

    fn first_fit(&self, toolchain_type: Label, execution: &Platform, config: Config) -> Result<Option<Label>> {
        let target = self.graph.target_platform(config)?;
        let is_explained = config.flags.is_explicit(flag::TOOLCHAIN_RESOLUTION_DEBUG)
            && config.flags[flag::TOOLCHAIN_RESOLUTION_DEBUG].takes(&toolchain_type.to_string());
        let explain = |step: fmt::Arguments| {
            if is_explained {
                report::info(format_args!("ToolchainResolution: {toolchain_type}: {step}"));
            }
        };
        if execution.allowed_toolchain_types.as_ref().is_some_and(|allowed| !allowed.contains(&toolchain_type)) {
            explain(format_args!("{} does not list it in allowed_toolchain_types", execution.label));
            return Ok(None);
        }
        let mut extra = self.flag_patterns(&config.flags[flag::EXTRA_TOOLCHAINS])?;
        if config.flags.dialect().major >= 7 {
            extra.reverse();
        }
        for pattern in extra.into_iter().chain(self.graph.loader.repos.registered_toolchains()) {
            for rule in self.registered_rules(&pattern, "toolchain")? {
                // Most are of another type, and their conditions and constraints need not even load.
                if let Some(declared_type) = rule.get("toolchain_type").as_label()
                    && declared_type != toolchain_type
                    && self.graph.configured(declared_type, config)?.label != toolchain_type
                {
                    continue;
                }
                let Some(declared) = self.graph.configured(rule.label, config)?.providers.native::<DeclaredToolchain>()
                else {
                    bail!("invalid registered toolchain '{}': it is not a toolchain() target", rule.label);
                };
                if declared.toolchain_type != toolchain_type {
                    continue;
                }
                match declared.misfit(execution, target) {
                    Some(misfit) => explain(format_args!("rejected {}: {misfit}", declared.implementation)),
                    None => {
                        explain(format_args!("selected {} to run on {}", declared.implementation, execution.label));
                        return Ok(Some(declared.implementation));
                    }
                }
            }
        }
        explain(format_args!("no toolchain runs on {} and builds for {}", execution.label, target.label));
        Ok(None)
    }

    fn execution_platforms(&self, config: Config) -> Result<Vec<Arc<Platform>>> {
        let mut platforms = Vec::new();
        let extra = self.flag_patterns(&config.flags[flag::EXTRA_EXECUTION_PLATFORMS])?;
        for pattern in extra.into_iter().chain(self.graph.loader.repos.registered_execution_platforms()) {
            for rule in self.registered_rules(&pattern, "platform")? {
                let platform = self.graph.platform(rule.label)?;
                let mut is_usable = true;
                for label in &platform.required_settings {
                    let setting = self.graph.configured(*label, config)?;
                    is_usable &= select::met_criteria(self.graph, setting, config)?.is_some();
                }
                if is_usable {
                    platforms.push(platform);
                }
            }
        }
        platforms.push(self.graph.host_platform(config)?);
        Ok(platforms)
    }

    fn flag_patterns(&self, written: &[String]) -> Result<Vec<TargetPattern>> {
        let mapping = self.graph.loader.repos.mapping(name!(""))?;
        let parse = |text: &String| TargetPattern::parse(text, PackageId::new("", ""), mapping);
        written.iter().map(parse).collect()
    }

    /// The rule that a pattern names, or those of this kind among what its wildcard matches, sorted.
    fn registered_rules(&self, pattern: &TargetPattern, kind: &str) -> Result<Vec<&'static Rule>> {
        if self.graph.loader.repos.is_lost_to_stand_by(pattern.repo())? {
            return Ok(Vec::new());
        }
        let matches = self.graph.loader.expand(std::slice::from_ref(pattern));
        if let Some(error) = matches.errors.into_iter().next() {
            return Err(error);
        }
        let wanted = |found: &braze_load::Match| {
            found.target.rule().filter(|rule| found.is_explicit || rule.class.name() == kind)
        };
        let mut rules: Vec<_> = matches.targets.iter().filter_map(wanted).collect();
        rules.sort_by_key(|rule| rule.label);
        Ok(rules)
    }
}
