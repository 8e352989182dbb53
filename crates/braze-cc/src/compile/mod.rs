//! From a target's sources to its compile actions.

pub(crate) mod action;
mod command;
mod headers;
mod module_map;

use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Label, Name, Result, bail, name};
use rustc_hash::FxHashMap;

use self::action::{Compile, DirectoryCompile};
pub use self::command::CompileVariables;
use self::command::{CompileCommand, TargetFlags};
use crate::builder::inputs_of;
use crate::features::Variable;
use crate::files::{FileKind, without_extension};
use crate::{Builder, ByPic, Category, CompilationContext, CompilationOutputs, action_names};

#[derive(Clone, Copy)]
pub struct Source {
    pub file: Artifact,
    /// What the target lists it under, for `--per_file_copt`.
    pub label: Label,
}

/// The arguments of `cc_common.compile`.
#[derive(Default)]
pub struct CompileRequest<'a> {
    pub name: Name,
    /// Files that a compiler takes, and generated directories.
    pub sources: Vec<Source>,
    pub public_headers: Vec<Source>,
    pub private_headers: Vec<Source>,
    pub textual_headers: Vec<Artifact>,
    pub includes: Vec<Name>,
    /// Like `includes`, but hidden from dependents.
    pub local_includes: Vec<Name>,
    pub quote_includes: Vec<Name>,
    pub system_includes: Vec<Name>,
    pub framework_includes: Vec<Name>,
    pub defines: Vec<Name>,
    pub local_defines: Vec<Name>,
    pub include_prefix: &'a str,
    pub strip_include_prefix: &'a str,
    pub flags: Vec<Name>,
    pub c_flags: Vec<Name>,
    pub cpp_flags: Vec<Name>,
    pub deps: Vec<&'a CompilationContext>,
    /// Used for these compiles, and hidden from dependents.
    pub implementation_deps: Vec<&'a CompilationContext>,
    pub additional_inputs: Vec<Artifact>,
    pub disallowed: ByPic<bool>,
    /// Keeps the notes that gcov needs to report on these sources.
    pub is_instrumented: bool,
    pub variables: Vec<(Name, Variable)>,
}

/// What the compiles of one target share.
struct Compiler<'a> {
    builder: Builder<'a>,
    target: Name,
    /// `PACKAGE/_objs/TARGET`.
    folder: String,
    flags: Arc<TargetFlags>,
    is_instrumented: bool,
    /// The inputs that matter whatever a source includes.
    mandatory: Depset<Artifact>,
    /// The mandatory inputs and the headers.
    inputs: Depset<Artifact>,
}

impl Builder<'_> {
    /// Returns what dependents compile against, and the objects.
    pub fn compile(self, request: CompileRequest<'_>) -> Result<(CompilationContext, CompilationOutputs)> {
        let own = self.own_context(&request)?;
        let usable_modules = self.write_module_map(&request, &own)?;
        let mut context = own.depending_on(&request.deps);
        let sources = request.sources.clone();
        let headers = self.headers_to_parse(&request);
        let mut outputs = CompilationOutputs::default();
        if sources.is_empty() && headers.is_empty() {
            return Ok((context, outputs));
        }

        let wanted = self.wanted_objects(request.disallowed)?;
        let compiler = Compiler::new(self, request, &context, usable_modules);
        for (source, stem) in sources.iter().zip(output_stems(&sources)) {
            for pic in [false, true].into_iter().filter(|pic| wanted[*pic]) {
                compiler.compile_source(*source, &stem, pic, &mut outputs)?;
            }
        }
        for (header, stem) in headers.iter().zip(output_stems(&headers)) {
            outputs.header_tokens.push(compiler.parse_header(*header, &stem, wanted.pic)?);
        }
        if self.toolchain.options.process_headers_in_dependencies {
            context.validations = inputs_of(outputs.header_tokens.clone(), [&context.validations]);
        }
        Ok((context, outputs))
    }

    fn wanted_objects(self, disallowed: ByPic<bool>) -> Result<ByPic<bool>> {
        let for_libraries = self.toolchain.uses_pic_for_shared_libraries(self.features);
        let for_programs = self.toolchain.uses_pic_for_programs(self.features);
        let plain = !disallowed.plain && (disallowed.pic || !for_libraries || !for_programs);
        let pic = !disallowed.pic && (for_libraries || for_programs);
        if !plain && !pic {
            bail!("Either PIC or no PIC actions have to be created");
        }
        Ok(ByPic { plain, pic })
    }

    fn headers_to_parse(self, request: &CompileRequest<'_>) -> Vec<Source> {
        if !self.is_enabled(name!("parse_headers")) {
            return Vec::new();
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let stands_alone = |file: Artifact| FileKind::of(file) == FileKind::Header && file.extension() != "inc";
        let all = request.public_headers.iter().chain(&request.private_headers);
        all.filter(|header| stands_alone(header.file) && !header.file.is_tree() && seen.insert(header.file))
            .copied()
            .collect()
    }
}

impl<'a> Compiler<'a> {
    fn new(
        builder: Builder<'a>,
        request: CompileRequest<'_>,
        public: &CompilationContext,
        modules: Vec<Artifact>,
    ) -> Self {
        let mut context = match request.implementation_deps.as_slice() {
            [] => public.without_direct_headers(),
            hidden => public.without_direct_headers().with_hidden_deps(&request.defines, &request.deps, hidden),
        };
        let are_system = builder.features.is_requested(name!("system_include_paths"));
        let folders = if are_system { &mut context.system_includes } else { &mut context.includes };
        *folders = Depset::union([std::mem::take(folders), request.local_includes.iter().copied().collect()]);
        let mut direct = request.additional_inputs.clone();
        if builder.is_enabled(name!("use_module_maps")) {
            direct.extend(modules.iter().chain(context.module_maps.iter().map(|map| &map.file)));
        }
        let mandatory = inputs_of(direct, [&builder.toolchain.files.compiler]);
        Self {
            builder,
            target: request.name,
            is_instrumented: request.is_instrumented,
            folder: builder.in_package(&["_objs/", &request.name].concat()),
            inputs: inputs_of(Vec::new(), [&mandatory, &context.headers]),
            mandatory,
            flags: Arc::new(TargetFlags::new(builder, request, context, modules)),
        }
    }

    fn declare(&self, file: &str) -> Artifact {
        self.builder.actions.declare(&[&self.folder, "/", file].concat(), ArtifactKind::File)
    }

    fn declare_as(&self, category: Category, stem: &str) -> Artifact {
        self.declare(&self.builder.toolchain.output_name(category, stem))
    }

    fn compile_source(&self, source: Source, stem: &str, pic: bool, outputs: &mut CompilationOutputs) -> Result<()> {
        if source.file.is_tree() {
            outputs.objects[pic].push(self.compile_directory(source, stem, pic)?);
            return Ok(());
        }
        let Builder { toolchain, features, .. } = self.builder;
        let stem = if pic { toolchain.output_name(Category::PIC_FILE, stem) } else { stem.to_owned() };
        let mut command = self.command(source, self.declare_as(Category::OBJECT_FILE, &stem), &stem, pic);
        if toolchain.splits_debug_info(features) {
            command.debug_file = Some(self.declare(&format!("{stem}.dwo")));
        }
        if self.is_instrumented
            && matches!(FileKind::of(source.file), FileKind::C | FileKind::Cpp)
            && command.writes_notes()?
        {
            command.notes_file = Some(self.declare(&format!("{stem}.gcno")));
        }
        outputs.objects[pic].push(command.output);
        outputs.debug_files[pic].extend(command.debug_file);
        self.register(command)
    }

    fn parse_header(&self, header: Source, stem: &str, pic: bool) -> Result<Artifact> {
        let token = self.declare(&format!("{stem}.h.processed"));
        self.register(self.command(header, token, &format!("{stem}.h"), pic))?;
        Ok(token)
    }

    fn command(&self, source: Source, output: Artifact, stem: &str, pic: bool) -> CompileCommand {
        let mut command = CompileCommand::new(&self.flags, source, output, pic);
        if FileKind::of(source.file) != FileKind::Assembly && !self.builder.is_enabled(name!("no_dotd_file")) {
            command.dependency_file = Some(self.declare_as(Category::INCLUDED_FILE_LIST, stem));
        }
        if self.builder.is_enabled(name!("serialized_diagnostics_file")) {
            command.diagnostics_file = Some(self.declare(&format!("{stem}.dia")));
        }
        command
    }

    fn register(&self, command: CompileCommand) -> Result<()> {
        let (toolchain, action, command) = (self.builder.toolchain, command.action(), Arc::new(command));
        let with_assembler = |others: &Depset<Artifact>| {
            let mut sets = vec![others.clone()];
            sets.extend(action.contains(action_names::ASSEMBLE).then(|| toolchain.files.assembler.clone()));
            sets
        };
        let outputs = [Some(command.output), command.dependency_file, command.debug_file, command.diagnostics_file];
        let compile = Compile {
            action,
            mnemonic: name!("CppCompile"),
            progress: name!("Compiling %{input}"),
            source: command.source.file,
            arguments: command.clone(),
            mandatory: with_assembler(&self.mandatory),
            inputs: with_assembler(&self.inputs),
            outputs: outputs.into_iter().chain([command.notes_file]).flatten().collect(),
            dependency_file: command.dependency_file,
            system_headers: &toolchain.system_headers,
        };
        self.builder.register_compile(compile, || Ok(command.variables()))
    }

    fn compile_directory(&self, source: Source, stem: &str, pic: bool) -> Result<Artifact> {
        let folder =
            self.builder.in_package(&format!("{}/{}/{stem}", if pic { "_pic_objs" } else { "_objs" }, self.target));
        let objects = self.builder.actions.declare(&folder, ArtifactKind::Tree);
        let template = Arc::new(CompileCommand::new(&self.flags, source, objects, pic));
        let compile = DirectoryCompile {
            action: name!(action_names::CPP_COMPILE),
            mnemonic: name!("CppCompileActionTemplate"),
            sources: source.file,
            each: template.clone(),
            inputs: self.inputs.clone(),
            outputs: vec![objects],
            scan: (!self.builder.is_enabled(name!("no_dotd_file")))
                .then(|| (self.mandatory.clone(), &self.builder.toolchain.system_headers)),
        };
        self.builder.register_directory_compile(compile, || Ok(template.variables()))?;
        Ok(objects)
    }
}

/// Each source's name without its extension. Names that clash, ignoring case, go into numbered folders.
fn output_stems(sources: &[Source]) -> Vec<String> {
    let stems = || sources.iter().map(|source| without_extension(source.file.basename()));
    let mut counts: FxHashMap<String, (u32, u32)> = FxHashMap::default();
    stems().for_each(|stem| counts.entry(stem.to_lowercase()).or_default().0 += 1);
    let numbered = |stem: &str| match counts.get_mut(&stem.to_lowercase()) {
        Some((2.., next)) => format!("{}/{stem}", std::mem::replace(next, *next + 1)),
        _ => stem.to_owned(),
    };
    stems().map(numbered).collect()
}
