//! `config_setting`

use braze_core::{Name, Result, bail, did_you_mean, error, name};
use braze_load::{Attr, AttrKind, AttrValue, RuleClass};
use braze_options::{Flag, FlagValue, Kind};
use rustc_hash::FxHashMap;

use super::{ABOUT_BUILDING, native_rule};
use crate::config::settings::{self, parse_setting};
use crate::providers::{FEATURE_FLAG_INFO, Providers, field};
use crate::select::{ConfigMatch, Criterion};
use crate::toolchains::{CONSTRAINT_VALUE_INFO, ConstraintValue};
use crate::{RuleContext, Target};

pub(super) fn class() -> RuleClass {
    let attrs = [
        Attr::string_dict("values"),
        Attr::string_dict("define_values"),
        Attr::new("flag_values", AttrKind::LabelKeyedStringDict),
        Attr::labels("constraint_values").providers(&[CONSTRAINT_VALUE_INFO.id()]),
    ];
    native_rule("config_setting", config_setting).with(attrs.map(Attr::nonconfigurable)).without(&ABOUT_BUILDING)
}

fn config_setting(ctx: &RuleContext) -> Result<Providers> {
    let mut result = ConfigMatch { matches: true, criteria: Vec::new() };
    let mut add = |criterion, holds: bool| {
        result.criteria.push(criterion);
        result.matches &= holds;
    };
    let mut values = ctx.string_dict("values");
    for (key, value) in ctx.string_dict("define_values") {
        values.push((name!("define"), name(&format!("{key}={value}"))));
    }
    for (flag, text) in values {
        let holds = flag_matches(ctx, flag, text).map_err(|error| ctx.in_attribute("values", error))?;
        add(Criterion::Flag(flag, text), holds);
    }
    for (setting, (_, text)) in ctx.deps("flag_values").zip(ctx.attr("flag_values").as_dict()) {
        let holds =
            setting_matches(ctx, setting, text.as_str()).map_err(|error| ctx.in_attribute("flag_values", error))?;
        add(Criterion::Setting(setting.requested_label(), name(text.as_str())), holds);
    }
    let mut by_setting = FxHashMap::default();
    for value in ctx.deps("constraint_values").filter_map(|dep| dep.providers.native::<ConstraintValue>()) {
        if let Some(other) = by_setting.insert(value.setting.label, value.label).filter(|other| *other != value.label) {
            bail!("Duplicate constraint values detected: no platform has both {other} and {}", value.label);
        }
        add(Criterion::Constraint(value.label), ctx.analyzer.graph.target_platform(ctx.config)?.has(value));
    }
    if result.criteria.is_empty() {
        bail!("Either values, flag_values or constraint_values must be specified and non-empty");
    }
    Providers::default().with(result)
}

fn flag_matches(ctx: &RuleContext, flag: Name, text: Name) -> Result<bool> {
    let Some(flag) = Flag::find(&flag) else {
        let known = Flag::all().iter().filter(|flag| flag.in_configuration()).map(|flag| flag.name);
        return Err(error!("unknown option: '{flag}'").with_optional_hint(did_you_mean(&flag, known)));
    };
    let actual = ctx.analyzer.configurations.value_of_flag(flag, &ctx.config.flags);
    if flag.is_label() && !text.is_empty() {
        let wanted = ctx.parse_label(&text)?;
        return Ok(crate::flag_labels::parse_all(ctx.analyzer.loader, actual)?.contains(&wanted));
    }
    Ok(match (flag.parse(&text)?, actual) {
        (FlagValue::List(wanted), FlagValue::List(given)) if !wanted.is_empty() => {
            wanted.iter().all(|item| match item.split_once('=').filter(|_| flag.kind == Kind::Assignment) {
                Some((key, _)) => given.iter().rfind(|other| other.split('=').next() == Some(key)) == Some(item),
                None => given.contains(item),
            })
        }
        (wanted, actual) => wanted == *actual || wanted.is_empty() && actual.is_empty(),
    })
}

fn setting_matches(ctx: &RuleContext, target: Target, text: &str) -> Result<bool> {
    if let Some(feature_flag) = target.providers.get(FEATURE_FLAG_INFO.id()) {
        return Ok(field::<String>(Some(feature_flag), "value")? == text);
    }
    let (rule, setting) = settings::find(ctx.analyzer.loader, target.requested_label())
        .or_else(|_| settings::find(ctx.analyzer.loader, target.label))?;
    let wanted = parse_setting(setting, text, |text| ctx.parse_label(text))?;
    Ok(match (ctx.config.setting_of(rule), wanted.as_strings()) {
        (AttrValue::Strings(given), [one]) => given.contains(one),
        (AttrValue::String(given), [one]) => given == one,
        (_, [_, _, ..]) => {
            bail!("\"{text}\" is not a valid value for {target}: only one element of a list can be tested")
        }
        (actual, _) => *actual == wanted,
    })
}
