//! The steps from a loaded rule to a configured target.

use std::sync::Arc;

use braze_core::{Label, Result, name};
use braze_load::{Implementation, Rule};

use crate::attributes::{Attributes, Dependency};
use crate::context::{RuleContext, Subject};
use crate::providers::Providers;
use crate::rules::{NativeRule, alias};
use crate::select::Conditions;
use crate::toolchains::ExecContext;
use crate::{Analyzer, Config, ConfiguredTarget, Incompatibility, Role, compatibility, failures, starlark};

pub fn analyse(
    analyzer: &'static Analyzer,
    declared: &'static braze_load::Target,
    rule: &'static Rule,
    config: Config,
    execution_platform: Option<Label>,
) -> Result<ConfiguredTarget> {
    let bare = || ConfiguredTarget::new(declared, Some(config), Role::Rule);
    let conditions = Conditions::of(analyzer.graph, rule, config)?;
    if let Some(reason) = compatibility::unmet_constraints(analyzer.graph, rule, &conditions, config)? {
        return bare().incompatible(reason);
    }
    let mut attributes = conditions.choose(rule)?;
    let subject = Subject { analyzer, declared, rule, config, aspect: None };
    let exec = subject.complete(&mut attributes, execution_platform)?;
    if let Some(dep) = attributes.deps.iter().find(|dep| dep.target.incompatibility.is_some()) {
        return bare().incompatible(Incompatibility::Through(dep.target));
    }
    if let Some(inherited) = failures::of_dependencies(config, &attributes)? {
        return Ok(ConfiguredTarget { providers: Providers::default().with(inherited)?, ..bare() });
    }
    let hidden = conditions.targets.into_iter().map(|target| Dependency::hidden(name!("$config_dependencies"), target));
    let result = run(subject, attributes, exec, hidden.collect());
    failures::recover(result, bare())
}

fn run(
    subject: Subject,
    attributes: Attributes,
    exec: ExecContext,
    hidden: Vec<Dependency>,
) -> Result<ConfiguredTarget> {
    subject.check_dependencies(&attributes).map_err(|error| subject.blame(error))?;
    let ctx = Arc::new(RuleContext::new(subject, attributes, exec, None)?);
    let class = subject.rule.class;
    for (group, _) in ctx.attr("exec_properties").string_pairs().filter_map(|(key, _)| key.split_once('.')) {
        if class.name() != "platform" {
            ctx.exec.toolchains(Some(name(group))).map_err(|error| ctx.in_attribute("exec_properties", error))?;
        }
    }
    if class.native_implementation::<alias::Alias>().is_some() {
        return alias::forward(&ctx, hidden).map_err(|error| subject.blame(error));
    }
    let providers = match (&class.implementation, class.native_implementation::<NativeRule>()) {
        (Implementation::Starlark(function), _) => starlark::run_implementation(&ctx, function, None),
        (_, Some(NativeRule(implementation))) => implementation(&ctx),
        (_, None) => {
            let repo = subject.rule.label.name;
            ctx.warn(format_args!("it only declares a repository, whose targets are those such as @{repo}//:all"));
            Ok(Providers::default())
        }
    };
    providers.and_then(|providers| ctx.finish(providers, Role::Rule, hidden)).map_err(|error| subject.blame(error))
}
