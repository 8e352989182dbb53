//! `//external`, whose targets are the `bind()`s and the repositories of WORKSPACE.

use braze_core::{Location, NameSet, Result};

use super::{PackageBuilder, external_package_id};
use crate::{AttrValue, Binding, Declared, Loader, Package, Rule, RuleClass, Visibility};

/// The implementation of a repository's target: it can be queried, and builds nothing.
struct RepositoryTarget;

pub(super) fn load(loader: &'static Loader) -> Result<&'static Package> {
    let id = external_package_id();
    let workspace_file = loader.repo_files(id.repo)?.folder("WORKSPACE");
    let builder = PackageBuilder::new(loader, id.label("WORKSPACE"), Location::whole_file(&workspace_file))?;
    let alias = loader.environments.rule("alias")?;
    let mut bound = NameSet::default();
    for Binding { name, actual, location } in loader.repos.bindings() {
        let mut rule = Rule::new(id.label(name), location, alias);
        rule.set_default("name", name.into());
        if let Some(index) = alias.attrs.index_of("actual") {
            rule.set(index, actual.map_or(AttrValue::None, AttrValue::Label), actual.is_some());
        }
        builder.add_rule(rule, Some(Visibility::Public))?;
        bound.insert(name);
    }
    for declared in loader.repos.declarations() {
        if !bound.contains(&declared.name) {
            builder.add_rule(repository_rule(declared), Some(Visibility::Public))?;
        }
    }
    builder.finish(Vec::new())
}

fn repository_rule(declared: Declared) -> Rule {
    let mut class = RuleClass::native(&declared.kind, RepositoryTarget);
    for attr in declared.attrs.iter().filter(|attr| attr.name != "name") {
        class.attrs.insert_shared(attr);
    }
    let class = Box::leak(Box::new(class));
    let mut rule = Rule::new(external_package_id().label(declared.name), declared.location, class);
    for (attr, value) in declared.values.into_iter().chain([("name".into(), declared.name.into())]) {
        if let Some(index) = class.attrs.index_of(&attr) {
            rule.set(index, value, true);
        }
    }
    rule
}
