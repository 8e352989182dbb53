//! The files that a rule declares as targets of their own.

use braze_core::{Label, Name, Result, bail, error, paths};
use braze_starlark::Thread;
use indexmap::IndexMap;

use super::{PackageBuilder, computed};
use crate::{AttrValue, ImplicitOutputs, Output, Rule};

pub(super) fn declared_by(rule: &Rule, builder: &PackageBuilder, thread: &mut Thread) -> Result<Vec<Output>> {
    let computed: Vec<(Name, Name)>;
    let templates = match &rule.class.implicit_outputs {
        ImplicitOutputs::Templates(templates) => templates,
        ImplicitOutputs::Function(function) => {
            let arguments = computed::arguments_for(function, rule)?;
            if let Some(index) = arguments.iter().position(AttrValue::has_select) {
                return Err(configurable(&function.parameter_names()[index]));
            }
            let result = computed::call(function, &arguments, thread)?;
            computed =
                result.unpack::<IndexMap<Name, Name>>("implicit outputs function return value")?.into_iter().collect();
            &computed
        }
    };
    let mut outputs = Vec::with_capacity(templates.len());
    for (key, template) in templates {
        if rule.class.attrs.find(key).is_some_and(|attr| attr.kind.is_output()) {
            bail!("Implicit output key '{key}' collides with output attribute name");
        }
        let file =
            substitute(template, rule).map_err(|error| error.context(format_args!("in the output '{template}'")))?;
        outputs.push(Output { label: builder.new_label(&file)?, key: *key, is_implicit: true });
    }
    for (attr, value) in rule.stored_attrs().filter(|(attr, _)| attr.kind.is_output()) {
        for label in value.as_labels() {
            outputs.push(Output { label: *label, key: attr.name, is_implicit: false });
        }
    }
    check_not_inputs(rule, &outputs)?;
    Ok(outputs)
}

fn configurable(attr: &str) -> braze_core::Error {
    error!("attribute '{attr}' has a select() and cannot be used in the names of outputs")
}

/// Fills in each `%{attribute}`.
fn substitute(template: &str, rule: &Rule) -> Result<String> {
    let (mut file, mut rest) = (String::new(), template);
    while let Some((before, (placeholder, after))) =
        rest.split_once("%{").and_then(|(before, after)| Some((before, after.split_once('}')?)))
    {
        file.extend([before, placeholder_value(placeholder, rule)?]);
        rest = after;
    }
    Ok(file + rest)
}

fn placeholder_value(placeholder: &str, rule: &Rule) -> Result<&'static str> {
    let name = rule.label.name.as_str();
    let is_output = rule.class.attrs.find(placeholder).is_some_and(|attr| attr.kind.is_output());
    let of_label = |label: &Label| match label.name.as_str().rsplit_once('.') {
        Some((stem, extension)) if !is_output && !extension.contains('/') => stem,
        _ => label.name.as_str(),
    };
    let value = rule.get(placeholder);
    match (placeholder, value, value.as_strings(), value.as_labels()) {
        ("basename", ..) => Ok(paths::basename(name)),
        ("dirname", ..) => Ok(&name[..name.len() - paths::basename(name).len()]),
        (_, AttrValue::String(text), ..) | (_, _, [text], _) => Ok(text.as_str()),
        (.., [label]) => Ok(of_label(label)),
        _ if value.has_select() => Err(configurable(placeholder)),
        _ => bail!("Invalid placeholder: '{placeholder}' must be an attribute with exactly one string or label"),
    }
}

fn check_not_inputs(rule: &Rule, outputs: &[Output]) -> Result<()> {
    if outputs.is_empty() {
        return Ok(());
    }
    let outputs: rustc_hash::FxHashSet<Label> = outputs.iter().map(|output| output.label).collect();
    let mut both = None;
    for (_, value) in rule.stored_attrs().filter(|(attr, _)| attr.is_dependency()) {
        value.for_each_label(&mut |label| both = both.or(outputs.contains(&label).then_some(label)));
    }
    match both {
        Some(label) => Err(error!("rule has file '{}' as both an input and an output", label.name)
            .with_hint("give the output a name of its own")),
        None => Ok(()),
    }
}
