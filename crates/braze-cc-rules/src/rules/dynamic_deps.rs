//! `dynamic_deps`: which libraries a link leaves out, because a `cc_shared_library` already holds them.

use std::sync::Arc;

use braze_analysis::providers::field;
use braze_analysis::{Role, RuleContext, Target};
use braze_cc::{LinkerInput, Shared};
use braze_core::{Depset, Label, Name, Order, Result, bail, error};
use braze_load::Cfg;
use braze_starlark::{ProviderDef, Struct, Value};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cc_info;
use crate::values::LinkerInputValue;

pub static CC_SHARED_LIBRARY_INFO: ProviderDef = ProviderDef::record("CcSharedLibraryInfo");
pub static CC_SHARED_LIBRARY_HINT_INFO: ProviderDef = ProviderDef::record("CcSharedLibraryHintInfo");

/// The shared libraries that a target depends on, directly or not.
pub(super) struct DynamicDeps<'a> {
    ctx: &'a RuleContext,
    /// As `CcSharedLibraryInfo` hands them on.
    entries: Depset<Value>,
    direct: Vec<Shared<LinkerInput>>,
    /// For each exported library, the shared library to link in its place.
    pub exporters: FxHashMap<Label, Shared<LinkerInput>>,
    /// For each library that must not be linked a second time, the shared library that holds it.
    holders: FxHashMap<Label, Label>,
}

/// What becomes of each library below some targets. One that is in neither set is behind an exported one.
#[derive(Default)]
pub(super) struct Split {
    /// With whether it may be linked more than once.
    pub linked_statically: FxHashMap<Label, bool>,
    linked_dynamically: FxHashSet<Label>,
}

/// A target as far as linking is concerned.
pub(super) struct Node {
    /// Of its linker inputs.
    pub owners: Vec<Label>,
    pub children: Vec<Target>,
}

impl Node {
    pub fn of(target: Target) -> Result<Self> {
        let hint = target.providers.get(CC_SHARED_LIBRARY_HINT_INFO.id());
        let followed: Option<Vec<Name>> = field(hint, "attributes")?;
        let aspects = target.aspects();
        let mut children = Vec::new();
        for details in [target.actual()].iter().chain(aspects).filter_map(|part| part.details.as_ref()) {
            let attributes = &details.attributes;
            let is_followed = |attribute: Name| {
                let is_tool =
                    attributes.definitions.find(&attribute).is_some_and(|attr| matches!(attr.cfg, Cfg::Exec(_)));
                !is_tool && followed.as_ref().is_none_or(|followed| followed.contains(&attribute))
            };
            let edges = attributes.deps.iter().filter(|dep| may_lead_to_code(dep.target) && is_followed(dep.attribute));
            children.extend(edges.map(|dep| dep.target));
        }
        // An aspect sees the dependencies that it follows with its own results on them.
        for aspect in aspects {
            children.extend(aspect.dependencies().filter(|dep| matches!(dep.role, Role::WithAspects { .. })));
        }
        Ok(Self { owners: field::<Option<_>>(hint, "owners")?.unwrap_or_else(|| vec![target.label]), children })
    }
}

fn may_lead_to_code(target: Target) -> bool {
    let is_guide = |name| matches!(name, "CcSharedLibraryHintInfo" | "ProtoInfo" | "ProtoLangToolchainInfo");
    cc_info(target).is_some_and(|info| !info.linking.is_empty())
        || target.providers.declared().any(|(provider, _)| is_guide(provider.name()))
}

fn linker_input(entry: &Value) -> Result<Shared<LinkerInput>> {
    let input: Option<Arc<LinkerInputValue>> = field(Some(entry), "linker_input")?;
    input
        .map(|input| input.0.clone())
        .ok_or_else(|| error!("a CcSharedLibraryInfo in dynamic_deps has no linker_input"))
}

fn labels(entry: &Value, list: &str) -> Result<Vec<Label>> {
    let texts = field::<Option<Value>>(Some(entry), list)?.map(|texts| texts.to_vec()).transpose()?.unwrap_or_default();
    texts
        .iter()
        .map(|text| text.as_label().map_or_else(|| Label::parse_canonical(&text.unpack::<Name>(list)?), Ok))
        .collect()
}

impl<'a> DynamicDeps<'a> {
    pub fn of(ctx: &'a RuleContext) -> Result<Self> {
        let infos: Vec<&Value> =
            ctx.deps("dynamic_deps").filter_map(|dep| dep.providers.get(CC_SHARED_LIBRARY_INFO.id())).collect();
        let below = infos.iter().map(|info| field(Some(info), "dynamic_deps")).collect::<Result<_>>()?;
        let mut deps = Self {
            ctx,
            entries: Depset::from_parts(Order::Topological, infos.iter().copied().cloned().collect(), below),
            direct: infos.iter().copied().map(linker_input).collect::<Result<_>>()?,
            exporters: FxHashMap::default(),
            holders: FxHashMap::default(),
        };
        for entry in deps.entries.to_vec() {
            deps.add(&entry).map_err(|error| ctx.in_attribute("dynamic_deps", error))?;
        }
        Ok(deps)
    }

    fn add(&mut self, entry: &Value) -> Result<()> {
        let input = linker_input(entry)?;
        let owner = input.owner;
        for library in labels(entry, "exports")? {
            if let Some(other) = self.exporters.insert(library, input.clone()).filter(|other| other.owner != owner) {
                bail!(
                    "Two shared libraries in dependencies export the same symbols: both {} and {owner} export {library}",
                    other.owner
                );
            }
        }
        for library in labels(entry, "link_once_static_libs")? {
            if let Some(other) = self.holders.insert(library, owner).filter(|other| *other != owner) {
                let error = error!(
                    "Two shared libraries in dependencies link the same library statically: both {other} and {owner} link {library}"
                );
                return Err(error.with_hint("export it from one of them, or give it the tag LINKABLE_MORE_THAN_ONCE"));
            }
        }
        Ok(())
    }

    pub fn split(&self, roots: &[Target]) -> Result<Split> {
        let (mut split, mut seen) = (Split::default(), FxHashSet::default());
        let mut pending = roots.to_vec();
        while let Some(target) = pending.pop() {
            if !seen.insert(target) {
                continue;
            }
            let node = Node::of(target)?;
            if node.owners.iter().any(|owner| self.exporters.contains_key(owner)) {
                split.linked_dynamically.extend(node.owners);
                continue;
            }
            let tags = target.rule().map_or(&[][..], |rule| rule.get("tags").as_strings());
            let may_repeat = tags.iter().any(|tag| tag == "LINKABLE_MORE_THAN_ONCE");
            split.linked_statically.extend(node.owners.into_iter().map(|owner| (owner, may_repeat)));
            pending.extend(node.children);
        }
        Ok(split)
    }

    /// `inputs` with shared libraries in the place of what they export. `keep` may change each input that stays.
    pub fn substitute(
        &self,
        split: &Split,
        inputs: &[Shared<LinkerInput>],
        mut keep: impl FnMut(&Shared<LinkerInput>) -> Shared<LinkerInput>,
    ) -> Result<Vec<Shared<LinkerInput>>> {
        let (mut linked, mut repeated) = (IndexSet::new(), IndexSet::new());
        for input in inputs {
            if split.linked_dynamically.contains(&input.owner) {
                linked.extend(self.exporters.get(&input.owner).cloned());
            } else if input.owner == self.ctx.label || split.linked_statically.contains_key(&input.owner) {
                repeated
                    .extend(self.holders.get(&input.owner).map(|holder| format!("\n  {} in {holder}", input.owner)));
                linked.insert(keep(input));
            }
        }
        if !repeated.is_empty() {
            let list: String = repeated.into_iter().collect();
            let error = error!(
                "The following libraries were linked statically by different cc_shared_libraries but not exported:{list}"
            );
            return Err(
                error.with_hint("add each to the deps or the exports_filter of the shared library that holds it")
            );
        }
        linked.extend(self.direct.iter().cloned());
        Ok(linked.into_iter().collect())
    }

    /// The `CcSharedLibraryInfo` of the shared library that has these dependencies.
    pub fn into_info(self, own: LinkerInput, exports: IndexSet<Label>, linked_once: IndexSet<Label>) -> Struct {
        let thread = self.ctx.analyzer.loader.thread();
        let as_text = |label: Label| thread.str(&label.into());
        let fields = [
            ("dynamic_deps", self.entries.clone().into()),
            ("exports", Value::list(exports.into_iter().map(as_text))),
            ("link_once_static_libs", Value::list(linked_once.into_iter().map(as_text))),
            ("linker_input", LinkerInputValue(Shared::new(own)).into()),
        ];
        Struct::of(CC_SHARED_LIBRARY_INFO.id(), fields)
    }
}
