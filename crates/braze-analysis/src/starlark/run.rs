//! The methods of `ctx.actions` that run commands: `run`, `run_shell` and `map_directory`.

use std::collections::BTreeSet;
use std::sync::Arc;

use braze_core::{Artifact, DepsetBuilder, Name, Result, bail, name, paths};
use braze_graph::{CommandLine, Environment, Pairs, Part, Spawn};
use braze_options::flag;
use braze_starlark::{Args, Callable, Thread, Value};
use indexmap::{IndexMap, IndexSet};

use super::introspection::ActionValue;
use super::map_directory::{Directories, DirectoryMapping};
use super::toolchains::toolchain_type;
use super::{ActionsValue, ArgsValue, named_files};
use crate::Config;
use crate::providers::{FilesToRun, StringMap};

/// The parameters that `run` and `run_shell` share.
struct Command {
    outputs: Vec<Artifact>,
    inputs: DepsetBuilder<Artifact>,
    arguments: Vec<Part>,
    mnemonic: Name,
    progress: Name,
    spawn: Spawn,
}

impl ActionsValue {
    pub(super) fn run(&self, thread: &mut Thread, mut args: Args) -> Result<()> {
        let executable: Value = args.named_required("executable")?;
        let unused_inputs_list = args.named("unused_inputs_list")?;
        let mut command = self.command(thread, args)?;
        command.spawn.unused_inputs_list = unused_inputs_list;
        let program = program_word(&executable)?;
        if executable.as_str().is_none() {
            self.add_tool(&mut command.inputs, &executable)?;
        }
        self.register(vec![program], command)
    }

    pub(super) fn map_directory(&self, thread: &mut Thread, mut args: Args) -> Result<()> {
        let Callable(function) = args.named_required("implementation")?;
        let input_directories: Directories = args.named_required("input_directories")?;
        let output_directories: Directories = args.named_required("output_directories")?;
        let mut inputs = DepsetBuilder::default();
        inputs.add_all(input_directories.values().copied());
        let mut passed_on = Vec::new();
        for keyword in ["tools", "additional_inputs", "additional_params"] {
            let given: IndexMap<Name, Value> = args.named_or_default(keyword)?;
            if keyword != "additional_params" {
                given.values().try_for_each(|files| self.add_tool(&mut inputs, files))?;
            }
            passed_on.push((name(keyword), Value::dict(given).frozen()));
        }
        let mnemonic = args.named_or("mnemonic", name!("ExpandedTemplateAction"))?;
        let spawn = self.spawn(thread, &mut args)?;
        args.finish()?;
        let are_directories = |all: &Directories| !all.is_empty() && all.values().all(|file| file.is_tree());
        if !are_directories(&input_directories) || !are_directories(&output_directories) {
            bail!("input_directories and output_directories each need one or more files from declare_directory()");
        }
        let outputs = output_directories.values().copied().collect();
        let mapping = DirectoryMapping {
            function,
            inputs: input_directories,
            outputs: output_directories,
            passed_on,
            config: self.0.config,
            semantics: thread.semantics(),
        };
        let (arguments, progress) = (vec![mapping.into_script()], name(&format!("{mnemonic} %{{output}}")));
        self.register(vec![self.0.analyzer.shell], Command { outputs, inputs, arguments, mnemonic, progress, spawn })
    }

    pub(super) fn run_shell(&self, thread: &mut Thread, mut args: Args) -> Result<()> {
        let script: Value = args.named_required("command")?;
        let mut command = self.command(thread, args)?;
        let Value::Str(script) = script else {
            // Old rules give the whole command line as a list.
            return self.register(script.unpack("command")?, command);
        };
        let script_name = || format!("{}.run_shell_{}.sh", self.0.label.name, self.0.action_count());
        let (mut words, script_file) = self.0.shell_command(&script, script_name);
        if script_file.is_none() && !command.arguments.is_empty() {
            // The first word after `-c COMMAND` becomes `$0`.
            words.push(name!(""));
        }
        command.inputs.add_all(script_file);
        self.register(words, command)
    }

    fn register(&self, program: Vec<Name>, mut command: Command) -> Result<()> {
        let parts = [Part::Words(program.into())].into_iter().chain(command.arguments).collect();
        let spawn = Spawn { command: CommandLine { parts }, ..command.spawn };
        self.ctx()?.spawn(command.mnemonic, command.progress, command.inputs.build(), command.outputs, spawn)
    }

    fn command(&self, thread: &Thread, mut args: Args) -> Result<Command> {
        let outputs: IndexSet<Artifact> = args.named_required::<Vec<_>>("outputs")?.into_iter().collect();
        let outputs = Vec::from_iter(outputs);
        if outputs.is_empty() {
            bail!("param 'outputs' may not be empty");
        }
        let mut inputs = DepsetBuilder::default();
        inputs.add_set(&named_files(&mut args, "inputs")?);
        let tools = match args.named::<Value>("tools")? {
            Some(Value::Depset(tools)) => tools.to_vec(),
            other => other.map_or(Ok(Vec::new()), |tools| tools.unpack("tools"))?,
        };
        for tool in &tools {
            self.add_tool(&mut inputs, tool)?;
        }
        let mnemonic = args.named_or("mnemonic", name!("Action"))?;
        if mnemonic.is_empty() || !mnemonic.chars().all(char::is_alphanumeric) {
            bail!("mnemonic must only contain letters and/or digits, and have non-zero length, was: \"{mnemonic}\"");
        }
        let progress = args.named("progress_message")?.unwrap_or_else(|| name(&format!("{mnemonic} %{{output}}")));
        let arguments = argument_parts(args.named_or_default("arguments")?, self.0.config)?;
        let mut spawn = self.spawn(thread, &mut args)?;
        if let Some(shadowed) = args.named::<Arc<ActionValue>>("shadowed_action")? {
            inputs.add_set(&shadowed.0.inputs);
            if let Some(other) = shadowed.0.spawn() {
                spawn.environment = layered(&other.environment, &spawn.environment);
            }
        }
        // A tool's runfiles come with the tool, and resources are learnt from earlier runs.
        args.ignore(&["input_manifests", "resource_set"]);
        args.finish()?;
        Ok(Command { outputs, inputs, arguments, mnemonic, progress, spawn })
    }

    /// Takes the parameters that say where and how a command runs.
    fn spawn(&self, thread: &Thread, args: &mut Args) -> Result<Spawn> {
        Ok(Spawn {
            environment: self.environment(args)?,
            requirements: args.named_or_default::<StringMap>("execution_requirements")?.into_iter().collect(),
            exec_properties: self.exec_properties(thread, args)?,
            ..Spawn::default()
        })
    }

    fn exec_properties(&self, thread: &Thread, args: &mut Args) -> Result<Pairs> {
        match (args.named("exec_group")?, args.named::<Value>("toolchain")?) {
            (None, Some(key)) => self.0.exec_properties_of_toolchain(toolchain_type(&self.0, thread, &key)?),
            (group, _) => self.0.exec_properties(group),
        }
    }

    fn environment(&self, args: &mut Args) -> Result<Environment> {
        let merges = self.0.analyzer.invocation.flags[flag::INCOMPATIBLE_MERGE_FIXED_AND_DEFAULT_SHELL_ENV];
        let given: StringMap = args.named_or_default("env")?;
        if !args.named_or("use_default_shell_env", false)? {
            return Ok(Environment::default().with_variables(given));
        }
        let default = &self.0.config.shell_environment;
        Ok(if merges { default.with_variables(given) } else { default.clone() })
    }

    /// Adds a tool and, if it is a program of one of the rule's attributes, its runfiles.
    fn add_tool(&self, inputs: &mut DepsetBuilder<Artifact>, tool: &Value) -> Result<()> {
        match (tool, tool.downcast::<FilesToRun>()) {
            (_, Some(program)) => inputs.add_set(&program.inputs),
            (Value::File(file), _) => match self.0.program_of(*file) {
                Some(program) => inputs.add_set(&program.inputs),
                None => inputs.add(*file),
            },
            (Value::Depset(_), _) => inputs.add_set(&tool.unpack("tools")?),
            _ => bail!("expected a File, FilesToRunProvider or depset in \"tools\", got {}", tool.type_name()),
        };
        Ok(())
    }
}

/// The variables of both, of which those `above` win.
fn layered(below: &Environment, above: &Environment) -> Environment {
    let mut both = below.with_variables(above.fixed.iter().copied());
    let inherited: BTreeSet<Name> = both.inherited.iter().chain(&*above.inherited).copied().collect();
    both.inherited = inherited.into_iter().collect();
    both
}

pub(super) fn program_word(executable: &Value) -> Result<Name> {
    match (executable, executable.downcast::<FilesToRun>()) {
        (Value::Str(path), _) => Ok(name(&paths::normalize(path))),
        (Value::File(file), _) | (_, Some(FilesToRun { executable: Some(file), .. })) => {
            // Without a slash the program would be looked for on PATH.
            Ok(if file.path().contains('/') { file.path() } else { name(&format!("./{file}")) })
        }
        _ => bail!("expected a File, string or FilesToRunProvider for \"executable\", got {}", executable.type_name()),
    }
}

pub(super) fn argument_parts(arguments: Vec<Value>, config: Config) -> Result<Vec<Part>> {
    let longest_command = usize::try_from(config.flags[flag::MIN_PARAM_FILE_SIZE]).unwrap_or(0);
    let mut parts = Vec::new();
    for argument in arguments {
        match (argument.as_str(), argument.downcast::<ArgsValue>()) {
            (Some(word), _) => parts.push(Part::Word(name(word))),
            (_, Some(words)) => parts.extend(words.parts(longest_command)),
            _ => bail!(
                "expected list of strings or ctx.actions.args() for arguments instead of {}",
                argument.type_name()
            ),
        }
    }
    Ok(parts)
}
