//! What `install` puts under a prefix for each kind of target.

mod headers;
mod library;
mod manifest;
mod relocate;
mod usage;

use std::collections::BTreeMap;

use braze_analysis::Target;
use braze_core::{Artifact, Depset, Label, Order, Result, paths, shell};
use braze_exec::Layout;
use braze_graph::{ActionKind, LinkTarget, RunfilesTree};

use self::library::Library;
use self::manifest::Content;
pub use self::manifest::{Folders, Manifest};

/// The folder that a build links shared libraries into, followed by the CPU's name.
const SOLIB: &str = "_solib_";

/// The part of one target that is installed.
pub struct Product {
    label: Label,
    kind: Kind,
    /// The shared libraries that it loads when it runs.
    shared_libraries: Vec<Artifact>,
}

enum Kind {
    /// `data` is the rest of its runfiles tree, if the program has files of its own there.
    Program {
        executable: Artifact,
        data: BTreeMap<String, Option<Artifact>>,
    },
    Library(Library),
    Files(Vec<Artifact>),
}

impl Product {
    /// A wildcard takes only programs and libraries, and none that is for tests.
    pub fn of(requested: Target, is_explicit: bool) -> Result<Option<Self>> {
        let target = requested.actual();
        let default = &target.providers.default;
        let kind = match (Library::of(target)?, default.executable) {
            (Some(library), _) => Kind::Library(library),
            (None, Some(executable)) => Kind::Program { executable, data: data_of(target, executable) },
            (None, None) => Kind::Files(default.files.to_vec()),
        };
        let is_for_tests = target.rule().is_some_and(|rule| rule.get("testonly").as_bool());
        if !is_explicit && (is_for_tests || matches!(kind, Kind::Files(_))) {
            return Ok(None);
        }
        let is_static = matches!(&kind, Kind::Library(library) if library.is_static());
        let mut shared_libraries = default.default_runfiles.files.to_vec();
        shared_libraries.retain(|file| is_solib(*file) && !is_static);
        Ok(Some(Self { label: target.label, kind, shared_libraries }))
    }

    /// What must be built first.
    pub fn needs(&self) -> Depset<Artifact> {
        let own = match &self.kind {
            Kind::Program { executable, data } => data.values().flatten().chain([executable]).copied().collect(),
            Kind::Library(library) => library.needs(),
            Kind::Files(files) => files.iter().copied().collect(),
        };
        Depset::new(Order::Default, self.shared_libraries.clone(), vec![own])
    }

    /// `all` are the products that are installed together.
    pub fn add_to(&self, manifest: &mut Manifest, all: &[Self], layout: &Layout) -> Result<()> {
        manifest.owner = Some(self.label);
        for file in &self.shared_libraries {
            manifest.add_shared_library(&layout.location(file.path()))?;
        }
        match &self.kind {
            Kind::Program { executable, data } if data.is_empty() => {
                let destination = paths::join(&manifest.folders.bin, executable.basename());
                manifest.add_copy(&destination, &layout.location(executable.path()))
            }
            Kind::Program { executable, data } => add_with_data(manifest, *executable, data, layout),
            Kind::Library(library) => {
                let libraries = all.iter().filter(|product| matches!(product.kind, Kind::Library(_)));
                library.add_to(manifest, &libraries.map(|product| product.label).collect::<Vec<_>>(), layout)
            }
            Kind::Files(files) => files.iter().try_for_each(|file| add_by_type(manifest, *file, layout)),
        }
    }
}

fn is_solib(file: Artifact) -> bool {
    file.root_relative().starts_with(SOLIB)
}

fn is_shared_library(file: Artifact) -> bool {
    file.extension() == "so" || file.basename().contains(".so.")
}

fn data_of(target: Target, executable: Artifact) -> BTreeMap<String, Option<Artifact>> {
    let trees = target.actions().iter().filter_map(|action| match &action.kind {
        ActionKind::Runfiles(tree) => Some(&**tree),
        _ => None,
    });
    // The program of an `sh_binary` is a link to its script, which is among the runfiles too.
    let original = target.actions().iter().find_map(|action| match action.kind {
        ActionKind::Symlink(LinkTarget::Artifact { target, .. }) if action.outputs == [executable] => Some(target),
        _ => None,
    });
    // The libraries of `dynamic_deps` are among the runfiles twice, once under the name that the program loads.
    let runfiles = target.providers.default.default_runfiles.files.to_vec();
    let loaded: Vec<_> = runfiles.into_iter().filter(|file| is_solib(*file)).map(|file| file.basename()).collect();
    let is_data = |file: Artifact| file != executable && Some(file) != original && !loaded.contains(&file.basename());
    let has_data = |tree: &&RunfilesTree| tree.runfiles.artifacts().to_vec().into_iter().any(is_data);
    let mut entries: BTreeMap<_, _> = trees.filter(has_data).flat_map(RunfilesTree::entries).collect();
    entries.retain(|_, file| !file.is_some_and(is_solib));
    entries
}

/// Programs look for their runfiles beside the path that they were started by, which a search of PATH does not give.
fn add_with_data(
    manifest: &mut Manifest,
    executable: Artifact,
    data: &BTreeMap<String, Option<Artifact>>,
    layout: &Layout,
) -> Result<()> {
    let name = executable.basename();
    let program = format!("libexec/{name}/{name}");
    let way = paths::relative_to(&program, &manifest.folders.bin);
    let launcher = format!("#!/bin/sh\nexec \"$(dirname \"$(readlink -f \"$0\")\")\"/{} \"$@\"\n", shell::quote(&way));
    manifest.add(&paths::join(&manifest.folders.bin, name), Content::Script(launcher))?;
    manifest.add_copy(&program, &layout.location(executable.path()))?;
    for (path, file) in data {
        let path = format!("{program}.runfiles/{path}");
        match *file {
            None => manifest.add(&path, Content::Text(String::new()))?,
            Some(file) if file == executable => {
                manifest.add(&path, Content::Link(paths::relative_to(&program, paths::dirname(&path))))?;
            }
            Some(file) => manifest.add_copy(&path, &layout.location(file.path()))?,
        }
    }
    Ok(())
}

fn add_by_type(manifest: &mut Manifest, file: Artifact, layout: &Layout) -> Result<()> {
    let source = layout.location(file.path());
    let destination = match file.extension() {
        _ if is_shared_library(file) => return manifest.add_linkable_library(&source),
        "a" => format!("{}/{}", manifest.folders.lib, file.basename()),
        "h" | "hh" | "hpp" | "hxx" | "cuh" | "inc" => format!("{}/{}", manifest.folders.include, file.repo_relative()),
        _ => format!("share/{}", file.repo_relative()),
    };
    manifest.add_copy(&destination, &source)
}
