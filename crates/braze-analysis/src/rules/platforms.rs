//! The rules that declare constraints, platforms and toolchains.

use braze_core::{Name, Result, bail, error};
use braze_load::{Attr, Cfg, RuleClass};
use indexmap::IndexMap;

use super::{ABOUT_BUILDING, native_rule};
use crate::RuleContext;
use crate::providers::Providers;
use crate::toolchains::{
    CONSTRAINT_SETTING_INFO, CONSTRAINT_VALUE_INFO, ConstraintSetting, ConstraintValue, DeclaredToolchain,
    PLATFORM_INFO, Platform,
};

pub(super) fn classes() -> Vec<RuleClass> {
    let constraints = |attribute| Attr::labels(attribute).providers(&[CONSTRAINT_VALUE_INFO.id()]).nonconfigurable();
    let describing = |kind, implementation| native_rule(kind, implementation).without(&ABOUT_BUILDING);
    let unconfigured = |kind, implementation| RuleClass { cfg: Cfg::NoConfig, ..describing(kind, implementation) };
    vec![
        unconfigured("constraint_setting", constraint_setting)
            .with([Attr::label("default_constraint_value").nonconfigurable().no_dep()]),
        unconfigured("constraint_value", constraint_value).with([Attr::label("constraint_setting")
            .mandatory()
            .nonconfigurable()
            .providers(&[CONSTRAINT_SETTING_INFO.id()])]),
        unconfigured("platform", platform).with([
            constraints("constraint_values"),
            Attr::labels("parents").nonconfigurable().providers(&[PLATFORM_INFO.id()]),
            Attr::string_dict("exec_properties").nonconfigurable(),
            Attr::strings("flags").nonconfigurable(),
            Attr::string("missing_toolchain_error").nonconfigurable(),
            Attr::string("remote_execution_properties").nonconfigurable(),
            Attr::bool("check_toolchain_types").nonconfigurable(),
            Attr::labels("allowed_toolchain_types").nonconfigurable().no_dep(),
            Attr::labels("required_settings").nonconfigurable().no_dep(),
        ]),
        unconfigured("toolchain_type", |_| Ok(Providers::default()))
            .with([Attr::string("no_match_error").nonconfigurable(), Attr::labels("target_compatible_with").no_dep()]),
        unconfigured("environment", |_| Ok(Providers::default())).with([Attr::labels("fulfills").nonconfigurable()]),
        describing("toolchain", toolchain).with([
            Attr::label("toolchain_type").mandatory().nonconfigurable().rules(&["toolchain_type"]),
            Attr::label("toolchain").mandatory().no_dep(),
            constraints("exec_compatible_with"),
            constraints("target_compatible_with"),
            Attr::labels("target_settings"),
            Attr::bool("use_target_platform_constraints").nonconfigurable(),
        ]),
    ]
}

fn constraint_setting(ctx: &RuleContext) -> Result<Providers> {
    Providers::default()
        .with(ConstraintSetting { label: ctx.label, default: ctx.attr("default_constraint_value").as_label() })
}

fn constraint_value(ctx: &RuleContext) -> Result<Providers> {
    let setting = ctx.dep("constraint_setting").and_then(|dep| dep.providers.native::<ConstraintSetting>());
    let setting = *setting.ok_or_else(|| error!("constraint_setting must name a constraint_setting"))?;
    Providers::default().with(ConstraintValue { label: ctx.label, setting })
}

/// Refuses two values of one setting.
fn constraints(ctx: &RuleContext, attribute: &str) -> Result<Vec<ConstraintValue>> {
    let mut values: Vec<ConstraintValue> = Vec::new();
    for value in ctx.deps(attribute).filter_map(|dep| dep.providers.native::<ConstraintValue>()) {
        if let Some(rival) = values.iter().find(|other| other.setting == value.setting && other.label != value.label) {
            let (setting, one, other) = (value.setting.label, rival.label, value.label);
            let error =
                error!("Duplicate constraint values detected: constraint_setting {setting} has [{one}, {other}]");
            return Err(ctx.in_attribute(attribute, error));
        }
        values.push(*value);
    }
    Ok(values)
}

fn platform(ctx: &RuleContext) -> Result<Providers> {
    let parents: Vec<&Platform> = ctx.deps("parents").filter_map(|dep| dep.providers.native()).collect();
    if parents.len() > 1 {
        bail!("parents attribute must have a single value");
    }
    let mut constraints = constraints(ctx, "constraint_values")?;
    let mut exec_properties: IndexMap<Name, Name> =
        parents.iter().flat_map(|parent| parent.exec_properties.clone()).collect();
    exec_properties.extend(ctx.string_dict("exec_properties"));
    for inherited in parents.iter().flat_map(|parent| &parent.constraints) {
        if !constraints.iter().any(|own| own.setting == inherited.setting) {
            constraints.push(*inherited);
        }
    }
    let own_flags = ctx.strings("flags").iter().map(|flag| (*flag, ctx.package.label_context()));
    Providers::default().with(Platform {
        label: ctx.label,
        constraints,
        // An empty value takes a parent's property away.
        exec_properties: exec_properties.into_iter().filter(|(_, value)| !value.is_empty()).collect(),
        flags: parents.iter().flat_map(|parent| parent.flags.iter().copied()).chain(own_flags).collect(),
        required_settings: ctx.attr("required_settings").as_labels().to_vec(),
        allowed_toolchain_types: ctx
            .attr("check_toolchain_types")
            .as_bool()
            .then(|| ctx.attr("allowed_toolchain_types").as_labels().to_vec()),
    })
}

fn toolchain(ctx: &RuleContext) -> Result<Providers> {
    let (Some(toolchain_type), Some(implementation)) = (ctx.dep("toolchain_type"), ctx.attr("toolchain").as_label())
    else {
        bail!("toolchain_type and toolchain must both be set");
    };
    let mut settings_match = true;
    for setting in ctx.deps("target_settings") {
        settings_match &= crate::select::met_criteria(ctx.analyzer.graph, setting, ctx.config)?.is_some();
    }
    Providers::default().with(DeclaredToolchain {
        toolchain_type: toolchain_type.label,
        implementation,
        exec_constraints: constraints(ctx, "exec_compatible_with")?,
        target_constraints: constraints(ctx, "target_compatible_with")?,
        settings_match,
        follows_target_platform: ctx.attr("use_target_platform_constraints").as_bool(),
    })
}
