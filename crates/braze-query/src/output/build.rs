//! `--output=build`: rules as a BUILD file would have them once its macros and globs are expanded.

use std::io::{self, Write};

use braze_load::{AttrValue, TargetKind};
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
    let dict = |entries: &[(AttrValue, AttrValue)]| {
        let entry = |(key, value): &(_, _)| format!("{}: {}", starlark(key, spelling), starlark(value, spelling));
        format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
    };
    match value {
        AttrValue::Dict(entries) => dict(entries),
        AttrValue::Select(selector) => {
            let branches = selector.branches.iter().map(|(key, value)| (AttrValue::Label(*key), value.clone()));
            format!("select({})", dict(&branches.collect::<Vec<_>>()))
        }
        AttrValue::Joined(parts) => {
            let operator = if parts.iter().any(is_dict) { " | " } else { " + " };
            parts.iter().map(|part| starlark(part, spelling)).collect::<Vec<_>>().join(operator)
        }
        plain => plain.to_value_with(&|label| spelling.label(label).into(), false).to_string(),
    }
}

fn is_dict(value: &AttrValue) -> bool {
    match value {
        AttrValue::Select(selector) => selector.branches.iter().any(|(_, branch)| is_dict(branch)),
        plain => matches!(plain, AttrValue::Dict(_)),
    }
}
