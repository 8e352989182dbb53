//! `info build-language`: the built-in rules, as the `BuildLanguage` of Bazel's `build.proto`.

use braze_core::Result;
use braze_load::{Attr, AttrValue, Cfg, Loader};

use super::message::{Message, Value};
use super::target_message::attribute_type;

pub fn build_language(loader: &'static Loader) -> Result<Message> {
    let mut rules = Vec::new();
    for (name, class) in loader.built_in_rules()? {
        let attributes = class.attrs.iter().map(|attr| definition(attr));
        rules.push(Message::new().with(1, "name", name.as_str()).with_all(2, "attribute", attributes));
    }
    Ok(Message::new().with_all(1, "rule", rules))
}

fn definition(attr: &Attr) -> Message {
    let name = attr.name.strip_prefix('_').map_or(attr.name.to_string(), |private| format!("${private}"));
    let policy = if attr.allowed_rules.is_empty() { Value::Enum(1, "ANY") } else { Value::Enum(2, "SPECIFIED") };
    let allowed = attr.allowed_rules.iter().map(|rule| rule.as_str());
    let allowed = Message::new().with(1, "policy", policy).with_all(2, "allowed_rule_class", allowed);
    Message::new()
        .with(1, "name", name)
        .with(2, "type", attribute_type(attr))
        .with(3, "mandatory", attr.mandatory)
        .with_some(4, "allowed_rule_classes", attr.is_dependency().then_some(allowed))
        .with(6, "allow_empty", attr.allow_empty)
        .with(7, "allow_single_file", attr.single_file)
        .with_some(9, "default", value(&attr.default))
        .with(10, "executable", attr.executable)
        .with(11, "configurable", attr.configurable)
        .with(12, "nodep", attr.no_dep)
        .with(13, "cfg_is_host", matches!(attr.cfg, Cfg::Exec(_)))
}

fn value(default: &AttrValue) -> Option<Message> {
    let text = |text: String| Message::new().with(2, "string", text);
    let list = |items: Vec<Message>| Message::new().with_all(4, "list", items);
    Some(match default {
        AttrValue::Bool(truth) => Message::new().with(3, "bool", *truth),
        AttrValue::Int(number) => Message::new().with(1, "int", *number),
        AttrValue::String(word) => text(word.to_string()),
        AttrValue::Label(label) => text(label.to_string()),
        AttrValue::Strings(words) => list(words.iter().map(|word| text(word.to_string())).collect()),
        AttrValue::Labels(labels) => list(labels.iter().map(|label| text(label.to_string())).collect()),
        _ => return None,
    })
}
