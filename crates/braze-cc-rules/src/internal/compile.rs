//! The compiles that rules_cc asks for. They become the same actions as those of the built-in rules.

use std::sync::Arc;

use braze_analysis::RuleContext;
use braze_analysis::starlark::named_files;
use braze_cc::features::Variables;
use braze_cc::files::FileKind;
use braze_cc::{Category, Compile, CompileEach, DirectoryCompile, action_names};
use braze_core::{Artifact, ArtifactKind, Depset, Label, Name, Result, bail, name, paths};
use braze_graph::{Expand, NoTrees, Trees};
use braze_starlark::{Args, Struct, Thread, Value};

use super::context;
use super::toolchain::{ToolchainInfo, field};
use crate::actions::RuleActions;
use crate::fragment::CppFragment;
use crate::values::{FeaturesValue, VariablesValue};

const OBJC_COMPILE: &str = "objc-compile";
const OBJCPP_COMPILE: &str = "objc++-compile";

/// The arguments that a compile and a template of compiles share.
struct Request {
    ctx: Arc<RuleContext>,
    toolchain: ToolchainInfo,
    /// The `CcCompilationContext`.
    context: Struct,
    features: Arc<FeaturesValue>,
    variables: Arc<VariablesValue>,
    source: Artifact,
    pic: bool,
    additional_inputs: Depset<Artifact>,
}

impl Request {
    fn of(args: &mut Args) -> Result<Self> {
        if args.named::<Value>("copts_filter")?.is_some_and(|filter| filter.truth()) {
            bail!("braze does not support nocopts: take the option out of copts instead");
        }
        // These steer Bazel's scanning of includes, and its choice of a platform for each action.
        args.ignore(&["additional_include_scanning_roots", "needs_include_validation", "toolchain_type"]);
        args.ignore(&["configuration", "shareable", "should_scan_includes"]);
        Ok(Self {
            ctx: context(args, "action_construction_context")?,
            toolchain: ToolchainInfo::of(args)?,
            context: args.named_required("cc_compilation_context")?,
            features: args.named_required("feature_configuration")?,
            variables: args.named_required("compile_build_variables")?,
            source: args.named_required("source")?,
            pic: args.named_or_default("use_pic")?,
            additional_inputs: named_files(args, "additional_compilation_inputs")?,
        })
    }

    /// What the compiler reads without an `#include`, and so without a trace in the `.d` file.
    fn mandatory_inputs(&self, action: Name) -> Result<Vec<Depset<Artifact>>> {
        let (toolchain, context) = (&self.toolchain.fields, &self.context);
        let tools = if action == action_names::ASSEMBLE { name!("_as_files") } else { name!("_compiler_files") };
        let mut direct: Vec<Artifact> = field(toolchain, name!("_builtin_include_files"))?;
        if let Some(module_map) = field::<Option<Struct>>(context, name!("_module_map"))? {
            direct.extend(field::<Option<Artifact>>(&module_map, name!("file"))?);
        }
        Ok(vec![
            direct.into_iter().collect(),
            self.additional_inputs.clone(),
            field(toolchain, tools)?,
            field(context, name!("_non_code_inputs"))?,
            field(context, name!("_direct_module_maps"))?,
        ])
    }

    /// The compiled header modules that the source may import.
    fn header_modules(&self, action: Name) -> Result<Option<Depset<Artifact>>> {
        let imports = [action_names::CPP_COMPILE, action_names::HEADER_PARSING, action_names::MODULE_COMPILE];
        if !self.features.features.is_enabled(name!("use_header_modules")) || !imports.contains(&action.as_str()) {
            return Ok(None);
        }
        field(&self.context, if self.pic { name!("_transitive_pic_modules") } else { name!("_transitive_modules") })
            .map(Some)
    }

    fn command(&self, action: Name) -> Result<Arc<Command>> {
        Ok(Arc::new(Command {
            features: self.features.clone(),
            variables: self.variables.clone(),
            action,
            header_modules: self.header_modules(action)?,
            allows_warnings: self.features.builder(&RuleActions(&*self.ctx)).allows_warnings(),
        }))
    }
}

struct Command {
    features: Arc<FeaturesValue>,
    variables: Arc<VariablesValue>,
    action: Name,
    header_modules: Option<Depset<Artifact>>,
    allows_warnings: bool,
}

impl Command {
    fn variables(&self) -> Result<Variables> {
        let mut variables = self.variables.resolve(&NoTrees)?;
        if let Some(modules) = &self.header_modules {
            variables.set(name!("module_files"), modules.to_vec().into_iter().map(Artifact::path).collect::<Vec<_>>());
        }
        Ok(variables)
    }

    fn arguments(&self, action: Name, variables: &Variables) -> Result<Vec<String>> {
        self.features.features.compile_arguments(action, variables, self.allows_warnings)
    }
}

impl Expand for Command {
    fn expand(&self, _trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        words.extend(self.arguments(self.action, &self.variables()?)?);
        Ok(())
    }
}

/// The action that compiles a file of this name, unless the rule says otherwise.
fn action_for(file: &str) -> Option<Name> {
    match file.rsplit_once('.')?.1 {
        "cppmap" => Some(name!(action_names::MODULE_COMPILE)),
        "pcm" | "gcm" | "ifc" => Some(name!(action_names::MODULE_CODEGEN)),
        "m" => Some(name!(OBJC_COMPILE)),
        "mm" => Some(name!(OBJCPP_COMPILE)),
        "ipb" => Some(name!("clif-match")),
        _ => FileKind::of_name(file).compile_action(),
    }
}

fn mnemonic(action: Name) -> Name {
    match action.as_str() {
        OBJC_COMPILE | OBJCPP_COMPILE => name!("ObjcCompile"),
        action_names::LINKSTAMP_COMPILE => name!("CppLinkstampCompile"),
        "c++-module-deps-scanning" => name!("CppDepsScanning"),
        _ => name!("CppCompile"),
    }
}

pub(super) fn create_action(_: &mut Thread, mut args: Args) -> Result<()> {
    let request = Request::of(&mut args)?;
    let Some(action) = args.named("action_name")?.or_else(|| action_for(request.source.basename())) else {
        bail!("cannot tell how to compile '{}' from its extension", request.source);
    };
    let mut outputs = vec![args.named_required("output_file")?];
    let dependency_file = args.named("dotd_file")?;
    outputs.extend(dependency_file);
    match args.named("gcno_file")? {
        // The assembler writes no coverage notes.
        Some(notes) if action.contains(action_names::ASSEMBLE) => request.ctx.write(notes, Vec::new(), false),
        notes => outputs.extend(notes),
    }
    for output in ["diagnostics_file", "dwo_file", "lto_indexing_file"] {
        outputs.extend(args.named::<Artifact>(output)?);
    }
    outputs.extend(args.named_or_default::<Vec<Artifact>>("additional_outputs")?);

    let command = request.command(action)?;
    let mut mandatory = request.mandatory_inputs(action)?;
    mandatory.extend(command.header_modules.clone());
    for inputs in ["additional_compilation_inputs_set", "build_info_header_files", "cache_key_inputs", "module_files"] {
        mandatory.push(named_files(&mut args, inputs)?);
    }
    for input in ["modmap_file", "modmap_input_file"] {
        mandatory.extend(args.named(input)?.map(Depset::single));
    }
    let progress = match args.named::<String>("progress_message_prefix")? {
        Some(prefix) => name(&format!("{prefix} %{{input}}")),
        None => name!("Compiling %{input}"),
    };
    args.finish()?;

    let mandatory = Depset::union(mandatory);
    let compile = Compile {
        action,
        mnemonic: mnemonic(action),
        progress,
        source: request.source,
        arguments: command.clone(),
        inputs: vec![mandatory.clone(), field(&request.context, name!("headers"))?],
        mandatory: vec![mandatory],
        outputs,
        dependency_file,
        system_headers: &*request.toolchain.system_headers()?,
    };
    request.features.builder(&RuleActions(&*request.ctx)).register_compile(compile, || command.variables())
}

/// Compiles the sources of a generated directory, or else checks that each of its headers compiles alone.
struct Template {
    command: Arc<Command>,
    parses_headers: bool,
}

impl CompileEach for Template {
    fn output_name(&self, inside: &str) -> Option<String> {
        let is_header = action_for(inside)? == action_names::HEADER_PARSING;
        if is_header != self.parses_headers || inside.ends_with(".inc") {
            return None;
        }
        // The extension stays, so that `a.c` and `a.cc` do not collide.
        let category = if is_header { Category::PROCESSED_HEADER } else { Category::OBJECT_FILE };
        Some(self.command.features.toolchain.output_name(category, inside))
    }

    fn words(&self, source: Artifact, output: Artifact) -> Result<Vec<String>> {
        let action = action_for(source.basename()).unwrap_or(self.command.action);
        let mut variables = self.command.variables()?;
        variables.set(name!("source_file"), source);
        variables.set(name!("output_file"), output);
        let tool = self.command.features.features.tool(action)?;
        Ok([vec![tool.to_string()], self.command.arguments(action, &variables)?].concat())
    }
}

pub(super) fn create_template(_: &mut Thread, mut args: Args) -> Result<()> {
    let request = Request::of(&mut args)?;
    let categories: Vec<Name> = args.named_required("output_categories")?;
    let mut outputs = vec![args.named_required("output_files")?];
    for output in ["dotd_tree_artifact", "diagnostics_tree_artifact", "lto_indexing_tree_artifact"] {
        outputs.extend(args.named::<Artifact>(output)?);
    }
    args.finish()?;

    let action = name!(action_names::CPP_COMPILE);
    let command = request.command(action)?;
    let mut inputs = request.mandatory_inputs(action)?;
    inputs.extend(command.header_modules.clone());
    let mandatory = Depset::union(inputs.clone());
    inputs.push(field(&request.context, name!("headers"))?);
    let parses_headers = categories.contains(&name!("PROCESSED_HEADER"));
    let compile = DirectoryCompile {
        action,
        mnemonic: name!("CppCompileActionTemplate"),
        sources: request.source,
        each: Arc::new(Template { command: command.clone(), parses_headers }),
        inputs: Depset::union(inputs),
        outputs,
        scan: Some((mandatory, &*request.toolchain.system_headers()?)),
    };
    request.features.builder(&RuleActions(&*request.ctx)).register_directory_compile(compile, || command.variables())
}

pub(super) fn declare_output(_: &mut Thread, mut args: Args) -> Result<Artifact> {
    let ctx = context(&mut args, "ctx")?;
    let label: Label = args.named_required("label")?;
    let file: String = args.named_required("output_name")?;
    args.ignore(&["configuration"]);
    args.finish()?;
    let path = paths::join(&label.package_id().output_path(), &format!("_objs/{}/{file}", label.name));
    Ok(ctx.declare_under_root(&paths::normalize(&path), ArtifactKind::File))
}

pub(super) fn declare_beside_object(_: &mut Thread, mut args: Args) -> Result<Artifact> {
    let ctx = context(&mut args, "ctx")?;
    let file: String = args.named_required("output_name")?;
    let object: Artifact = args.named_required("object_file")?;
    args.finish()?;
    Ok(ctx.declare_under_root(&paths::join(paths::dirname(object.root_relative()), &file), ArtifactKind::File))
}

/// The folder that keeps apart the two halves of an Objective-C target.
pub(super) fn folder_for_purpose(_: &mut Thread, mut args: Args) -> Result<&'static str> {
    args.ignore(&["configuration"]);
    let purpose: String = args.named_or_default("purpose")?;
    args.finish()?;
    Ok(match purpose {
        _ if purpose.ends_with("_non_objc_arc") => "non_arc",
        _ if purpose.ends_with("_objc_arc") => "arc",
        _ => "",
    })
}

pub(super) fn per_file_options(_: &mut Thread, mut args: Args) -> Result<Vec<Name>> {
    let fragment: Arc<CppFragment> = args.required("cpp_configuration")?;
    let source: Artifact = args.required("source_file")?;
    Ok(fragment.options()?.per_file_flags(source, args.single("label")?))
}
