//! From what a user wrote to the value of an attribute.

use std::sync::Arc;

use braze_core::{Error, Label, Name, PackageId, RepoMapping, Result, bail, error, name};
use braze_starlark::{FileInfo, SelectPart, Value};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Attr, AttrKind, AttrValue, Selector};

/// What labels are relative to.
#[derive(Clone, Copy)]
pub struct LabelContext<'a> {
    pub package: PackageId,
    pub mapping: &'a RepoMapping,
}

impl<'a> LabelContext<'a> {
    pub fn of_file(file: &'a FileInfo) -> Self {
        Self { package: file.label.package_id(), mapping: &file.mapping }
    }

    pub fn parse(&self, text: &str) -> Result<Label> {
        Label::parse(text, self.package, self.mapping)
    }

    /// From a string or a `Label`.
    pub fn label(&self, value: &Value) -> Result<Label> {
        match value {
            Value::Label(label) => Ok(*label),
            Value::Str(text) => self.parse(text),
            _ => Err(mismatch("string", value)),
        }
    }

    /// From a sequence of strings and `Label`s.
    pub fn labels(&self, value: &Value) -> Result<Arc<[Label]>> {
        list(AttrKind::LabelList, value, |item| self.label(item))
    }

    fn output(&self, value: &Value) -> Result<Label> {
        let label = self.label(value)?;
        if label.package_id() != self.package {
            bail!("output '{label}' is not in the current package");
        }
        Ok(label)
    }
}

impl Attr {
    /// Converts and checks a value other than `None`. The error does not name the attribute.
    pub fn convert(&self, value: &Value, context: &LabelContext) -> Result<AttrValue> {
        let Value::Select(select) = value else { return self.convert_plain(value, context) };
        if !self.configurable {
            let error = error!("attribute \"{}\" is not configurable", self.name);
            return Err(error.with_hint("give it a value that has no select()"));
        }
        let convert_part = |part: &SelectPart| match part {
            SelectPart::Plain(value) => self.convert_part(value, select.parts().len(), context),
            SelectPart::Selector(selector) => self.convert_selector(selector, select.parts().len(), context),
        };
        match select.parts() {
            [only] => convert_part(only),
            _ if matches!(self.kind, AttrKind::Bool | AttrKind::Tristate | AttrKind::Label) => {
                bail!("type '{}' doesn't support select concatenation", self.kind.type_name())
            }
            parts => Ok(AttrValue::Joined(parts.iter().map(convert_part).collect::<Result<_>>()?)),
        }
    }

    fn convert_selector(
        &self,
        selector: &braze_starlark::Selector,
        part_count: usize,
        context: &LabelContext,
    ) -> Result<AttrValue> {
        let mut branches = IndexMap::with_capacity_and_hasher(selector.branches.len(), FxBuildHasher);
        for (condition, value) in &selector.branches {
            let condition = context.label(condition)?;
            let value = match value {
                Value::None => self.default.clone(),
                _ => self.convert_part(value, part_count, context)?,
            };
            // Two spellings of one label are one key.
            branches.insert(condition, value);
        }
        let branches = branches.into_iter().collect();
        Ok(AttrValue::Select(Arc::new(Selector { branches, no_match_error: name(&selector.no_match_error) })))
    }

    /// A piece of a string need not be an allowed value itself.
    fn convert_part(&self, value: &Value, part_count: usize, context: &LabelContext) -> Result<AttrValue> {
        if part_count == 1 { self.convert_plain(value, context) } else { self.kind.convert(value, context) }
    }

    fn convert_plain(&self, value: &Value, context: &LabelContext) -> Result<AttrValue> {
        let mut converted = self.kind.convert(value, context)?;
        // Their order means nothing, and Bazel sorts them.
        if let (true, "tags" | "features", AttrValue::Strings(items)) =
            (self.is_common, self.name.as_str(), &mut converted)
        {
            Arc::make_mut(items).sort_unstable();
        }
        if !self.allowed_values.is_empty() && !self.allowed_values.contains(&converted) {
            let quoted = |value: &AttrValue| format!("'{}'", value.to_value());
            let allowed: Vec<_> = self.allowed_values.iter().map(quoted).collect();
            bail!("has to be one of {} instead of {}", allowed.join(", "), quoted(&converted));
        }
        Ok(converted)
    }
}

impl AttrKind {
    /// Converts a value that holds no `select()`.
    pub fn convert(self, value: &Value, context: &LabelContext) -> Result<AttrValue> {
        Ok(match (self, value) {
            (Self::Bool, Value::Bool(truth)) => AttrValue::Bool(*truth),
            (Self::Bool, Value::Int(number @ (0 | 1))) => AttrValue::Bool(*number == 1),
            (Self::Bool, _) => bail!("expected one of [False, True, 0, 1], but got {}", describe(value)),
            (Self::Tristate, Value::Bool(truth)) => AttrValue::Int(i32::from(*truth)),
            (Self::Tristate, Value::Int(number @ -1..=1)) => AttrValue::Int(*number as i32),
            (Self::Tristate, _) => bail!("expected one of [-1, 0, 1], but got {}", describe(value)),
            (Self::Int, _) => AttrValue::Int(int(value)?),
            (Self::String, _) => AttrValue::String(string(value)?),
            (Self::Label, _) => AttrValue::Label(context.label(value)?),
            (Self::Output, _) => AttrValue::Label(context.output(value)?),
            (Self::IntList, _) => AttrValue::Ints(list(self, value, int)?),
            (Self::StringList, _) => AttrValue::Strings(list(self, value, string)?),
            (Self::LabelList, _) => AttrValue::Labels(context.labels(value)?),
            (Self::OutputList, _) => AttrValue::Labels(list(self, value, |item| context.output(item))?),
            (Self::StringDict, _) => self.dict(Self::String, Self::String, value, context)?,
            (Self::StringListDict, _) => self.dict(Self::String, Self::StringList, value, context)?,
            (Self::LabelKeyedStringDict, _) => self.dict(Self::Label, Self::String, value, context)?,
            (Self::StringKeyedLabelDict, _) => self.dict(Self::String, Self::Label, value, context)?,
            (Self::LabelListDict, _) => self.dict(Self::String, Self::LabelList, value, context)?,
        })
    }

    fn dict(self, keys: Self, values: Self, value: &Value, context: &LabelContext) -> Result<AttrValue> {
        let dict = value.as_dict().ok_or_else(|| mismatch(self.type_name(), value))?;
        let mut labels = FxHashSet::default();
        let convert = |(key, value): (&Value, &Value)| {
            let new_key = keys.convert(key, context).map_err(|error| error.context("in a key"))?;
            if let Some(label) = new_key.as_label().filter(|label| !labels.insert(*label)) {
                bail!("duplicate labels: {label} is written in two ways");
            }
            Ok((new_key, values.convert(value, context).map_err(|error| error.context(format_args!("at key {key}")))?))
        };
        Ok(AttrValue::Dict(dict.read().iter().map(convert).collect::<Result<_>>()?))
    }
}

fn int(value: &Value) -> Result<i32> {
    match value {
        Value::Int(_) | Value::BigInt(_) => {
            let number = value.as_int().and_then(|number| i32::try_from(number).ok());
            number.ok_or_else(|| error!("got {value}, want a value in the signed 32-bit range"))
        }
        _ => Err(mismatch("int", value)),
    }
}

fn string(value: &Value) -> Result<Name> {
    value.as_str().map(name).ok_or_else(|| mismatch("string", value))
}

fn list<T>(kind: AttrKind, value: &Value, element: impl Fn(&Value) -> Result<T>) -> Result<Arc<[T]>> {
    let convert_all = |items: &[Value]| {
        let mut converted = Vec::with_capacity(items.len());
        for (index, item) in items.iter().enumerate() {
            converted.push(element(item).map_err(|error| error.context(format_args!("element {index}")))?);
        }
        Ok(converted.into())
    };
    if let Some(items) = value.as_slice() {
        return convert_all(&items);
    }
    match value {
        Value::Depset(depset) => convert_all(&depset.to_vec()),
        Value::Dict(_) | Value::Set(_) | Value::Range(_) => convert_all(&value.to_vec()?),
        // Such as what a stub's function returned.
        Value::Object(object) if let Some(items) = object.iterate() => convert_all(&items),
        Value::Str(_) => Err(mismatch(kind.type_name(), value).with_hint(format!("write [{}]", repr(value)))),
        _ => Err(mismatch(kind.type_name(), value)),
    }
}

fn repr(value: &Value) -> String {
    const LONGEST: usize = 200;
    let text = value.as_str().map_or_else(|| value.to_string(), |text| format!("{text:?}"));
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text,
    }
}

fn describe(value: &Value) -> String {
    format!("{} ({})", repr(value), value.type_name())
}

fn mismatch(expected: &str, value: &Value) -> Error {
    error!("expected value of type '{expected}', but got {}", describe(value))
}
