//! A program without its debug information, and that information without the program.

use braze_core::{Artifact, Depset, Name, Result, error, name};
use braze_graph::{CommandLine, Content};

use crate::builder::inputs_of;
use crate::features::Variables;
use crate::files::without_extension;
use crate::{Builder, Step, action_names};

/// `dwp` reads no params file, so more than this are packed in stages.
const FILES_PER_PACKAGE: usize = 100;

impl Builder<'_> {
    pub fn strip(self, program: Artifact, stripped: Artifact) -> Result<()> {
        if self.is_enabled(name!("no_stripping")) {
            return self.actions.register(Step::symlink(name!("Symlink"), stripped, program));
        }
        let action = name!(action_names::STRIP);
        let mut variables = Variables::extending(&self.toolchain.variables);
        variables.set(name!("input_file"), program);
        variables.set(name!("output_file"), stripped);
        variables.set(name!("stripopts"), self.toolchain.options.stripopts.clone());
        let words = self.features.command(action, &variables)?;
        let spawn = self.spawn(action, CommandLine::from_words(words), || Ok(variables))?;
        let inputs = inputs_of(vec![program], [&self.toolchain.files.all, &self.toolchain.files.strip]);
        self.run(name!("CcStrip"), name!("Stripping %{output} for %{label}"), inputs, vec![stripped], spawn)
    }

    /// Packs `.dwo` files into `package`, which is empty without any.
    pub fn pack_debug_files(self, files: &Depset<Artifact>, package: Artifact) -> Result<()> {
        if files.is_empty() {
            return self.write(name!("FileWrite"), package, Content::Bytes(Vec::new()));
        }
        let dwp = self.toolchain.tool_path("dwp").ok_or_else(|| {
            error!("--fission needs the tool 'dwp', which the toolchain {} lacks", self.toolchain.label)
                .with_hint("add it to the toolchain's tool_paths, or pass --fission=no")
        })?;
        let pack = |mnemonic: Name, files: &[Artifact], output: Artifact| {
            let paths = files.iter().map(|file| file.path());
            let line = CommandLine::from_words([dwp].into_iter().chain(paths).chain([name!("-o"), output.path()]));
            let spawn = self.spawn(Name::default(), line, || Ok(Default::default()))?;
            let inputs = inputs_of(files.to_vec(), [&self.toolchain.files.dwp]);
            self.run(mnemonic, name!("Packing debug information into %{output}"), inputs, vec![output], spawn)
        };
        let stem = without_extension(package.root_relative());
        let mut numbers = 1..;
        let mut files = files.to_vec();
        while files.len() > FILES_PER_PACKAGE {
            let pack_part = |(part, number): (&[Artifact], u32)| {
                let output = self.declare_file(&format!("_dwps/{stem}-{number}.dwp"));
                pack(name!("CcGenerateIntermediateDwp"), part, output).map(|()| output)
            };
            files = files.chunks(FILES_PER_PACKAGE).zip(&mut numbers).map(pack_part).collect::<Result<_>>()?;
        }
        pack(name!("CcGenerateDwp"), &files, package)
    }
}
