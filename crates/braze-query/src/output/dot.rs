//! `--output=graph`: a drawing for Graphviz.

use std::io::{self, Write};

use braze_core::Label;
use braze_options::flag;
use indexmap::IndexSet;

use super::Describer;
use crate::evaluate::Set;
use crate::node::Node;

pub fn write(describer: &Describer, nodes: &Set, out: &mut dyn Write) -> io::Result<()> {
    let Describer { spelling, flags, .. } = *describer;
    let shape = describer.shape(nodes);
    let alone = || (0..nodes.len()).map(|position| vec![position]).collect();
    let groups = if flags[flag::GRAPH_FACTORED] { shape.twins() } else { alone() };
    let shape = shape.merged(&groups);
    let members = |group: usize| groups[group].iter().map(|position| nodes[*position]);
    let longest = usize::try_from(flags[flag::GRAPH_NODE_LIMIT]).unwrap_or(usize::MAX);
    let most_conditions = usize::try_from(flags[flag::GRAPH_CONDITIONAL_EDGES_LIMIT]).unwrap_or(usize::MAX);
    let titles: Vec<String> = (0..groups.len())
        .map(|group| title(members(group).map(|node| escape(&node.title(spelling))), longest))
        .collect();

    writeln!(out, "digraph mygraph {{\n  node [shape=box];")?;
    for from in shape.dependents_first() {
        writeln!(out, "  \"{}\"", titles[from])?;
        let conditional: Vec<(Label, Label)> =
            members(from).flat_map(Node::attributes).flat_map(|attribute| attribute.conditional_labels()).collect();
        for to in &shape.successors[from] {
            writeln!(out, "  \"{}\" -> \"{}\"", titles[from], titles[*to])?;
            let captions = members(*to).map(|node| {
                let conditions = conditional.iter().filter(|(label, _)| *label == node.label());
                caption(conditions.map(|(_, condition)| escape(&spelling.label(*condition))).collect(), most_conditions)
            });
            let caption: String = captions.collect::<IndexSet<_>>().into_iter().collect();
            if !caption.is_empty() {
                writeln!(out, "  [label=\"{caption}\"];")?;
            }
        }
    }
    writeln!(out, "}}")
}

fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}

/// As many of `names` as fit in `longest` characters, but at least one.
fn title(mut names: impl Iterator<Item = String>, longest: usize) -> String {
    let room = longest.saturating_sub(r"\n...and 9999999 more items".len());
    let mut title = names.next().unwrap_or_default();
    while let Some(name) = names.next() {
        if title.len() + r"\n".len() + name.len() > room {
            return format!(r"{title}\n...and {} more items", 1 + names.count());
        }
        title.extend([r"\n", &name]);
    }
    title
}

fn caption(conditions: IndexSet<String>, most: usize) -> String {
    let mut lines: Vec<&str> = conditions.iter().map(String::as_str).take(most).collect();
    lines.extend((most > 0 && conditions.len() > most).then_some("..."));
    lines.join(r"\n")
}
