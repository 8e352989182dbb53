//! Makes a bundle from roots and candidate packages: the work of the rule `runtime_bundle`.

mod closure;
mod contents;
mod shim;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use braze_core::{Digest, Error, Result, bail, paths};
use braze_elf::edit::{SearchPathKind, edit_file};
use serde::Deserialize;

use self::contents::{Contents, Item, LIBRARIES};
pub use self::shim::Shim;
use crate::audit::{self, Report};
use crate::base::Base;
use crate::gpu_data;
use crate::manifest::{self, Manifest, ManifestFile};
use crate::names::{origin_path, split_version};

/// What goes into a bundle. The rule's attributes of the same names say what each field means.
#[derive(Debug, Deserialize)]
pub struct Recipe {
    pub roots: Vec<Source>,
    pub packages: Vec<Source>,
    pub libraries: Vec<String>,
    pub data: BTreeMap<String, String>,
    pub base: Vec<String>,
    pub max_versions: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub loaded_by: Option<PathBuf>,
}

/// A file that the build supplies.
#[derive(Clone, Debug, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    /// Its path within its repository.
    pub name: String,
    pub label: String,
}

impl Recipe {
    /// The shim that leads every `dlopen` in this bundle to the bundle's own libraries.
    pub fn shim(&self) -> Result<Shim> {
        Ok(shim_of(&Contents::choose(self)?))
    }

    /// Writes the bundle into `directory` and audits it. `compiled_shim` is the library made from [`Recipe::shim`].
    pub fn pack(&self, compiled_shim: Option<&Source>, directory: &Path) -> Result<Report> {
        if let Some(version) = self.max_versions.iter().find(|version| split_version(version).is_none()) {
            bail!("max_versions takes versions such as GLIBC_2.28, not '{version}'");
        }
        let contents = Contents::choose(self)?;
        let compiled_shim = compiled_shim.filter(|_| contents.items.iter().any(Item::calls_dlopen));
        let shim = compiled_shim.map(|_| shim_of(&contents));
        let mut files = Vec::new();
        for item in &contents.items {
            files.push(place(directory, &item.path, &item.source, |to| install(item, shim.as_ref(), to))?);
        }
        if let Some((shim, compiled)) = shim.as_ref().zip(compiled_shim) {
            let path = paths::join(LIBRARIES, &shim.soname);
            files.push(place(directory, &path, compiled, |to| shim.finish(&compiled.path, to))?);
        }
        self.write_manifest(&contents, shim, files, directory)?;
        Ok(audit::audit(directory, &audit::Options { loaded_by: self.loaded_by.clone(), ..Default::default() })?)
    }

    fn write_manifest(
        &self,
        contents: &Contents,
        shim: Option<Shim>,
        mut files: Vec<ManifestFile>,
        directory: &Path,
    ) -> Result<()> {
        files.sort_by(|left, right| left.path.cmp(&right.path));
        let mut environment = gpu_data::variables(&files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>());
        environment.extend(self.environment.clone());
        let redirects = shim.into_iter().flat_map(|shim| shim.redirects);
        let manifest = Manifest {
            version: manifest::VERSION,
            entries: contents.roots().iter().map(|root| root.path.clone()).collect(),
            base: self.base.clone(),
            max_versions: self.max_versions.clone(),
            environment,
            redirects: redirects.map(|(name, file)| (name, paths::join(LIBRARIES, &file))).collect(),
            files,
        };
        Ok(manifest.write(directory)?)
    }

    fn base(&self) -> Base {
        Base { declared: self.base.clone() }
    }
}

fn shim_of(contents: &Contents) -> Shim {
    let libraries = contents.items.iter().filter(|item| item.is_library() && paths::dirname(&item.path) == LIBRARIES);
    let names = libraries.map(|item| {
        let soname = item.object.as_ref().and_then(|object| object.soname.as_deref());
        (soname.unwrap_or(item.file_name()), item.file_name())
    });
    Shim::unique(shim::redirects(names))
}

/// Has `write` make the file at `path` of the bundle, and describes the result.
fn place(
    directory: &Path,
    path: &str,
    source: &Source,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<ManifestFile> {
    let (parent, file) = (directory.join(paths::dirname(path)), directory.join(path));
    fs::create_dir_all(&parent).map_err(|cause| Error::io("create", &parent, &cause))?;
    write(&file)?;
    let digest = fs::set_permissions(&file, PermissionsExt::from_mode(0o755)).and_then(|()| Digest::of_file(&file));
    Ok(ManifestFile {
        path: path.to_owned(),
        package: source.label.split(':').next().unwrap_or_default().to_owned(),
        source: source.label.clone(),
        sha256: digest.map_err(|cause| Error::io("read", &file, &cause))?.to_string(),
    })
}

fn install(item: &Item, shim: Option<&Shim>, to: &Path) -> Result<()> {
    let from = &item.source.path;
    // A static program refuses to start with a search path.
    let Some(object) = item.object.as_ref().filter(|object| !object.needed.is_empty() || item.calls_dlopen()) else {
        return fs::copy(from, to).map(drop).map_err(|cause| Error::io("copy", from, &cause));
    };
    edit_file(from, to, |editor| {
        let editor = editor.dynamic()?;
        let search_path = origin_path(Path::new(&item.path), &Path::new(LIBRARIES).join("any"));
        // RPATH, since LD_LIBRARY_PATH would beat a RUNPATH.
        editor.set_search_path(search_path.as_bytes(), SearchPathKind::Rpath);
        editor.replace_needed(&item.respelled_needs);
        if let Some(shim) = shim.filter(|_| object.imports("dlopen")) {
            editor.add_needed(shim.soname.as_bytes());
            editor.rename_symbols(&[("dlopen".into(), shim.function.clone().into())].into());
            editor.clear_symbol_version(shim.function.as_bytes());
        }
        Ok(())
    })?;
    Ok(())
}
