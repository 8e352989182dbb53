//! `cc_shared_library`

use braze_analysis::{PathStyle, RunfilesKind};
use braze_cc::{Category, Library, LinkKind, LinkRequest, LinkerInput, Shared};
use braze_core::{Depset, Label, Result, error, name, paths};
use braze_graph::Runfiles;
use braze_load::{Attr, RuleClass};
use braze_options::flag;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::dynamic_deps::{DynamicDeps, Node};
use super::*;

pub(super) fn class() -> RuleClass {
    cc_rule("cc_shared_library", analyse).with([
        libraries_attr("deps"),
        // The earlier name of `deps`.
        libraries_attr("roots"),
        files_attr("additional_linker_inputs"),
        Attr::labels("dynamic_deps").providers(&[CC_SHARED_LIBRARY_INFO.id()]),
        Attr::strings("exports_filter"),
        Attr::strings("user_link_flags"),
        Attr::string("shared_lib_name"),
        // These have no effect, in Bazel either.
        Attr::strings("static_deps"),
        Attr::bool("experimental_disable_topo_sort_do_not_use_remove_before_7_0"),
        Attr::label("win_def_file").any_files(),
    ])
}

/// What goes into a shared library, and what it says about that to its dependents.
#[derive(Default)]
struct Contents {
    inputs: Vec<Shared<LinkerInput>>,
    exports: IndexSet<Label>,
    linked_once: IndexSet<Label>,
    /// Libraries that exist only as shared objects, and so are needed beside it.
    prebuilt: Vec<Shared<Library>>,
}

fn analyse(ctx: &RuleContext) -> Result<Providers> {
    let rule = CcRule::new(ctx, &[name!("force_no_whole_archive")])?;
    let dynamic_deps = DynamicDeps::of(ctx)?;
    let contents = contents(ctx, &dynamic_deps)?;
    let output = ctx.declare_file(&match ctx.attr("shared_lib_name").as_str() {
        "" => rule.toolchain.output_name(Category::DYNAMIC_LIBRARY, &ctx.label.name),
        chosen => ctx.check_output_name(chosen)?,
    });
    let expander = rule.expander(PathStyle::Exec);
    let expand = |flag: &Name| expander.locations_only(flag).map(|flag| name(&flag));
    let flags = ctx.strings("user_link_flags").iter().map(expand).collect::<Result<Vec<_>>>();
    let request = LinkRequest {
        kind: LinkKind::SharedLibrary,
        deps: &contents.inputs,
        deps_statically: true,
        flags: &flags.map_err(|error| ctx.in_attribute("user_link_flags", error))?,
        additional_inputs: ctx.file_set("additional_linker_inputs"),
        is_linked_against: true,
        ..LinkRequest::default()
    };
    let linked = rule.builder().link(output, request)?;
    let own = Shared::new(Library { dynamic: Some(linked), ..Library::default() });
    let own = LinkerInput::new(ctx.label, [vec![own], contents.prebuilt].concat());

    let mut providers = Providers::with_files(Depset::single(output));
    let beside = [output].into_iter().chain(needed_at_runtime(&own.libraries, true)).collect();
    let below = ctx.deps("dynamic_deps").map(|dep| RunfilesKind::Data.of(dep));
    providers.default.set_runfiles(Runfiles::merge(below).with_files(beside));
    for group in ["interface_library", "main_shared_library_output"] {
        providers.output_groups.add(group, Depset::single(output));
    }
    providers.with(dynamic_deps.into_info(own, contents.exports, contents.linked_once))
}

fn contents(ctx: &RuleContext, dynamic_deps: &DynamicDeps<'_>) -> Result<Contents> {
    let roots = roots(ctx, dynamic_deps)?;
    let infos: Vec<_> = roots.iter().copied().filter_map(cc_info).collect();
    let inputs = linker_inputs(&infos);
    let split = dynamic_deps.split(&roots)?;
    let whole = first_with_code(&roots, &inputs, dynamic_deps)?;
    let filters = ctx.strings("exports_filter").iter().map(|text| ctx.parse_label(text)).collect::<Result<Vec<_>>>();
    let filters = filters.map_err(|error| ctx.in_attribute("exports_filter", error))?;
    let checks_repeats = ctx.config.flags[flag::EXPERIMENTAL_LINK_STATIC_LIBRARIES_ONCE];

    let mut contents = Contents::default();
    contents.inputs = dynamic_deps.substitute(&split, &inputs, |input| {
        contents.prebuilt.extend(input.libraries.iter().filter(|library| !library.has_archive()).cloned());
        let is_exportable = has_code(input) || (input.libraries.is_empty() && ctx.analyzer.dialect().major < 7);
        if is_exportable && filters.iter().any(|filter| matches_filter(input.owner, *filter)) {
            contents.exports.insert(input.owner);
        }
        if checks_repeats && has_code(input) && split.linked_statically.get(&input.owner) == Some(&false) {
            contents.linked_once.insert(input.owner);
        }
        if whole.contains(&input.owner) { linked_whole(input) } else { input.clone() }
    })?;
    contents.exports.extend(roots.iter().map(|root| root.label));
    Ok(contents)
}

fn roots(ctx: &RuleContext, dynamic_deps: &DynamicDeps<'_>) -> Result<Vec<Target>> {
    let roots: Vec<Target> = ctx.deps("deps").chain(ctx.deps("roots")).collect();
    if roots.is_empty() {
        return Err(ctx.in_attribute("deps", error!("a cc_shared_library needs at least one library to hold")));
    }
    for root in &roots {
        if let Some(other) = dynamic_deps.exporters.get(&root.label) {
            let error = error!("Trying to export a library already exported by {}: {root}", other.owner);
            return Err(ctx.in_attribute("deps", error));
        }
    }
    Ok(roots)
}

fn has_code(input: &LinkerInput) -> bool {
    input.libraries.iter().any(|library| library.has_archive())
}

/// Nothing refers to the code of the roots, so it is linked whole. A root without code stands for its dependencies.
fn first_with_code(
    roots: &[Target],
    inputs: &[Shared<LinkerInput>],
    dynamic_deps: &DynamicDeps<'_>,
) -> Result<FxHashSet<Label>> {
    let with_code: FxHashSet<Label> = inputs.iter().filter(|input| has_code(input)).map(|input| input.owner).collect();
    let (mut found, mut seen) = (FxHashSet::default(), FxHashSet::default());
    let mut pending = roots.to_vec();
    while let Some(target) = pending.pop() {
        let node = Node::of(target)?;
        if !node.owners.iter().any(|owner| with_code.contains(owner) || dynamic_deps.exporters.contains_key(owner)) {
            pending.extend(node.children.into_iter().filter(|child| seen.insert(*child)));
        }
        found.extend(node.owners.into_iter().filter(|owner| with_code.contains(owner)));
    }
    Ok(found)
}

fn linked_whole(input: &LinkerInput) -> Shared<LinkerInput> {
    let whole = |library: &Shared<Library>| Shared::new(Library { alwayslink: true, ..Library::clone(library) });
    Shared::new(LinkerInput { libraries: input.libraries.iter().map(whole).collect(), ..input.clone() })
}

fn matches_filter(library: Label, filter: Label) -> bool {
    match filter.name.as_str() {
        "__pkg__" => library.package_id() == filter.package_id(),
        "__subpackages__" => {
            library.repo == filter.repo && paths::strip_folder(&library.package, &filter.package).is_some()
        }
        _ => library == filter,
    }
}
