//! The module graph as a tree in which each module is expanded once, in Bazel's three formats.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Write;

use braze_core::{Name, Result, error};
use braze_options::{Charset, FlagValues, flag};
use braze_repo::module::{Edge, Module, ModuleGraph};
use serde_json::{Value, json};

/// Deeper levels are cut off, as with `--depth`.
const MAX_DEPTH: usize = 500;

/// In the order in which they are drawn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    /// Back to a module above.
    Cycle,
    /// The module's own dependencies are shown elsewhere.
    Repeated,
    /// They are shown here.
    Expanded,
}

pub struct Tree<'a> {
    graph: &'a ModuleGraph,
    flags: &'a FlagValues,
    /// Breadth first.
    parents: Vec<&'a Module>,
    children: HashMap<Name, Vec<(Edge, Link)>>,
    /// The modules that were asked about.
    marked: HashSet<Name>,
}

impl<'a> Tree<'a> {
    /// It has no modules until one of the `grow` methods is called.
    pub fn new(graph: &'a ModuleGraph, flags: &'a FlagValues) -> Self {
        Self { graph, flags, parents: Vec::new(), children: HashMap::new(), marked: HashSet::new() }
    }

    /// All below the modules of `--from`, or below the root.
    pub fn grow_below(&mut self, from: &[&Module]) {
        self.grow(from, depth(self.flags).unwrap_or(MAX_DEPTH), &|_| true);
    }

    /// `modules`, under the root, with their direct dependencies.
    pub fn grow_around(&mut self, modules: &[&Module]) {
        self.grow(modules, depth(self.flags).unwrap_or(1), &|_| true);
    }

    /// Every way from `from` to one of `targets`.
    pub fn grow_towards(&mut self, from: &[&Module], targets: &[&Module]) {
        self.marked = targets.iter().map(|target| target.repo).collect();
        let mut users: HashMap<Name, Vec<Name>> = HashMap::new();
        for module in self.graph.modules() {
            for edge in &module.deps {
                users.entry(edge.repo).or_default().push(module.repo);
            }
        }
        let mut leading = HashSet::new();
        let mut pending: Vec<Name> = self.marked.iter().copied().collect();
        while let Some(repo) = pending.pop() {
            if leading.insert(repo) {
                pending.extend(users.get(&repo).into_iter().flatten());
            }
        }
        self.grow(from, MAX_DEPTH, &|edge| leading.contains(&edge.repo));
    }

    /// One of the shortest of those ways.
    pub fn grow_shortest_towards(&mut self, from: &[&Module], targets: &[&Module]) {
        self.marked = targets.iter().map(|target| target.repo).collect();
        let starts = if from.is_empty() { vec![self.graph.root()] } else { from.to_vec() };
        let mut reached_from: HashMap<Name, Option<Name>> = starts.iter().map(|start| (start.repo, None)).collect();
        let mut queue = VecDeque::from(starts);
        let mut path = HashSet::new();
        while let Some(module) = queue.pop_front() {
            if self.marked.contains(&module.repo) {
                path.extend(std::iter::successors(Some(module.repo), |repo| reached_from[repo]));
                break;
            }
            for edge in sorted(&module.deps) {
                if let Entry::Vacant(unseen) = reached_from.entry(edge.repo) {
                    unseen.insert(Some(module.repo));
                    queue.extend(self.graph.module(edge.repo));
                }
            }
        }
        self.grow(from, MAX_DEPTH, &|edge| path.contains(&edge.repo));
    }

    /// The modules of `from` hang under the root in place of its own dependencies, and their level does not count.
    fn grow(&mut self, from: &[&Module], mut levels: usize, is_kept: &dyn Fn(&Edge) -> bool) {
        let root = self.graph.root();
        let edge = |module: &&Module| Edge {
            apparent_name: module.name,
            wanted: module.key,
            selected: module.key,
            repo: module.repo,
        };
        let mut top = sorted(&from.iter().filter(|module| !module.key.is_root()).map(edge).collect::<Vec<_>>());
        if top.is_empty() {
            top = sorted(&root.deps);
        } else {
            levels += 1;
        }
        let mut parent_of = HashMap::from([(root.repo, None)]);
        let mut queue = VecDeque::from([(root, top, 0)]);
        while let Some((module, edges, level)) = queue.pop_front() {
            let mut children = Vec::new();
            for edge in edges.into_iter().filter(|edge| level < levels && is_kept(edge)) {
                let mut above = std::iter::successors(Some(module.repo), |repo| parent_of[repo]);
                let link = if above.any(|repo| repo == edge.repo) {
                    Link::Cycle
                } else if let Entry::Vacant(unseen) = parent_of.entry(edge.repo) {
                    unseen.insert(Some(module.repo));
                    queue.push_back((self.module(&edge), sorted(&self.module(&edge).deps), level + 1));
                    Link::Expanded
                } else {
                    Link::Repeated
                };
                children.extend((link != Link::Cycle || self.flags[flag::CYCLES]).then_some((edge, link)));
            }
            self.parents.push(module);
            self.children.insert(module.repo, children);
        }
    }

    fn module(&self, edge: &Edge) -> &'a Module {
        self.graph.module(edge.repo).unwrap_or(self.graph.root())
    }

    pub fn render(&self) -> Result<String> {
        let root = self.graph.root();
        let mut out = String::new();
        match self.flags[flag::OUTPUT].as_deref().unwrap_or("text") {
            "text" => {
                _ = writeln!(out, "{}", title(root));
                self.write_text(root, "", &mut out);
            }
            "json" => {
                let mut top = self.to_json(root, root.name, Link::Expanded);
                top["root"] = true.into();
                _ = write!(out, "{top:#}");
            }
            "graph" => {
                _ = writeln!(out, "digraph mygraph {{\n  node [ shape=box ]\n  edge [ fontsize=8 ]");
                _ = writeln!(out, "  \"<root>\" [ label=\"{}\" ]", title(root));
                for module in &self.parents {
                    for (edge, _) in &self.children[&module.repo] {
                        _ = writeln!(out, "  \"{}\" -> \"{}\" [  ]", module.key, edge.selected);
                    }
                }
                out.push('}');
            }
            other => return Err(error!("mod has no output '{other}'").with_hint("choose text, json or graph")),
        }
        Ok(out + "\n")
    }

    fn write_text(&self, module: &Module, indentation: &str, out: &mut String) {
        let [through, middle, last] = match self.flags[flag::CHARSET] {
            Charset::Ascii => ["|   ", "|___", "|___"],
            Charset::Utf8 => ["│   ", "├───", "└───"],
        };
        let mut children = self.children[&module.repo].clone();
        children.sort_by_key(|(_, link)| *link);
        for (index, (edge, link)) in children.iter().enumerate() {
            let (branch, below) = if index + 1 == children.len() { (last, "    ") } else { (middle, through) };
            let child = self.module(edge);
            let mark = match link {
                Link::Cycle => "(cycle) ",
                Link::Repeated => "(*) ",
                Link::Expanded => "",
            };
            let space = if child.key.is_root() { "" } else { " " };
            let asked = if self.marked.contains(&child.repo) { "# " } else { "" };
            let explanation = self.explanation(edge).unwrap_or_default();
            _ = writeln!(out, "{indentation}{branch}{}{space}{asked}{mark}{explanation}", title(child));
            if *link == Link::Expanded {
                self.write_text(child, &format!("{indentation}{below}"), out);
            }
        }
    }

    /// Under `--verbose`, why a dependency did not get the version that it asked for.
    fn explanation(&self, edge: &Edge) -> Option<String> {
        if !self.flags[flag::VERBOSE] || edge.wanted == edge.selected || edge.selected.is_root() {
            return None;
        }
        let askers =
            self.graph.modules().filter(|module| module.deps.iter().any(|other| other.wanted == edge.selected));
        let askers: Vec<_> = askers.map(|module| module.key.to_string()).collect();
        let cause = self.graph.override_of(edge.selected.name).map_or_else(|| askers.join(", "), str::to_owned);
        Some(format!("(was {}, cause {cause})", edge.wanted.version))
    }

    fn to_json(&self, module: &Module, apparent_name: Name, link: Link) -> Value {
        let mut node = json!({
            "key": module.key.to_string(),
            "name": module.name.as_str(),
            "version": module.version.as_str(),
            "apparentName": apparent_name.as_str(),
        });
        if link != Link::Expanded {
            node["unexpanded"] = true.into();
            return node;
        }
        let listed = |is_cycle: bool| {
            let children = self.children[&module.repo].iter().filter(|(_, link)| (*link == Link::Cycle) == is_cycle);
            children.map(|(edge, link)| self.to_json(self.module(edge), edge.apparent_name, *link)).collect()
        };
        node["dependencies"] = listed(false);
        node["indirectDependencies"] = json!([]);
        node["cycles"] = listed(true);
        node
    }
}

fn depth(flags: &FlagValues) -> Option<usize> {
    usize::try_from(flags[flag::DEPTH]).ok().map(|depth| depth.min(MAX_DEPTH))
}

fn sorted(edges: &[Edge]) -> Vec<Edge> {
    let mut edges = edges.to_vec();
    edges.sort_by_key(|edge| edge.selected);
    edges
}

fn title(module: &Module) -> String {
    let version = if module.version.is_empty() { "_" } else { &module.version };
    if module.key.is_root() { format!("<root> ({}@{version})", module.name) } else { module.key.to_string() }
}
