//! The action of a compile, whoever worked out its flags: the built-in rules or those of rules_cc.

use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Name, Order, Result, name, paths, shell};
use braze_graph::{CommandLine, Expand, HeaderScan, ParamFile, ParamFormat, Part, Trees, Workload};

use crate::features::Variables;
use crate::{Builder, SystemHeaders};

pub struct Compile<'a> {
    /// The toolchain's name for this kind of action, such as `c++-compile`.
    pub action: Name,
    pub mnemonic: Name,
    pub progress: Name,
    pub source: Artifact,
    /// Without the compiler itself.
    pub arguments: Arc<dyn Expand>,
    /// The inputs that matter whatever the source includes.
    pub mandatory: Vec<Depset<Artifact>>,
    /// The mandatory inputs and the headers.
    pub inputs: Vec<Depset<Artifact>>,
    pub outputs: Vec<Artifact>,
    /// One of the outputs.
    pub dependency_file: Option<Artifact>,
    pub system_headers: &'a SystemHeaders,
}

/// The compiles of the files that a generated directory turns out to hold.
pub struct DirectoryCompile<'a> {
    pub action: Name,
    pub mnemonic: Name,
    pub sources: Artifact,
    pub each: Arc<dyn CompileEach>,
    pub inputs: Depset<Artifact>,
    /// Directories, of which the first gets the results.
    pub outputs: Vec<Artifact>,
    /// For sources that include headers: the inputs that matter whatever they include, and the toolchain's headers.
    pub scan: Option<(Depset<Artifact>, &'a SystemHeaders)>,
}

pub trait CompileEach: Send + Sync {
    /// The path of the result of the source at `inside`, each within its directory; `None` if it is not compiled.
    fn output_name(&self, inside: &str) -> Option<String>;

    /// The compiler and its arguments.
    fn words(&self, source: Artifact, output: Artifact) -> Result<Vec<String>>;
}

impl Builder<'_> {
    /// `variables` is called only if the action's environment needs them.
    pub fn register_compile(self, compile: Compile<'_>, variables: impl FnOnce() -> Result<Variables>) -> Result<()> {
        let mut arguments = Part::Deferred(compile.arguments);
        if self.is_enabled(name!("compiler_param_file")) {
            arguments = in_param_file(arguments, ParamFormat::Gcc, name!("@%s"));
        }
        let line = CommandLine { parts: vec![Part::Word(self.features.tool(compile.action)?), arguments] };
        let mut spawn = self.spawn(compile.action, line, variables)?;
        let with_source = |others| Depset::from_parts(Order::Default, vec![compile.source], others);
        spawn.workload = Workload::Compile;
        spawn.helpers = crate::helpers_of_driver();
        if let Some(dependency_file) = compile.dependency_file {
            spawn.helpers = compile.system_headers.helpers.clone();
            spawn.header_scan = Some(HeaderScan {
                dependency_file,
                mandatory_inputs: with_source(compile.mandatory),
                builtin_include_dirs: compile.system_headers.directories.clone(),
            });
        }
        self.run(compile.mnemonic, compile.progress, with_source(compile.inputs), compile.outputs, spawn)
    }

    /// Execution makes an action for each source, when it knows them.
    pub fn register_directory_compile(
        self,
        compile: DirectoryCompile<'_>,
        variables: impl FnOnce() -> Result<Variables>,
    ) -> Result<()> {
        let results = compile.outputs[0];
        let commands = Commands { sources: compile.sources, results, each: compile.each };
        let line = CommandLine { parts: vec![Part::Deferred(Arc::new(commands))] };
        let mut spawn = self.spawn(compile.action, line, variables)?;
        spawn.workload = Workload::CompileEach;
        spawn.helpers = crate::helpers_of_driver();
        if let Some((mandatory_inputs, system_headers)) = compile.scan {
            let lists = format!("{}.dotd", results.root_relative());
            spawn.helpers = system_headers.helpers.clone();
            spawn.header_scan = Some(HeaderScan {
                dependency_file: Artifact::generated(results.root(), &lists, ArtifactKind::Tree, results.owner()),
                mandatory_inputs,
                builtin_include_dirs: system_headers.directories.clone(),
            });
        }
        let inputs = Depset::new(Order::Default, vec![compile.sources], vec![compile.inputs]);
        self.run(compile.mnemonic, name!("Compiling all C++ files in %{input}"), inputs, compile.outputs, spawn)
    }

    /// Whether `--external_warnings=allow` applies to this target.
    pub fn allows_warnings(self) -> bool {
        self.toolchain.options.allow_external_warnings && !self.actions.label().repo.is_empty()
    }
}

pub fn in_param_file(words: Part, format: ParamFormat, flag: Name) -> Part {
    Part::ParamFile(Box::new(ParamFile { words: CommandLine { parts: vec![words] }, format, flag, inline_up_to: None }))
}

/// The words of a [`Workload::CompileEach`].
struct Commands {
    sources: Artifact,
    results: Artifact,
    each: Arc<dyn CompileEach>,
}

impl Expand for Commands {
    fn expand(&self, trees: &dyn Trees, lines: &mut Vec<String>) -> Result<()> {
        for source in trees.files(self.sources).unwrap_or_default() {
            let inside = paths::strip_folder(source.path().as_str(), &self.sources.path()).unwrap_or(source.basename());
            let Some(output) = self.each.output_name(inside) else { continue };
            let words = self.each.words(source, self.results.child(&output))?;
            lines.extend([inside.to_owned(), output, shell::join(words)]);
        }
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        true
    }
}
