//! `--output=xml`.

use std::io::{self, Write};

use braze_core::text::escape_attribute;
use braze_core::{Label, Result};
use braze_load::{AttrKind, AttrValue, TargetKind};
use braze_options::flag;

use super::Describer;
use crate::attribute::Attribute;
use crate::node::Node;

struct Element {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    children: Vec<Element>,
}

impl Element {
    fn new(tag: &'static str) -> Self {
        Self { tag, attributes: Vec::new(), children: Vec::new() }
    }

    fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.attributes.push((name, value.to_string()));
        self.attributes.sort_unstable();
        self
    }

    fn holding(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }

    fn write(&self, depth: usize, out: &mut dyn Write) -> io::Result<()> {
        let (indentation, tag) = ("    ".repeat(depth), self.tag);
        write!(out, "{indentation}<{tag}")?;
        for (name, value) in &self.attributes {
            write!(out, " {name}=\"{}\"", escape_attribute(value))?;
        }
        if self.children.is_empty() {
            return writeln!(out, "/>");
        }
        writeln!(out, ">")?;
        for child in &self.children {
            child.write(depth + 1, out)?;
        }
        writeln!(out, "{indentation}</{tag}>")
    }
}

impl Describer<'_> {
    pub fn write_xml(&self, nodes: &[Node], out: &mut dyn Write) -> io::Result<()> {
        let targets: Vec<_> =
            nodes.iter().map(|node| self.element(*node)).collect::<Result<_>>().map_err(io::Error::other)?;
        writeln!(out, r#"<?xml version="1.1" encoding="UTF-8" standalone="no"?>"#)?;
        Element::new("query").with("version", 2).holding(targets).write(0, out)
    }

    fn element(&self, node: Node) -> Result<Element> {
        let named = |tag, labels: Vec<Label>| {
            labels.into_iter().map(move |label| Element::new(tag).with("name", self.spelling.label(label)))
        };
        let labels = |name, labels: &[Label]| self.value(&labels.to_vec().into(), "label").with("name", name);
        let element = match &node.target.kind {
            TargetKind::Rule(rule) => {
                let defaults_too = self.flags[flag::XML_DEFAULT_VALUES];
                let shown = node.attributes().filter(|attribute| attribute.is_explicit || defaults_too);
                Element::new("rule")
                    .with("class", rule.class.name())
                    .holding(shown.map(|attribute| self.attribute_element(&attribute)))
                    .holding(named("rule-input", self.rule_inputs(node)))
                    .holding(named("rule-output", rule.outputs.iter().map(|output| output.label).collect()))
            }
            TargetKind::SourceFile => {
                let mut file = Element::new("source-file");
                if let Some(loads) = self.loads_if_build_file(node)? {
                    file = file.with("package_contains_errors", false).holding(named("load", loads));
                }
                file.holding(named("package-group", node.target.visibility.groups().collect()))
                    .holding(named("visibility-label", node.target.visibility.labels()))
            }
            TargetKind::OutputFile(rule) => {
                Element::new("generated-file").with("generating-rule", self.spelling.label(rule.label))
            }
            TargetKind::PackageGroup(group) => {
                let packages = super::written_packages(group).map(|text| Element::new("string").with("value", text));
                let packages = Element::new("list").with("name", "packages").holding(packages);
                Element::new("package-group").holding([labels("includes", &group.includes), packages])
            }
            TargetKind::EnvironmentGroup(group) => Element::new("environment-group")
                .holding([labels("environments", &group.environments), labels("defaults", &group.defaults)]),
        };
        let place = self.spelling.place(node.target);
        let place = if self.flags[flag::XML_LINE_NUMBERS] { place.to_string() } else { place.file.to_string() };
        Ok(element.with("location", place).with("name", self.spelling.label(node.label())))
    }

    fn attribute_element(&self, attribute: &Attribute) -> Element {
        let kind = attribute.definition.kind;
        let label_tag = if kind.is_output() { "output" } else { "label" };
        let element = match attribute.flattened() {
            AttrValue::Int(number) if kind == AttrKind::Tristate => Element::new("tristate").with("value", number),
            AttrValue::None => Element::new(kind.type_name()),
            value => self.value(&value, label_tag),
        };
        element.with("name", attribute.name())
    }

    fn value(&self, value: &AttrValue, label_tag: &'static str) -> Element {
        let plain = |tag, text: String| Element::new(tag).with("value", text);
        let list =
            |items: Vec<AttrValue>| Element::new("list").holding(items.iter().map(|item| self.value(item, label_tag)));
        match value {
            AttrValue::Bool(truth) => plain("boolean", truth.to_string()),
            AttrValue::Int(number) => plain("int", number.to_string()),
            AttrValue::String(text) => plain("string", text.to_string()),
            AttrValue::Label(label) => plain(label_tag, self.spelling.label(*label)),
            AttrValue::Ints(items) => list(items.iter().copied().map(Into::into).collect()),
            AttrValue::Strings(items) => list(items.iter().copied().map(Into::into).collect()),
            AttrValue::Labels(items) => list(items.iter().copied().map(Into::into).collect()),
            AttrValue::Dict(entries) => Element::new("dict").holding(entries.iter().map(|(key, value)| {
                Element::new("pair").holding([key, value].map(|side| self.value(side, label_tag)))
            })),
            AttrValue::None | AttrValue::Select(_) | AttrValue::Joined(_) => Element::new(label_tag),
        }
    }
}
