//! The back ends of ThinLTO: one for each bitcode file of a link, after the action that indexes them all.

use std::sync::Arc;

use braze_analysis::RuleContext;
use braze_analysis::providers::StringMap;
use braze_analysis::starlark::named_files;
use braze_cc::features::Variables;
use braze_cc::{CompileEach, DirectoryCompile, action_names, helpers_of_driver};
use braze_core::{Artifact, Depset, Name, Result, bail, name, paths};
use braze_graph::{CommandLine, Expand, NoTrees, Part, Spawn, Trees, Workload};
use braze_options::flag;
use braze_starlark::{Args, Thread};

use super::context_of_actions;
use crate::actions::RuleActions;
use crate::fragment::CppFragment;
use crate::values::{FeaturesValue, VariablesValue};

struct Backend {
    features: Arc<FeaturesValue>,
    variables: Arc<VariablesValue>,
    pic: bool,
}

impl Backend {
    fn of(args: &mut Args) -> Result<Self> {
        Ok(Self {
            features: args.named_required("feature_configuration")?,
            variables: args.named_required("build_variables")?,
            pic: args.named_required("use_pic")?,
        })
    }

    fn words(&self, variables: &Variables) -> Result<Vec<String>> {
        let mut words = self.features.features.command(name!(action_names::LTO_BACKEND), variables)?;
        if self.pic {
            words.push("-fPIC".to_owned());
        }
        Ok(words)
    }
}

impl Expand for Backend {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        words.extend(self.words(&self.variables.resolve(trees)?)?);
        Ok(())
    }
}

pub(super) fn create_action(_: &mut Thread, mut args: Args) -> Result<()> {
    let ctx: Arc<RuleContext> = context_of_actions(&mut args)?;
    let backend = Backend::of(&mut args)?;
    // The imports file names the few bitcode files that are read, but only once it has been made.
    let inputs = Depset::union([named_files(&mut args, "inputs")?, named_files(&mut args, "all_bitcode_files")?]);
    args.ignore(&["imports"]);
    let outputs: Vec<Artifact> = args.named_required("outputs")?;
    let variables: StringMap = args.named_or_default("env")?;
    args.finish()?;
    if outputs.is_empty() {
        bail!("param 'outputs' may not be empty");
    }
    let spawn = Spawn {
        requirements: backend.features.features.requirements(name!(action_names::LTO_BACKEND)),
        command: CommandLine { parts: vec![Part::Deferred(Arc::new(backend))] },
        environment: ctx.config.shell_environment.with_variables(variables),
        exec_properties: ctx.exec_properties(None)?,
        workload: Workload::Link,
        helpers: helpers_of_driver(),
        ..Spawn::default()
    };
    ctx.spawn(name!("CcLtoBackendCompile"), name!("LTO Backend Compile %{output}"), inputs, outputs, spawn)
}

/// The back ends of a directory of bitcode files.
struct Template {
    backend: Backend,
    bitcode: Artifact,
    /// `None` if the files are compiled without a look at each other.
    index: Option<Artifact>,
}

impl CompileEach for Template {
    fn output_name(&self, inside: &str) -> Option<String> {
        Some(inside.to_owned())
    }

    fn words(&self, source: Artifact, output: Artifact) -> Result<Vec<String>> {
        let inside = paths::strip_folder(source.path().as_str(), &self.bitcode.path()).unwrap_or(source.basename());
        let index = self.index.map_or(name!("/dev/null"), |index| name(&format!("{index}/{inside}.thinlto.bc")));
        let mut variables = self.backend.variables.resolve(&NoTrees)?;
        variables.set(name!("thinlto_index"), index);
        variables.set(name!("thinlto_input_bitcode_file"), source);
        variables.set(name!("thinlto_output_object_file"), output);
        self.backend.words(&variables)
    }
}

pub(super) fn create_template(_: &mut Thread, mut args: Args) -> Result<()> {
    let ctx = context_of_actions(&mut args)?;
    let backend = Backend::of(&mut args)?;
    let (features, variables) = (backend.features.clone(), backend.variables.clone());
    let (bitcode, index) = (args.named_required("bitcode_file")?, args.named("index")?);
    let inputs = [named_files(&mut args, "additional_inputs")?, named_files(&mut args, "all_bitcode_files")?];
    let mut outputs = vec![args.named_required("object_file")?];
    outputs.extend(args.named::<Artifact>("dwo_file")?);
    // The features give the same environment again.
    args.ignore(&["env"]);
    args.finish()?;
    let compile = DirectoryCompile {
        action: name!(action_names::LTO_BACKEND),
        mnemonic: name!("LtoBackendActionTemplate"),
        sources: bitcode,
        each: Arc::new(Template { backend, bitcode, index }),
        inputs: Depset::union(inputs.into_iter().chain(index.map(Depset::single))),
        outputs,
        scan: None,
    };
    features.builder(&RuleActions(&*ctx)).register_directory_compile(compile, || variables.resolve(&NoTrees))
}

pub(super) fn per_file_options(_: &mut Thread, mut args: Args) -> Result<Vec<Name>> {
    let fragment: Arc<CppFragment> = args.required("cpp_config")?;
    let object: Artifact = args.single("obj")?;
    let mut options = Vec::new();
    for per_file in &fragment.config.flags[flag::PER_FILE_LTOBACKENDOPT] {
        if per_file.filter.takes(&object.path()) {
            options.extend(&per_file.options);
        }
    }
    Ok(options)
}
