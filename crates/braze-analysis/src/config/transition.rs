//! Transitions that are written in Starlark.

use braze_core::{Name, Result, bail, did_you_mean, error, name};
use braze_load::{AttrKind, AttrValue, LabelContext, Rule, SettingId, TransitionBody, TransitionDef};
use braze_options::{ConfigFlags, Flag, FlagValue, Kind, Stage, flag};
use braze_starlark::{Struct, Value};

use super::settings::{self, set_setting};
use super::{Config, Configurations, Options};
use crate::attributes::Attributes;
use crate::flag_labels::{self, canonical};
use crate::select::Conditions;

impl Configurations {
    /// The configuration that a rule's own transition gives it.
    pub(crate) fn incoming_transition(
        &self,
        transition: &TransitionDef,
        rule: &'static Rule,
        config: Config,
    ) -> Result<Config> {
        // An attribute that cannot be resolved yet is hidden, and is an error only if the transition reads it.
        let resolved = Conditions::of(self.graph, rule, config).and_then(|conditions| conditions.choose(rule));
        let attributes = resolved.unwrap_or_else(|_| Attributes::new(&rule.class.attrs, Some(rule)));
        match self.transition(transition, &attributes, config)?[..] {
            [(_, only)] => Ok(only),
            _ => Err(error!("Rule transition only allowed to return a single transitioned configuration")
                .at(transition.location)),
        }
    }

    /// The resulting configurations, with their keys if there is a split.
    pub(crate) fn transition(
        &self,
        transition: &TransitionDef,
        attributes: &Attributes,
        config: Config,
    ) -> Result<Vec<(Option<Name>, Config)>> {
        let outcomes = self.outcomes(transition, attributes, config).and_then(|outcomes| {
            outcomes.into_iter().map(|(key, outputs)| Ok((key, self.apply(transition, &outputs, config)?))).collect()
        });
        outcomes.map_err(|error| error.at(transition.location))
    }

    fn outcomes(
        &self,
        transition: &TransitionDef,
        attributes: &Attributes,
        config: Config,
    ) -> Result<Vec<(Option<Name>, Value)>> {
        let function = match &transition.body {
            TransitionBody::Function(function) => function,
            TransitionBody::Fixed(values) => {
                let keys = transition.outputs.iter().map(|output| output.written);
                return Ok(vec![(None, Value::dict(keys.zip(values)))]);
            }
        };
        let inputs = transition.inputs.iter().map(|input| Ok((input.written, self.read(input.id, config)?)));
        let settings = Value::dict(inputs.collect::<Result<Vec<_>>>()?);
        let known = attributes.iter().filter(|(_, value)| !value.has_select());
        let attr = Struct::new(known.map(|(attr, value)| (attr.name, value.to_value())));
        let result = self.loader.thread().call(function, [settings, attr.into()], Vec::new())?;
        let is_split = |dict: &braze_starlark::Dict| {
            !dict.is_empty() && dict.read().values().all(|value| value.as_dict().is_some())
        };
        Ok(match (&result, result.as_slice()) {
            (Value::None, _) => vec![(None, result.clone())],
            (Value::Dict(dict), _) if is_split(dict) => dict
                .read()
                .iter()
                .map(|(key, outputs)| Ok((Some(key.unpack("a key of a split")?), outputs.clone())))
                .collect::<Result<_>>()?,
            (Value::Dict(_), _) => vec![(None, result.clone())],
            (_, Some(list)) if list.is_empty() => vec![(None, Value::None)],
            (_, Some(list)) => {
                list.iter().enumerate().map(|(at, outputs)| (Some(name(&at.to_string())), outputs.clone())).collect()
            }
            _ => bail!("transition function returned {}, want dict or list of dicts", result.type_name()),
        })
    }

    fn read(&self, setting: SettingId, config: Config) -> Result<Value> {
        let flag = match setting {
            SettingId::BuildSetting(label) => return Ok(config.setting_value(settings::find(self.loader, label)?.0)),
            SettingId::Flag(flag) => find_flag(flag)?,
        };
        let item = |text: &String| {
            if flag.is_label() { flag_labels::parse(self.loader, text).map(Value::from) } else { Ok(text.into()) }
        };
        Ok(match self.value_of_flag(flag, &config.flags) {
            FlagValue::Unset if flag.is_list() => Value::list(Vec::<Value>::new()),
            FlagValue::Unset => Value::None,
            FlagValue::Bool(value) => (*value).into(),
            FlagValue::Int(value) => (*value).into(),
            FlagValue::Text(text) => item(text)?,
            FlagValue::List(items) => Value::list(items.iter().map(item).collect::<Result<Vec<_>>>()?),
        })
    }

    fn apply(&self, transition: &TransitionDef, outputs: &Value, config: Config) -> Result<Config> {
        let outputs: indexmap::IndexMap<Name, Value> = match outputs {
            Value::None => return Ok(config),
            outputs => outputs.unpack("the result of a transition")?,
        };
        if outputs.is_empty() {
            return Ok(config);
        }
        if let Some(stray) = outputs.keys().find(|key| !transition.outputs.iter().any(|output| output.written == **key))
        {
            bail!("transition function returned undeclared output '{stray}'");
        }
        let context = LabelContext { package: transition.file.package_id(), mapping: transition.mapping };
        let mut options = config.options();
        for output in &transition.outputs {
            let Some(value) = outputs.get(&output.written) else {
                bail!("transition outputs [{}] were not defined by transition function", output.written);
            };
            let written = self.write(output.id, value, &context, &mut options);
            written.map_err(|error| error.context(format_args!("in the transition's output {}", output.written)))?;
        }
        let changed = |options: &Options, flag| options.flags.value_of(flag) != config.flags.value_of(flag);
        let names_platform =
            transition.outputs.iter().any(|output| output.id == SettingId::Flag(name!(flag::PLATFORMS.name())));
        // A platform that was chosen for another CPU no longer describes the target.
        if changed(&options, flag::CPU.definition()) && !names_platform || options.flags[flag::PLATFORMS].is_empty() {
            self.infer_platform(&mut options)?;
        } else if changed(&options, flag::PLATFORMS.definition()) {
            self.apply_platform_flags(&mut options)?;
        }
        Ok(self.intern(options))
    }

    fn write(&self, setting: SettingId, value: &Value, context: &LabelContext, options: &mut Options) -> Result<()> {
        match setting {
            SettingId::BuildSetting(label) => {
                let (rule, setting) = settings::find(self.loader, label)?;
                let kind = if setting.allow_multiple { AttrKind::StringList } else { setting.kind };
                let value: AttrValue = kind.convert(value, context)?;
                set_setting(&mut options.settings, rule, value);
            }
            SettingId::Flag(flag) => {
                let flag = find_flag(flag)?;
                let value = flag_value(flag, value, context)?;
                if !self.means_the_same(flag, &value, self.value_of_flag(flag, &options.flags)) {
                    flag.check_supported(&value, self.invocation.dialect)?;
                    options.flags.set_value(flag, value)?;
                }
            }
        }
        Ok(())
    }

    /// The value of a flag that a `config_setting` or a transition names. Bazel's configurations hold some flags,
    /// such as `--test_arg`, that ours leave to execution.
    pub(crate) fn value_of_flag<'a>(&'a self, flag: &Flag, flags: &'a ConfigFlags) -> &'a FlagValue {
        let value = flags.value_of(flag);
        if flag.in_configuration() || value != flag.default_value(self.invocation.dialect) {
            value
        } else {
            self.invocation.flags.observe(flag, &self.loader.observer)
        }
    }

    /// Whether two values are equal but for how their labels are spelt.
    fn means_the_same(&self, flag: &Flag, one: &FlagValue, other: &FlagValue) -> bool {
        let labels = |value| flag_labels::parse_all(self.loader, value);
        one == other || one.is_empty() && other.is_empty() || flag.is_label() && labels(one) == labels(other)
    }
}

impl super::Configuration {
    /// As `ctx.build_setting_value` and transitions see it.
    pub(crate) fn setting_value(&self, rule: &Rule) -> Value {
        match self.setting_of(rule) {
            AttrValue::String(only) if rule.class.build_setting.is_some_and(|setting| setting.allow_multiple) => {
                Value::list([*only])
            }
            value if rule.class.build_setting.is_some_and(|setting| setting.is_set) => {
                Value::set(settings::normalized(rule, value.clone()).as_strings().iter().copied())
            }
            value => value.to_value(),
        }
    }
}

fn find_flag(flag: Name) -> Result<&'static Flag> {
    Flag::find(&flag).filter(|flag| flag.stage != Stage::Loading).ok_or_else(|| {
        let known = Flag::all().iter().filter(|flag| flag.in_configuration()).map(|flag| flag.name);
        error!("//command_line_option:{flag} does not correspond to a valid setting")
            .with_optional_hint(did_you_mean(&flag, known))
    })
}

fn flag_value(flag: &Flag, value: &Value, context: &LabelContext) -> Result<FlagValue> {
    let text = |value: &Value| match value {
        Value::Str(text) if !flag.is_label() || text.is_empty() => Ok(text.to_string()),
        Value::Str(_) | Value::Label(_) => context.label(value).map(canonical),
        Value::Bool(_) | Value::Int(_) if matches!(flag.kind, Kind::Switch(_) | Kind::Int) => Ok(value.to_string()),
        _ => bail!("a value of type {} does not fit this flag", value.type_name()),
    };
    match value.as_slice() {
        Some(items) if flag.is_list() => items.iter().map(text).collect::<Result<_>>().map(FlagValue::List),
        _ if value.is_none() => Ok(FlagValue::Unset),
        _ => flag.parse(&text(value)?),
    }
}
