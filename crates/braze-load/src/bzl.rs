//! Loading .bzl files.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use braze_core::{Digest, Label, Location, PackageId, RepoMapping, Result, bail, error, pool};
use braze_options::flag;
use braze_starlark::{Args, FileKind, Globals, Load, Module, Outline, Program, Thread, Value};

use crate::environment::BUILTINS_REPO;
use crate::{LabelContext, Loader, PackageSpec};

pub(crate) struct Bzl {
    module: Module,
    /// Of the very bytes that were evaluated.
    source_digest: Digest,
    loads: Vec<Label>,
    /// Who may load it, besides its own package. `None` is everyone.
    visibility: Option<Vec<PackageSpec>>,
    /// For a prelude, what the BUILD files of its repository see.
    build_globals: Option<Globals>,
}

/// The context of a thread that runs the top level of a .bzl file.
pub(crate) struct BzlContext {
    file: Label,
    visibility: OnceLock<Vec<PackageSpec>>,
    subrule_count: AtomicUsize,
}

impl BzlContext {
    /// A name that no other subrule has, and that is the same in every run.
    pub fn new_subrule_id(&self) -> String {
        format!("{}%{}", self.file, self.subrule_count.fetch_add(1, Ordering::Relaxed))
    }
}

impl Loader {
    pub fn bzl(&'static self, label: Label) -> Result<Module> {
        Ok(self.loaded_bzl(label)?.module.clone())
    }

    pub fn bzl_source_digest(&'static self, label: Label) -> Result<Digest> {
        Ok(self.loaded_bzl(label)?.source_digest)
    }

    /// What a .bzl file says of itself, which evaluation does not keep.
    pub fn bzl_outline(&'static self, label: Label) -> Result<Outline> {
        let path = self.source_path(label)?;
        let source = self.read_if_present(&path)?.ok_or_else(|| error!("cannot load '{label}': no such file"))?;
        Outline::of(Location::whole_file(&path).file, &source)
    }

    /// The files that a .bzl file itself loads.
    pub fn bzl_loads(&'static self, label: Label) -> Result<&'static [Label]> {
        Ok(&self.loaded_bzl(label)?.loads)
    }

    pub(crate) fn build_globals(&'static self, prelude: Option<Label>) -> Result<&'static Globals> {
        let prelude = prelude.map(|label| self.loaded_bzl(label)).transpose()?;
        Ok(prelude.and_then(|bzl| bzl.build_globals.as_ref()).unwrap_or(&self.globals()?.build))
    }

    /// Carries out one `load` statement of `file`.
    pub fn load_from(&'static self, file: Label, mapping: &RepoMapping, load: &Load) -> Result<Module> {
        let label = self.file_to_load(file, mapping, load)?;
        self.visible_module(label, file.package_id()).map_err(|error| error.at(load.location))
    }

    /// Loads, side by side, all that `program` loads, and then runs it. Also gives the labels of what it loaded.
    pub(crate) fn run_program(
        &'static self,
        program: &Program,
        file: Label,
        thread: &mut Thread,
        globals: &Globals,
    ) -> Result<(Module, Vec<Label>)> {
        let mapping = self.repos.mapping(file.repo)?;
        let label_of = |load| self.file_to_load(file, mapping, load);
        let labels = program.loads().iter().map(label_of).collect::<Result<Vec<_>>>()?;
        for label in labels.iter().copied().filter(|label| !self.bzls.is_started(label)).skip(1) {
            pool::spawn(move || self.bzls.prefetch(&label, || self.evaluate_bzl(label)));
        }
        let load = |(load, label): (&Load, &Label)| {
            self.visible_module(*label, file.package_id()).map_err(|error| error.at(load.location))
        };
        let modules = self.repos.gather(program.loads().iter().zip(&labels).map(load))?;
        let module =
            program.evaluate(thread, file, mapping.clone(), globals, &mut |load| Ok(modules[load.index].clone()))?;
        Ok((module, labels))
    }

    fn file_to_load(&self, from: Label, mapping: &RepoMapping, load: &Load) -> Result<Label> {
        let written = load_label(from, mapping, load)?;
        Ok(self.substitute_for(from, written)?.unwrap_or(written))
    }

    fn visible_module(&'static self, label: Label, from: PackageId) -> Result<Module> {
        let bzl = self.loaded_bzl(label)?;
        let is_exempt = from == label.package_id() || !self.options.flags[flag::CHECK_BZL_VISIBILITY];
        if !is_exempt && bzl.visibility.as_ref().is_some_and(|specs| !specs.iter().any(|spec| spec.contains(from))) {
            let error = error!("Starlark file {label} is not visible for loading from package {from}");
            return Err(error.with_hint("check the file's visibility() declaration, or pass --nocheck_bzl_visibility"));
        }
        Ok(bzl.module.clone())
    }

    fn loaded_bzl(&'static self, label: Label) -> Result<&'static Bzl> {
        self.bzls.get(&label, || self.evaluate_bzl(label))
    }

    fn evaluate_bzl(&'static self, label: Label) -> Result<&'static Bzl> {
        if let Some(module) = self.repos.stubbed_bzl(label)? {
            return Ok(Box::leak(Box::new(Bzl {
                module,
                source_digest: Digest::default(),
                loads: Vec::new(),
                visibility: None,
                build_globals: None,
            })));
        }
        // A repository's failure is passed on as it is, so that it is reported once.
        self.repo_files(label.repo)?;
        let path = self.source_path(label).map_err(|error| error.context(format_args!("cannot load '{label}'")))?;
        self.check_not_in_subpackage(label)?;
        let source = self.read_if_present(&path)?.ok_or_else(|| {
            error!("cannot load '{label}': no such file").with_hint(format!("it should be at {}", path.display()))
        })?;
        let program = braze_starlark::parse(Location::whole_file(&path).file, &source, FileKind::Bzl)?;
        let globals = if label.repo == BUILTINS_REPO { self.builtin_globals() } else { &self.globals()?.bzl };
        let special = self.special_globals(&program, label.repo, globals)?;
        let context =
            Arc::new(BzlContext { file: label, visibility: OnceLock::new(), subrule_count: AtomicUsize::new(0) });
        let mut thread = self.thread().with_context(context.clone());
        let (module, loads) = self.run_program(&program, label, &mut thread, special.as_ref().unwrap_or(globals))?;
        let visibility = context.visibility.get().cloned();
        let build_globals = self.with_prelude(&program, &module, &loads)?;
        Ok(Box::leak(Box::new(Bzl { module, source_digest: Digest::of(&source), loads, visibility, build_globals })))
    }
}

fn load_label(file: Label, mapping: &RepoMapping, load: &Load) -> Result<Label> {
    let label = match Label::parse(&load.module, file.package_id(), mapping) {
        Ok(label) if !label.name.ends_with(".bzl") && !label.name.ends_with(".scl") => {
            Err(error!("The label must reference a file with extension \".bzl\" or \".scl\""))
        }
        Ok(label) if label.package_id() == crate::build::external_package_id() => {
            Err(error!("Starlark files may not be loaded from the //external package"))
        }
        other => other,
    };
    label.map_err(|error| error.context("in load statement").at(load.location))
}

/// Whether `thread` is loading a .bzl file, rather than running a BUILD file, a rule or the like.
pub fn runs_top_level_of_bzl(thread: &Thread) -> bool {
    thread.context::<BzlContext>().is_some()
}

/// `visibility(value)`
pub(crate) fn visibility(thread: &mut Thread, args: Args) -> Result<()> {
    let (Some(context), Some(file), 1) = (thread.context::<BzlContext>(), thread.file(), thread.depth()) else {
        bail!("load visibility may only be set at the top level of a .bzl file, not inside a function");
    };
    let written: Vec<String> = match args.single("value")? {
        Value::Str(text) => vec![text.to_string()],
        other => other.unpack("visibility list")?,
    };
    let mut specs = Vec::new();
    for text in &written {
        if text.starts_with('-') {
            bail!("Cannot use negative package patterns here");
        }
        specs.push(PackageSpec::parse(text, &LabelContext::of_file(file))?);
    }
    context.visibility.set(specs).map_err(|_| error!("load visibility may not be set more than once"))
}
