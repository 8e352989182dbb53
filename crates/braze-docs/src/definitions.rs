//! The message for each kind of definition.

use braze_core::Label;
use braze_load::{AspectClass, ExportedName, MacroClass, Propagation, RuleClass};
use braze_query::message::{self, Message};
use braze_repo::RepoRule;
use braze_repo::module::ExtensionDef;
use braze_starlark::{Function, Parameter, ProviderId, Role, Value};

use crate::attributes::{macro_visibility, name_attribute, repo_mapping};
use crate::docstring::{Docstring, dedent};
use crate::module::{Describer, Section};

impl Describer {
    /// Nothing for a plain value, or a built-in rule. `file` is the one being described.
    pub fn definition(&self, symbol: &str, value: &Value, file: Label) -> Option<(Section, Message)> {
        if let Some(class) = value.downcast::<&'static RuleClass>() {
            return class.exported.file().map(|_| (Section(1, "rule_info"), self.rule(symbol, class)));
        }
        if let Some(aspect) = value.downcast::<&'static AspectClass>() {
            return aspect.exported.file().map(|_| (Section(4, "aspect_info"), self.aspect(symbol, aspect)));
        }
        if let Some(extension) = value.downcast::<ExtensionDef>() {
            return Some((Section(7, "module_extension_info"), self.extension(symbol, extension, file)));
        }
        if let Some(rule) = value.downcast::<RepoRule>() {
            return Some((Section(8, "repository_rule_info"), self.repository_rule(symbol, rule)));
        }
        if let Some(class) = value.downcast::<&'static MacroClass>() {
            return class.exported.file().map(|_| (Section(9, "macro_info"), self.symbolic_macro(symbol, class)));
        }
        match value {
            Value::Provider(provider) => Some((Section(2, "provider_info"), self.provider(symbol, *provider)?)),
            Value::Function(function) => Some((Section(3, "func_info"), self.function(symbol, function))),
            _ => None,
        }
    }

    fn origin_of(&self, exported: &ExportedName) -> Message {
        self.origin(exported.name(), exported.file())
    }

    fn rule(&self, symbol: &str, class: &RuleClass) -> Message {
        let mut attributes = vec![name_attribute("A unique name for this target.")];
        attributes.extend(self.attributes(class.attrs.iter().copied().filter(|attr| !attr.is_common)));
        let advertised = if class.provides.is_empty() { None } else { Some(self.provider_group(&class.provides)) };
        headed("rule_name", symbol, &class.doc)
            .with_all(3, "attribute", attributes)
            .with(4, "origin_key", self.origin_of(&class.exported))
            .with_some(5, "advertised_providers", advertised)
            .with_set(6, "test", class.is_test)
            .with_set(7, "executable", class.is_executable)
    }

    fn symbolic_macro(&self, symbol: &str, class: &MacroClass) -> Message {
        let name = name_attribute("The name that the targets of this macro have, or start with.");
        let mut attributes = vec![name, macro_visibility()];
        attributes.extend(self.attributes(class.attrs.iter().copied()));
        headed("macro_name", symbol, &class.doc)
            .with_all(3, "attribute", attributes)
            .with(4, "origin_key", self.origin_of(&class.exported))
            .with_set(5, "finalizer", class.is_finalizer)
    }

    fn aspect(&self, symbol: &str, aspect: &AspectClass) -> Message {
        let followed: Vec<&'static str> = match &aspect.attr_aspects {
            Propagation::All => vec!["*"],
            Propagation::Named(names) => names.iter().map(|it| it.as_str()).filter(|it| !it.starts_with('_')).collect(),
            Propagation::Computed(_) => Vec::new(),
        };
        let mut attributes = Vec::new();
        if self.thread.dialect().major < 8 {
            attributes.push(name_attribute("A unique name for this target."));
        }
        attributes.extend(self.attributes(aspect.attrs.iter().copied()));
        headed("aspect_name", symbol, &aspect.doc)
            .with_all(3, "aspect_attribute", followed)
            .with_all(4, "attribute", attributes)
            .with(5, "origin_key", self.origin_of(&aspect.exported))
    }

    fn repository_rule(&self, symbol: &str, rule: &RepoRule) -> Message {
        let mut attributes = vec![name_attribute("A unique name for this repository.")];
        if self.thread.dialect().major < 9 {
            attributes.push(repo_mapping());
        }
        attributes.extend(rule.declared_attrs().filter_map(|attr| self.fetch_attribute(attr)));
        headed("rule_name", symbol, &rule.doc)
            .with_all(3, "attribute", attributes)
            .with_all(4, "environ", rule.environ.clone())
            .with(5, "origin_key", self.origin_of(&rule.name))
    }

    fn extension(&self, symbol: &str, extension: &ExtensionDef, file: Label) -> Message {
        let mut tags = Vec::new();
        for (tag, class) in &extension.tag_classes {
            let attributes = class.attrs.iter().filter_map(|attr| self.fetch_attribute(attr));
            tags.push(headed("tag_name", tag, &class.doc).with_all(3, "attribute", attributes));
        }
        let origin = self.origin("", Some(file));
        headed("extension_name", symbol, &extension.doc).with_all(3, "tag_class", tags).with(4, "origin_key", origin)
    }

    fn provider(&self, symbol: &str, provider: ProviderId) -> Option<Message> {
        let (doc, file) = (provider.doc()?, provider.file()?);
        let public = doc.fields.iter().filter(|(field, _)| !field.starts_with('_'));
        let init = match provider.init() {
            Some(Value::Function(init)) => Some(self.function(symbol, init)),
            _ => None,
        };
        let message = headed("provider_name", symbol, &doc.text)
            .with_all(3, "field_info", public.map(|(field, text)| headed("name", field, text)))
            .with(4, "origin_key", self.origin(provider.name(), Some(file)));
        Some(message.with_some(5, "init", init))
    }

    fn function(&self, symbol: &str, function: &Function) -> Message {
        let docstring = Docstring::parse(function.docstring());
        let parameters = function.parameters().into_iter().map(|parameter| self.parameter(&parameter, &docstring));
        let section = |text: &str| {
            if text.is_empty() { None } else { Some(Message::new().with(1, "doc_string", text.to_owned())) }
        };
        // A lambda is known by the global that holds it.
        let own_name = if function.name() == "lambda" { symbol } else { function.name().as_str() };
        Message::new()
            .with(1, "function_name", symbol.to_owned())
            .with_all(2, "parameter", parameters)
            .with_set(3, "doc_string", docstring.description.clone())
            .with_some(4, "return", section(&docstring.returns))
            .with_some(5, "deprecated", section(&docstring.deprecated))
            .with(6, "origin_key", self.origin(own_name, Some(function.file().label)))
    }

    fn parameter(&self, Parameter { name, role, default }: &Parameter, docstring: &Docstring) -> Message {
        let text = docstring.parameters.iter().find(|(documented, _)| *name == *documented).map(|(_, text)| text);
        let role_name = match role {
            Role::Ordinary => message::Value::Enum(1, "PARAM_ROLE_ORDINARY"),
            Role::KeywordOnly => message::Value::Enum(3, "PARAM_ROLE_KEYWORD_ONLY"),
            Role::Varargs => message::Value::Enum(4, "PARAM_ROLE_VARARGS"),
            Role::Kwargs => message::Value::Enum(5, "PARAM_ROLE_KWARGS"),
        };
        Message::new()
            .with(1, "name", name.as_str())
            .with_set(2, "doc_string", text.cloned().unwrap_or_default())
            .with_set(3, "default_value", default.as_ref().map_or(String::new(), |value| self.thread.repr(value)))
            .with_set(4, "mandatory", default.is_none() && matches!(role, Role::Ordinary | Role::KeywordOnly))
            .with_some(5, "role", (self.thread.dialect().major >= 8).then_some(role_name))
    }
}

/// The start that most messages share: a name and its text.
pub fn headed(field: &'static str, name: &str, doc: &str) -> Message {
    Message::new().with(1, field, name.to_owned()).with_set(2, "doc_string", dedent(doc))
}
