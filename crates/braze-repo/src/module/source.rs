//! Where the sources of a module are.

use std::sync::Arc;

use braze_core::{
    Digest, Error, Label, Location, Name, PackageId, RepoMapping, Result, bail, error, name, paths, report,
};
use braze_fetch::Checksum;
use braze_load::LabelContext;
use braze_options::flag;
use braze_starlark::Value;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};

use super::discovery::Origin;
use super::file::ModuleFile;
use super::overrides::Override;
use super::registry::{self, Answer, module_url};
use super::{Module, ModuleGraph, names};
use crate::Repositories;
use crate::fetch::Source;
use crate::rule::Spec;

/// A registry's `source.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct SourceJson {
    #[serde(rename = "type")]
    kind: Option<String>,
    url: String,
    mirror_urls: Vec<String>,
    integrity: String,
    strip_prefix: String,
    archive_type: String,
    patches: IndexMap<String, String>,
    #[serde(deserialize_with = "number_or_digits")]
    patch_strip: u32,
    overlay: IndexMap<String, String>,
    path: String,
    remote: String,
    commit: String,
    tag: String,
    shallow_since: String,
    init_submodules: bool,
}

/// Bazel's JSON library takes `"1"` for `1`, and the central registry relies on it.
fn number_or_digits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(digits) => digits.parse().map_err(de::Error::custom),
        number => u32::deserialize(number).map_err(de::Error::custom),
    }
}

/// A registry's `bazel_registry.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct RegistryJson {
    mirrors: Vec<String>,
    module_base_path: String,
}

impl Module {
    pub(crate) fn source(&self, repos: &'static Repositories, graph: &ModuleGraph) -> Result<Source> {
        match &self.origin {
            Origin::Registry(registry) => self.source_in(registry, repos, graph),
            Origin::StandBy(folder) => Ok(Source::stand_by(&self.name, folder)),
            _ => self.through_rule(("local.bzl", "given_sources"), Vec::new(), repos, graph),
        }
    }

    fn source_in(&self, registry: &str, repos: &'static Repositories, graph: &ModuleGraph) -> Result<Source> {
        let url_of = |file: &str| module_url(registry, self.key, file);
        let url = url_of("source.json");
        let json: SourceJson = match graph.registries.read(&url, self.key)? {
            Answer::Found(contents) => registry::parse_json(&url, &contents)?,
            Answer::Absent => bail!("the registry has no {url}"),
            Answer::Unknown(_) if repos.given_source(self.repo).is_some() => {
                return self.through_rule(("local.bzl", "given_sources"), Vec::new(), repos, graph);
            }
            Answer::Unknown(missing) => {
                repos.downloads.note(&[crate::Download { owner: self.repo, ..missing }]);
                let error = braze_core::error!("the module {} is not at hand: --offline forbids {url}", self.key);
                return Err(error.with_kind(braze_core::ErrorKind::Offline));
            }
        };
        let settings: RegistryJson =
            graph.registries.read_optional(&format!("{registry}/bazel_registry.json"), self.key)?;
        let patches = json.patches.iter().map(|(file, integrity)| (url_of(&format!("patches/{file}")), integrity));
        let mut arguments = vec![
            ("strip_prefix", Value::from(&json.strip_prefix)),
            ("remote_patches", Value::dict(patches)),
            ("remote_patch_strip", json.patch_strip.into()),
            ("remote_module_file_urls", Value::list([url_of("MODULE.bazel")])),
        ];
        if let Answer::Found(contents) = graph.registries.read(&url_of("MODULE.bazel"), self.key)? {
            arguments.push(("remote_module_file_integrity", Checksum::from(Digest::of(contents)).integrity().into()));
        }
        match json.kind.as_deref().unwrap_or("archive") {
            "archive" => {
                if json.url.is_empty() || json.integrity.is_empty() {
                    bail!("{url} must give both 'url' and 'integrity'");
                }
                let unschemed = json.url.split_once("://").map_or(&*json.url, |(_, rest)| rest);
                let mirrors = settings.mirrors.iter().chain(&repos.options.flags[flag::MODULE_MIRRORS]);
                let mirrored = mirrors
                    .filter(|mirror| !mirror.is_empty())
                    .map(|mirror| format!("{}/{unschemed}", mirror.trim_end_matches('/')));
                let overlay_urls = json.overlay.keys().map(|file| (file, vec![url_of(&format!("overlay/{file}"))]));
                arguments.extend([
                    ("urls", Value::list(mirrored.chain([json.url.clone()]).chain(json.mirror_urls))),
                    ("integrity", json.integrity.into()),
                    ("type", json.archive_type.into()),
                    ("remote_file_urls", Value::dict(overlay_urls)),
                    ("remote_file_integrity", Value::dict(&json.overlay)),
                ]);
                self.through_rule(("http.bzl", "http_archive"), arguments, repos, graph)
            }
            "git_repository" => {
                arguments.extend([
                    ("remote", json.remote.into()),
                    ("commit", json.commit.into()),
                    ("tag", json.tag.into()),
                    ("shallow_since", json.shallow_since.into()),
                    ("init_submodules", json.init_submodules.into()),
                ]);
                self.through_rule(("git.bzl", "git_repository"), arguments, repos, graph)
            }
            "local_path" => {
                let Some(folder) = braze_fetch::local_path(registry) else {
                    bail!("{url} names a local path, which only a file:// registry may do");
                };
                if let Some(Override::Single { patches, .. }) = graph.root().file.overrides.get(&self.name)
                    && (!patches.labels.is_empty() || !patches.commands.is_empty())
                {
                    let warning = error!("single_version_override() cannot patch the sources of {}", self.key);
                    report::warning(warning.with_hint(format!("{url} names a folder, which is used as it is")));
                }
                let path = paths::normalize(&folder.join(settings.module_base_path).join(json.path).to_string_lossy());
                Ok(Source::Folder(path.into(), url))
            }
            other => bail!("{url} has the unknown type '{other}'"),
        }
    }

    fn through_rule(
        &self,
        rule: (&str, &str),
        mut arguments: Vec<(&str, Value)>,
        repos: &'static Repositories,
        graph: &ModuleGraph,
    ) -> Result<Source> {
        if let Some(Override::Single { patches, .. }) = graph.root().file.overrides.get(&self.name) {
            arguments.extend([
                ("patches", Value::list(&patches.labels)),
                ("patch_strip", patches.strip.into()),
                ("patch_cmds", Value::list(&patches.commands)),
            ]);
        }
        let arguments = arguments.into_iter().map(|(key, value)| (name(key), value)).collect();
        let asker = graph.modules().flat_map(|module| &module.file.deps).find(|dep| dep.key.name == self.name);
        let location = asker.map_or(Location { file: self.file.path, ..Location::default() }, |dep| dep.location);
        through_rule(repos, rule, self.name, arguments, &graph.root().mapping, location)
    }
}

/// A call of `(file, rule)` from `@bazel_tools`, whose labels are the root module's.
pub fn through_rule(
    repos: &'static Repositories,
    (file, rule): (&str, &str),
    module: Name,
    mut arguments: Vec<(Name, Value)>,
    mapping: &RepoMapping,
    location: Location,
) -> Result<Source> {
    arguments.push((name("name"), module.into()));
    let labels = LabelContext { package: PackageId::default(), mapping };
    let spec = Spec::new(repos.bundled_rule(file, rule)?, arguments, &labels, location);
    Ok(Source::Rule(Arc::new(spec.map_err(|error| error.at(location))?)))
}

/// What the root can name before any version is selected: itself, and the modules that it overrides.
pub fn early_mapping(repos: &'static Repositories, root: &ModuleFile) -> RepoMapping {
    let is_overridden = |module| root.overrides.get(module).is_some_and(Override::bypasses_registries);
    let deps = root.deps.iter().filter(|dep| is_overridden(&dep.key.name));
    let deps = deps.filter_map(|dep| Some((dep.repo_name?, names::of_overridden(&repos.options, dep.key.name))));
    RepoMapping::strict(name(""), deps.chain([(name(""), name("")), (root.repo_name, name(""))]))
}

/// A registry's MODULE.bazel, with what the patches of a `single_version_override` do to it.
pub fn patch_module_file(
    repos: &'static Repositories,
    root: &ModuleFile,
    module: Name,
    mut contents: Vec<u8>,
) -> Result<Vec<u8>> {
    let Some(Override::Single { patches, .. }) = root.overrides.get(&module) else { return Ok(contents) };
    for written in patches.labels.iter().filter(|_| repos.options.dialect.at_least(7, 5)) {
        let label = Label::parse(written, PackageId::default(), &early_mapping(repos, root))?;
        let path = repos.root(label.repo)?.join(label.path_in_repo());
        let patch = repos.observer.read(&path).map_err(|cause| Error::io("read the patch", &path, &cause))?;
        let place = Location::whole_file(&path);
        let patched = braze_fetch::patch::apply_to_one(&patch, place, "MODULE.bazel", contents, patches.strip as usize);
        contents =
            patched.map_err(|cause| error!("error applying a patch to the MODULE.bazel of {module}: {cause}"))?;
    }
    Ok(contents)
}
