//! `cc_static_library`: one archive of a library and of all that it depends on.

use braze_analysis::RunfilesKind;
use braze_analysis::providers::VALIDATION;
use braze_cc::{Category, Library};
use braze_core::{Artifact, Depset, Result, name};
use braze_load::RuleClass;
use indexmap::IndexSet;

use super::*;

pub(super) fn class() -> RuleClass {
    cc_rule("cc_static_library", analyse).with([libraries_attr("deps")])
}

fn objects(library: &Library) -> &[Artifact] {
    library.objects.pic.as_deref().or(library.objects.plain.as_deref()).unwrap_or_default()
}

fn analyse(ctx: &RuleContext) -> Result<Providers> {
    let rule = CcRule::new(ctx, &[name!("symbol_check")])?;
    let inputs = linker_inputs(&cc_infos(ctx, "deps"));
    let members: IndexSet<Artifact> =
        inputs.iter().flat_map(|input| &input.libraries).flat_map(|library| objects(library)).copied().collect();
    let archive = ctx.declare_file(&rule.toolchain.output_name(Category::STATIC_LIBRARY, &ctx.label.name));
    rule.builder().archive_objects(name!("CppTransitiveArchive"), archive, members.into_iter().collect())?;

    let mut providers = Providers::with_files(Depset::single(archive));
    providers.default.set_runfiles(ctx.collect_runfiles(RunfilesKind::Default));
    if let Some(proof) = rule.builder().validate_archive(archive)? {
        providers.output_groups.add(VALIDATION, Depset::single(proof));
    }
    // What a user of the archive must still link: prebuilt libraries, and flags.
    let is_left_out =
        |libraries: &[Shared<Library>]| !libraries.is_empty() && libraries.iter().all(|one| objects(one).is_empty());
    let left_out =
        inputs.iter().filter(|input| is_left_out(&input.libraries)).map(|input| format!("{}\n", input.owner));
    let flags = inputs.iter().flat_map(|input| &input.flags).map(|flag| format!("{flag}\n"));
    for (group, text) in [("linkdeps", left_out.collect::<String>()), ("linkopts", flags.collect())] {
        let file = ctx.declare_file(&format!("{}_{group}.txt", ctx.label.name));
        ctx.write(file, text, false);
        providers.output_groups.add(group, Depset::single(file));
    }
    Ok(providers)
}
