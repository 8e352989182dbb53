//! Archives, shared libraries and programs.

mod command;
mod items;
mod solib;
mod stamp;

use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, Result, name};
use braze_graph::{CommandLine, ParamFormat, Part, Workload};

use self::command::LinkCommand;
pub use self::command::LinkVariables;
use self::items::{Choice, Item};
pub use self::solib::{check_solib_link, solib_escape, solib_folder, solib_link, solib_name};
pub use self::stamp::LinkstampCompile;
use crate::builder::inputs_of;
use crate::compile::action::in_param_file;
use crate::features::Variable;
use crate::{Builder, Category, CompilationOutputs, Library, LinkerInput, Shared, SharedObject, action_names};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LinkKind {
    #[default]
    Executable,
    /// With its dependencies.
    SharedLibrary,
    /// Just one library's own objects, for programs that link dynamically.
    NodepsSharedLibrary,
    Archive,
}

impl LinkKind {
    fn action(self) -> Name {
        match self {
            Self::Executable => name!(action_names::LINK_EXECUTABLE),
            Self::SharedLibrary => name!(action_names::LINK_DYNAMIC_LIBRARY),
            Self::NodepsSharedLibrary => name!(action_names::LINK_NODEPS_DYNAMIC_LIBRARY),
            Self::Archive => name!(action_names::LINK_STATIC_LIBRARY),
        }
    }

    fn is_shared(self) -> bool {
        matches!(self, Self::SharedLibrary | Self::NodepsSharedLibrary)
    }
}

/// The arguments of `cc_common.link`.
#[derive(Default)]
pub struct LinkRequest<'a> {
    pub kind: LinkKind,
    pub own: Option<&'a CompilationOutputs>,
    /// In link order.
    pub deps: &'a [Shared<LinkerInput>],
    pub deps_statically: bool,
    pub flags: &'a [Name],
    pub additional_inputs: Depset<Artifact>,
    pub additional_outputs: Vec<Artifact>,
    pub stamp: bool,
    pub is_test: bool,
    /// Whether other links will use the shared library, through a link under `_solib_*`.
    pub is_linked_against: bool,
    pub variables: &'a [(Name, Variable)],
}

/// The arguments of `cc_common.create_linking_context_from_compilation_outputs`.
pub struct LibraryRequest<'a> {
    pub name: Name,
    pub archives: bool,
    pub shared: bool,
    pub alwayslink: bool,
    pub flags: &'a [Name],
    pub additional_inputs: &'a [Artifact],
    pub variables: &'a [(Name, Variable)],
}

impl Builder<'_> {
    /// Archives and links one library's objects.
    pub fn link_library(self, own: &CompilationOutputs, request: &LibraryRequest<'_>) -> Result<Library> {
        let toolchain = self.toolchain;
        let link = |kind| LinkRequest { kind, own: Some(own), variables: request.variables, ..LinkRequest::default() };
        let mut library = Library { alwayslink: request.alwayslink, ..Library::default() };
        let has_plain = !toolchain.uses_pic_for_programs(self.features);
        let has_pic = toolchain.uses_pic_for_shared_libraries(self.features);
        let category = if request.alwayslink { Category::ALWAYSLINK_STATIC_LIBRARY } else { Category::STATIC_LIBRARY };
        for (pic, is_needed) in [(false, has_plain), (true, has_pic)] {
            if !is_needed || !request.archives {
                continue;
            }
            let stem = if pic && has_plain {
                toolchain.output_name(Category::PIC_FILE, &request.name)
            } else {
                request.name.to_string()
            };
            let archive = self.declare_file(&toolchain.output_name(category, &stem));
            let objects = own.objects[pic].iter().map(|object| Item::object(*object)).collect();
            self.register_link(archive, None, objects, Vec::new(), link(LinkKind::Archive))?;
            library.archives[pic] = Some(archive);
            library.objects[pic] = Some(own.objects[pic].as_slice().into());
        }
        if request.shared {
            let output = self.declare_file(&toolchain.output_name(Category::DYNAMIC_LIBRARY, &request.name));
            let request = LinkRequest {
                flags: request.flags,
                additional_inputs: request.additional_inputs.iter().copied().collect(),
                is_linked_against: true,
                ..link(LinkKind::NodepsSharedLibrary)
            };
            library.dynamic = Some(self.link(output, request)?);
        }
        Ok(library)
    }

    /// Links a program or a shared library. Returns it as other links should name it.
    pub fn link(self, output: Artifact, mut request: LinkRequest<'_>) -> Result<SharedObject> {
        let (toolchain, kind) = (self.toolchain, request.kind);
        let pic = self.uses_pic_for(kind);
        let mut flags = request.flags.to_vec();
        flags.extend(request.deps.iter().flat_map(|input| &input.flags).chain(&toolchain.options.linkopts));

        let is_shared = kind.is_shared() || flags.contains(&name!("-shared"));
        let choice = Choice {
            statically: request.deps_statically,
            supports_dynamic: self.is_enabled(name!("supports_dynamic_linker")),
            prefers_pic: kind.is_shared(),
            whole_archives: is_shared && request.deps_statically && self.uses_legacy_whole_archive(),
            by_members: toolchain.options.start_end_lib && self.is_enabled(name!("supports_start_end_lib")),
        };
        let own = request.own.into_iter().flat_map(|own| &own.objects[pic]);
        let mut items: Vec<Item> = own.map(|object| Item::object(*object)).collect();
        let own_count = items.len();
        choice.add_libraries(request.deps, &mut items)?;
        let runtime = toolchain.runtime_libraries(self.features, request.deps_statically)?;
        items.extend(runtime.to_vec().into_iter().map(Item::runtime));

        let of_deps = request.deps.iter().flat_map(|input| &input.additional_inputs).copied().collect();
        request.additional_inputs = inputs_of(of_deps, [&request.additional_inputs]);
        let stamps = self.compile_linkstamps(output, &items, &request)?;
        items.splice(own_count..own_count, stamps.into_iter().map(Item::object));

        let link = match kind {
            _ if !request.is_linked_against || self.is_enabled(name!("copy_dynamic_libraries_to_binary")) => None,
            LinkKind::NodepsSharedLibrary => Some(self.link_in_solib(output, &solib::mangled_name(output))?),
            _ => Some(self.link_under_own_name(output, None)?),
        };
        self.register_link(output, link.filter(|_| kind == LinkKind::SharedLibrary), items, flags, request)?;
        Ok(SharedObject { file: link.unwrap_or(output), target: link.and(Some(output)) })
    }

    fn uses_legacy_whole_archive(self) -> bool {
        let options = &self.toolchain.options;
        if options.remove_legacy_whole_archive || self.features.is_requested(name!("force_no_whole_archive")) {
            return false;
        }
        options.legacy_whole_archive || self.features.is_requested(name!("legacy_whole_archive"))
    }

    pub fn uses_pic_for(self, kind: LinkKind) -> bool {
        if kind.is_shared() {
            self.toolchain.uses_pic_for_shared_libraries(self.features)
        } else {
            self.toolchain.uses_pic_for_programs(self.features)
        }
    }

    /// `alias` is another place from which the output must find its own shared libraries.
    fn register_link(
        self,
        output: Artifact,
        alias: Option<Artifact>,
        items: Vec<Item>,
        flags: Vec<Name>,
        request: LinkRequest<'_>,
    ) -> Result<()> {
        let (toolchain, kind, action) = (self.toolchain, request.kind, request.kind.action());
        let is_archive = kind == LinkKind::Archive;
        let mut files: Vec<Artifact> = items.iter().flat_map(Item::files).copied().collect();
        files.extend(request.own.into_iter().flat_map(|own| &own.header_tokens));
        let tools = if is_archive { &toolchain.files.archiver } else { &toolchain.files.linker };
        let inputs = inputs_of(files, [&request.additional_inputs, tools]);

        let param_file_flag = self.param_file_flag(kind);
        let command = Arc::new(LinkCommand {
            toolchain: toolchain.clone(),
            features: self.features.clone(),
            workspace_name: self.actions.workspace_name(),
            kind,
            output,
            alias,
            items,
            flags,
            is_test: request.is_test,
            in_param_file: param_file_flag.is_some(),
            extension: request.variables.to_vec(),
        });
        let mut arguments = Part::Deferred(command.clone());
        if let Some(flag) = param_file_flag {
            arguments = in_param_file(arguments, self.param_file_format(), flag);
        }
        let line = CommandLine { parts: vec![Part::Word(self.features.tool(action)?), arguments] };
        let mut spawn = self.spawn(action, line, || Ok(command.variables(&braze_graph::NoTrees)))?;
        if !is_archive {
            spawn.workload = Workload::Link;
            spawn.helpers = crate::helpers_of_driver();
        }
        let mnemonic = if is_archive { name!("CppArchive") } else { name!("CppLink") };
        let outputs = [vec![output], request.additional_outputs].concat();
        self.run(mnemonic, name!("Linking %{output}"), inputs, outputs, spawn)
    }

    fn param_file_flag(self, kind: LinkKind) -> Option<Name> {
        let is_wanted = kind != LinkKind::Archive || self.is_enabled(name!("archive_param_file"));
        self.features.param_file_flag(kind.action()).filter(|_| is_wanted && self.toolchain.files.supports_param_files)
    }

    fn param_file_format(self) -> ParamFormat {
        if self.is_enabled(name!("gcc_quoting_for_param_files")) { ParamFormat::Gcc } else { ParamFormat::Multiline }
    }

    /// Archives objects that this target did not compile.
    pub fn archive_objects(self, mnemonic: Name, output: Artifact, objects: Vec<Artifact>) -> Result<()> {
        let action = LinkKind::Archive.action();
        let variables =
            LinkVariables { output_file: Some(output.path()), keep_debug: true, ..LinkVariables::default() }
                .build(self.toolchain, self.features);
        let mut words: Vec<Name> = self.features.arguments(action, &variables)?.iter().map(|word| name(word)).collect();
        words.extend(objects.iter().map(|object| object.path()));
        let mut arguments = Part::Words(words.into());
        if self.is_enabled(name!("archive_param_file")) {
            arguments = in_param_file(arguments, ParamFormat::Gcc, name!("@%s"));
        }
        let line = CommandLine { parts: vec![Part::Word(self.features.tool(action)?), arguments] };
        let spawn = self.spawn(action, line, || Ok(variables))?;
        let inputs = inputs_of(objects, [&self.toolchain.files.all]);
        self.run(mnemonic, name!("Creating static library %{output}"), inputs, vec![output], spawn)
    }

    /// Has the toolchain look for duplicate symbols, if it can. Returns the file that says it found none.
    pub fn validate_archive(self, archive: Artifact) -> Result<Option<Artifact>> {
        let action = name!(action_names::VALIDATE_STATIC_LIBRARY);
        if !self.features.is_action_enabled(action) {
            return Ok(None);
        }
        let proof = self.declare_file(&format!("{}_validation_output.txt", self.actions.label().name));
        let line = CommandLine::from_words([self.features.tool(action)?, archive.path(), proof.path()]);
        let spawn = self.spawn(action, line, || Ok(Default::default()))?;
        let inputs = inputs_of(vec![archive], [&self.toolchain.files.all]);
        let progress = name!("Validating static library %{label}");
        self.run(name!("ValidateStaticLibrary"), progress, inputs, vec![proof], spawn)?;
        Ok(Some(proof))
    }
}
