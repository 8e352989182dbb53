//! Targets as the messages of Bazel's `build.proto`.

use std::collections::hash_map::Entry;

use braze_core::{Hasher, Label, Result};
use braze_load::{Attr, AttrKind, AttrValue, Rule, TargetKind};
use braze_options::{Transitions, flag};

use super::Describer;
use super::message::{Message, Value};
use crate::attribute::Attribute;
use crate::evaluate::{Set, with_their_loads};
use crate::node::Node;

impl Describer<'_> {
    pub fn target_message(&self, node: Node) -> Result<Message> {
        let target = node.target;
        let named = Message::new().with(1, "name", self.spelling.label(target.label));
        let place = self.flags[flag::PROTO_LOCATIONS].then(|| self.spelling.place(target).to_string());
        let (number, type_name, field, details) = match &target.kind {
            TargetKind::Rule(rule) => {
                (1, "RULE", "rule", self.add_rule(named.with_some(3, "location", place), node, rule)?)
            }
            TargetKind::SourceFile => {
                let loads = self.loads_if_build_file(node)?;
                let file = named
                    .with_some(2, "location", place)
                    .with_some(9, "package_contains_errors", loads.is_some().then_some(false))
                    .with_all(3, "subinclude", self.spelled(loads.into_iter().flatten()))
                    .with_all(4, "package_group", self.spelled(target.visibility.groups()))
                    .with_all(5, "visibility_label", self.spelled(target.visibility.labels()));
                (2, "SOURCE_FILE", "source_file", file)
            }
            TargetKind::OutputFile(rule) => {
                let file =
                    named.with(2, "generating_rule", self.spelling.label(rule.label)).with_some(3, "location", place);
                (3, "GENERATED_FILE", "generated_file", file)
            }
            TargetKind::PackageGroup(group) => {
                let includes = self.spelled(group.includes.iter().copied());
                let group = named.with_all(2, "contained_package", super::written_packages(group));
                let group = group.with_all(3, "included_package_group", includes);
                (4, "PACKAGE_GROUP", "package_group", group)
            }
            TargetKind::EnvironmentGroup(group) => {
                let group = named
                    .with_all(2, "environment", self.spelled(group.environments.iter().copied()))
                    .with_all(3, "default", self.spelled(group.defaults.iter().copied()));
                (5, "ENVIRONMENT_GROUP", "environment_group", group)
            }
        };
        Ok(Message::new().with(1, "type", Value::Enum(number, type_name)).with(u32::from(number) + 1, field, details))
    }

    fn spelled(&self, labels: impl IntoIterator<Item = Label>) -> Vec<String> {
        labels.into_iter().map(|label| self.spelling.label(label)).collect()
    }

    fn add_rule(&self, message: Message, node: Node, rule: &Rule) -> Result<Message> {
        let (wanted, defaults_too) =
            (&self.flags[flag::PROTO_OUTPUT_RULE_ATTRS], self.flags[flag::PROTO_DEFAULT_VALUES]);
        let is_wanted =
            |attribute: &Attribute| *wanted == ["all"] || wanted.iter().any(|name| *name == attribute.name());
        let mut attributes: Vec<_> = node
            .attributes()
            .filter(|attribute| (attribute.is_explicit || defaults_too) && is_wanted(attribute))
            .collect();
        attributes.sort_by_cached_key(Attribute::name);
        let attributes = attributes.iter().map(|attribute| self.attribute_message(attribute));
        let definition = rule.class.exported.file().map(|file| self.definition_message(file)).transpose()?;
        let attributes = attributes.chain(definition);
        let message = message.with(2, "rule_class", rule.class.name()).with_all(4, "attribute", attributes);
        if !self.flags[flag::PROTO_RULE_INPUTS_AND_OUTPUTS] {
            return Ok(message);
        }
        let outputs = self.spelled(rule.outputs.iter().map(|output| output.label));
        let message = message.with_all(5, "rule_input", self.spelled(self.rule_inputs(node)));
        let message = message.with_all(6, "rule_output", outputs);
        Ok(message.with_all(15, "configured_rule_input", self.configured_inputs(node)))
    }

    /// Under `--transitions`, each dependency with its configuration.
    fn configured_inputs(&self, node: Node) -> Vec<Message> {
        let Some(target) = node.configured.filter(|_| self.flags[flag::TRANSITIONS] != Transitions::None) else {
            return Vec::new();
        };
        let inputs: Set =
            self.evaluator.followed.configured(target, self.evaluator.universe.aspects_of(node)).into_iter().collect();
        let message = |input: Node| {
            Message::new()
                .with(1, "label", self.spelling.label(input.label()))
                .with_some(2, "configuration_checksum", input.configuration().map(|_| input.checksum()))
                .with_some(3, "configuration_id", self.configurations.borrow_mut().id(input))
        };
        inputs.into_iter().map(message).collect()
    }

    /// Tools that look for changed targets need to see an edit to a rule's definition as one to an attribute.
    fn definition_message(&self, file: Label) -> Result<Message> {
        let loader = self.evaluator.loader;
        let digest = match self.definition_digests.borrow_mut().entry(file) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                let mut hasher = Hasher::default();
                for loaded in with_their_loads(loader, &[file])? {
                    hasher.digest(&loader.bzl_source_digest(loaded)?);
                }
                *unknown.insert(hasher.finish())
            }
        };
        let named = Message::new().with(1, "name", "$rule_implementation_hash");
        Ok(named.with(2, "type", Value::Enum(2, "STRING")).with(5, "string_value", digest.to_string()))
    }

    fn attribute_message(&self, attribute: &Attribute) -> Message {
        use AttrKind::*;
        let (kind, no_dep) = (attribute.definition.kind, attribute.definition.no_dep);
        let may_name_targets = matches!(kind, String | Label | Output | StringList | LabelList | OutputList);
        let message = Message::new()
            .with(1, "name", attribute.name().into_owned())
            .with(2, "type", attribute_type(attribute.definition))
            .with(13, "explicitly_specified", attribute.is_explicit)
            .with_some(20, "nodep", may_name_targets.then_some(no_dep));
        self.add_value(message, kind, &attribute.flattened())
    }

    fn add_value(&self, message: Message, kind: AttrKind, value: &AttrValue) -> Message {
        match value {
            AttrValue::None | AttrValue::Select(_) | AttrValue::Joined(_) => message,
            AttrValue::Bool(truth) => message
                .with(3, "int_value", i32::from(*truth))
                .with(5, "string_value", truth.to_string())
                .with(14, "boolean_value", *truth),
            AttrValue::Int(number) if kind == AttrKind::Tristate => {
                let (code, word) = match number {
                    0 => (0, "NO"),
                    1 => (1, "YES"),
                    _ => (2, "AUTO"),
                };
                let message = message.with(3, "int_value", *number).with(5, "string_value", word.to_lowercase());
                message.with(15, "tristate_value", Value::Enum(code, word))
            }
            AttrValue::Int(number) => message.with(3, "int_value", *number),
            AttrValue::Ints(items) => message.with_all(17, "int_list_value", items.iter().copied()),
            AttrValue::String(_) | AttrValue::Label(_) => message.with_some(5, "string_value", self.texts(value).pop()),
            AttrValue::Strings(_) | AttrValue::Labels(_) => message.with_all(6, "string_list_value", self.texts(value)),
            AttrValue::Dict(entries) => {
                let (number, field) = match kind {
                    AttrKind::LabelListDict => (10, "label_list_dict_value"),
                    AttrKind::StringListDict => (11, "string_list_dict_value"),
                    AttrKind::StringKeyedLabelDict => (19, "label_dict_unary_value"),
                    AttrKind::LabelKeyedStringDict => (22, "label_keyed_string_dict_value"),
                    _ => (8, "string_dict_value"),
                };
                let entry = |(key, value): &(AttrValue, AttrValue)| {
                    let entry = Message::new().with_some(1, "key", self.texts(key).pop());
                    match value {
                        AttrValue::Strings(_) | AttrValue::Labels(_) => entry.with_all(2, "value", self.texts(value)),
                        _ => entry.with_some(2, "value", self.texts(value).pop()),
                    }
                };
                message.with_all(number, field, entries.iter().map(entry))
            }
        }
    }

    /// The strings or labels of a value, which has one or a list of them.
    fn texts(&self, value: &AttrValue) -> Vec<String> {
        match value {
            AttrValue::String(text) => vec![text.to_string()],
            AttrValue::Strings(items) => items.iter().map(ToString::to_string).collect(),
            labels => self.spelled(labels.as_labels().iter().copied()),
        }
    }
}

/// `Attribute.Discriminator`
pub fn attribute_type(attr: &Attr) -> Value {
    use AttrKind::*;
    let no_dep = attr.no_dep;
    let (number, type_name) = match attr.kind {
        Int => (1, "INTEGER"),
        String => (2, "STRING"),
        Label if no_dep => (2, "STRING"),
        Label => (3, "LABEL"),
        Output => (4, "OUTPUT"),
        StringList => (5, "STRING_LIST"),
        LabelList if no_dep => (5, "STRING_LIST"),
        LabelList => (6, "LABEL_LIST"),
        OutputList => (7, "OUTPUT_LIST"),
        StringDict => (10, "STRING_DICT"),
        LabelListDict => (12, "LABEL_LIST_DICT"),
        StringListDict => (13, "STRING_LIST_DICT"),
        Bool => (14, "BOOLEAN"),
        Tristate => (15, "TRISTATE"),
        IntList => (16, "INTEGER_LIST"),
        StringKeyedLabelDict => (19, "LABEL_DICT_UNARY"),
        LabelKeyedStringDict => (21, "LABEL_KEYED_STRING_DICT"),
    };
    Value::Enum(number, type_name)
}
