//! Chooses the branches of `select()`.

use braze_core::{Error, Label, Name, Result, bail, error};
use braze_load::{AttrValue, Rule, Selector, default_condition};
use braze_starlark::{Object, ProviderDef, ProviderId};
use rustc_hash::FxHashMap;

use crate::attributes::Attributes;
use crate::checks::check_visible;
use crate::toolchains::ConstraintValue;
use crate::{Config, ConfiguredTarget, Graph, Role, Target};

/// One thing that a condition asks of the configuration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Criterion {
    Flag(Name, Name),
    Setting(Label, Name),
    Constraint(Label),
}

/// What a `config_setting` provides.
#[derive(Clone)]
pub struct ConfigMatch {
    pub matches: bool,
    pub criteria: Vec<Criterion>,
}

static CONFIG_MATCHING_PROVIDER: ProviderDef = ProviderDef::opaque("ConfigMatchingProvider");

impl Object for ConfigMatch {
    fn type_name(&self) -> &'static str {
        "ConfigMatchingProvider"
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CONFIG_MATCHING_PROVIDER.id())
    }
}

/// The criteria of a `config_setting` or `constraint_value`, if the configuration meets them.
pub(crate) fn met_criteria(graph: &Graph, condition: Target, config: Config) -> Result<Option<Vec<Criterion>>> {
    if let Some(setting) = condition.providers.native::<ConfigMatch>() {
        return Ok(setting.matches.then(|| setting.criteria.clone()));
    }
    let Some(value) = condition.providers.native::<ConstraintValue>() else {
        bail!("{condition} is not a valid select() condition: it is neither a config_setting nor a constraint_value");
    };
    Ok(graph.target_platform(config)?.has(value).then(|| vec![Criterion::Constraint(value.label)]))
}

/// The conditions of one rule.
pub struct Conditions {
    pub targets: Vec<Target>,
    /// The criteria of those that hold.
    met: FxHashMap<Label, Vec<Criterion>>,
}

impl Conditions {
    pub fn of(graph: &'static Graph, rule: &Rule, config: Config) -> Result<Self> {
        let labels = rule.conditions();
        for label in labels.iter().skip(1) {
            graph.prefetch(*label, config);
        }
        let in_select =
            |error: Error| error.context_if_unplaced(format_args!("in a select() of {}", rule.label), rule.location);
        let evaluate = |label: Label| {
            let condition = graph.configured(label, config)?;
            if config.checks_condition_visibility {
                // While settings are public by default, an alias of one neither hides nor exposes it.
                let heeds_aliases = graph.loader.options.config_setting_private_default_visibility;
                check_visible(graph.loader, if heeds_aliases { condition } else { condition.actual() }.declared, rule)?;
            }
            Ok((condition, met_criteria(graph, condition, config)?))
        };
        let mut conditions = Self { targets: Vec::new(), met: FxHashMap::default() };
        for label in labels {
            match evaluate(label) {
                Ok((condition, criteria)) => {
                    conditions.targets.push(condition);
                    if let Some(criteria) = criteria {
                        conditions.met.insert(condition.requested_label(), criteria);
                    }
                }
                // A survey guesses that the condition does not hold, and goes on to find what else is missing.
                Err(_) if graph.loader.repos.is_surveying() => {
                    let declared = graph.loader.target(label)?;
                    conditions.targets.push(ConfiguredTarget::new(declared, None, Role::Plain).leak());
                }
                Err(error) => return Err(in_select(error)),
            }
        }
        Ok(conditions)
    }

    /// The rule's attributes with every `select()` resolved.
    pub fn choose(&self, rule: &'static Rule) -> Result<Attributes> {
        let mut attributes = Attributes::new(&rule.class.attrs, Some(rule));
        for (attr, value) in rule.stored_attrs().filter(|(_, value)| value.has_select()) {
            let resolved = self.resolve(rule, &attr.name, value)?;
            attributes.chosen.extend(rule.class.attrs.index_of(&attr.name).map(|index| (index, resolved)));
        }
        Ok(attributes)
    }

    pub fn resolve(&self, rule: &Rule, attribute: &str, value: &AttrValue) -> Result<AttrValue> {
        value.resolve(&mut |selector| self.branch(rule, attribute, selector)).map_err(|error| error.at(rule.location))
    }

    fn branch(&self, rule: &Rule, attribute: &str, selector: &Selector) -> Result<usize> {
        let branches = selector.branches.iter().enumerate();
        let met: Vec<_> = branches.filter_map(|(index, (key, _))| Some((index, self.met.get(key)?))).collect();
        let refines = |more: &[Criterion], less: &[Criterion]| {
            more.len() > less.len() && less.iter().all(|criterion| more.contains(criterion))
        };
        let unrefined = met.iter().filter(|(_, own)| !met.iter().any(|(_, other)| refines(other, own)));
        let best: Vec<usize> = unrefined.map(|(index, _)| *index).collect();
        let listed = |indices: &mut dyn Iterator<Item = usize>| -> String {
            indices.map(|index| format!("\n    {}", selector.branches[index].0)).collect()
        };
        let label = rule.label;
        let Some(first) = best.first().copied() else {
            return selector.branches.iter().position(|(key, _)| *key == default_condition()).ok_or_else(|| {
                let problem =
                    format!("configurable attribute \"{attribute}\" in {label} doesn't match this configuration");
                match selector.no_match_error.as_str() {
                    "" => error!("{problem}. Conditions checked:{}", listed(&mut (0..selector.branches.len())))
                        .with_hint("pass the flags that one of them asks for, or add a //conditions:default branch"),
                    message => error!("{problem}: {message}"),
                }
            });
        };
        if best.iter().all(|index| selector.branches[*index].1 == selector.branches[first].1) {
            return Ok(first);
        }
        let conditions = listed(&mut best.into_iter());
        Err(error!("Illegal ambiguous match on configurable attribute \"{attribute}\" in {label}:{conditions}")
            .with_hint("make one condition a special case of the others, or give their branches the same value"))
    }
}
