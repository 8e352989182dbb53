//! Follows the labels in attributes to targets, in the right configurations and with the right aspects.

use braze_core::{Error, Label, Name, Result, bail, label};
use braze_load::{Attr, AttrKind, AttrValue, Cfg, DefaultSource, TargetKind};
use braze_options::{Flag, flag};

use crate::attributes::{Attributes, Dependency};
use crate::context::Subject;
use crate::graph::Key;
use crate::toolchains::ExecContext;
use crate::{Config, aspects, flag_labels, language};

struct Edge {
    attr: &'static Attr,
    label: Label,
    config: Config,
    split: Option<Name>,
}

impl Subject {
    /// Fills in the late-bound defaults and the dependencies. Returns the exec groups that the tools were chosen for.
    pub(crate) fn complete(&self, attributes: &mut Attributes, forced_platform: Option<Label>) -> Result<ExecContext> {
        self.bind_late(attributes)?;
        let exec = ExecContext::new(*self, forced_platform);
        attributes.deps = self.resolve_dependencies(attributes, &exec)?;
        Ok(exec)
    }

    fn resolve_dependencies(&self, attributes: &Attributes, exec: &ExecContext) -> Result<Vec<Dependency>> {
        let edges = self.edges(attributes, exec)?;
        let package = self.analyzer.loader.package(self.rule.label.package_id())?;
        let near = |label: Label| if label.package_id() == package.id { package.find(label.name) } else { None };
        // This thread goes through the edges from the front, so others start at the back.
        for edge in edges.iter().skip(1).rev() {
            if !near(edge.label).is_some_and(|target| matches!(target.kind, TargetKind::SourceFile)) {
                self.analyzer.graph.prefetch(edge.label, edge.config);
            }
        }
        exec.resolve_required()?;
        let repos = &self.analyzer.loader.repos;
        let follow = |edge: Edge| {
            repos.refuse_stub(edge.attr.name, edge.label).map_err(|error| self.while_naming(edge.attr, error))?;
            let declared = near(edge.label).map_or_else(|| self.analyzer.loader.target(edge.label), Ok);
            let declared = declared.map_err(|error| self.while_naming(edge.attr, error))?;
            let mut key = Key::new(edge.label, edge.config);
            if edge.attr.name == "actual" && self.rule.class.name() == "alias" {
                key.execution_platform = exec.forced_platform;
            }
            let mut target = self.analyzer.graph.get(declared, key)?;
            if !edge.attr.aspects.is_empty() {
                target =
                    aspects::apply(self.analyzer, target, &self.analyzer.aspects.of_attribute(edge.attr, attributes)?)?;
            }
            Ok(Dependency { attribute: edge.attr.name, target, split: edge.split })
        };
        let mut followed = edges.into_iter().map(follow);
        let gathered = repos.gather(followed.by_ref());
        if gathered.is_err() && self.analyzer.invocation.flags[flag::KEEP_GOING] {
            let others: Vec<Error> = followed.filter_map(Result::err).collect();
            self.analyzer.further_errors.lock().extend(others);
        }
        gathered
    }

    /// A failure with a place of its own is the same for all who meet it, and so is reported once.
    fn while_naming(&self, attr: &Attr, error: Error) -> Error {
        match error.location() {
            Some(_) => error,
            None => error.met_by(format_args!("in {} attribute of {self}", attr.name)).at(self.rule.location),
        }
    }

    fn edges(&self, attributes: &Attributes, exec: &ExecContext) -> Result<Vec<Edge>> {
        let mut edges = Vec::new();
        let is_filled = |value: &AttrValue| !value.is_none() && !value.is_empty_collection();
        for (attr, value) in attributes.iter().filter(|(attr, value)| attr.is_dependency() && is_filled(value)) {
            let mut add =
                |split, config| value.for_each_label(&mut |label| edges.push(Edge { attr, label, config, split }));
            match attr.cfg {
                Cfg::Target => add(None, self.config),
                Cfg::NoConfig => add(None, self.analyzer.graph.blank_config),
                Cfg::Exec(_) if self.skips_exec_transition(attr, attributes) => add(None, self.config),
                Cfg::Exec(group) => {
                    let platform = &exec.toolchains(group)?.execution_platform;
                    add(None, self.analyzer.configurations.for_tools(self.config, platform)?);
                }
                Cfg::Starlark(transition) => {
                    for (split, config) in
                        self.analyzer.configurations.transition(transition, attributes, self.config)?
                    {
                        add(split, config);
                    }
                }
            }
        }
        Ok(edges)
    }

    fn skips_exec_transition(&self, attr: &Attr, attributes: &Attributes) -> bool {
        let dialect = self.analyzer.dialect();
        self.analyzer.languages.iter().any(|language| language.skips_exec_transition(attr, attributes, dialect))
    }

    /// Fills in the defaults that `configuration_field` stands for.
    fn bind_late(&self, attributes: &mut Attributes) -> Result<()> {
        let config = self.config;
        for (index, attr) in attributes.definitions.iter().enumerate() {
            let DefaultSource::LateBound { fragment, field } = attr.default_source else { continue };
            if attributes.rule.is_some_and(|rule| rule.is_explicit_at(index)) {
                continue;
            }
            let label = match (fragment.as_str(), field.as_str()) {
                ("build_setting", _) => attributes.rule.and_then(|rule| config.setting_of(rule).as_label()),
                // Toolchains read it on every platform.
                ("apple", "xcode_config_label") => Some(label!("bazel_tools", "tools/osx", "host_xcodes")),
                _ if let Some(language) = language::of_fragment(self.analyzer.languages, &fragment) => {
                    language.configuration_field(self.analyzer, config, &field)?
                }
                ("proto", _) => match proto_flag(&field) {
                    Some(flag) => flag_labels::value_of(self.analyzer.loader, config, flag)?,
                    None => None,
                },
                // These name the tools of features and platforms that a build with braze never has.
                ("apple" | "coverage" | "java" | "py" | "bazel_py" | "android" | "j2objc", _) => None,
                _ => bail!("invalid configuration fragment name '{fragment}' in the default of {}", attr.name),
            };
            let value = match (label, attr.kind) {
                (Some(label), AttrKind::LabelList) => vec![label].into(),
                (Some(label), _) => label.into(),
                (None, _) => continue,
            };
            attributes.chosen.push((index, value));
        }
        Ok(())
    }
}

fn proto_flag(field: &str) -> Option<&'static Flag> {
    match field {
        "proto_compiler" => Some(flag::PROTO_COMPILER.definition()),
        "proto_toolchain_for_cc" => Some(flag::PROTO_TOOLCHAIN_FOR_CC.definition()),
        _ => Flag::find(field).filter(|flag| flag.is_label()),
    }
}
