//! The build variables of a compile, worked out only when its command line is wanted.

use std::sync::{Arc, OnceLock};

use braze_core::{Artifact, Depset, Name, Result, name};
use braze_graph::{Expand, Trees};

use super::action::CompileEach;
use super::{CompileRequest, Source};
use crate::features::{FeatureConfiguration, Variable, Variables};
use crate::files::FileKind;
use crate::{Builder, Category, CompilationContext, Toolchain, action_names};

/// The arguments of `cc_common.create_compile_variables`.
#[derive(Default)]
pub struct CompileVariables {
    pub source_file: Option<Name>,
    pub output_file: Option<Name>,
    pub flags: Vec<Name>,
    pub context: CompilationContext,
    pub pic: bool,
}

impl CompileVariables {
    pub fn build(self, toolchain: &Toolchain) -> Variables {
        let mut variables = context_variables(toolchain, &self.context);
        variables.set_some(name!("source_file"), self.source_file);
        variables.set_some(name!("output_file"), self.output_file);
        variables.set(name!("user_compile_flags"), self.flags);
        variables.mark(name!("pic"), self.pic);
        variables
    }
}

fn context_variables(toolchain: &Toolchain, context: &CompilationContext) -> Variables {
    let mut variables = Variables::extending(&toolchain.variables);
    variables.set(name!("include_paths"), context.includes.to_vec());
    variables.set(name!("quote_include_paths"), context.quote_includes.to_vec());
    variables.set(name!("system_include_paths"), context.system_includes.to_vec());
    variables.set(name!("framework_include_paths"), context.framework_includes.to_vec());
    let external = Some(&context.external_includes).filter(|set| !set.is_empty());
    variables.set_some(name!("external_include_paths"), external.map(Depset::to_vec));
    variables.set(name!("preprocessor_defines"), [context.defines.to_vec(), context.local_defines.to_vec()].concat());
    variables
}

/// What the command lines of one target have in common.
pub(super) struct TargetFlags {
    toolchain: Arc<Toolchain>,
    features: Arc<FeatureConfiguration>,
    context: CompilationContext,
    usable_modules: Vec<Artifact>,
    flags: Vec<Name>,
    c_flags: Vec<Name>,
    cpp_flags: Vec<Name>,
    extension: Vec<(Name, Variable)>,
    allows_warnings: bool,
    flattened: OnceLock<Arc<Variables>>,
}

impl TargetFlags {
    pub(super) fn new(
        builder: Builder<'_>,
        request: CompileRequest<'_>,
        context: CompilationContext,
        usable_modules: Vec<Artifact>,
    ) -> Self {
        Self {
            toolchain: builder.toolchain.clone(),
            features: builder.features.clone(),
            context,
            usable_modules,
            flags: request.flags,
            c_flags: request.c_flags,
            cpp_flags: request.cpp_flags,
            extension: request.variables,
            allows_warnings: builder.allows_warnings(),
            flattened: OnceLock::new(),
        }
    }

    fn variables(&self) -> &Arc<Variables> {
        self.flattened.get_or_init(|| {
            let mut variables = context_variables(&self.toolchain, &self.context);
            if let Some(map) = self.context.module_maps.first() {
                variables.set(name!("module_name"), map.name);
                variables.set(name!("module_map_file"), map.file);
                let files: Vec<Name> = self.usable_modules.iter().map(|file| file.path()).collect();
                variables.set(name!("dependent_module_map_files"), files);
            }
            if self.features.is_enabled(name!("use_header_modules")) {
                variables.set(name!("module_files"), Vec::new());
            }
            variables.set_all(&self.extension);
            Arc::new(variables)
        })
    }

    fn user_flags(&self, source: Source) -> Vec<Name> {
        let (options, kind) = (&self.toolchain.options, FileKind::of(source.file));
        let mut flags = options.flags_for(kind);
        flags.extend(self.flags.iter().chain(kind.choose(&self.c_flags, &self.cpp_flags)));
        flags.extend(options.per_file_flags(source.file, source.label));
        flags
    }
}

#[derive(Clone)]
pub(super) struct CompileCommand {
    target: Arc<TargetFlags>,
    pic: bool,
    pub(super) source: Source,
    pub(super) output: Artifact,
    pub(super) dependency_file: Option<Artifact>,
    pub(super) debug_file: Option<Artifact>,
    pub(super) diagnostics_file: Option<Artifact>,
    /// What gcov reads beside the counters.
    pub(super) notes_file: Option<Artifact>,
}

impl CompileCommand {
    pub(super) fn new(target: &Arc<TargetFlags>, source: Source, output: Artifact, pic: bool) -> Self {
        let target = target.clone();
        Self {
            target,
            pic,
            source,
            output,
            dependency_file: None,
            debug_file: None,
            diagnostics_file: None,
            notes_file: None,
        }
    }

    pub(super) fn action(&self) -> Name {
        FileKind::of(self.source.file).compile_action().unwrap_or(name!(action_names::CPP_COMPILE))
    }

    pub(super) fn variables(&self) -> Variables {
        let mut variables = Variables::extending(self.target.variables());
        variables.set(name!("source_file"), self.source.file);
        variables.set(name!("output_file"), self.output);
        variables.set(name!("user_compile_flags"), self.target.user_flags(self.source));
        variables.set_some(name!("dependency_file"), self.dependency_file);
        variables.set_some(name!("serialized_diagnostics_file"), self.diagnostics_file);
        variables.set_some(name!("per_object_debug_info_file"), self.debug_file);
        variables.set_some(name!("gcov_gcno_file"), self.notes_file);
        variables.mark(name!("is_using_fission"), self.debug_file.is_some());
        variables.mark(name!("pic"), self.pic);
        variables
    }

    /// Whether the toolchain's coverage is of gcov's kind. Clang's own has no file beside the object.
    pub(super) fn writes_notes(&self) -> Result<bool> {
        let with_notes = Self { notes_file: Some(self.output), ..self.clone() };
        let words = with_notes.arguments()?;
        Ok(words.iter().any(|word| matches!(word.as_str(), "--coverage" | "-coverage" | "-ftest-coverage")))
    }

    fn arguments(&self) -> Result<Vec<String>> {
        self.target.features.compile_arguments(self.action(), &self.variables(), self.target.allows_warnings)
    }
}

impl Expand for CompileCommand {
    fn expand(&self, _trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        words.extend(self.arguments()?);
        Ok(())
    }
}

impl CompileEach for CompileCommand {
    fn output_name(&self, inside: &str) -> Option<String> {
        // The extension stays, so that `a.c` and `a.cc` do not collide.
        let is_compiled = FileKind::of_name(inside).is_compiled();
        is_compiled.then(|| self.target.toolchain.output_name(Category::OBJECT_FILE, inside))
    }

    fn words(&self, file: Artifact, output: Artifact) -> Result<Vec<String>> {
        let command = Self { source: Source { file, ..self.source }, output, ..self.clone() };
        Ok([vec![self.target.features.tool(command.action())?.to_string()], command.arguments()?].concat())
    }
}
