//! The build variables of a link, worked out only when its command line is wanted.

use std::sync::Arc;

use braze_core::{Artifact, Name, Result, name, paths, sibling_layout};
use braze_graph::{Expand, Trees};
use rustc_hash::FxHashSet;

use super::LinkKind;
use super::items::Item;
use super::solib::mangled_name;
use crate::Toolchain;
use crate::features::{FeatureConfiguration, Variable, Variables};

/// Stands for the params file's path while flags are expanded. The words that hold it are kept out of that file.
const PARAM_FILE_MARK: &str = "\0params";

/// The arguments of `cc_common.create_link_variables`.
#[derive(Default)]
pub struct LinkVariables {
    pub output_file: Option<Name>,
    pub param_file: Option<Name>,
    pub library_search_directories: Vec<Name>,
    pub runtime_search_directories: Vec<Name>,
    pub flags: Vec<Name>,
    /// Rather than the archiver.
    pub uses_linker: bool,
    pub is_shared_library: bool,
    pub keep_debug: bool,
    pub is_test: bool,
}

impl LinkVariables {
    pub fn build(mut self, toolchain: &Toolchain, features: &FeatureConfiguration) -> Variables {
        let is_pie = |flag: &Name| matches!(flag.as_str(), "-pie" | "-Wl,-pie");
        self.flags.retain(|flag| self.uses_linker && !(self.is_shared_library && is_pie(flag)));
        let mut variables = Variables::extending(&toolchain.variables);
        variables.set_some(name!("output_execpath"), self.output_file);
        variables.set_some(name!("linker_param_file"), self.param_file);
        variables.set(name!("library_search_directories"), self.library_search_directories);
        variables.set(name!("runtime_library_search_directories"), self.runtime_search_directories);
        variables.set(name!("libraries_to_link"), Vec::new());
        variables.set(name!("user_link_flags"), self.flags);
        variables.set(name!("is_cc_test"), self.is_test);
        variables.mark(name!("force_pic"), toolchain.options.force_pic);
        variables.mark(name!("strip_debug_symbols"), toolchain.options.strip && !self.keep_debug);
        variables.mark(name!("is_using_fission"), self.uses_linker && toolchain.splits_debug_info(features));
        variables
    }
}

pub(super) struct LinkCommand {
    pub(super) toolchain: Arc<Toolchain>,
    pub(super) features: Arc<FeatureConfiguration>,
    pub(super) workspace_name: Name,
    pub(super) kind: LinkKind,
    pub(super) output: Artifact,
    pub(super) alias: Option<Artifact>,
    pub(super) items: Vec<Item>,
    pub(super) flags: Vec<Name>,
    pub(super) is_test: bool,
    pub(super) in_param_file: bool,
    pub(super) extension: Vec<(Name, Variable)>,
}

impl LinkCommand {
    pub(super) fn variables(&self, trees: &dyn Trees) -> Variables {
        let common = LinkVariables {
            output_file: Some(self.output.path()),
            param_file: self.in_param_file.then(|| name!(PARAM_FILE_MARK)),
            library_search_directories: distinct(self.shared_objects().map(|file| file.dirname().to_owned())),
            runtime_search_directories: self.rpaths(),
            flags: self.flags.clone(),
            uses_linker: self.kind != LinkKind::Archive,
            is_shared_library: self.kind.is_shared(),
            keep_debug: false,
            is_test: self.is_test,
        };
        let mut variables = common.build(&self.toolchain, &self.features);
        let mut libraries = Vec::new();
        for item in self.items.iter() {
            item.describe(trees, &mut libraries);
        }
        variables.set(name!("libraries_to_link"), Variable::Sequence(libraries.into()));
        let soname = match self.kind {
            LinkKind::NodepsSharedLibrary => name(&mangled_name(self.output)),
            _ => name(self.output.basename()),
        };
        variables.set(name!("runtime_solib_name"), soname);
        variables.set_all(&self.extension);
        variables
    }

    fn shared_objects(&self) -> impl Iterator<Item = Artifact> {
        self.items.iter().filter_map(|item| if let Item::Shared(file) = item { Some(*file) } else { None })
    }

    /// The folders, relative to the output's own, in which it may find its shared libraries.
    fn rpaths(&self) -> Vec<Name> {
        let roots = self.ways_to_the_root();
        let from_each_root = |folder: String| roots.iter().map(move |root| format!("{root}{folder}"));
        let solib = &self.toolchain.solib_directory;
        let runtime = self.toolchain.files.dynamic_runtime.as_ref().and_then(|files| files.any_element());
        let runtime_folder = runtime.map(|file| paths::dirname(file.root_relative()));

        let (mut common, mut particular, mut of_runtime) = (Vec::new(), Vec::new(), Vec::new());
        for file in self.shared_objects() {
            let folder = paths::dirname(file.root_relative());
            if Some(folder) == runtime_folder {
                of_runtime = from_each_root(format!("{folder}/")).chain([format!("{folder}/")]).collect();
                continue;
            }
            if folder == solib {
                common = from_each_root(format!("{solib}/")).collect();
                if file.root() == self.output.root() {
                    continue;
                }
            }
            let from_root = paths::relative_to(file.dirname(), self.output.root());
            particular.extend(from_each_root(from_root).map(|path| paths::normalize(&path)));
            // In a runfiles tree, the `_solib` folders of all configurations are one.
            if folder.starts_with("_solib_") && folder != solib {
                particular.extend(from_each_root(folder.to_owned()));
            }
        }
        distinct(common.into_iter().chain(particular).chain(of_runtime))
    }

    /// The ways from the output's folder to the one that holds `_solib_*`: in the output tree, and in runfiles trees.
    fn ways_to_the_root(&self) -> Vec<String> {
        // In the sibling layout each repository has a `_solib_*` of its own.
        let workspace = sibling_layout::repository_of_root(self.output.root()).unwrap_or(self.workspace_name.as_str());
        let mut ways = Vec::new();
        for file in std::iter::once(self.output).chain(self.alias) {
            let depth = file.root_relative().matches('/').count();
            ways.extend(["../".repeat(depth), format!("{}.runfiles/{workspace}/", file.basename())]);
            if file.repo_relative() != file.root_relative() {
                ways.push(format!("{}{workspace}/", "../".repeat(depth - 1)));
            }
        }
        ways
    }
}

fn distinct(paths: impl Iterator<Item = String>) -> Vec<Name> {
    let mut seen = FxHashSet::default();
    paths.map(|path| name(&path)).filter(|path| seen.insert(*path)).collect()
}

impl Expand for LinkCommand {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        let arguments = self.features.arguments(self.kind.action(), &self.variables(trees))?;
        words.extend(arguments.into_iter().filter(|word| !word.contains(PARAM_FILE_MARK)));
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        self.items.iter().flat_map(Item::files).any(|file| file.is_tree())
    }
}
