//! Toolchain resolution: which platform a rule's actions run on, and with which toolchains.

mod constraints;
mod platforms;
mod resolve;

use std::sync::{Arc, OnceLock};

use braze_core::{Label, Name, Result, did_you_mean, error};
use braze_load::{ExecGroup, Implementation, Rule, ToolchainRequirement};
use braze_options::flag;

pub use self::constraints::{
    CONSTRAINT_SETTING_INFO, CONSTRAINT_VALUE_INFO, ConstraintSetting, ConstraintValue, PLATFORM_INFO, Platform,
};
use self::resolve::Request;
pub(crate) use self::resolve::{DeclaredToolchain, Resolver};
use crate::context::Subject;
use crate::{Analyzer, Config, Target};

/// The outcome for one set of actions.
#[derive(Clone)]
pub struct Toolchains {
    pub execution_platform: Arc<Platform>,
    pub resolved: Vec<ResolvedToolchain>,
}

#[derive(Clone)]
pub struct ResolvedToolchain {
    /// As the rule named it.
    pub requested_type: Label,
    /// The same without aliases.
    pub toolchain_type: Label,
    /// `None` for an optional type that no toolchain fits.
    pub target: Option<Target>,
    /// With automatic exec groups, each type has its own.
    pub execution_platform: Arc<Platform>,
}

impl Toolchains {
    /// `None` if the type was not asked for.
    pub fn find(&self, toolchain_type: Label) -> Option<&ResolvedToolchain> {
        self.resolved.iter().find(|found| [found.requested_type, found.toolchain_type].contains(&toolchain_type))
    }

    pub fn get(&self, toolchain_type: Label) -> Option<Target> {
        self.find(toolchain_type)?.target
    }

    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.resolved.iter().filter_map(|found| found.target)
    }
}

/// The execution groups of one rule or aspect. Each is resolved when it is first needed, which for most rules is never.
pub struct ExecContext {
    resolver: &'static Resolver,
    config: Config,
    /// Its attributes add constraints; `None` for an aspect.
    rule: Option<&'static Rule>,
    pub(crate) forced_platform: Option<Label>,
    /// Automatic exec groups: each type of toolchain of the default group is resolved by itself.
    resolves_types_apart: bool,
    /// The default group comes first, without a name.
    groups: Vec<(Option<Name>, &'static ExecGroup, OnceLock<&'static Toolchains>)>,
}

impl ExecContext {
    pub(crate) fn new(subject: Subject, forced_platform: Option<Label>) -> Self {
        let Subject { analyzer, rule, config, aspect, .. } = subject;
        let (attrs, default, named) = match aspect {
            Some(aspect) => (&aspect.class.attrs, &aspect.class.exec, &aspect.class.exec_groups),
            None => (&rule.class.attrs, &rule.class.exec, &rule.class.exec_groups),
        };
        let rule = aspect.is_none().then_some(rule);
        let named = named.iter().map(|(name, group)| (Some(*name), group));
        let groups = std::iter::once((None, default)).chain(named).map(|(name, group)| (name, group, OnceLock::new()));
        // A rule written in Rust has one type at most, whose tools all its actions run.
        let resolves_types_apart = !default.toolchains.is_empty()
            && rule.is_none_or(|rule| matches!(rule.class.implementation, Implementation::Starlark(_)))
            && match attrs.find("_use_auto_exec_groups") {
                Some(attr) => attr.default.as_bool(),
                None => config.flags[flag::INCOMPATIBLE_AUTO_EXEC_GROUPS],
            };
        let resolver = &analyzer.resolver;
        Self { resolver, config, rule, forced_platform, resolves_types_apart, groups: groups.collect() }
    }

    /// What a rule had while it was analysed.
    pub(crate) fn of_target(analyzer: &'static Analyzer, target: Target) -> Option<Self> {
        let declared = target.declared;
        let subject = Subject { analyzer, declared, rule: declared.rule()?, config: target.config?, aspect: None };
        Some(Self::new(subject, target.details.as_ref()?.forced_platform))
    }

    pub fn group_names(&self) -> Vec<Name> {
        self.groups.iter().filter_map(|(name, ..)| *name).collect()
    }

    pub fn toolchains(&self, group: Option<Name>) -> Result<&'static Toolchains> {
        let Some((_, definition, resolved)) = self.groups.iter().find(|(name, ..)| *name == group) else {
            return match group.unwrap_or_default().as_str() {
                // Groups that built-in rules have without declaring them.
                "test" | "default-exec-group" => self.toolchains(None),
                group if self.resolver.languages.iter().any(|it| it.implicit_exec_groups().contains(&group)) => {
                    self.toolchains(None)
                }
                unknown => Err(error!("there is no exec group named '{unknown}'")
                    .with_optional_hint(did_you_mean(unknown, self.group_names()))),
            };
        };
        if let Some(known) = resolved.get() {
            return Ok(known);
        }
        let types = self.types(group, definition)?;
        let mut constraints = [&definition.exec_compatible_with[..], self.rule_constraints(group)].concat();
        constraints.extend(self.flag_constraints(group)?);
        let request = Request { config: self.config, types, constraints, forced_platform: self.forced_platform };
        let is_apart = group.is_none() && self.resolves_types_apart;
        let toolchains = if is_apart { self.resolve_apart(request) } else { self.resolver.resolve(request) };
        let toolchains = toolchains.map_err(|error| match (error.location(), self.rule) {
            (None, Some(rule)) => {
                error.context(format_args!("While resolving toolchains for target {}", rule.label)).at(rule.location)
            }
            _ => error,
        })?;
        Ok(resolved.get_or_init(|| toolchains))
    }

    /// The group itself is then left without toolchains, and so runs on the first platform that meets its constraints.
    fn resolve_apart(&self, request: Request) -> Result<&'static Toolchains> {
        let mut all = self.resolver.resolve(Request { types: Vec::new(), ..request.clone() })?.clone();
        for required in &request.types {
            let constraints = [&request.constraints, self.type_constraints(required.toolchain_type)?].concat();
            let alone = self.resolver.resolve(Request { types: vec![*required], constraints, ..request.clone() })?;
            all.resolved.extend(alone.resolved.iter().cloned());
        }
        Ok(Box::leak(Box::new(all)))
    }

    /// In `exec_group_compatible_with`, an automatic group is named by its type's label.
    fn type_constraints(&self, toolchain_type: Label) -> Result<&'static [Label]> {
        let Some(rule) = self.rule else { return Ok(&[]) };
        let labels = self.resolver.graph.loader.package(rule.label.package_id())?.label_context();
        let mut by_group = rule.get("exec_group_compatible_with").as_dict().iter();
        let found = by_group.find(|(key, _)| labels.parse(key.as_str()).is_ok_and(|label| label == toolchain_type));
        Ok(found.map_or(&[], |(_, constraints)| constraints.as_labels()))
    }

    /// A genrule may name toolchain types in its `toolchains` attribute.
    fn types(&self, group: Option<Name>, definition: &ExecGroup) -> Result<Vec<ToolchainRequirement>> {
        let mut types = definition.toolchains.clone();
        let genrule = self.rule.filter(|rule| group.is_none() && rule.class.name() == "genrule");
        for label in genrule.map_or(&[][..], |rule| rule.get("toolchains").as_labels()) {
            let target = self.resolver.graph.configured(*label, self.config)?;
            if target.rule().is_some_and(|rule| rule.class.name() == "toolchain_type") {
                types.push(ToolchainRequirement { toolchain_type: *label, mandatory: true });
            }
        }
        Ok(types)
    }

    fn rule_constraints(&self, group: Option<Name>) -> &'static [Label] {
        match (self.rule, group) {
            (None, _) => &[],
            // A `toolchain` declares an attribute of this name for a purpose of its own.
            (Some(rule), None) if rule.class.name() == "toolchain" => &[],
            (Some(rule), None) => rule.get("exec_compatible_with").as_labels(),
            (Some(rule), Some(group)) => {
                let mut by_group = rule.get("exec_group_compatible_with").as_dict().iter();
                by_group.find(|(key, _)| key.as_str() == group.as_str()).map_or(&[], |(_, labels)| labels.as_labels())
            }
        }
    }

    /// What the command line adds to the rule's `exec_compatible_with`.
    fn flag_constraints(&self, group: Option<Name>) -> Result<Vec<Label>> {
        let Some(rule) = self.rule.filter(|_| group.is_none()) else { return Ok(Vec::new()) };
        let added = self.config.flags[flag::EXPERIMENTAL_ADD_EXEC_CONSTRAINTS_TO_TARGETS].iter();
        let labels = added.filter(|added| added.filter.takes(&rule.label.to_string())).flat_map(|added| &added.labels);
        labels.map(|text| crate::flag_labels::parse(self.resolver.graph.loader, text)).collect()
    }

    /// Resolves the groups that could fail, whether or not the rule goes on to look at them.
    pub(crate) fn resolve_required(&self) -> Result<()> {
        for (name, group, _) in &self.groups {
            let has_constraints = !group.exec_compatible_with.is_empty() || !self.rule_constraints(*name).is_empty();
            if has_constraints || !group.toolchains.is_empty() {
                self.toolchains(*name)?;
            }
        }
        Ok(())
    }

    /// The toolchains that have been resolved.
    pub(crate) fn targets(&self) -> impl Iterator<Item = Target> {
        self.groups.iter().filter_map(|(.., resolved)| resolved.get()).flat_map(|toolchains| toolchains.targets())
    }
}
