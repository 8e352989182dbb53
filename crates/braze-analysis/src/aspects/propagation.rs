//! Where an aspect goes from a rule: along its attributes, and to its toolchains.

use braze_core::{Label, Name, Result, pool};
use braze_load::{Cfg, LabelContext, Propagation};
use braze_starlark::{Struct, Value};

use super::{Aspect, Path, apply};
use crate::attributes::Attributes;
use crate::toolchains::{ExecContext, Toolchains};
use crate::{Analyzer, Target};

/// Calls one of the functions with which an aspect decides where it goes.
fn ask(analyzer: &Analyzer, function: &Value, aspect: &Aspect, attributes: &Attributes) -> Result<Value> {
    let own = aspect.attributes();
    let parameters =
        own.iter().filter(|(attr, _)| !attr.is_private()).map(|(attr, value)| (attr.name, value.to_value()));
    let described = attributes.iter().map(|(attr, value)| {
        let fields = [("value", value.to_value()), ("is_tool", matches!(attr.cfg, Cfg::Exec(_)).into())];
        (attr.name, Value::from(Struct::new(fields)))
    });
    let rule = attributes.rule.map(|rule| {
        let kind = [("file_label", rule.class.exported.file().into()), ("rule_name", rule.class.name().into())];
        Struct::new([
            ("attr", Struct::new(described).into()),
            ("label", rule.label.into()),
            ("qualified_kind", Struct::new(kind).into()),
        ])
    });
    let context = Struct::new([("attr", Struct::new(parameters).into()), ("rule", rule.into())]);
    analyzer.loader.thread().call(function, [context.into()], Vec::new())
}

pub fn passes_predicate(analyzer: &Analyzer, aspect: &Aspect, attributes: &Attributes) -> Result<bool> {
    match &aspect.class.propagation_predicate {
        Some(predicate) => ask(analyzer, predicate, aspect, attributes)?.unpack("the result of propagation_predicate"),
        None => Ok(true),
    }
}

/// The aspects of `path` that follow an edge, with those that they require. `follows` takes a place in the path.
fn following(path: Path, follows: impl Fn(usize) -> bool) -> Vec<&'static Aspect> {
    let mut following: Vec<&'static Aspect> = Vec::new();
    for (index, aspect) in path.iter().enumerate().rev() {
        if follows(index) || following.iter().any(|later| later.class.requires.contains(&aspect.class)) {
            following.insert(0, aspect);
        }
    }
    following
}

/// The rule's attributes, with each aspect of the path applied to the dependencies that it follows.
pub fn along_attributes(analyzer: &'static Analyzer, original: &Attributes, path: Path) -> Result<Attributes> {
    let mut followed = Vec::new();
    for aspect in path {
        followed.push(match aspect.class.attr_aspects.function() {
            Some(function) => Propagation::along_attributes(&ask(analyzer, function, aspect, original)?)?,
            None => aspect.class.attr_aspects.clone(),
        });
    }
    let mut attributes = original.clone();
    for edges in attributes.deps.chunk_by_mut(|one, next| one.attribute == next.attribute) {
        let Some(attr) = original.definitions.find(&edges[0].attribute) else { continue };
        let mut following = following(path, |index| followed[index].follows(attr.name));
        if following.is_empty() {
            continue;
        }
        let mut aspects = analyzer.aspects.of_attribute(attr, original)?;
        following.retain(|aspect| !aspects.contains(aspect));
        aspects.extend(following);
        let aspects = analyzer.aspects.path(&aspects);
        for target in edges.iter().skip(1).rev().map(|edge| edge.target).filter(|target| target.config.is_some()) {
            pool::spawn(move || drop(apply(analyzer, target, aspects)));
        }
        for edge in edges {
            edge.target = apply(analyzer, edge.target, aspects)?;
        }
    }
    Ok(attributes)
}

fn followed_types(analyzer: &Analyzer, aspect: &Aspect, attributes: &Attributes) -> Result<Propagation<Label>> {
    let Some(function) = aspect.class.toolchains_aspects.function() else {
        return Ok(aspect.class.toolchains_aspects.clone());
    };
    let labels = match function {
        Value::Function(function) => LabelContext::of_file(function.file()),
        _ => crate::flag_labels::context(analyzer.loader)?,
    };
    Propagation::along_toolchains(&ask(analyzer, function, aspect, attributes)?, &labels, analyzer.dialect())
}

/// The toolchains of each of the rule's exec groups, with the aspects that follow their types applied. It is empty
/// unless an aspect of the path goes to toolchains.
pub fn along_toolchains(
    analyzer: &'static Analyzer,
    base: Target,
    path: Path,
) -> Result<Vec<(Option<Name>, &'static Toolchains)>> {
    let goes_to_toolchains = path.iter().any(|aspect| !aspect.class.toolchains_aspects.is_empty());
    let (true, Some(attributes), Some(exec)) =
        (goes_to_toolchains, base.attributes(), ExecContext::of_target(analyzer, base))
    else {
        return Ok(Vec::new());
    };
    let followed =
        path.iter().map(|aspect| followed_types(analyzer, aspect, attributes)).collect::<Result<Vec<_>>>()?;
    let mut groups = Vec::new();
    for group in std::iter::once(None).chain(exec.group_names().into_iter().map(Some)) {
        let mut toolchains = exec.toolchains(group)?.clone();
        for found in &mut toolchains.resolved {
            let types = [found.requested_type, found.toolchain_type];
            let aspects = following(path, |index| types.iter().any(|label| followed[index].follows(*label)));
            found.target = found.target.map(|target| apply(analyzer, target, &aspects)).transpose()?;
        }
        groups.push((group, &*Box::leak(Box::new(toolchains))));
    }
    Ok(groups)
}
