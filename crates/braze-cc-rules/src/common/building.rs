//! The functions of `cc_common` that declare actions.

use std::sync::Arc;

use braze_analysis::RuleContext;
use braze_analysis::starlark::{ActionsValue, named_files};
use braze_cc::features::FeatureConfiguration;
use braze_cc::files::FileKind;
use braze_cc::{
    Builder, ByPic, Category, CompileRequest, Library, LibraryRequest, LinkKind, LinkRequest, LinkerInput,
    LinkingContext, Shared, SharedObject, Source, Toolchain, merge_linking_contexts,
};
use braze_core::{Artifact, Name, Result, bail, error};
use braze_starlark::{Args, Struct, Thread, Value};
use rustc_hash::FxHashSet;

use super::contexts::check_objects;
use super::{elements, features, toolchain, variables_extension, wrapped};
use crate::actions::RuleActions;
use crate::values::*;

/// The arguments that every one of these functions has.
struct Call {
    actions: RuleActions<Arc<RuleContext>>,
    toolchain: Arc<Toolchain>,
    features: Arc<FeatureConfiguration>,
}

impl Call {
    fn new(args: &mut Args) -> Result<Self> {
        args.ignore(&["grep_includes"]);
        if let Some(language) = args.named::<Name>("language")?.filter(|language| !matches!(&**language, "c++" | "cpp"))
        {
            bail!("braze compiles C and C++, not the language '{language}'");
        }
        let ctx = args.named_required::<Arc<ActionsValue>>("actions")?.0.clone();
        Ok(Self { actions: RuleActions(ctx), toolchain: toolchain(args)?, features: features(args)? })
    }

    fn ctx(&self) -> &RuleContext {
        &self.actions.0
    }

    fn builder(&self) -> Builder<'_> {
        Builder { actions: &self.actions, toolchain: &self.toolchain, features: &self.features }
    }

    fn name(&self, args: &mut Args) -> Result<Name> {
        self.ctx().check_output_name(&args.named_required::<Name>("name")?).map(|checked| Name::from(&checked))
    }
}

/// Files, or pairs of a file and the label that it was listed under.
fn sources(args: &mut Args, parameter: &'static str) -> Result<Vec<Source>> {
    let read = |value: Value| match value.as_slice().as_deref() {
        Some([file, label]) => Ok(Source { file: file.unpack(parameter)?, label: label.unpack(parameter)? }),
        _ => value.unpack::<Artifact>(parameter).map(|file| Source { file, label: file.owner() }),
    };
    elements(args, parameter)?.into_iter().map(read).collect()
}

pub(super) fn compile(_: &mut Thread, mut args: Args) -> Result<Value> {
    let call = Call::new(&mut args)?;
    let deps: Vec<Arc<CompilationContextValue>> = args.named_or_default("compilation_contexts")?;
    let hidden: Vec<Arc<CompilationContextValue>> = args.named_or_default("implementation_compilation_contexts")?;
    let mut request = CompileRequest {
        name: call.name(&mut args)?,
        sources: sources(&mut args, "srcs")?,
        public_headers: sources(&mut args, "public_hdrs")?,
        private_headers: sources(&mut args, "private_hdrs")?,
        textual_headers: elements(&mut args, "textual_hdrs")?,
        includes: elements(&mut args, "includes")?,
        local_includes: elements(&mut args, "local_includes")?,
        quote_includes: elements(&mut args, "quote_includes")?,
        system_includes: elements(&mut args, "system_includes")?,
        framework_includes: elements(&mut args, "framework_includes")?,
        defines: elements(&mut args, "defines")?,
        local_defines: elements(&mut args, "local_defines")?,
        include_prefix: args.named_or_default::<Name>("include_prefix")?.as_str(),
        strip_include_prefix: args.named_or_default::<Name>("strip_include_prefix")?.as_str(),
        flags: args.named_or_default("user_compile_flags")?,
        c_flags: args.named_or_default("conly_flags")?,
        cpp_flags: args.named_or_default("cxx_flags")?,
        deps: wrapped(&deps, |context| &*context.0),
        implementation_deps: wrapped(&hidden, |context| &*context.0),
        additional_inputs: [
            elements(&mut args, "additional_inputs")?,
            elements(&mut args, "non_compilation_additional_inputs")?,
        ]
        .concat(),
        disallowed: ByPic {
            plain: args.named_or_default("disallow_nopic_outputs")?,
            pic: args.named_or_default("disallow_pic_outputs")?,
        },
        is_instrumented: false,
        variables: variables_extension(&mut args)?,
    };
    args.ignore(&["additional_include_scanning_roots", "purpose"]);
    args.finish()?;
    if let Some(source) =
        request.sources.iter().find(|one| !one.file.is_tree() && !FileKind::of(one.file).is_compiled())
    {
        return Err(error!("'{}' in srcs is not a C, C++ or assembly source", source.file)
            .with_hint("pass headers in public_hdrs or private_hdrs"));
    }
    let mut seen = FxHashSet::default();
    request.sources.retain(|source| seen.insert(source.file));
    let (context, outputs) = call.builder().compile(request)?;
    Ok(Value::tuple([Value::object(CompilationContextValue::from(context)), CompilationOutputsValue(outputs).into()]))
}

fn linking_contexts(args: &mut Args) -> Result<Vec<LinkingContext>> {
    let contexts: Vec<Arc<LinkingContextValue>> = args.named_or_default("linking_contexts")?;
    Ok(contexts.iter().map(|context| context.0.clone()).collect())
}

fn linking_outputs(executable: Option<Artifact>, library: Option<Shared<Library>>) -> Value {
    Struct::new([("executable", executable.into()), ("library_to_link", library.map(LibraryValue).into())]).into()
}

pub(super) fn link(_: &mut Thread, mut args: Args) -> Result<Value> {
    let call = Call::new(&mut args)?;
    let (kind, category) = match args.named_or("output_type", Name::from("executable"))?.as_str() {
        "executable" => (LinkKind::Executable, Category::EXECUTABLE),
        "dynamic_library" => (LinkKind::SharedLibrary, Category::DYNAMIC_LIBRARY),
        other => bail!("output_type must be 'executable' or 'dynamic_library', not '{other}'"),
    };
    let by_name = call.ctx().declare_file(&call.toolchain.output_name(category, &call.name(&mut args)?));
    let output = args.named_or("main_output", by_name)?;
    let own: Option<Arc<CompilationOutputsValue>> = args.named("compilation_outputs")?;
    let request = LinkRequest {
        kind,
        own: own.as_ref().map(|own| &own.0),
        deps: &merge_linking_contexts(Vec::new(), linking_contexts(&mut args)?).to_vec(),
        deps_statically: args.named_or("link_deps_statically", true)?,
        flags: &args.named_or_default::<Vec<Name>>("user_link_flags")?,
        additional_inputs: named_files(&mut args, "additional_inputs")?,
        additional_outputs: args.named_or_default("additional_outputs")?,
        stamp: call.toolchain.options.stamps(args.named_or("stamp", 0)?),
        is_test: args.named_or_default("use_test_only_flags")?,
        is_linked_against: kind == LinkKind::SharedLibrary && !args.named_or("never_link", false)?,
        variables: &variables_extension(&mut args)?,
    };
    args.finish()?;
    let linked = call.builder().link(output, request)?;
    Ok(match kind {
        LinkKind::Executable => linking_outputs(Some(output), None),
        _ => linking_outputs(None, Some(Shared::new(Library { dynamic: Some(linked), ..Library::default() }))),
    })
}

pub(super) fn link_library(_: &mut Thread, mut args: Args) -> Result<Value> {
    let call = Call::new(&mut args)?;
    let own: Arc<CompilationOutputsValue> = args.named_required("compilation_outputs")?;
    let deps = linking_contexts(&mut args)?;
    let request = LibraryRequest {
        name: call.name(&mut args)?,
        archives: !args.named_or("disallow_static_libraries", false)?,
        shared: !args.named_or("disallow_dynamic_library", false)?,
        alwayslink: args.named_or_default("alwayslink")?,
        flags: &args.named_or_default::<Vec<Name>>("user_link_flags")?,
        additional_inputs: &elements(&mut args, "additional_inputs")?,
        variables: &variables_extension(&mut args)?,
    };
    args.ignore(&["stamp"]);
    args.finish()?;
    let is_wanted = request.archives || request.shared;
    let library = if is_wanted { Some(Shared::new(call.builder().link_library(&own.0, &request)?)) } else { None };
    let input = LinkerInput {
        flags: request.flags.to_vec(),
        additional_inputs: request.additional_inputs.to_vec(),
        ..LinkerInput::new(call.ctx().label.sibling(request.name), Vec::from_iter(library.clone()))
    };
    let context = LinkingContextValue(merge_linking_contexts(vec![input], deps));
    Ok(Value::tuple([context.into(), linking_outputs(None, library)]))
}

pub(super) fn create_library_to_link(_: &mut Thread, mut args: Args) -> Result<LibraryValue> {
    let ctx = args.named_required::<Arc<ActionsValue>>("actions")?.0.clone();
    let toolchain: Option<Arc<ToolchainValue>> = args.named("cc_toolchain")?;
    let features: Option<Arc<FeaturesValue>> = args.named("feature_configuration")?;
    let mut import = |parameter, path_parameter, kinds: &[FileKind]| -> Result<Option<SharedObject>> {
        let path: Name = args.named_or_default(path_parameter)?;
        let Some(file) = file_of_kind(&mut args, parameter, kinds)? else { return Ok(None) };
        let (Some(toolchain), Some(features)) = (&toolchain, &features) else {
            bail!("with {parameter}, pass cc_toolchain and feature_configuration too");
        };
        Builder { actions: &RuleActions(&*ctx), toolchain: &toolchain.toolchain, features: &features.features }
            .import_shared_object(file, &path)
            .map(Some)
    };
    let dynamic = import("dynamic_library", "dynamic_library_symlink_path", &[FileKind::SharedLibrary])?;
    let interfaces = [FileKind::InterfaceLibrary, FileKind::SharedLibrary, FileKind::Archive];
    let interface = import("interface_library", "interface_library_symlink_path", &interfaces)?;
    let alwayslink = args.named_or_default("alwayslink")?;
    let mut library = Library { dynamic, interface, alwayslink, ..Library::default() };
    for (pic, archive, members) in [(false, "static_library", "objects"), (true, "pic_static_library", "pic_objects")] {
        library.archives[pic] = file_of_kind(&mut args, archive, &[FileKind::Archive, FileKind::AlwayslinkArchive])?;
        let objects: Vec<Artifact> = elements(&mut args, members)?;
        check_objects(members, &objects)?;
        if !objects.is_empty() && library.archives[pic].is_none() {
            bail!("with {members}, pass their archive in {archive} too");
        }
        library.objects[pic] = (!objects.is_empty()).then(|| objects.into());
    }
    args.finish()?;
    if !library.has_archive() && dynamic.or(interface).is_none() {
        bail!("pass at least one of static_library, pic_static_library, dynamic_library and interface_library");
    }
    Ok(LibraryValue(Shared::new(library)))
}

fn file_of_kind(args: &mut Args, parameter: &'static str, kinds: &[FileKind]) -> Result<Option<Artifact>> {
    match args.named::<Artifact>(parameter)? {
        Some(file) if !kinds.contains(&FileKind::of(file)) => {
            bail!("'{}' does not have any of the allowed extensions for {parameter}", file.basename())
        }
        file => Ok(file),
    }
}
