//! `cc_import`

use braze_analysis::{PathStyle, RunfilesKind};
use braze_cc::files::FileKind;
use braze_cc::{CcInfo, CompileRequest, Library, LinkerInput, Shared, SharedObject, merge_linking_contexts};
use braze_core::{Artifact, Result, error, name};
use braze_load::{Attr, RuleClass};

use super::*;

pub(super) fn class() -> RuleClass {
    let file = |attribute, suffixes| Attr::label(attribute).files(suffixes).single_file();
    cc_rule("cc_import", analyse).providing(CC_INFO.id()).with([
        files_attr("data"),
        files_attr("hdrs"),
        files_attr("textual_hdrs"),
        libraries_attr("deps"),
        file("static_library", &[".a", ".lib", ".lo"]),
        file("pic_static_library", &[".a", ".lib", ".lo"]),
        file("interface_library", &[".ifso", ".tbd", ".lib", ".so", ".dylib"]),
        Attr::label("shared_library").single_file(),
        Attr::labels("objects").files(&[".o"]),
        Attr::labels("pic_objects").files(&[".o"]),
        Attr::bool("alwayslink"),
        Attr::bool("system_provided"),
        Attr::string("include_prefix"),
        Attr::string("strip_include_prefix"),
        Attr::strings("defines"),
        Attr::strings("includes"),
        Attr::strings("linkopts"),
    ])
}

fn analyse(ctx: &RuleContext) -> Result<Providers> {
    let rule = CcRule::new(ctx, &[])?;
    let expander = rule.expander(PathStyle::Exec);
    let deps = cc_infos(ctx, "deps");
    let mut request = CompileRequest {
        name: ctx.label.name,
        public_headers: rule.public_headers(),
        textual_headers: ctx.files("textual_hdrs"),
        defines: rule.defines(&expander, "defines")?,
        include_prefix: ctx.attr("include_prefix").as_str(),
        strip_include_prefix: ctx.attr("strip_include_prefix").as_str(),
        deps: compilation_contexts(&deps),
        ..CompileRequest::default()
    };
    // Before Bazel 9, `includes` started at the execution root here, unlike in other rules.
    match rule.toolchain.options.dialect.major {
        ..9 => request.includes = ctx.strings("includes").to_vec(),
        _ => rule.set_includes(&expander, &mut request)?,
    }
    let (context, _) = rule.builder().compile(request)?;

    let own = LinkerInput {
        flags: ctx.strings("linkopts").to_vec(),
        ..LinkerInput::new(ctx.label, Vec::from_iter(library(&rule)?))
    };
    let own = (!own.libraries.is_empty() || !own.flags.is_empty()).then_some(own);
    let mut providers = Providers::default();
    providers.default.set_runfiles(ctx.collect_runfiles(RunfilesKind::Default));
    providers.with(CcInfoValue(CcInfo {
        compilation: Shared::new(context),
        linking: merge_linking_contexts(Vec::from_iter(own), linking_contexts(&deps)),
        debug_files: CcInfo::debug_files_of(&Default::default(), &deps),
    }))
}

fn library(rule: &CcRule<'_>) -> Result<Option<Shared<Library>>> {
    let ctx = rule.ctx;
    let file = |attribute| ctx.file_set(attribute).only_element();
    let (shared, interface) = (file("shared_library"), file("interface_library"));
    check_shared_forms(ctx, shared, interface)?;
    let import = |file: Option<Artifact>| -> Result<Option<SharedObject>> {
        file.map(|file| rule.builder().import_shared_object(file, "")).transpose()
    };
    let dynamic = import(shared)?;
    let interface = if interface == shared { dynamic } else { import(interface)? };
    let mut library =
        Library { dynamic, interface, alwayslink: ctx.attr("alwayslink").as_bool(), ..Library::default() };
    for (pic, archive, members, suffix) in
        [(false, "static_library", "objects", "a"), (true, "pic_static_library", "pic_objects", "pic.a")]
    {
        let objects = ctx.files(members);
        library.archives[pic] = file(archive);
        if objects.is_empty() {
            continue;
        }
        if library.archives[pic].is_none() {
            let made = ctx.declare_file(&format!("lib{}.{suffix}", ctx.label.name));
            rule.builder().archive_objects(name!("CppArchive"), made, objects.clone())?;
            library.archives[pic] = Some(made);
        }
        library.objects[pic] = Some(objects.into());
    }
    Ok((library.has_archive() || dynamic.or(interface).is_some()).then(|| Shared::new(library)))
}

fn check_shared_forms(ctx: &RuleContext, shared: Option<Artifact>, interface: Option<Artifact>) -> Result<()> {
    let error = match (ctx.attr("system_provided").as_bool(), shared) {
        (true, Some(_)) => error!("'shared_library' shouldn't be specified when 'system_provided' is true"),
        (false, None) if interface.is_some() => {
            error!("'shared_library' should be specified when 'system_provided' is false")
        }
        (_, Some(file)) if FileKind::of(file) != FileKind::SharedLibrary => {
            error!("'{}' is not a shared library: its name must end in .so, or in .so and a version", file.basename())
        }
        _ => return Ok(()),
    };
    Err(ctx.in_attribute("shared_library", error))
}
