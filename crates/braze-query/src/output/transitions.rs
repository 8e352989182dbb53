//! `cquery --transitions`: the edges along which the configuration changes.

use std::collections::BTreeSet;

use braze_analysis::{Config, Role};
use braze_load::Cfg;
use braze_options::{Flag, Transitions, flag};

use super::Describer;
use crate::node::Node;

impl Describer<'_> {
    pub fn transition_lines(&self, node: Node) -> Vec<String> {
        let mut lines = vec![node.title(self.spelling)];
        let rule = node.configured.filter(|target| matches!(target.role, Role::Rule));
        let (Some(attributes), Some(from)) = (rule.and_then(|rule| rule.attributes()), node.configuration()) else {
            return lines;
        };
        for edge in &attributes.deps {
            let dep = Node::configured(edge.target);
            let cfg = attributes.definitions.find(&edge.attribute).map_or(Cfg::Target, |attr| attr.cfg);
            let own_cfg = dep.rule().and_then(|rule| rule.class.cfgs().find(|cfg| *cfg != Cfg::Target));
            let transition = match (dep.configuration(), if cfg == Cfg::Target { own_cfg } else { Some(cfg) }) {
                (None, _) => "NullTransition".to_owned(),
                (_, None | Some(Cfg::Target)) => continue,
                (_, Some(Cfg::Exec(_))) => "(exec)".to_owned(),
                (_, Some(Cfg::Starlark(transition))) => format!("(Starlark transition:{})", transition.location),
                (_, Some(Cfg::NoConfig)) => "NoConfigTransition".to_owned(),
            };
            let attribute =
                edge.attribute.strip_prefix('_').map_or(edge.attribute.to_string(), |private| format!("${private}"));
            let checksum = dep.configuration().map_or("", |to| to.checksum.as_str());
            lines.push(format!("  {attribute}#{}#{transition} -> {checksum:.7}", self.spelling.label(dep.label())));
            if let (Some(to), Transitions::Full) = (dep.configuration(), self.flags[flag::TRANSITIONS]) {
                lines.extend(differences(from, to));
            }
        }
        lines
    }
}

fn differences(from: Config, to: Config) -> Vec<String> {
    let mut lines = Vec::new();
    let changed: BTreeSet<&str> = from.flags.changed().chain(to.flags.changed()).map(|(name, _)| name).collect();
    for flag in changed.into_iter().filter_map(Flag::find) {
        let (old, new) = (from.flags.value_of(flag), to.flags.value_of(flag));
        if old != new {
            lines.push(format!("    {}:{} -> [{}]", flag.name, old.as_in_java(), new.as_in_java()));
        }
    }
    for label in BTreeSet::from_iter(from.settings.keys().chain(to.settings.keys())) {
        let [old, new] = [from, to]
            .map(|config| config.settings.get(label).map_or("null".to_owned(), |it| it.to_value().to_string()));
        if old != new {
            lines.push(format!("    {label}:{old} -> [{new}]"));
        }
    }
    lines
}
