//! `--output=build`: rules as a BUILD file would have them once its macros and globs are expanded.

use std::io::{self, Write};

use braze_load::{AttrValue, TargetKind};
use braze_starlark::{Printer, Semantics};
use rustc_hash::FxHashSet;

use crate::node::Node;
use crate::spelling::Spelling;

/// A generated file stands for its rule. Other files are left out.
pub fn write(nodes: &[Node], spelling: &Spelling, out: &mut dyn Write) -> io::Result<()> {
    let mut written = FxHashSet::default();
    for node in nodes.iter().map(|node| node.generator().unwrap_or(*node)) {
        let (TargetKind::Rule(rule) | TargetKind::OutputFile(rule)) = node.target.kind else { continue };
        if !written.insert((rule.label, node.configuration())) {
            continue;
        }
        writeln!(out, "# {}\n{}(", rule.location, rule.class.name())?;
        for attribute in node.attributes_of(rule) {
            let name = attribute.definition.name;
            let is_derived = name.starts_with("generator_") && attribute.value != attribute.definition.default;
            if attribute.is_explicit || is_derived {
                writeln!(out, "  {name} = {},", starlark(&attribute.value, spelling))?;
            }
        }
        writeln!(out, ")\n")?;
    }
    Ok(())
}

fn starlark(value: &AttrValue, spelling: &Spelling) -> String {
    let quoted = |text: &str| {
        let mut printer = Printer::new(Semantics::default());
        printer.quoted(text);
        printer.finish()
    };
    let label = |label: &braze_core::Label| quoted(&spelling.label(*label));
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let dict = |entries: Vec<(String, &AttrValue)>| {
        let entries: Vec<_> =
            entries.iter().map(|(key, value)| format!("{key}: {}", starlark(value, spelling))).collect();
        format!("{{{}}}", entries.join(", "))
    };
    match value {
        AttrValue::None => "None".to_owned(),
        AttrValue::Bool(truth) => if *truth { "True" } else { "False" }.to_owned(),
        AttrValue::Int(number) => number.to_string(),
        AttrValue::String(text) => quoted(text),
        AttrValue::Label(target) => label(target),
        AttrValue::Ints(items) => list(items.iter().map(i32::to_string).collect()),
        AttrValue::Strings(items) => list(items.iter().map(|text| quoted(text)).collect()),
        AttrValue::Labels(items) => list(items.iter().map(label).collect()),
        AttrValue::Dict(entries) => dict(entries.iter().map(|(key, value)| (starlark(key, spelling), value)).collect()),
        AttrValue::Select(selector) => {
            format!("select({})", dict(selector.branches.iter().map(|(key, value)| (label(key), value)).collect()))
        }
        AttrValue::Joined(parts) => {
            let operator = if parts.iter().any(is_dict) { " | " } else { " + " };
            parts.iter().map(|part| starlark(part, spelling)).collect::<Vec<_>>().join(operator)
        }
    }
}

fn is_dict(value: &AttrValue) -> bool {
    match value {
        AttrValue::Select(selector) => selector.branches.iter().any(|(_, branch)| is_dict(branch)),
        plain => matches!(plain, AttrValue::Dict(_)),
    }
}
