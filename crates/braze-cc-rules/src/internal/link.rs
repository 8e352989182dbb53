//! What rules_cc needs for a link. It registers the action itself, with `actions.run`.

use std::sync::Arc;

use braze_analysis::RuleContext;
use braze_analysis::starlark::{ActionsValue, ArgsValue, ConfigurationValue};
use braze_cc::{in_param_file, solib_folder, solib_link, solib_name};
use braze_core::{Artifact, Name, Result, bail, name, paths};
use braze_graph::{Expand, ParamFormat, Part, Trees};
use braze_starlark::{Args, Thread};

use super::{context, context_of_actions};
use crate::actions::RuleActions;
use crate::values::{FeaturesValue, VariablesValue};

pub(super) fn wrap_actions(_: &mut Thread, mut args: Args) -> Result<Arc<ActionsValue>> {
    let actions: Arc<ActionsValue> = args.required("actions")?;
    let configuration: Option<Arc<ConfigurationValue>> = args.optional("build_configuration")?;
    // Equal actions of different targets may always share their outputs.
    args.optional::<bool>("sharable_artifacts")?;
    args.finish()?;
    if configuration.is_some_and(|other| other.config.bin_dir != actions.0.config.bin_dir) {
        bail!("braze cannot link in another configuration than the rule's own, as build_config asks");
    }
    Ok(actions)
}

struct Command {
    features: Arc<FeaturesValue>,
    variables: Arc<VariablesValue>,
    action: Name,
}

impl Expand for Command {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        let variables = self.variables.resolve(trees)?;
        let mut arguments = self.features.features.arguments(self.action, &variables)?;
        // The variable holds a placeholder. The word that names the real file stands outside it.
        if let Some(placeholder) = variables.text(name!("linker_param_file")) {
            arguments.retain(|word| !word.contains(placeholder));
        }
        words.extend(arguments);
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        self.variables.lists_directories()
    }
}

pub(super) fn arguments(_: &mut Thread, mut args: Args) -> Result<ArgsValue> {
    let command = Command {
        features: args.named_required("feature_configuration")?,
        variables: args.named_required("build_variables")?,
        action: args.named_required("action_name")?,
    };
    let format = match args.named::<Name>("parameter_file_type")?.as_deref() {
        None => None,
        Some("UNQUOTED") => Some(ParamFormat::Multiline),
        Some("GCC_QUOTED") => Some(ParamFormat::Gcc),
        Some("SHELL_QUOTED") => Some(ParamFormat::Shell),
        Some(other) => bail!("braze cannot write a params file with {other} quoting"),
    };
    // Two links never have the same first output, after which the file is named.
    args.ignore(&["param_file_name"]);
    args.finish()?;
    let flag = command.features.features.param_file_flag(command.action);
    let words = Part::Deferred(Arc::new(command));
    Ok(ArgsValue::of_parts(&[match format.zip(flag) {
        Some((format, flag)) => in_param_file(words, format, flag),
        None => words,
    }]))
}

pub(super) fn soname(_: &mut Thread, mut args: Args) -> Result<String> {
    let ctx = context_of_actions(&mut args)?;
    let path: String = args.required("path")?;
    if args.single("preserve_name")? {
        return Ok(paths::basename(&path).to_owned());
    }
    Ok(solib_name(&ctx.config.name, &path))
}

pub(super) fn symlink_library(_: &mut Thread, mut args: Args) -> Result<Artifact> {
    let ctx = context_of_actions(&mut args)?;
    let library: Artifact = args.required("library")?;
    let directory: String = args.required("solib_directory")?;
    let keeps_name: bool = args.required("preserve_name")?;
    let consumer = args.single::<bool>("prefix_consumer")?.then_some(ctx.label);
    let path = if keeps_name {
        paths::join(&solib_folder(library, consumer, ctx.analyzer.dialect()), library.basename())
    } else {
        solib_name(&ctx.config.name, library.root_relative())
    };
    symlink(&ctx, library, &directory, &path)
}

pub(super) fn symlink_library_at(_: &mut Thread, mut args: Args) -> Result<Artifact> {
    let ctx = context_of_actions(&mut args)?;
    let library = args.required("library")?;
    let directory: String = args.required("solib_directory")?;
    symlink(&ctx, library, &directory, &args.single::<String>("path")?)
}

pub(super) fn symlink_runtime_library(_: &mut Thread, mut args: Args) -> Result<Artifact> {
    let ctx = context(&mut args, "ctx")?;
    let library: Artifact = args.named_required("artifact")?;
    let usual: String = args.named_required("solib_directory")?;
    let directory = args.named_or("runtime_solib_dir_base", usual)?;
    args.finish()?;
    symlink(&ctx, library, &directory, library.basename())
}

fn symlink(ctx: &RuleContext, library: Artifact, directory: &str, path: &str) -> Result<Artifact> {
    braze_cc::check_solib_link(library, path)?;
    solib_link(&RuleActions(ctx), library, &paths::normalize(&paths::join(directory, path)))
}
