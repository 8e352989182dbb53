//! `attr`

use braze_core::{Name, Result, bail, error};
use braze_starlark::{Args, Globals, Object, Printer, Thread, Value};
use indexmap::IndexMap;

use super::config::{ConfigurationField, cfg_of};
use super::{definitions, label_context, required_providers};
use crate::{AllowedFiles, Attr, AttrKind, DefaultSource};

const FUNCTIONS: &[(&str, AttrKind)] = &[
    ("bool", AttrKind::Bool),
    ("int", AttrKind::Int),
    ("int_list", AttrKind::IntList),
    ("label", AttrKind::Label),
    ("label_keyed_string_dict", AttrKind::LabelKeyedStringDict),
    ("label_list", AttrKind::LabelList),
    ("label_list_dict", AttrKind::LabelListDict),
    ("output", AttrKind::Output),
    ("output_list", AttrKind::OutputList),
    ("string", AttrKind::String),
    ("string_dict", AttrKind::StringDict),
    ("string_keyed_label_dict", AttrKind::StringKeyedLabelDict),
    ("string_list", AttrKind::StringList),
    ("string_list_dict", AttrKind::StringListDict),
];

/// An attribute that has no name yet.
pub(super) struct Descriptor {
    function: &'static str,
    attr: Attr,
}

impl Object for Descriptor {
    fn type_name(&self) -> &'static str {
        "Attribute"
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<attr.{}>", self.function));
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.extend(self.attr.starlark_values());
    }
}

pub(super) fn define(members: &mut Globals) {
    for &(function, kind) in FUNCTIONS {
        members
            .function(function, move |thread, args| Ok(Descriptor { function, attr: describe(kind, thread, args)? }));
    }
}

fn describe(kind: AttrKind, thread: &Thread, mut args: Args) -> Result<Attr> {
    use AttrKind::{Bool, Int, IntList, Label, Output, String, StringList};
    let mut attr = Attr::new("", kind);
    let is_collection = !matches!(kind, Bool | Int | String | Label | Output);
    let mandatory_comes_first = matches!(kind, IntList | StringList);
    if mandatory_comes_first {
        attr.mandatory = args.or("mandatory", false)?;
    }
    if is_collection {
        attr.allow_empty = args.or("allow_empty", true)?;
    }
    if !mandatory_comes_first {
        attr.mandatory = args.named_or("mandatory", false)?;
    }
    attr.doc = args.named_or_default("doc")?;
    let context = label_context(thread)?;
    if !kind.is_output() {
        attr.configurable = args.named_or("configurable", true)?;
        match args.named::<Value>("default")? {
            None => {}
            Some(Value::Function(function)) => attr.default_source = DefaultSource::Computed(function),
            Some(value) => match value.downcast::<ConfigurationField>() {
                Some(&ConfigurationField { fragment, field }) => {
                    attr.default_source = DefaultSource::LateBound { fragment, field };
                }
                None => attr.default = attr.convert(&value, &context).map_err(|error| error.context("in 'default'"))?,
            },
        }
    }
    if matches!(kind, Int | String) {
        let values = args.named_or_default::<Vec<Value>>("values")?;
        attr.allowed_values = values.iter().map(|value| kind.convert(value, &context)).collect::<Result<_>>()?;
    }
    if kind.has_labels() {
        describe_dependency(&mut attr, &mut args)?;
    }
    args.finish()?;
    Ok(attr)
}

fn describe_dependency(attr: &mut Attr, args: &mut Args) -> Result<()> {
    let (files, mut single_file) = (args.named("allow_files")?, None);
    if attr.kind == AttrKind::Label {
        single_file = args.named("allow_single_file")?;
        attr.executable = args.named_or("executable", false)?;
    }
    attr.single_file = single_file.is_some();
    attr.allowed_files = match (files, single_file) {
        (Some(_), Some(_)) => bail!("Cannot specify both allow_single_file and allow_files"),
        (None, None) => AllowedFiles::None,
        (Some(allowed), None) | (None, Some(allowed)) => match allowed {
            Value::Bool(true) => AllowedFiles::Any,
            Value::Bool(false) => AllowedFiles::None,
            suffixes => AllowedFiles::Suffixes(suffixes.unpack("allow_files")?),
        },
    };
    attr.providers = required_providers(args, "providers")?;
    if attr.providers.0.iter().any(Vec::is_empty) {
        attr.providers.0.clear();
    }
    attr.allowed_rules = args.named_or_default("allow_rules")?;
    attr.aspects = definitions(args, "aspects", "Aspect")?;
    if attr.aspects.iter().any(|aspect| !aspect.exported.is_set()) {
        bail!("Aspects should be top-level values in extension files that define them");
    }
    let is_repeated = |index: &usize| attr.aspects[..*index].contains(&attr.aspects[*index]);
    if let Some(index) = (0..attr.aspects.len()).find(is_repeated) {
        bail!("aspect {} added more than once", attr.aspects[index]);
    }
    match args.named("cfg")? {
        Some(cfg) => attr.cfg = cfg_of(&cfg)?,
        None if attr.executable => {
            let error = error!("cfg parameter is mandatory when executable=True is provided");
            return Err(error.with_hint("add cfg = \"exec\" for a tool that the build runs, else cfg = \"target\""));
        }
        None => {}
    }
    let flags: Vec<Name> = args.named_or_default("flags")?;
    attr.skips_file_check = flags.iter().any(|flag| flag == "SKIP_ANALYSIS_TIME_FILETYPE_CHECK");
    attr.skips_validations = args.named_or("skip_validations", false)?;
    args.ignore(&["for_dependency_resolution"]);
    Ok(())
}

/// Takes the keyword `attrs`.
pub fn declared_attrs(args: &mut Args) -> Result<Vec<Attr>> {
    let descriptors: IndexMap<Name, Value> = args.named_or_default("attrs")?;
    descriptors.iter().map(|(name, descriptor)| named_attr(*name, descriptor)).collect()
}

pub(super) fn named_attr(name: Name, descriptor: &Value) -> Result<Attr> {
    let Some(Descriptor { attr, .. }) = descriptor.downcast() else {
        bail!("in 'attrs', got {} for '{name}', want Attribute", descriptor.type_name());
    };
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_word || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
        bail!("attribute name `{name}` is not a valid identifier");
    }
    Ok(Attr { name, ..attr.clone() })
}
