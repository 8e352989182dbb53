//! Applies aspects to targets, and along their attributes.

mod propagation;

use std::fmt;
use std::sync::Arc;

use braze_core::{Depset, OnceMap, Result, bail, name};
use braze_load::{AspectClass, Attr, AttrValue, Rule};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::attributes::{Attributes, Dependency};
use crate::context::{AspectView, RuleContext, Subject};
use crate::providers::Providers;
use crate::{Analyzer, ConfiguredTarget, Role, Target, failures, starlark};

/// An aspect with the values of its parameters.
#[derive(PartialEq, Eq, Hash)]
pub struct Aspect {
    pub class: &'static AspectClass,
    /// By their place among its attributes.
    pub parameters: Vec<(usize, AttrValue)>,
}

impl fmt::Display for Aspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |(index, value): &(usize, AttrValue)| {
            format!("{}=\"{}\"", self.class.attrs[*index].name, value.to_value().to_string().trim_matches('"'))
        };
        match self.parameters.iter().map(shown).collect::<Vec<_>>().join(",") {
            none if none.is_empty() => write!(f, "{}", self.class),
            parameters => write!(f, "{}[{parameters}]", self.class),
        }
    }
}

/// Aspects in the order in which they are applied; each may see those before it.
type Path = &'static [&'static Aspect];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(Target, Path);

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.1.iter().map(|aspect| aspect.class.to_string()).collect();
        write!(f, "{} with {}", self.0, names.join(", "))
    }
}

pub(crate) struct Aspects {
    instances: Mutex<FxHashSet<&'static Aspect>>,
    paths: Mutex<FxHashSet<Path>>,
    /// What the last aspect of a path returned.
    results: OnceMap<Key, Target>,
    merged: OnceMap<Key, Target>,
    /// The same for the targets and aspects of the command line.
    top_level: OnceMap<Key, Target>,
}

impl Default for Aspects {
    fn default() -> Self {
        let (instances, paths) = Default::default();
        let nodes = || OnceMap::new("dependency graph");
        Self { instances, paths, results: nodes(), merged: nodes(), top_level: nodes() }
    }
}

impl Aspects {
    /// Adds an aspect after those that it requires. `parameter` gives the value of a public attribute.
    pub fn push(
        &self,
        list: &mut Vec<&'static Aspect>,
        class: &'static AspectClass,
        parameter: &dyn Fn(&Attr) -> Result<Option<AttrValue>>,
    ) -> Result<()> {
        for required in &class.requires {
            self.push(list, required, parameter)?;
        }
        let mut parameters = Vec::new();
        for (index, attr) in class.attrs.iter().enumerate().filter(|(_, attr)| !attr.is_private()) {
            match parameter(attr)? {
                Some(value) if !attr.allowed_values.is_empty() && !attr.allowed_values.contains(&value) => {
                    bail!("aspect {class}: invalid value {} in its parameter '{}'", value.to_value(), attr.name)
                }
                None if attr.mandatory => bail!("aspect {class} needs a value for its parameter '{}'", attr.name),
                value => parameters.extend(value.map(|value| (index, value))),
            }
        }
        let aspect = Aspect { class, parameters };
        let mut instances = self.instances.lock();
        let aspect = instances.get(&aspect).copied().unwrap_or_else(|| Box::leak(Box::new(aspect)));
        instances.insert(aspect);
        if !list.contains(&aspect) {
            list.push(aspect);
        }
        Ok(())
    }

    /// The aspects that an attribute asks for, with parameters from the rule that has it.
    pub fn of_attribute(&self, attr: &Attr, attributes: &Attributes) -> Result<Vec<&'static Aspect>> {
        let parameter =
            |parameter: &Attr| Ok(Some(attributes.get(&parameter.name).clone()).filter(|value| !value.is_none()));
        let mut list = Vec::new();
        for class in &attr.aspects {
            self.push(&mut list, class, &parameter)?;
        }
        Ok(list)
    }

    fn path(&self, aspects: &[&'static Aspect]) -> Path {
        let mut paths = self.paths.lock();
        let path = paths.get(aspects).copied().unwrap_or_else(|| aspects.to_vec().leak());
        paths.insert(path);
        path
    }
}

impl Aspect {
    /// Its own attributes, before their dependencies are resolved.
    fn attributes(&self) -> Attributes {
        Attributes { chosen: self.parameters.clone(), ..Attributes::new(&self.class.attrs, None) }
    }

    fn sees(&self, earlier: &Self) -> bool {
        let provides = |key| earlier.class.provides.contains(&key);
        self.class.requires.contains(&earlier.class) || self.class.required_aspect_providers.any_met(provides)
    }

    fn accepts(&self, rule: &Rule) -> bool {
        let required = &self.class.required_providers;
        required.is_empty() || required.any_met(|key| rule.class.provides.contains(&key))
    }
}

/// The last aspect, after all that it sees directly or through others.
fn with_visible(aspects: &[&'static Aspect]) -> Vec<&'static Aspect> {
    let mut kept: Vec<&'static Aspect> = Vec::new();
    for aspect in aspects.iter().rev() {
        if kept.is_empty() || kept.iter().any(|later| later.sees(aspect)) {
            kept.push(aspect);
        }
    }
    kept.reverse();
    kept
}

/// Who reads what aspects returned.
#[derive(Clone, Copy)]
pub enum Reader {
    /// A rule or an aspect, which sees one set of providers.
    Dependent,
    /// It only builds output groups, so several aspects may return the same group or provider.
    CommandLine,
}

/// `target` with the providers of those aspects that apply to it.
pub fn apply(analyzer: &'static Analyzer, target: Target, aspects: &[&'static Aspect]) -> Result<Target> {
    apply_for(Reader::Dependent, analyzer, target, aspects)
}

/// The same for either reader. The command line gets only the output groups.
pub fn apply_for(
    reader: Reader,
    analyzer: &'static Analyzer,
    target: Target,
    aspects: &[&'static Aspect],
) -> Result<Target> {
    let base = target.without_aspects();
    let actual = base.actual();
    let (subject, is_output) = if let Role::Output { rule } = actual.role { (rule, true) } else { (actual, false) };
    let (Some(rule), Some(details)) = (subject.declared.rule(), &subject.details) else { return Ok(base) };
    let mut applying = Vec::new();
    for aspect in aspects {
        let fits = aspect.accepts(rule) && (!is_output || aspect.class.apply_to_generating_rules);
        if fits && propagation::passes_predicate(analyzer, aspect, &details.attributes)? {
            applying.push(*aspect);
        }
    }
    let aspects = applying;
    if aspects.is_empty() {
        return Ok(base);
    }
    let known = match reader {
        Reader::Dependent => &analyzer.aspects.merged,
        Reader::CommandLine => &analyzer.aspects.top_level,
    };
    known.get(&Key(base, analyzer.aspects.path(&aspects)), || {
        let result_of = |end: usize| {
            let key = Key(subject, analyzer.aspects.path(&with_visible(&aspects[..=end])));
            analyzer.aspects.results.get(&key, || run_aspect(analyzer, rule, key))
        };
        merge(reader, base, (0..aspects.len()).map(result_of).collect::<Result<_>>()?)
    })
}

fn run_aspect(analyzer: &'static Analyzer, rule: &'static Rule, Key(base, path): Key) -> Result<Target> {
    let (Some((aspect, earlier)), Some(config), Some(rule_attributes)) =
        (path.split_last(), base.config, base.attributes())
    else {
        bail!("an aspect cannot be applied to {base}");
    };
    let subject = Subject { analyzer, declared: base.declared, rule, config, aspect: Some(aspect) };
    let role = Role::Aspect { base, aspect };
    let bare = ConfiguredTarget::new(base.declared, Some(config), role);
    let target = apply(analyzer, base, earlier)?;
    let rule_attributes = Arc::new(propagation::along_attributes(analyzer, rule_attributes, path)?);
    let rule_toolchains = propagation::along_toolchains(analyzer, base, path)?;
    if let Some(inherited) = failures::of_dependencies(config, &rule_attributes)? {
        return Ok(ConfiguredTarget { providers: Providers::default().with(inherited)?, ..bare }.leak());
    }
    let mut attributes = aspect.attributes();
    let exec = subject.complete(&mut attributes, None)?;
    let followed = rule_attributes.deps.iter().filter(|dep| matches!(dep.target.role, Role::WithAspects { .. }));
    let mut hidden: Vec<_> = followed.copied().chain([Dependency::hidden(name!("$target"), target)]).collect();
    for toolchain in rule_toolchains.iter().flat_map(|(_, toolchains)| toolchains.targets()) {
        hidden.push(Dependency::hidden(name!("$toolchains"), toolchain));
    }
    let run = || {
        subject.check_dependencies(&attributes)?;
        let view = AspectView { base, rule_attributes, rule_toolchains, path };
        let ctx = Arc::new(RuleContext::new(subject, attributes, exec, Some(view))?);
        ctx.finish(starlark::run_implementation(&ctx, &aspect.class.implementation, Some(target))?, role, hidden)
    };
    failures::recover(run().map_err(|error| subject.blame(error)), bare).map(ConfiguredTarget::leak)
}

fn merge(reader: Reader, base: Target, results: Vec<Target>) -> Result<Target> {
    let mut providers = base.providers.clone();
    for result in &results {
        let Role::Aspect { aspect, .. } = result.role else { continue };
        if matches!(reader, Reader::CommandLine) {
            providers.output_groups.extend(&result.providers.output_groups);
            continue;
        }
        let merged = providers.merge(&result.providers);
        merged
            .map_err(|error| error.context(format_args!("in {aspect} aspect on {base}")).at(base.declared.location))?;
    }
    let validations = Depset::union(std::iter::once(&base).chain(&results).map(|target| target.validations.clone()));
    let bare = ConfiguredTarget::new(base.declared, base.config, Role::WithAspects { base, aspects: results.leak() });
    Ok(ConfiguredTarget { label: base.label, providers, validations, ..bare }.leak())
}
