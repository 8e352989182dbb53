//! The forms in which a set of targets is printed.

mod build;
mod dot;
mod format;
mod language;
pub mod message;
mod starlark;
mod target_message;
mod transitions;
mod xml;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{self, Write};

use braze_analysis::Config;
use braze_core::{Digest, Label, Result};
use braze_load::PackageGroup;
use braze_options::{Command, ConfigFragments, FlagValues, OrderOutput, flag};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::format::{ActionFormat, Format};
pub use self::language::build_language;
use self::message::{Container, Message, Table};
use crate::evaluate::{Evaluator, Set, with_their_loads};
use crate::fragments::Fragments;
use crate::node::Node;
use crate::order::Shape;
use crate::spelling::Spelling;

pub struct Describer<'a> {
    evaluator: &'a Evaluator,
    spelling: &'a Spelling,
    flags: &'a FlagValues,
    /// By the .bzl file that defines a kind of rule.
    definition_digests: RefCell<FxHashMap<Label, Digest>>,
    configurations: RefCell<Configurations>,
}

impl<'a> Describer<'a> {
    pub fn new(evaluator: &'a Evaluator) -> Self {
        Self {
            evaluator,
            spelling: &evaluator.spelling,
            flags: &evaluator.universe.invocation.flags,
            definition_digests: RefCell::default(),
            configurations: RefCell::default(),
        }
    }

    /// `is_path` keeps the nodes in the order that they have.
    pub fn write(&self, nodes: &Set, is_path: bool, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let universe = &self.evaluator.universe;
        let is_configured = universe.invocation.command == Command::Cquery;
        let mut sorted = nodes.clone();
        sorted.sort_by_key(|node| (node.label(), node.checksum()));
        let ordered: Vec<Node> = match self.flags[flag::ORDER_OUTPUT] {
            _ if is_path || is_configured => nodes.iter().copied().collect(),
            OrderOutput::No => nodes.iter().copied().collect(),
            OrderOutput::Auto if self.flags[flag::INCOMPATIBLE_LEXICOGRAPHICAL_OUTPUT] => {
                sorted.iter().copied().collect()
            }
            _ => self.shape(&sorted).dependents_first().into_iter().map(|position| sorted[position]).collect(),
        };
        let fragments = Fragments::default();
        let title = |node: &Node| match self.flags[flag::SHOW_CONFIG_FRAGMENTS] {
            ConfigFragments::Off => node.title(self.spelling),
            reach => format!("{} [{}]", node.title(self.spelling), fragments.listed(*node, universe, reach)),
        };
        let with_kind = |node: &Node| format!("{} {}", node.target.kind_name(), title(node));
        let lines: Vec<String> = match format {
            Format::Label => ordered.iter().map(title).collect(),
            Format::LabelKind => ordered.iter().map(with_kind).collect(),
            Format::Location => ordered
                .iter()
                .map(|node| format!("{}: {}", self.spelling.place(node.target), with_kind(node)))
                .collect(),
            Format::Package => self.packages(&ordered).into_iter().collect(),
            Format::Rank(choose) => {
                let mut ranked: Vec<_> = self.shape(&sorted).ranks(choose).into_iter().zip(&sorted).collect();
                ranked.sort_by_key(|(rank, _)| *rank);
                ranked.iter().map(|(rank, node)| format!("{rank} {}", title(node))).collect()
            }
            Format::Transitions => ordered.iter().flat_map(|node| self.transition_lines(*node)).collect(),
            Format::Files => self.files(&ordered),
            Format::Starlark => starlark::lines(universe, &ordered).map_err(io::Error::other)?,
            Format::Build => return build::write(&ordered, self.spelling, out),
            Format::Graph => return dot::write(self, &sorted, out),
            Format::Xml => return self.write_xml(&ordered, out),
            Format::Messages(encoding) => {
                return self.write_messages(&ordered, is_configured, Container::new(encoding, out));
            }
        };
        let end = if self.flags[flag::LINE_TERMINATOR_NULL] { '\0' } else { '\n' };
        lines.iter().try_for_each(|line| write!(out, "{line}{end}"))
    }

    /// The edges that the query went along. Under `query`, a path through nodes outside the result counts as an edge.
    fn shape(&self, nodes: &Set) -> Shape {
        let bridges = self.bridges(nodes);
        let successors = |from: &Node| {
            let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![*from]);
            while let Some(node) = pending.pop() {
                for next in self.evaluator.known_dependencies(node) {
                    match nodes.get_index_of(&next) {
                        Some(position) => found.push(position),
                        None if bridges.contains(&next) && seen.insert(next) => pending.push(next),
                        None => {}
                    }
                }
            }
            found
        };
        Shape::new(nodes.iter().map(successors))
    }

    /// The unconfigured nodes outside the result that lie on a path from one of its nodes to another.
    fn bridges(&self, nodes: &Set) -> FxHashSet<Node> {
        let mut users: FxHashMap<Node, Vec<Node>> = FxHashMap::default();
        let mut pending: Vec<Node> = nodes.iter().copied().collect();
        while let Some(node) = pending.pop() {
            for next in self.evaluator.known_dependencies(node) {
                if next.configured.is_none() && !nodes.contains(&next) && !users.contains_key(&next) {
                    pending.push(next);
                }
                users.entry(next).or_default().push(node);
            }
        }

        let mut bridges = FxHashSet::default();
        pending.extend(nodes.iter().copied());
        while let Some(node) = pending.pop() {
            for user in users.remove(&node).unwrap_or_default() {
                if !nodes.contains(&user) && bridges.insert(user) {
                    pending.push(user);
                }
            }
        }
        bridges
    }

    fn packages(&self, nodes: &[Node]) -> BTreeSet<String> {
        let spelled = nodes.iter().map(|node| self.spelling.package(node.label().package_id()));
        spelled.map(|package| package.strip_prefix("//").unwrap_or(&package).to_owned()).collect()
    }

    /// What a build of the targets would show.
    fn files(&self, nodes: &[Node]) -> Vec<String> {
        let analyzer = self.evaluator.universe.analyzer;
        let mut files = IndexSet::new();
        for target in nodes.iter().filter_map(|node| node.configured) {
            files.extend(braze_analysis::files_to_show(target, &analyzer.invocation.flags));
        }
        files.iter().map(ToString::to_string).collect()
    }

    fn write_messages(&self, nodes: &[Node], is_configured: bool, mut out: Container) -> io::Result<()> {
        for node in nodes {
            let target = self.target_message(*node).map_err(io::Error::other)?;
            if is_configured && self.flags[flag::PROTO_INCLUDE_CONFIGURATIONS] {
                let result = Message::new()
                    .with(1, "target", target)
                    .with(2, "configuration", Message::new().with(4, "checksum", node.checksum()))
                    .with_some(3, "configuration_id", self.configurations.borrow_mut().id(*node));
                out.add(1, "results", result)?;
            } else {
                out.add(1, "target", target)?;
            }
        }
        self.configurations.take().write(2, "configurations", &mut out)?;
        out.finish()
    }

    fn rule_inputs(&self, node: Node) -> Vec<Label> {
        let followed = self.evaluator.followed;
        let labels: BTreeSet<Label> = match (node.configured, node.rule()) {
            (Some(target), _) => followed.configured(target, &[]).into_iter().map(Node::label).collect(),
            (None, rule) => rule.into_iter().flat_map(|rule| followed.of_rule(rule)).collect(),
        };
        labels.into_iter().collect()
    }

    fn loads_if_build_file(&self, node: Node) -> Result<Option<Vec<Label>>> {
        let loader = self.evaluator.loader;
        let package = loader.package(node.label().package_id())?;
        if package.build_file != node.label() {
            return Ok(None);
        }
        Ok(Some(with_their_loads(loader, &package.loads)?.into_iter().collect()))
    }
}

fn written_packages(group: &PackageGroup) -> impl Iterator<Item = String> {
    group.packages.iter().map(ToString::to_string).chain(group.excluded.iter().map(|spec| format!("-{spec}")))
}

/// The configurations that messages have referred to.
#[derive(Default)]
pub struct Configurations(Table<Config>);

impl Configurations {
    pub fn id(&mut self, node: Node) -> Option<u32> {
        node.configuration().map(|configuration| self.0.id(configuration))
    }

    pub fn write(mut self, number: u32, field: &'static str, out: &mut Container) -> io::Result<()> {
        while let Some((configuration, message)) = self.0.next_entry() {
            let message = message
                .with(2, "mnemonic", configuration.name.as_str())
                .with(3, "platform_name", configuration.cpu())
                .with(4, "checksum", configuration.checksum.as_str())
                .with_set(5, "is_tool", configuration.is_tool);
            out.add(number, field, message)?;
        }
        Ok(())
    }
}
