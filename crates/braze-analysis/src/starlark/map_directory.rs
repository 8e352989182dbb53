//! `ctx.actions.map_directory`: commands that a function makes from the files of generated directories.
//!
//! Bazel makes an action of each command. Here they are the lines of one script, which is written once the directories
//! are built, so they run one after another and again together.

use std::sync::Arc;

use braze_core::{Artifact, Name, Result, bail, name, paths, shell};
use braze_graph::{CommandLine, Expand, ParamFile, ParamFormat, Part, Trees};
use braze_starlark::{Args, Object, Semantics, Struct, Thread, Value, methods};
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::args::ArgsValue;
use super::named_files;
use super::run::{argument_parts, program_word};
use crate::Config;

pub type Directories = IndexMap<Name, Artifact>;

pub struct DirectoryMapping {
    pub function: Value,
    pub inputs: Directories,
    pub outputs: Directories,
    /// `tools`, `additional_inputs` and `additional_params`.
    pub passed_on: Vec<(Name, Value)>,
    pub config: Config,
    pub semantics: Semantics,
}

impl DirectoryMapping {
    /// The word that names the script.
    pub fn into_script(self) -> Part {
        let words = CommandLine { parts: vec![Part::Deferred(Arc::new(self))] };
        let file = ParamFile { words, format: ParamFormat::Multiline, flag: name!("%s"), inline_up_to: None };
        Part::ParamFile(Box::new(file))
    }
}

impl Expand for DirectoryMapping {
    fn expand(&self, trees: &dyn Trees, lines: &mut Vec<String>) -> Result<()> {
        let mut expanded = Vec::new();
        for (key, directory) in &self.inputs {
            // Until they are built there is no script.
            let Some(children) = trees.files(*directory) else { return Ok(()) };
            expanded.push((*key, Struct::new([("children", children.into()), ("directory", (*directory).into())])));
        }
        let template = Arc::new(TemplateContext {
            outputs: self.outputs.values().copied().collect(),
            config: self.config,
            commands: Mutex::default(),
        });
        let mut named = self.passed_on.clone();
        named.push((name!("input_directories"), Value::dict(expanded)));
        named.push((name!("output_directories"), Value::dict(self.outputs.clone())));
        Thread::new(self.semantics).call(&self.function, [template.clone().into()], named)?;

        lines.push("set -e".to_owned());
        for Command { outputs, line } in template.commands.lock().iter() {
            let expanded = line.expand(&OnlyInputs { trees, inputs: &self.inputs }, outputs[0])?;
            lines.push(format!("mkdir -p {}", shell::join(outputs.iter().map(|output| output.dirname()))));
            for (path, text) in &expanded.param_files {
                lines.push(format!("printf %s {} >{}", shell::quote(text), shell::quote(path)));
            }
            lines.push(shell::join(&expanded.words));
            lines.extend(expanded.param_files.iter().map(|(path, _)| format!("rm {}", shell::quote(path))));
            for output in outputs {
                let path = shell::quote(&output.path()).to_string();
                lines.push(format!("test -e {path} || {{ echo output {path} was not created >&2; exit 1; }}"));
            }
        }
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        true
    }
}

/// What the output directories hold from an earlier build must not get into the script.
struct OnlyInputs<'a> {
    trees: &'a dyn Trees,
    inputs: &'a Directories,
}

impl Trees for OnlyInputs<'_> {
    fn files(&self, tree: Artifact) -> Option<Vec<Artifact>> {
        if self.inputs.values().any(|input| *input == tree) { self.trees.files(tree) } else { None }
    }
}

struct Command {
    outputs: Vec<Artifact>,
    line: CommandLine,
}

/// The function's first argument.
struct TemplateContext {
    outputs: Vec<Artifact>,
    config: Config,
    commands: Mutex<Vec<Command>>,
}

impl TemplateContext {
    fn args(&self, _: &mut Thread, args: Args) -> Result<ArgsValue> {
        args.finish().map(|()| ArgsValue::default())
    }

    fn declare_file(&self, _: &mut Thread, mut args: Args) -> Result<Artifact> {
        let filename = paths::normalize(&args.required::<String>("filename")?);
        let directory: Artifact = args.named_required("directory")?;
        args.finish()?;
        if !self.outputs.contains(&directory) || filename.is_empty() || paths::escapes(&filename) {
            bail!("cannot declare '{filename}' in {directory}: a file must be inside one of output_directories");
        }
        Ok(directory.child(&filename))
    }

    fn run(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let outputs: Vec<Artifact> = args.named_required("outputs")?;
        if outputs.is_empty() {
            bail!("param 'outputs' may not be empty");
        }
        let mut parts = vec![Part::Word(program_word(&args.named_required("executable")?)?)];
        parts.extend(argument_parts(args.named_or_default("arguments")?, self.config)?);
        // The one action has the inputs and tools of all commands.
        named_files(&mut args, "inputs")?;
        args.ignore(&["tools", "progress_message"]);
        args.finish()?;
        self.commands.lock().push(Command { outputs, line: CommandLine { parts } });
        Ok(())
    }
}

impl Object for TemplateContext {
    fn type_name(&self) -> &'static str {
        "template_ctx"
    }

    methods!(args, declare_file, run);
}
