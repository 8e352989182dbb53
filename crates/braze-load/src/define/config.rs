//! `config`, transitions and `configuration_field()`.

use braze_core::{Name, Result, bail, error, name};
use braze_starlark::{Args, Callable, Globals, Object, Printer, Thread, Value};
use indexmap::IndexMap;

use super::{calling_file, leak};
use crate::{AttrKind, BuildSetting, Cfg, Setting, SettingId, TransitionBody, TransitionDef};

const FLAG_PREFIX: &str = "//command_line_option:";

impl Object for Cfg {
    fn type_name(&self) -> &'static str {
        if matches!(self, Self::Exec(_)) { "ExecTransitionFactory" } else { "transition" }
    }

    fn write_repr(&self, out: &mut Printer) {
        out.push("<transition object>");
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.extend(self.starlark_values());
    }
}

impl Object for BuildSetting {
    fn type_name(&self) -> &'static str {
        "BuildSetting"
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<build_setting.{}>", self.kind.type_name()));
    }
}

pub(super) struct ConfigurationField {
    pub fragment: Name,
    pub field: Name,
}

impl Object for ConfigurationField {
    fn type_name(&self) -> &'static str {
        "LateBoundDefault"
    }
}

pub(super) fn define(members: &mut Globals) {
    use AttrKind::{Bool, Int, String, StringList};
    for (function, kind) in [("bool", Bool), ("int", Int), ("string", String), ("string_list", StringList)] {
        members.function(function, move |_, args| build_setting(kind, args));
    }
    members
        .function("string_set", |_, args| Ok(BuildSetting { is_set: true, ..build_setting(StringList, args)? }))
        .function("exec", |_, mut args| {
            let group = args.optional("exec_group")?;
            args.finish().map(|()| Cfg::Exec(group))
        })
        .function("none", |_, args| args.finish().map(|()| Cfg::NoConfig))
        .function("target", |_, args| args.finish().map(|()| Cfg::Target));
}

fn build_setting(kind: AttrKind, mut args: Args) -> Result<BuildSetting> {
    let is_flag = args.named_or("flag", false)?;
    let allow_multiple = kind == AttrKind::String && args.named_or("allow_multiple", false)?;
    let repeatable = kind == AttrKind::StringList && args.named_or("repeatable", false)?;
    args.finish()?;
    if repeatable && !is_flag {
        bail!("'repeatable' can only be set for a setting with 'flag = True'");
    }
    Ok(BuildSetting { kind, is_flag, allow_multiple, repeatable, is_set: false })
}

pub(super) fn cfg_of(value: &Value) -> Result<Cfg> {
    match (value.as_str(), value.downcast::<Cfg>()) {
        (Some("target"), _) => Ok(Cfg::Target),
        (Some("exec" | "host"), _) => Ok(Cfg::Exec(None)),
        (_, Some(cfg)) => Ok(*cfg),
        _ => Err(error!("cfg must be either 'target', 'exec' or a transition, not {value}")),
    }
}

pub(super) fn configuration_field(_: &mut Thread, mut args: Args) -> Result<ConfigurationField> {
    let field = ConfigurationField { fragment: args.required("fragment")?, field: args.required("name")? };
    args.finish().map(|()| field)
}

pub(super) fn transition(thread: &mut Thread, mut args: Args) -> Result<Cfg> {
    let Callable(implementation) = args.named_required("implementation")?;
    let (inputs, outputs) = (args.named_required("inputs")?, args.named_required("outputs")?);
    args.finish()?;
    new_transition(thread, TransitionBody::Function(implementation), inputs, outputs)
}

pub(super) fn analysis_test_transition(thread: &mut Thread, mut args: Args) -> Result<Cfg> {
    let settings: IndexMap<Name, Value> = args.named_required("settings")?;
    args.finish()?;
    let (outputs, values) = settings.into_iter().unzip();
    new_transition(thread, TransitionBody::Fixed(values), Vec::new(), outputs)
}

fn new_transition(thread: &Thread, body: TransitionBody, inputs: Vec<Name>, outputs: Vec<Name>) -> Result<Cfg> {
    let file = calling_file(thread)?;
    let settings = |written: Vec<Name>, role: &str| {
        let mut settings: Vec<Setting> = Vec::new();
        for written in written {
            let id = match written.strip_prefix(FLAG_PREFIX) {
                Some(flag) => SettingId::Flag(name(flag)),
                None if written.starts_with(['/', '@', ':']) => SettingId::BuildSetting(file.parse_label(&written)?),
                None => {
                    let hint = format!("name a build setting by its label, or a flag as {FLAG_PREFIX}{written}");
                    return Err(error!("invalid transition {role} '{written}'").with_hint(hint));
                }
            };
            if settings.iter().any(|setting| setting.id == id) {
                bail!("duplicate transition {role} '{written}'");
            }
            settings.push(Setting { written, id });
        }
        Ok(settings)
    };
    let (inputs, outputs, location) = (settings(inputs, "input")?, settings(outputs, "output")?, thread.location());
    Ok(Cfg::Starlark(leak(TransitionDef { body, inputs, outputs, location, file: file.label, mapping: &file.mapping })))
}
