//! Calling a rule.

use braze_core::{Error, Label, Location, Name, Result, bail, did_you_mean, error, name, paths};
use braze_starlark::{Args, Thread, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::{PackageBuilder, computed, outputs};
use crate::{Attr, AttrKind, AttrValue, Attrs, Rule, RuleClass, Visibility};

pub(super) type Arguments = Vec<(Name, Value)>;

pub(crate) fn call_rule(class: &'static RuleClass, thread: &mut Thread, args: Args) -> Result<Value> {
    if !class.exported.is_set() {
        let error = error!("Invalid rule class hasn't been exported by a bzl file");
        return Err(error.with_hint("assign the result of rule() to a global of its .bzl file"));
    }
    let builder = PackageBuilder::of(thread, class.name())?;
    let location = builder.location(thread);
    let arguments = args.of(class.exported.interned()).into_kwargs()?;
    let label = declared_label(&builder, class.name(), &arguments).map_err(|error| error.at(location))?;
    let rule = instantiate(&builder, Rule::new(label, location, class), arguments, thread);
    let (rule, visibility) = rule.map_err(|error| error.context(label).at(location))?;
    builder.add_rule(rule, visibility).map_err(|error| error.at(location))?;
    Ok(Value::None)
}

pub(super) fn declared_label(builder: &PackageBuilder, kind: &str, arguments: &Arguments) -> Result<Label> {
    match arguments.iter().find(|(keyword, _)| *keyword == name!("name")) {
        Some((_, Value::Str(name))) => builder.new_label(name),
        Some((_, other)) => bail!("{kind} 'name' attribute must be a string, not {}", other.type_name()),
        None => Err(error!("{kind} rule has no 'name' attribute").with_hint("add name = \"...\"")),
    }
}

fn instantiate(
    builder: &PackageBuilder,
    mut rule: Rule,
    mut arguments: Arguments,
    thread: &mut Thread,
) -> Result<(Rule, Option<Visibility>)> {
    let class = rule.class;
    // Only an initializer may set a private attribute.
    let mut initialized = Vec::new();
    for ancestor in std::iter::successors(Some(class), |class| class.parent) {
        if let Some(initializer) = &ancestor.initializer {
            initialized.extend(initialize(builder, ancestor, initializer, &mut arguments, thread)?);
        }
    }
    for (keyword, value) in &arguments {
        let renamed = || (*keyword == "package_metadata").then(|| class.attrs.index_of("applicable_licenses"))?;
        let index = class.attrs.index_of(keyword).or_else(renamed);
        match index.filter(|index| !class.attrs[*index].is_private() || initialized.contains(keyword)) {
            Some(_) if value.is_none() => {}
            Some(index) => match convert(builder, class.attrs[index], value, class.name()) {
                Err(_) if class.is_lenient => {}
                converted => rule.set(index, converted?, true),
            },
            None if class.is_lenient || (value.is_none() && thread.dialect().major < 7) => {}
            None => return Err(no_such_attribute(*keyword, &class.attrs, &format!("'{}' rule", class.name()))),
        }
    }
    let is_missing = |(index, attr): &(usize, &&Attr)| attr.mandatory && !rule.is_explicit_at(*index);
    if let Some((_, attr)) = class.attrs.iter().enumerate().find(is_missing) {
        let error = error!("missing value for mandatory attribute '{}' in '{}' rule", attr.name, class.name());
        return Err(error.with_hint(format!("add {} = ..., of type {}", attr.name, attr.kind.type_name())));
    }
    builder.state.lock().defaults.apply_to(&mut rule);
    note_generator(builder, &mut rule, thread);
    computed::fill_defaults(&mut rule, thread)?;
    rule.outputs = outputs::declared_by(&rule, builder, thread)?;
    let visibility =
        rule.is_explicit("visibility").then(|| Visibility::from_labels(rule.get("visibility").as_labels()));
    Ok((rule, visibility.transpose()?))
}

pub(super) fn no_such_attribute(keyword: Name, attrs: &Attrs, owner: &str) -> Error {
    let public = || attrs.iter().filter(|attr| !attr.is_private());
    let hint = did_you_mean(&keyword, public().map(|attr| attr.name.as_str())).or_else(|| {
        let own: Vec<_> = public().filter(|attr| !attr.is_common).map(|attr| attr.name.as_str()).collect();
        (!own.is_empty()).then(|| format!("besides the common attributes it has {}", own.join(", ")))
    });
    error!("no such attribute '{keyword}' in {owner}").with_optional_hint(hint)
}

pub(super) fn convert(builder: &PackageBuilder, attr: &Attr, value: &Value, kind: &str) -> Result<AttrValue> {
    let converted = attr.convert(value, &builder.labels);
    let converted = converted.map_err(|error| error.context(format_args!("attribute '{}' of '{kind}'", attr.name)))?;
    if attr.kind == AttrKind::LabelList
        && !attr.no_dep
        && let Some(label) = repeated_label(&converted)
    {
        return Err(error!("Label '{label}' is duplicated in the '{}' attribute", attr.name).with_hint("list it once"));
    }
    Ok(converted)
}

/// A label that one list holds twice.
fn repeated_label(value: &AttrValue) -> Option<Label> {
    const SHORT: usize = 32;
    match value {
        AttrValue::Labels(labels) if labels.len() <= SHORT => {
            labels.iter().enumerate().find(|(index, label)| labels[..*index].contains(label)).map(|(_, label)| *label)
        }
        AttrValue::Labels(labels) => {
            let mut seen = FxHashSet::with_capacity_and_hasher(labels.len(), Default::default());
            labels.iter().copied().find(|label| !seen.insert(*label))
        }
        AttrValue::Select(selector) => selector.branches.iter().find_map(|(_, value)| repeated_label(value)),
        AttrValue::Joined(parts) => parts.iter().find_map(repeated_label),
        _ => None,
    }
}

/// Lets a rule's initializer replace the values of the attributes that the rule itself declares. Returns
/// the names of those that it set.
fn initialize(
    builder: &PackageBuilder,
    class: &RuleClass,
    initializer: &Value,
    arguments: &mut Arguments,
    thread: &mut Thread,
) -> Result<Vec<Name>> {
    let own = |keyword: &str| class.attrs.find(keyword).filter(|attr| !attr.is_common || attr.name == "name");
    let mut given = Vec::new();
    for (keyword, value) in arguments.iter().filter(|(_, value)| !value.is_none()) {
        match own(keyword) {
            Some(attr) if attr.is_private() => return Err(no_such_attribute(*keyword, &class.attrs, class.name())),
            // An initializer may accept more types than the attribute does.
            Some(attr) => {
                given.push((*keyword, attr.convert(value, &builder.labels).map_or(value.clone(), |it| it.to_value())))
            }
            None => {}
        }
    }
    let changes: Option<IndexMap<Name, Value>> =
        thread.call(initializer, [], given)?.unpack("the initializer's result")?;
    let mut changed = Vec::new();
    for (keyword, value) in changes.unwrap_or_default() {
        changed.push(keyword);
        let earlier = arguments.iter().position(|(known, _)| *known == keyword);
        if own(&keyword).is_none() {
            bail!("Initializer can only set Starlark defined attributes, not '{keyword}'");
        }
        match earlier {
            Some(index) if keyword == "name" && arguments[index].1 != value => {
                bail!("Initializer can't change the name of the target")
            }
            Some(index) => arguments[index].1 = value,
            None => arguments.push((keyword, value)),
        }
    }
    Ok(changed)
}

/// Records which macro call of the BUILD file made the rule.
fn note_generator(builder: &PackageBuilder, rule: &mut Rule, thread: &Thread) {
    let symbolic = builder.state.lock().macros.first().map(|call| (call.class.exported.interned(), call.name));
    let legacy = || {
        let function = thread.call_stack().nth(1)?.function;
        let place = |location: &Location| (location.line, location.column);
        let call = builder.named_calls.binary_search_by_key(&place(&rule.location), |(location, _)| place(location));
        Some((function, call.map_or(rule.label.name, |index| builder.named_calls[index].1)))
    };
    let Some((function, generator_name)) = symbolic.or_else(legacy) else { return };
    let Location { file, line, column } = rule.location;
    let file = paths::join(&rule.label.package, paths::basename(&file));
    rule.set_default("generator_name", generator_name.into());
    rule.set_default("generator_function", function.into());
    rule.set_default("generator_location", name(&format!("{file}:{line}:{column}")).into());
}
