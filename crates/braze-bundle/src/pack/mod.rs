//! Makes a bundle from roots and candidate packages: the work of the rule `runtime_bundle`.

mod closure;
mod contents;
mod licenses;
mod shim;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::{Digest, Error, Result, bail, paths};
use braze_elf::edit::{SearchPathKind, edit_file};
use braze_elf::loader::Object;
use serde::Deserialize;

use self::contents::{Contents, Item, LIBRARIES};
pub use self::shim::Shim;
use crate::audit::{self, Report, Waiver, is_limit};
use crate::gpu::{self, Gpus};
use crate::manifest::{self, Manifest, ManifestFile};
use crate::names::origin_path;
use crate::sbom;
use crate::slim::Slimming;

const SBOM: &str = "braze-bundle.cdx.json";

/// What goes into a bundle. The rule's attributes of the same names say what each field means.
#[derive(Debug, Deserialize)]
pub struct Recipe {
    pub roots: Vec<Source>,
    pub packages: Vec<Source>,
    /// The descriptions and licences that the rules for packages keep beside their files.
    pub records: Vec<Source>,
    pub libraries: Vec<String>,
    pub data: BTreeMap<String, String>,
    pub base: Vec<String>,
    pub max_versions: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub loaded_by: Option<PathBuf>,
    pub waive: BTreeMap<String, String>,
    /// The words of the two flags.
    pub gfx: Vec<String>,
    pub sm: Vec<String>,
    pub strip: bool,
    pub sbom: bool,
}

/// A file that the build supplies.
#[derive(Clone, Debug, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    /// Its path within its repository.
    pub name: String,
    pub label: String,
}

impl Source {
    /// The label of the package that holds it.
    fn package(&self) -> &str {
        self.label.split(':').next().unwrap_or_default()
    }
}

impl Recipe {
    /// The shim that leads every `dlopen` in this bundle to the bundle's own libraries.
    pub fn shim(&self) -> Result<Shim> {
        Ok(shim_of(&Contents::choose(self)?))
    }

    /// Writes the bundle into `directory` and audits it. `compiled_shim` is the library made from [`Recipe::shim`].
    pub fn pack(&self, compiled_shim: Option<&Source>, directory: &Path) -> Result<Report> {
        if let Some(version) = self.max_versions.iter().find(|version| !is_limit(version)) {
            bail!("max_versions takes versions such as GLIBC_2.28, not '{version}'");
        }
        for (key, reason) in &self.waive {
            Waiver::new(key, reason)?;
        }
        let slimming = Slimming { gpus: Gpus::new(&self.gfx, &self.sm)?, strip: self.strip };
        let contents = Contents::choose(self)?;
        slimming.check(contents.items.iter().filter_map(|item| Some((item.path.as_str(), item.object.as_deref()?))))?;
        let compiled_shim = compiled_shim.filter(|_| contents.items.iter().any(Item::calls_dlopen));
        let shim = compiled_shim.map(|_| shim_of(&contents));
        let mut files = Vec::new();
        for item in &contents.items {
            files.push(place(directory, &item.path, &item.source, |to| install(item, shim.as_ref(), &slimming, to))?);
        }
        if let Some((shim, compiled)) = shim.as_ref().zip(compiled_shim) {
            let path = paths::join(LIBRARIES, &shim.soname);
            files.push(place(directory, &path, compiled, |to| shim.finish(&compiled.path, to))?);
        }
        let manifest = self.manifest(&contents, shim, files);
        for (link, target) in &manifest.links {
            let link = directory.join(link);
            symlink(target, &link).map_err(|cause| Error::io("create", &link, &cause))?;
        }
        manifest.write(directory)?;
        if self.sbom {
            write_sbom(&manifest, directory)?;
        }
        let options =
            audit::Options { loaded_by: self.loaded_by.clone(), offered: contents.left_out, ..Default::default() };
        audit::audit(directory, &options)
    }

    fn manifest(&self, contents: &Contents, shim: Option<Shim>, mut files: Vec<ManifestFile>) -> Manifest {
        files.sort_by(|left, right| left.path.cmp(&right.path));
        let mut environment = gpu::data::variables(&files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>());
        environment.extend(self.environment.clone());
        let redirects = shim.into_iter().flat_map(|shim| shim.redirects);
        Manifest {
            version: manifest::VERSION,
            entries: contents.entries(),
            opened: contents.opened.clone(),
            base: self.base.clone(),
            max_versions: self.max_versions.clone(),
            environment,
            redirects: redirects.map(|(name, file)| (name, paths::join(LIBRARIES, &file))).collect(),
            waivers: self.waive.clone(),
            packages: contents.packages.clone(),
            links: contents.aliases.iter().map(|(name, file)| (paths::join(LIBRARIES, name), file.clone())).collect(),
            files,
        }
    }
}

fn write_sbom(manifest: &Manifest, directory: &Path) -> Result<()> {
    let files_of = |label: &str| {
        let own = manifest.files.iter().filter(|file| file.package == label);
        own.map(|file| (file.path.as_str(), file.sha256.clone())).collect()
    };
    let packages: Vec<_> =
        manifest.packages.iter().map(|package| (package.clone(), files_of(&package.label))).collect();
    let path = directory.join(SBOM);
    fs::write(&path, sbom::cyclonedx(&file_name(directory), &packages))
        .map_err(|cause| Error::io("write", &path, &cause))
}

fn shim_of(contents: &Contents) -> Shim {
    let libraries = contents.items.iter().filter(|item| item.is_library() && paths::dirname(&item.path) == LIBRARIES);
    let names = libraries.map(|item| {
        let soname = item.object.as_ref().and_then(|object| object.soname.as_deref());
        (soname.unwrap_or(item.file_name()), item.file_name())
    });
    let mut redirects = shim::redirects(names);
    redirects.extend(contents.aliases.clone());
    Shim::unique(redirects)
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
        package: source.package().to_owned(),
        source: source.label.clone(),
        sha256: digest.map_err(|cause| Error::io("read", &file, &cause))?.to_string(),
    })
}

fn install(item: &Item, shim: Option<&Shim>, slimming: &Slimming, to: &Path) -> Result<()> {
    let from = &item.source.path;
    // A static program refuses to start with a search path.
    let is_linked = |object: &Object| !object.needed.is_empty() || item.calls_dlopen();
    let Some(object) = item.object.as_ref().filter(|object| is_linked(object) || !slimming.is_idle()) else {
        return fs::copy(from, to).map(drop).map_err(|cause| Error::io("copy", from, &cause));
    };
    edit_file(from, to, |editor| {
        slimming.apply(editor)?;
        if !is_linked(object) {
            return Ok(());
        }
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
