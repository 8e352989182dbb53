//! `AttributeInfo`

use braze_load::{Attr, AttrKind, AttrValue, ProviderKey};
use braze_query::message::{Message, Value};

use crate::definitions::headed;
use crate::module::Describer;

const NAME: Value = Value::Enum(1, "NAME");

fn type_of(kind: AttrKind) -> Value {
    match kind {
        AttrKind::Int | AttrKind::Tristate => Value::Enum(2, "INT"),
        AttrKind::Label => Value::Enum(3, "LABEL"),
        AttrKind::String => Value::Enum(4, "STRING"),
        AttrKind::StringList => Value::Enum(5, "STRING_LIST"),
        AttrKind::IntList => Value::Enum(6, "INT_LIST"),
        AttrKind::LabelList => Value::Enum(7, "LABEL_LIST"),
        AttrKind::Bool => Value::Enum(8, "BOOLEAN"),
        AttrKind::LabelKeyedStringDict => Value::Enum(9, "LABEL_STRING_DICT"),
        AttrKind::StringDict => Value::Enum(10, "STRING_DICT"),
        AttrKind::StringListDict => Value::Enum(11, "STRING_LIST_DICT"),
        AttrKind::Output => Value::Enum(12, "OUTPUT"),
        AttrKind::OutputList => Value::Enum(13, "OUTPUT_LIST"),
        AttrKind::StringKeyedLabelDict => Value::Enum(14, "LABEL_DICT_UNARY"),
        AttrKind::LabelListDict => Value::Enum(15, "LABEL_LIST_DICT"),
    }
}

pub fn name_attribute(doc: &str) -> Message {
    headed("name", "name", doc).with(3, "type", NAME).with(4, "mandatory", true)
}

pub fn macro_visibility() -> Message {
    headed("name", "visibility", "Who may use the targets that this macro exports, besides its caller.")
        .with(3, "type", type_of(AttrKind::LabelList))
        .with(7, "nonconfigurable", true)
        .with(8, "natively_defined", true)
}

pub fn repo_mapping() -> Message {
    let doc = "In WORKSPACE only: maps the names of repositories that this one uses to those that the workspace has.";
    headed("name", "repo_mapping", doc).with(3, "type", type_of(AttrKind::StringDict))
}

impl Describer {
    /// The public ones.
    pub fn attributes(&self, attrs: impl Iterator<Item = &'static Attr>) -> Vec<Message> {
        let mut messages = Vec::new();
        for attr in attrs.filter(|attr| !attr.is_private()) {
            let message = self.attribute(attr).with_set(7, "nonconfigurable", !attr.configurable);
            messages.push(message.with_set(8, "natively_defined", attr.is_common));
        }
        messages
    }

    /// One of a repository rule or a tag, where no `select()` is in question.
    pub fn fetch_attribute(&self, attr: &Attr) -> Option<Message> {
        if attr.is_private() { None } else { Some(self.attribute(attr)) }
    }

    fn attribute(&self, attr: &Attr) -> Message {
        let kind = if attr.name == "name" && attr.kind == AttrKind::String { NAME } else { type_of(attr.kind) };
        let default = if attr.mandatory { String::new() } else { self.written(&attr.default) };
        let allowed = if self.thread.dialect().major >= 8 { attr.allowed_values.as_slice() } else { &[] };
        headed("name", &attr.name, &attr.doc)
            .with(3, "type", kind)
            .with_set(4, "mandatory", attr.mandatory)
            .with_all(5, "provider_name_group", attr.providers.0.iter().map(|group| self.provider_group(group)))
            .with_set(6, "default_value", default)
            .with_all(9, "values", allowed.iter().map(|value| self.written(value)))
    }

    /// As a BUILD file would have it.
    fn written(&self, value: &AttrValue) -> String {
        self.thread.repr(&value.to_value_with(&|label| self.short_label(label).into(), false))
    }

    pub fn provider_group(&self, providers: &[ProviderKey]) -> Message {
        let (mut names, mut origins) = (Vec::new(), Vec::new());
        for key in providers {
            match *key {
                ProviderKey::Declared(provider) => {
                    names.push(self.provider_name(provider));
                    origins.push(self.origin(provider.name(), provider.file()));
                }
                ProviderKey::Legacy(field) => {
                    names.push(field.to_string());
                    origins.push(Message::new().with(1, "name", field.as_str()));
                }
            }
        }
        Message::new().with_all(1, "provider_name", names).with_all(2, "origin_key", origins)
    }
}
