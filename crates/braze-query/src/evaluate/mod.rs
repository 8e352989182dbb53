//! From an expression to the set of nodes that it stands for.

mod files;
mod paths;

use braze_core::{Error, ErrorKind, Label, Pattern, Result, bail, error, report};
use braze_load::{AttrValue, Loader};
use braze_options::flag;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use self::files::with_their_loads;
use crate::attribute::searched_text;
use crate::edges::Followed;
use crate::node::Node;
use crate::spelling::Spelling;
use crate::syntax::{Call, Expr, Function, Operator};
use crate::universe::Universe;

pub type Set = IndexSet<Node, FxBuildHasher>;

pub struct Evaluator {
    pub loader: &'static Loader,
    pub spelling: Spelling,
    pub problems: Problems,
    pub universe: Universe,
    pub followed: Followed,
    /// The dependencies of each node that the query has looked past.
    edges: FxHashMap<Node, Vec<Node>>,
    /// What each wildcard matched.
    wildcards: Vec<Set>,
    variables: Vec<(String, Set)>,
}

/// The errors that `--keep_going` went past.
#[derive(Default)]
pub struct Problems {
    keep_going: bool,
    reported: FxHashSet<Error>,
}

impl Problems {
    pub fn new(keep_going: bool) -> Self {
        Self { keep_going, reported: FxHashSet::default() }
    }

    pub fn any(&self) -> bool {
        !self.reported.is_empty()
    }

    /// Under `--keep_going`, reports an error once and gives `None` for it.
    pub fn tolerate<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.keep_going && error.kind() != ErrorKind::InUse => {
                if self.reported.insert(error.clone()) {
                    report::error(error);
                }
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

impl Evaluator {
    pub fn new(universe: Universe, spelling: Spelling, problems: Problems) -> Self {
        Self {
            loader: universe.analyzer.loader,
            followed: Followed::from_flags(&universe.invocation.flags),
            spelling,
            problems,
            universe,
            edges: FxHashMap::default(),
            wildcards: Vec::new(),
            variables: Vec::new(),
        }
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Set> {
        match expr {
            Expr::Patterns(patterns) => {
                let matched = self.universe.matching(patterns, &mut self.problems)?;
                if patterns.len() == 1 && matched.len() > 1 {
                    self.wildcards.push(matched.clone());
                }
                Ok(matched)
            }
            Expr::Variable(name) => {
                let innermost = self.variables.iter().rfind(|(bound, _)| bound == name);
                Ok(innermost.expect("the parser refuses unbound variables").1.clone())
            }
            Expr::Let { name, value, body } => {
                let value = self.evaluate(value)?;
                self.variables.push((name.clone(), value));
                let result = self.evaluate(body);
                self.variables.pop();
                result
            }
            Expr::Chain(first, rest) => {
                let mut result = self.evaluate(first)?;
                for (operator, operand) in rest {
                    let operand = self.evaluate(operand)?;
                    match operator {
                        Operator::Union => result.extend(operand),
                        Operator::Except => result.retain(|node| !operand.contains(node)),
                        Operator::Intersect => result.retain(|node| operand.contains(node)),
                    }
                }
                Ok(result)
            }
            Expr::Call(call) => self.call(call),
        }
    }

    fn call(&mut self, call: &Call) -> Result<Set> {
        let mut sets = call.sets.iter().map(|set| self.evaluate(set)).collect::<Result<Vec<_>>>()?.into_iter();
        let (first, second) = (sets.next().unwrap_or_default(), sets.next().unwrap_or_default());
        let words = &call.words;
        match call.function {
            Function::Deps => self.reachable(first, call.limit),
            Function::Rdeps => self.dependents(first, &second, call.limit),
            Function::AllPaths => self.dependents(first, &second, None),
            Function::AllRdeps => {
                let scope = self.universe.scope(&mut self.problems)?;
                let dependents = self.dependents(scope, &first, call.limit)?;
                // Unlike rdeps(), it keeps the targets that lie outside the universe.
                Ok(first.into_iter().chain(dependents).collect())
            }
            Function::SomePath => self.some_path(first, &second),
            Function::SamePackageRdeps => self.same_package_dependents(&first),
            Function::Siblings => self.siblings(&first),
            Function::Some if first.is_empty() => bail!("the argument of some() is empty"),
            Function::Some => Ok(first.into_iter().take(call.limit.unwrap_or(1)).collect()),
            Function::Kind => {
                let pattern = Pattern::anywhere(&words[0])?;
                keep(first, |node| pattern.matches(&node.target.kind_name()))
            }
            Function::Filter => {
                let pattern = Pattern::anywhere(&words[0])?;
                keep(first, |node| pattern.matches(&self.spelling.label(node.label())))
            }
            Function::Attr => {
                let pattern = Pattern::anywhere(&words[1])?;
                keep(first, |node| self.attribute_matches(node, &words[0], &pattern))
            }
            Function::Labels => self.labels(&words[0], &first),
            Function::Tests => self.tests(&first),
            Function::Executables => {
                keep(first, |node| Ok(node.rule().is_some_and(|rule| rule.class.is_executable && !rule.class.is_test)))
            }
            Function::Visible => keep(second, |node| {
                let is_visible = self.is_visible(node, &first);
                Ok(self.problems.tolerate(is_visible)? == Some(true))
            }),
            Function::Config => self.in_configuration(first, &words[0]),
            Function::LoadFiles => self.loaded_files(&first),
            Function::BuildFiles => self.build_files(&first),
            Function::RBuildFiles => self.build_files_reading(words),
            // These choose among the actions of the targets, once those are known.
            Function::Inputs | Function::Outputs | Function::Mnemonic => Ok(first),
        }
    }

    fn attribute_matches(&self, node: Node, name: &str, pattern: &Pattern) -> Result<bool> {
        let values = node.attribute(name).map(|attribute| attribute.possible_values()).unwrap_or_default();
        for text in values.iter().filter_map(|value| searched_text(value, &|label| self.spelling.label(label))) {
            if pattern.matches(&text)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn labels(&mut self, name: &str, nodes: &Set) -> Result<Set> {
        let mut found = Set::default();
        for node in nodes {
            let mut labels: Vec<Label> = Vec::new();
            match node.attribute(name).map_or(AttrValue::None, |attribute| attribute.value) {
                _ if name == "visibility" => labels.extend(node.target.visibility.groups()),
                value => value.for_each_label(&mut |label| labels.push(label)),
            }
            found.extend(self.universe.named_by(*node, &labels, &mut self.problems)?);
        }
        Ok(found)
    }

    fn tests(&mut self, nodes: &Set) -> Result<Set> {
        let is_strict = self.universe.invocation.flags[flag::STRICT_TEST_SUITE];
        let mut found = Set::default();
        for (node, rule) in nodes.iter().filter_map(|node| Some((*node, node.rule()?))) {
            if rule.class.is_test {
                found.insert(node);
            } else if rule.class.name() == "test_suite" {
                let tests = braze_analysis::tests_of_suite(self.loader, rule, is_strict);
                for test in self.problems.tolerate(tests)?.into_iter().flatten() {
                    found.extend(self.universe.nodes_of(self.loader.target(test.label)?));
                }
            }
        }
        Ok(found)
    }

    fn is_visible(&self, node: Node, viewers: &Set) -> Result<bool> {
        for viewer in viewers {
            if !self.loader.is_visible_from(node.target, viewer.label().package_id())? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn in_configuration(&self, mut nodes: Set, wanted: &str) -> Result<Set> {
        let were_none = nodes.is_empty();
        nodes.retain(|node| match (wanted, node.configuration()) {
            ("null", found) => found.is_none(),
            (_, None) => false,
            ("target", Some(found)) => !found.is_tool,
            ("host" | "anyexec", Some(found)) => found.is_tool,
            (prefix, Some(found)) => found.checksum.starts_with(prefix),
        });
        if nodes.is_empty() && !were_none {
            return Err(error!("none of the targets given to config() is in the configuration '{wanted}'")
                .with_hint("name target, anyexec, null, or the checksum that cquery prints after a label"));
        }
        Ok(nodes)
    }
}

fn keep(nodes: Set, mut is_wanted: impl FnMut(Node) -> Result<bool>) -> Result<Set> {
    nodes.into_iter().filter_map(|node| is_wanted(node).map(|wanted| wanted.then_some(node)).transpose()).collect()
}
