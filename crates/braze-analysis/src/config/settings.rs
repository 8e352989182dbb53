//! Build settings: the flags that rules declare.

use std::collections::{BTreeMap, BTreeSet};

use braze_core::{Label, Name, PackageId, Result, bail, error, name};
use braze_load::{AttrKind, AttrValue, BuildSetting, Loader, Rule};
use braze_options::Invocation;
use braze_options::stage::Loading;

use crate::flag_labels;

const MAX_ALIASES: usize = 100;

/// The value that `text` gives a setting. `label` reads it if it is a label.
pub(crate) fn parse_setting(
    setting: BuildSetting,
    text: &str,
    label: impl Fn(&str) -> Result<Label>,
) -> Result<AttrValue> {
    let items = || text.split(',').filter(|_| !text.is_empty());
    Ok(match setting.kind {
        AttrKind::Bool => match text.to_ascii_lowercase().as_str() {
            "true" | "1" | "yes" | "t" | "y" => true.into(),
            "false" | "0" | "no" | "f" | "n" => false.into(),
            _ => bail!("'{text}' is not a boolean"),
        },
        AttrKind::Int => match text.strip_prefix("0x") {
            Some(digits) => i32::from_str_radix(digits, 16),
            None => text.parse(),
        }
        .map_err(|_| error!("'{text}' is not an int"))?
        .into(),
        AttrKind::Label => label(text)?.into(),
        AttrKind::LabelList => items().map(label).collect::<Result<Vec<_>>>()?.into(),
        _ if setting.allow_multiple || setting.repeatable => vec![name(text)].into(),
        AttrKind::StringList => items().map(name).collect::<Vec<Name>>().into(),
        _ => text.into(),
    })
}

/// The rule that declares the build setting `label`, which may be an alias of it.
pub(crate) fn find(loader: &'static Loader, label: Label) -> Result<(&'static Rule, BuildSetting)> {
    let mut current = label;
    for _ in 0..MAX_ALIASES {
        let Some(rule) = loader.target(current)?.rule() else { break };
        if let Some(setting) = rule.class.build_setting {
            return Ok((rule, setting));
        }
        match rule.get("actual").as_label() {
            Some(actual) if rule.class.name() == "alias" => current = actual,
            _ => break,
        }
    }
    bail!("{label} is not a build setting")
}

pub fn of_command_line(
    loader: &'static Loader,
    invocation: &Invocation<Loading>,
) -> Result<BTreeMap<Label, AttrValue>> {
    let mut given = Vec::new();
    let here = PackageId::new("", invocation.relative_working_directory().as_str());
    for flag in &invocation.starlark_flags {
        let label = Label::parse(&flag.label, here, loader.repos.mapping(name!(""))?);
        let read = label.and_then(|label| {
            // Nothing can read a stub's flags.
            if loader.repos.is_stub(label.repo) {
                return Ok(());
            }
            if flag.is_negated && find(loader, label)?.1.kind != AttrKind::Bool {
                bail!("Illegal use of 'no' prefix on non-boolean option");
            }
            read_setting(loader, label, flag.value.as_deref(), &mut given)
        });
        // In a survey the rule that declares the flag may be a stub's.
        if !loader.repos.is_surveying() {
            read.map_err(|error| error.context(format_args!("While parsing option --{}", flag.label)))?;
        }
    }
    let mut settings = BTreeMap::new();
    for (rule, value) in given {
        set_setting(&mut settings, rule, value);
    }
    Ok(settings)
}

/// Adds one use of a flag to the earlier ones.
pub(super) fn read_setting(
    loader: &'static Loader,
    label: Label,
    text: Option<&str>,
    given: &mut Vec<(&'static Rule, AttrValue)>,
) -> Result<()> {
    let (rule, setting) = find(loader, label)?;
    if !setting.is_flag {
        let error = error!("Unrecognized option: {label}");
        return Err(error.with_hint("only a build setting with flag = True can be set on the command line"));
    }
    let text = text.or((setting.kind == AttrKind::Bool).then_some("true"));
    let text = text.ok_or_else(|| error!("a value is needed").with_hint(format!("write --{label}=VALUE")))?;
    let mut value = parse_setting(setting, text, |text| flag_labels::parse(loader, text))?;
    let earlier = given.iter().rfind(|(other, _)| other.label == rule.label);
    if let Some((_, earlier)) = earlier
        && (setting.allow_multiple || setting.repeatable)
    {
        value = AttrValue::concat(&[earlier.clone(), value])?;
    }
    given.push((rule, value));
    Ok(())
}

/// A setting at its default is left out, so that the configuration is the same as if it had never been set.
pub(super) fn set_setting(settings: &mut BTreeMap<Label, AttrValue>, rule: &Rule, value: AttrValue) {
    let default = &normalized(rule, rule.get("build_setting_default").clone());
    let value = normalized(rule, value);
    let is_default =
        value == *default || matches!((default, value.as_strings()), (AttrValue::String(one), [only]) if one == only);
    if is_default {
        settings.remove(&rule.label)
    } else {
        settings.insert(rule.label, value)
    };
}

/// Equal sets are equal lists.
pub(super) fn normalized(rule: &Rule, value: AttrValue) -> AttrValue {
    if !rule.class.build_setting.is_some_and(|setting| setting.is_set) {
        return value;
    }
    Vec::from_iter(BTreeSet::from_iter(value.as_strings().iter().copied())).into()
}
