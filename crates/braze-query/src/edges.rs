//! What a target depends on, as far as `--implicit_deps`, `--tool_deps` and `--nodep_deps` let a query see.

use braze_analysis::{Dependency, Target};
use braze_core::Label;
use braze_load::{Attr, Cfg, Rule, TargetKind};
use braze_options::{AspectDeps, FlagValues, flag};

use crate::node::Node;

#[derive(Clone, Copy)]
pub struct Followed {
    implicit: bool,
    tools: bool,
    /// Labels that name a target without needing it, as those in `visibility` do.
    mentions: bool,
    aspects: bool,
}

impl Followed {
    pub fn from_flags(flags: &FlagValues) -> Self {
        Self {
            implicit: flags[flag::IMPLICIT_DEPS],
            tools: flags[flag::TOOL_DEPS],
            mentions: flags[flag::NODEP_DEPS],
            aspects: flags[flag::INCLUDE_ASPECTS] && flags[flag::ASPECT_DEPS] != AspectDeps::Off,
        }
    }

    /// Without a configuration, every branch of a `select()` counts.
    pub fn declared(self, target: &braze_load::Target) -> Vec<Label> {
        let mut labels = self.visibility_groups(target);
        match &target.kind {
            TargetKind::Rule(rule) => labels.extend(self.of_rule(rule)),
            TargetKind::OutputFile(rule) => labels.push(rule.label),
            TargetKind::PackageGroup(group) => labels.extend(&group.includes),
            TargetKind::EnvironmentGroup(_) | TargetKind::SourceFile => {}
        }
        labels
    }

    pub fn visibility_groups(self, target: &braze_load::Target) -> Vec<Label> {
        let is_followed =
            target.rule().is_none_or(|rule| self.mentions && (self.implicit || rule.is_explicit("visibility")));
        target.visibility.groups().filter(|_| is_followed).collect()
    }

    pub fn of_rule(self, rule: &Rule) -> Vec<Label> {
        let mut labels = rule.conditions();
        for (index, (attr, value)) in rule.attrs().enumerate() {
            if attr.name == "visibility" || !self.follows(attr, lists_itself(rule, index)) {
                continue;
            }
            let before = labels.len();
            value.for_each_label(&mut |label| labels.push(label));
            if self.aspects && labels.len() > before {
                let aspects_own = attr.aspects.iter().flat_map(|aspect| aspect.attrs.iter());
                for own in aspects_own.filter(|own| self.follows(own, false)) {
                    own.default.for_each_label(&mut |label| labels.push(label));
                }
            }
        }
        if self.implicit {
            let groups = [&rule.class.exec].into_iter().chain(rule.class.exec_groups.iter().map(|(_, group)| group));
            labels.extend(groups.flat_map(|group| &group.toolchains).map(|wanted| wanted.toolchain_type));
        }
        labels
    }

    fn follows(self, attr: &Attr, is_explicit: bool) -> bool {
        attr.kind.has_labels()
            && (self.mentions || !attr.no_dep)
            && (self.implicit || is_explicit)
            && (self.tools || !matches!(attr.cfg, Cfg::Exec(_)))
    }

    /// `aspects` are those that were applied to `target`.
    pub fn configured(self, target: Target, aspects: &[Target]) -> Vec<Node> {
        let node = Node::configured(target);
        let conditions = node.rule().map(Rule::conditions).unwrap_or_default();
        let is_explicit = |dep: &&Dependency| {
            let written =
                node.rule().and_then(|rule| Some(lists_itself(rule, rule.class.attrs.index_of(&dep.attribute)?)));
            written.unwrap_or_else(|| conditions.contains(&dep.target.requested_label()))
        };
        let of_aspects = aspects.iter().filter(|_| self.aspects && self.implicit).flat_map(|aspect| direct(aspect));
        let edges = direct(target).filter(|dep| self.implicit || is_explicit(dep)).chain(of_aspects);
        let is_tool = |node: Node| node.configuration().is_some_and(|configuration| configuration.is_tool);
        let nodes = node.generator().into_iter().chain(edges.map(|dep| Node::configured(dep.target)));
        nodes.filter(|next| *next != node && (self.tools || is_tool(node) || !is_tool(*next))).collect()
    }
}

fn direct(target: Target) -> impl Iterator<Item = &'static Dependency> {
    target.details.iter().flat_map(|details| details.attributes.deps.iter().chain(&details.hidden_deps))
}

/// Whether the BUILD file asks for an attribute's targets. A suite that lists no tests asks for all in its package.
fn lists_itself(rule: &Rule, index: usize) -> bool {
    rule.is_explicit_at(index) || rule.class.attrs[index].name == "_implicit_tests"
}
