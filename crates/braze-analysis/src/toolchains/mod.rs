//! Toolchain resolution: which platform a rule's actions run on, and with which toolchains.

mod constraints;
mod platforms;
mod resolve;

use std::sync::{Arc, OnceLock};

use braze_core::{Label, Name, Result, did_you_mean, error};
use braze_load::{ExecGroup, Rule, ToolchainRequirement};

pub use self::constraints::{
    CONSTRAINT_SETTING_INFO, CONSTRAINT_VALUE_INFO, ConstraintSetting, ConstraintValue, PLATFORM_INFO, Platform,
};
pub use self::platforms::Platforms;
use self::resolve::Request;
pub(crate) use self::resolve::{DeclaredToolchain, Resolver};
use crate::{Config, Target};

/// The outcome for one set of actions.
pub struct Toolchains {
    pub execution_platform: Arc<Platform>,
    pub resolved: Vec<ResolvedToolchain>,
}

pub struct ResolvedToolchain {
    /// As the rule named it.
    pub requested_type: Label,
    /// The same without aliases.
    pub toolchain_type: Label,
    /// `None` for an optional type that no toolchain fits.
    pub target: Option<Target>,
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
    forced_platform: Option<Label>,
    /// The default group comes first, without a name.
    groups: Vec<(Option<Name>, &'static ExecGroup, OnceLock<&'static Toolchains>)>,
}

impl ExecContext {
    pub(crate) fn new(
        resolver: &'static Resolver,
        config: Config,
        default: &'static ExecGroup,
        named: &'static [(Name, ExecGroup)],
    ) -> Self {
        let named = named.iter().map(|(name, group)| (Some(*name), group));
        let groups = std::iter::once((None, default)).chain(named).map(|(name, group)| (name, group, OnceLock::new()));
        Self { resolver, config, rule: None, forced_platform: None, groups: groups.collect() }
    }

    pub(crate) fn of_rule(
        resolver: &'static Resolver,
        rule: &'static Rule,
        config: Config,
        forced_platform: Option<Label>,
    ) -> Self {
        Self {
            rule: Some(rule),
            forced_platform,
            ..Self::new(resolver, config, &rule.class.exec, &rule.class.exec_groups)
        }
    }

    pub(crate) fn forced_platform(&self) -> Option<Label> {
        self.forced_platform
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
        let request = Request {
            config: self.config,
            types: self.types(group, definition)?,
            constraints: [&definition.exec_compatible_with[..], self.rule_constraints(group)].concat(),
            forced_platform: self.forced_platform,
        };
        let toolchains = self.resolver.resolve(request).map_err(|error| match (error.location(), self.rule) {
            (None, Some(rule)) => {
                error.context(format_args!("While resolving toolchains for target {}", rule.label)).at(rule.location)
            }
            _ => error,
        })?;
        Ok(resolved.get_or_init(|| toolchains))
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
