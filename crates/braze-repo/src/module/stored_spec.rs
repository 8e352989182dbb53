//! The repositories that an extension declared, as they are kept between runs.

use braze_core::{Label, Location, Name, NameSet, RepoMapping, Result};
use braze_load::AttrValue;
use serde::{Deserialize, Serialize};

use super::Extension;
use crate::rule::Spec;
use crate::{Repositories, code};

type StoredLabel = [Name; 3];

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredSpec {
    file: StoredLabel,
    rule: Name,
    name: Name,
    values: Vec<(Name, StoredValue)>,
    location: (Name, u32, u32),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredValue {
    None,
    Bool(bool),
    Int(i32),
    String(Name),
    Label(StoredLabel),
    Ints(Vec<i32>),
    Strings(Vec<Name>),
    Labels(Vec<StoredLabel>),
    Dict(Vec<(StoredValue, StoredValue)>),
}

fn encode_label(label: &Label) -> StoredLabel {
    [label.repo, label.package, label.name]
}

pub fn encode(spec: &Spec) -> StoredSpec {
    StoredSpec {
        file: spec.rule.name.file().as_ref().map(encode_label).unwrap_or_default(),
        rule: spec.rule.name.name().into(),
        name: spec.name,
        values: spec.values.iter().map(|(key, value)| (*key, encode_value(value))).collect(),
        location: (spec.location.file, spec.location.line, spec.location.column),
    }
}

fn encode_value(value: &AttrValue) -> StoredValue {
    match value {
        // No attribute of a repository rule takes a `select()`.
        AttrValue::None | AttrValue::Select(_) | AttrValue::Joined(_) => StoredValue::None,
        AttrValue::Bool(truth) => StoredValue::Bool(*truth),
        AttrValue::Int(number) => StoredValue::Int(*number),
        AttrValue::String(text) => StoredValue::String(*text),
        AttrValue::Label(label) => StoredValue::Label(encode_label(label)),
        AttrValue::Ints(numbers) => StoredValue::Ints(numbers.to_vec()),
        AttrValue::Strings(texts) => StoredValue::Strings(texts.to_vec()),
        AttrValue::Labels(labels) => StoredValue::Labels(labels.iter().map(encode_label).collect()),
        AttrValue::Dict(entries) => {
            StoredValue::Dict(entries.iter().map(|(key, value)| (encode_value(key), encode_value(value))).collect())
        }
    }
}

/// Labels that name a sibling are resolved here, as only now are all siblings known.
pub fn decode_all(repos: &'static Repositories, stored: &[StoredSpec], extension: &Extension) -> Result<Vec<Spec>> {
    let injected = extension.replacements.iter().map(|(replacement, _)| replacement.in_extension);
    let siblings: NameSet = stored.iter().map(|spec| spec.name).chain(injected).collect();
    let label = |[repo, package, name]: &StoredLabel| {
        let apparent = RepoMapping::unknown(repo).map(|(apparent, _)| Name::from(apparent));
        let sibling = apparent.filter(|apparent| siblings.contains(apparent));
        Label::new(sibling.map_or(*repo, |sibling| extension.visible_repo(sibling)), *package, *name)
    };
    let decode = |spec: &StoredSpec| {
        let (file, line, column) = spec.location;
        Ok(Spec {
            rule: code::exported(&repos.loader().bzl(label(&spec.file))?, spec.rule, "repository rule")?,
            name: spec.name,
            values: spec.values.iter().map(|(key, value)| (*key, decode_value(value, &label))).collect(),
            location: Location { file, line, column },
        })
    };
    stored.iter().map(decode).collect()
}

fn decode_value(value: &StoredValue, label: &dyn Fn(&StoredLabel) -> Label) -> AttrValue {
    match value {
        StoredValue::None => AttrValue::None,
        StoredValue::Bool(truth) => AttrValue::Bool(*truth),
        StoredValue::Int(number) => AttrValue::Int(*number),
        StoredValue::String(text) => AttrValue::String(*text),
        StoredValue::Label(stored) => AttrValue::Label(label(stored)),
        StoredValue::Ints(numbers) => AttrValue::Ints(numbers[..].into()),
        StoredValue::Strings(texts) => AttrValue::Strings(texts[..].into()),
        StoredValue::Labels(labels) => AttrValue::Labels(labels.iter().map(label).collect()),
        StoredValue::Dict(entries) => AttrValue::Dict(
            entries.iter().map(|(key, value)| (decode_value(key, label), decode_value(value, label))).collect(),
        ),
    }
}
