//! The nodes that a query can see: under `query` every target, otherwise those that were analysed for it.

use braze_analysis::{Analyzer, Config, Planner, Role};
use braze_core::{Error, Label, PackageId, Result, name};
use braze_load::{Match, Target, TargetPattern};
use braze_options::{Command, Invocation, flag};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::edges::Followed;
use crate::evaluate::{Problems, Set};
use crate::node::Node;

pub struct Universe {
    pub analyzer: &'static Analyzer,
    /// With the flags of the query, which the analyzer's lacks.
    pub invocation: Invocation,
    /// The patterns that it was made from.
    scope: Vec<String>,
    analysed: Option<Analysed>,
}

struct Analysed {
    top_level: Config,
    by_label: FxHashMap<Label, Vec<Node>>,
    aspects: FxHashMap<Node, Vec<braze_analysis::Target>>,
}

impl Universe {
    pub fn unconfigured(analyzer: &'static Analyzer, invocation: &Invocation, scope: Vec<String>) -> Self {
        Self { analyzer, invocation: invocation.clone(), scope, analysed: None }
    }

    /// Analyses the targets of `scope` as a build would.
    pub fn configured(
        analyzer: &'static Analyzer,
        invocation: &Invocation,
        scope: Vec<String>,
        problems: &mut Problems,
    ) -> Result<Self> {
        let universe = Self::unconfigured(analyzer, invocation, scope);
        let top_level = analyzer.configurations.top_level()?;
        let takes_manual = invocation.command == Command::Cquery || invocation.flags[flag::BUILD_MANUAL_TESTS];
        let is_manual = |found: &Match| found.target.rule().is_some_and(|rule| rule.has_tag("manual"));
        let mut roots = universe.expand(&universe.scope, problems)?;
        roots.retain(|found| takes_manual || found.is_explicit || !is_manual(found));
        for root in roots.iter().rev() {
            analyzer.graph.prefetch(root.target.label, top_level);
        }
        let mut all: IndexSet<braze_analysis::Target, FxBuildHasher> = IndexSet::default();
        for root in roots {
            let must_be_compatible = invocation.command == Command::Aquery
                && root.is_explicit
                && !invocation.flags[flag::SKIP_INCOMPATIBLE_EXPLICIT_TARGETS];
            let target = match Planner::new(analyzer).top_level_target(root.target.label) {
                Ok(target) if must_be_compatible && target.incompatibility.is_some() => {
                    Err(target.incompatibility_error())
                }
                analysed => analysed,
            };
            all.extend(problems.tolerate(target)?);
        }
        let mut analysed = Analysed { top_level, by_label: FxHashMap::default(), aspects: FxHashMap::default() };
        let mut next = 0;
        while let Some(target) = all.get_index(next).copied() {
            analysed.add(target);
            all.extend(target.dependencies());
            next += 1;
        }
        Ok(Self { analysed: Some(analysed), ..universe })
    }

    pub fn scope(&self, problems: &mut Problems) -> Result<Set> {
        self.matching(&self.scope, problems)
    }

    pub fn matching(&self, patterns: &[String], problems: &mut Problems) -> Result<Set> {
        Ok(self.expand(patterns, problems)?.iter().flat_map(|found| self.nodes_of(found.target)).collect())
    }

    fn expand(&self, patterns: &[String], problems: &mut Problems) -> Result<Vec<Match>> {
        let loader = self.analyzer.loader;
        let base = PackageId::new("", self.invocation.relative_working_directory().as_str());
        let mapping = loader.repos.mapping(name!(""))?;
        let mut parsed = Vec::new();
        for pattern in patterns {
            parsed.extend(problems.tolerate(TargetPattern::parse(pattern, base, mapping))?);
        }
        let matches = loader.expand(&parsed);
        for error in matches.errors {
            problems.tolerate::<()>(Err(error))?;
        }
        Ok(matches.targets)
    }

    /// Once configured, a target may be there in several configurations, or in none.
    pub fn nodes_of(&self, target: &'static Target) -> Vec<Node> {
        match &self.analysed {
            Some(analysed) => analysed.by_label.get(&target.label).cloned().unwrap_or_default(),
            None => vec![Node::unconfigured(target)],
        }
    }

    pub fn aspects_of(&self, node: Node) -> &[braze_analysis::Target] {
        self.analysed.as_ref().and_then(|analysed| analysed.aspects.get(&node)).map_or(&[], Vec::as_slice)
    }

    /// The dependencies that are at hand, and the labels of the others, whose packages start to load.
    pub fn dependencies(&self, node: Node, followed: Followed) -> (Vec<Node>, Vec<Label>) {
        let (at_hand, labels) = match node.configured {
            Some(configured) if node.configuration().is_some() => {
                (followed.configured(configured, self.aspects_of(node)), followed.visibility_groups(node.target))
            }
            _ => (Vec::new(), followed.declared(node.target)),
        };
        let elsewhere = labels.iter().map(|label| label.package_id()).filter(|id| *id != node.label().package_id());
        for id in elsewhere {
            self.analyzer.loader.prefetch_package(id);
        }
        (at_hand, labels)
    }

    /// The nodes that `labels` stand for where `user` names them.
    pub fn named_by(&self, user: Node, labels: &[Label], problems: &mut Problems) -> Result<Vec<Node>> {
        let deps = user.configured.and_then(|user| user.attributes()).map_or(&[][..], |attributes| &attributes.deps);
        let mut deps_by_label: FxHashMap<Label, Vec<Node>> = FxHashMap::default();
        for dep in deps {
            let node = Node::configured(dep.target);
            deps_by_label.entry(node.label()).or_default().push(node);
        }
        let blame = |error: Error| error.context_if_unplaced(format_args!("in {}", user.label()), user.target.location);
        let mut found: Vec<Node> = Vec::new();
        for label in labels {
            if let Some(nodes) = deps_by_label.get(label) {
                found.extend_from_slice(nodes);
            } else {
                found.extend(problems.tolerate(self.load(*label, user).map_err(blame))?);
            }
        }
        Ok(found)
    }

    fn load(&self, label: Label, user: Node) -> Result<Node> {
        let Some(analysed) = &self.analysed else { return self.analyzer.loader.target(label).map(Node::unconfigured) };
        let configuration = user.configuration().unwrap_or(analysed.top_level);
        self.analyzer.graph.configured(label, configuration).map(Node::configured)
    }
}

impl Analysed {
    fn add(&mut self, target: braze_analysis::Target) {
        let node = Node::configured(target);
        if let Role::Aspect { .. } = target.role {
            self.aspects.entry(node).or_default().push(target);
        }
        let known = self.by_label.entry(node.label()).or_default();
        if !known.contains(&node) {
            known.push(node);
        }
    }
}
