//! `cc_library`

use braze_analysis::providers::{HIDDEN_TOP_LEVEL, OutputGroups, VALIDATION};
use braze_analysis::{PathStyle, RunfilesKind};
use braze_cc::files::library_identifier;
use braze_cc::{
    CcInfo, CompilationOutputs, Library, LibraryRequest, LinkerInput, Linkstamp, Shared, merge_linking_contexts,
};
use braze_core::{Artifact, Depset, Result, error, name};
use braze_graph::Runfiles;
use braze_load::{Attr, RuleClass};

use super::*;

/// Rules that `deps` accepts although they may give no `CcInfo`.
const TOLERATED_DEPS: [&str; 4] = ["genrule", "go_library", "objc_library", "sh_library"];
/// The output group that editors and indexers build to have all generated headers and sources, and compile nothing.
pub(super) const PREREQUISITES: &str = "compilation_prerequisites_INTERNAL_";

pub(super) fn class() -> RuleClass {
    cc_rule("cc_library", analyse).providing(CC_INFO.id()).with(attributes::of_compiling_rules(&TOLERATED_DEPS)).with([
        files_attr("hdrs"),
        files_attr("textual_hdrs"),
        libraries_attr("implementation_deps"),
        Attr::bool("alwayslink"),
        Attr::bool("linkstatic"),
        Attr::label("linkstamp").single_file(),
        Attr::string("include_prefix"),
        Attr::string("strip_include_prefix"),
    ])
}

fn analyse(ctx: &RuleContext) -> Result<Providers> {
    let rule = CcRule::new(ctx, &[])?;
    let expander = rule.expander(PathStyle::Exec);
    let (public_deps, hidden_deps) = (cc_infos(ctx, "deps"), cc_infos(ctx, "implementation_deps"));
    let mut request = rule.compile_request(&expander)?;
    let mut prebuilt = rule.sort_sources(&mut request)?;
    request.public_headers = rule.public_headers();
    request.textual_headers = ctx.files("textual_hdrs");
    request.deps = compilation_contexts(&public_deps);
    request.is_instrumented = rule.is_instrumented();
    request.implementation_deps = compilation_contexts(&hidden_deps);
    let sources = request.sources.iter().map(|source| source.file).collect();
    let (context, compiled) = rule.builder().compile(request)?;
    let mut outputs = std::mem::take(&mut prebuilt.objects);
    outputs.append(&compiled);

    let mut own = rule.linker_input(&expander, Vec::new())?;
    own.linkstamps.extend(
        ctx.files("linkstamp").into_iter().map(|source| Linkstamp { source, headers: context.headers.clone() }),
    );
    let built = if outputs.has_objects() { Some(link(&rule, &outputs, &own)?) } else { None };
    let imported = rule.prebuilt_by_name(&prebuilt)?;
    let files: Depset<Artifact> = built.iter().flat_map(|library| files_of(library)).collect();
    if let Some(clash) = files.to_vec().into_iter().map(library_identifier).find(|one| imported.contains_key(one)) {
        let error = error!("the prebuilt library '{clash}' has the name of the one that this target builds");
        return Err(ctx.in_attribute("srcs", error.with_hint("rename the target, or move the file to a cc_import")));
    }
    own.libraries.extend(built.clone());

    let mut providers = Providers::with_files(files);
    let hidden_runfiles = ctx.deps("implementation_deps").map(|dep| RunfilesKind::Default.of(dep)).collect::<Vec<_>>();
    let runfiles = Runfiles::merge([&ctx.collect_runfiles(RunfilesKind::Default)].into_iter().chain(hidden_runfiles));
    let with_libraries = |statically| {
        runfiles.with_files(needed_at_runtime(imported.values().chain(&built), statically).into_iter().collect())
    };
    providers.default.default_runfiles = with_libraries(true);
    providers.default.data_runfiles = with_libraries(false);
    providers.output_groups = output_groups(&rule, &outputs, built.as_deref());
    providers.output_groups.add(name!(PREREQUISITES), Depset::union([context.headers.clone(), sources]));
    rule.add_instrumented_files(&mut providers)?;
    if !context.validations.is_empty() {
        providers.output_groups.add(VALIDATION, context.validations.clone());
    }

    let deps = [public_deps, hidden_deps].concat();
    let imported = (!imported.is_empty()).then(|| LinkerInput::new(ctx.label, imported.into_values().collect()));
    providers.with(CcInfoValue(CcInfo {
        compilation: Shared::new(context),
        linking: merge_linking_contexts(imported.into_iter().chain([own]).collect(), linking_contexts(&deps)),
        debug_files: CcInfo::debug_files_of(&outputs, &deps),
    }))
}

fn link(rule: &CcRule<'_>, outputs: &CompilationOutputs, own: &LinkerInput) -> Result<Shared<Library>> {
    let request = LibraryRequest {
        name: rule.ctx.label.name,
        archives: true,
        shared: !rule.ctx.attr("linkstatic").as_bool() && rule.features.is_enabled(name!("supports_dynamic_linker")),
        alwayslink: rule.ctx.attr("alwayslink").as_bool(),
        flags: &own.flags,
        additional_inputs: &own.additional_inputs,
        variables: &[],
    };
    rule.builder().link_library(outputs, &request).map(Shared::new)
}

fn files_of(library: &Library) -> impl Iterator<Item = Artifact> + use<> {
    [library.archives.plain, library.archives.pic, library.dynamic.map(|dynamic| dynamic.resolved())]
        .into_iter()
        .flatten()
}

fn output_groups(rule: &CcRule<'_>, outputs: &CompilationOutputs, built: Option<&Library>) -> OutputGroups {
    let mut groups = OutputGroups::default();
    let compiled = rule.compilation_outputs(outputs);
    // Building a library proves that all it depends on compiles, although its archive needs none of that.
    let below = rule.ctx.deps("deps").filter_map(|dep| dep.providers.output_groups.get(HIDDEN_TOP_LEVEL).cloned());
    groups.add(name!(HIDDEN_TOP_LEVEL), Depset::union([compiled.clone()].into_iter().chain(below)));
    groups.add(name!("compilation_outputs"), compiled);
    if let Some(library) = built {
        groups.add(name!("archive"), library.archives.plain.or(library.archives.pic).into_iter().collect());
        groups.add(name!("dynamic_library"), library.dynamic.iter().map(|dynamic| dynamic.resolved()).collect());
    }
    groups
}

impl CcRule<'_> {
    /// The files of the output group `compilation_outputs`.
    pub(super) fn compilation_outputs(&self, outputs: &CompilationOutputs) -> Depset<Artifact> {
        let objects = &outputs.objects[self.toolchain.uses_pic_for_shared_libraries(&self.features)];
        let tokens = outputs.header_tokens.iter().filter(|_| self.toolchain.options.process_headers_in_dependencies);
        objects.iter().chain(tokens).copied().collect()
    }
}
