//! A C++ toolchain: its configuration as Starlark describes it, joined with its files and the command line's options.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Label, Name, NameMap, Result, bail, error, name, paths};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::features::{Feature, FeatureConfiguration, FeatureTable, Variables, legacy};
use crate::{Category, Options, SystemHeaders, action_names};

/// The arguments of `cc_common.create_cc_toolchain_config_info`.
#[derive(Clone, Default)]
pub struct ToolchainConfig {
    pub identifier: Name,
    pub compiler: Name,
    pub target_system_name: Name,
    pub target_cpu: Name,
    pub target_libc: Name,
    pub abi_version: Name,
    pub abi_libc_version: Name,
    /// Features and action configs.
    pub features: Vec<Feature>,
    /// Category, prefix and extension.
    pub name_patterns: Vec<(Name, Name, Name)>,
    /// With any `%package(...)%` already replaced by `%workspace%/...`.
    pub builtin_include_directories: Vec<Name>,
    pub tool_paths: Vec<(Name, Name)>,
    pub make_variables: Vec<(Name, Name)>,
    pub sysroot: Option<Name>,
}

/// The attributes of a `cc_toolchain`.
#[derive(Clone, Default)]
pub struct ToolchainFiles {
    pub all: Depset<Artifact>,
    pub compiler: Depset<Artifact>,
    pub assembler: Depset<Artifact>,
    pub archiver: Depset<Artifact>,
    pub linker: Depset<Artifact>,
    pub dwp: Depset<Artifact>,
    pub strip: Depset<Artifact>,
    pub coverage: Depset<Artifact>,
    pub static_runtime: Option<Depset<Artifact>>,
    /// Links to the libraries, all in one folder.
    pub dynamic_runtime: Option<Depset<Artifact>>,
    pub build_info: BuildInfo,
    pub module_map: Option<Artifact>,
    pub supports_param_files: bool,
    pub supports_header_parsing: bool,
}

/// The headers that give a linkstamp its facts about the build: the real ones, or constants.
#[derive(Clone, Default)]
pub struct BuildInfo {
    pub stamped: Vec<Artifact>,
    pub redacted: Vec<Artifact>,
}

/// The features that a target asks for and those that it refuses.
type FeatureRequest = (Vec<Name>, Vec<Name>);

pub struct Toolchain {
    pub label: Label,
    pub config: ToolchainConfig,
    pub files: ToolchainFiles,
    pub options: Options,
    pub system_headers: SystemHeaders,
    /// The variables that every action has.
    pub variables: Arc<Variables>,
    /// The folder under the output root that holds links to shared libraries.
    pub solib_directory: String,
    /// The toolchain's package, under the execution root.
    pub folder: String,
    table: FeatureTable,
    configurations: RwLock<FxHashMap<FeatureRequest, Arc<FeatureConfiguration>>>,
    exact_configurations: RwLock<FxHashMap<Vec<Name>, Arc<FeatureConfiguration>>>,
    repository_includes: RwLock<NameMap<Depset<Name>>>,
}

impl Toolchain {
    pub fn new(
        label: Label,
        folder: String,
        mut config: ToolchainConfig,
        files: ToolchainFiles,
        options: Options,
    ) -> Result<Self> {
        let table = FeatureTable::new(std::mem::take(&mut config.features))?;
        let resolve = |directory: &Name| resolve_include_directory(directory, &folder, config.sysroot);
        let mut variables = Variables::default();
        variables.set_some(name!("sysroot"), config.sysroot);
        let builtin_include_directories: Vec<Name> =
            config.builtin_include_directories.iter().map(resolve).collect::<Result<_>>()?;
        Ok(Self {
            label,
            system_headers: SystemHeaders::new(&builtin_include_directories, &options),
            variables: Arc::new(variables),
            solib_directory: format!("_solib_{}", config.target_cpu),
            config,
            files,
            options,
            folder,
            table,
            configurations: RwLock::default(),
            exact_configurations: RwLock::default(),
            repository_includes: RwLock::default(),
        })
    }

    /// The features of a target that asks for `requested` and refuses `unsupported`.
    pub fn configure(&self, requested: Vec<Name>, unsupported: Vec<Name>) -> Result<Arc<FeatureConfiguration>> {
        let request = (requested, unsupported);
        if let Some(known) = self.configurations.read().get(&request) {
            return Ok(known.clone());
        }
        let configuration = Arc::new(self.select_features(&request)?);
        Ok(self.configurations.write().entry(request).or_insert(configuration).clone())
    }

    /// The features and action configs that every target is meant to ask for.
    pub fn default_features(&self) -> Vec<Name> {
        self.table.defaults().collect()
    }

    /// The features of a target that asks for `requested` and nothing else, not even the defaults.
    pub fn configure_exactly(&self, requested: Vec<Name>) -> Result<Arc<FeatureConfiguration>> {
        if let Some(known) = self.exact_configurations.read().get(&requested) {
            return Ok(known.clone());
        }
        let selected = self.table.select(&requested)?;
        let features =
            FeatureConfiguration::new(requested.clone(), &selected, &self.folder, &self.options.shell_environment);
        Ok(self.exact_configurations.write().entry(requested).or_insert(Arc::new(features)).clone())
    }

    fn select_features(&self, (requested, unsupported): &FeatureRequest) -> Result<FeatureConfiguration> {
        let options = &self.options;
        let mut unsupported = unsupported.clone();
        unsupported.extend((!self.files.supports_header_parsing).then(|| name("parse_headers")));
        unsupported.extend(self.files.module_map.is_none().then(|| name("module_maps")));

        let actions = [action_names::COMPILES.as_slice(), &action_names::LINKS, &action_names::OTHERS].concat();
        let mut wanted: Vec<Name> = actions.into_iter().map(name).chain(self.table.defaults()).collect();
        wanted.extend(requested);
        wanted.extend([options.compilation_mode, name("no_generate_debug_symbols")]);
        wanted.extend(options.force_pic.then(|| name("supports_pic")));
        wanted.extend(&options.coverage_features);
        wanted.retain(|feature| !unsupported.contains(feature));

        let selected = self.table.select(&wanted)?;
        let features = FeatureConfiguration::new(wanted, &selected, &self.folder, &options.shell_environment);
        if let Some(feature) = unsupported.iter().find(|feature| features.is_enabled(**feature)) {
            bail!(
                "The C++ toolchain '{}' unconditionally implies feature '{feature}', which is unsupported by this rule",
                self.label
            );
        }
        if options.force_pic && !features.is_enabled(name("pic")) && !features.is_enabled(name("supports_pic")) {
            bail!("--force_pic needs the feature 'supports_pic', which the C++ toolchain '{}' lacks", self.label);
        }
        Ok(features)
    }

    /// A program from `tool_paths`, under the execution root.
    pub fn tool_path(&self, tool: &str) -> Option<Name> {
        let is_required = ["ar", "cpp", "gcc", "ld", "nm", "objdump", "strip"].contains(&tool);
        let path = self.config.tool(tool).or_else(|| is_required.then(|| name(tool)))?;
        Some(name(&paths::normalize(&paths::join(&self.folder, &path))))
    }

    /// What `$(CC)` and its kin stand for; `$(CC_FLAGS)` depends on the features and is not among them.
    pub fn make_variables(&self) -> Vec<(Name, Name)> {
        let config = &self.config;
        let tools = [("CC", "gcc"), ("AR", "ar"), ("NM", "nm"), ("LD", "ld"), ("STRIP", "strip")]
            .into_iter()
            .chain([("OBJCOPY", "objcopy"), ("GCOVTOOL", "gcov-tool")])
            .filter_map(|(variable, tool)| Some((variable, self.tool_path(tool)?)));
        let facts = [
            ("C_COMPILER", config.compiler),
            ("GLIBC_VERSION", name(config.target_libc.trim_start_matches("glibc-"))),
            ("ABI_GLIBC_VERSION", config.abi_libc_version),
            ("ABI", config.abi_version),
            ("CROSSTOOLTOP", name(&self.folder)),
        ];
        let builtin = tools.chain(facts).map(|(variable, value)| (name(variable), value));
        self.additional_make_variables().into_iter().chain(builtin).collect()
    }

    /// The Make variables that do not follow from the toolchain's tools and names.
    pub fn additional_make_variables(&self) -> Vec<(Name, Name)> {
        let own = self.config.make_variables.iter().copied().filter(|(variable, _)| variable != "CC_FLAGS");
        std::iter::once((name("STACK_FRAME_UNLIMITED"), Name::default())).chain(own).collect()
    }

    /// The `CC_FLAGS` among the toolchain's own Make variables.
    pub fn legacy_cc_flags(&self) -> Name {
        self.config.make_variables.iter().rfind(|(key, _)| key == "CC_FLAGS").map(|entry| entry.1).unwrap_or_default()
    }

    /// What `$(CC_FLAGS)` stands for.
    pub fn cc_flags(&self, features: &FeatureConfiguration) -> Result<String> {
        let mut flags = vec![self.legacy_cc_flags().to_string()];
        flags.extend(features.arguments(name!(action_names::CC_FLAGS_MAKE_VARIABLE), &self.variables)?);
        if !flags.iter().any(|flag| flag.contains("--sysroot=")) {
            flags.insert(1, self.config.sysroot.map(|sysroot| format!("--sysroot={sysroot}")).unwrap_or_default());
        }
        Ok(flags.join(" "))
    }

    /// The prefix and the extension of a category.
    pub fn name_pattern(&self, category: Category) -> (&str, &str) {
        match self.config.name_patterns.iter().find(|(key, ..)| key == category.key) {
            Some((_, prefix, extension)) => (prefix, extension),
            None => (category.prefix, category.extension),
        }
    }

    /// Puts the category's prefix and extension around the last segment of `path`.
    pub fn output_name(&self, category: Category, path: &str) -> String {
        let (prefix, extension) = self.name_pattern(category);
        let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        [folder, prefix, file, extension].concat()
    }

    pub fn uses_pic_for_shared_libraries(&self, features: &FeatureConfiguration) -> bool {
        self.options.force_pic || features.is_enabled(name!("supports_pic"))
    }

    pub fn uses_pic_for_programs(&self, features: &FeatureConfiguration) -> bool {
        let prefers_pic =
            self.options.compilation_mode != name!("opt") || features.is_enabled(name!("prefer_pic_for_opt_binaries"));
        self.options.force_pic || (prefers_pic && features.is_enabled(name!("supports_pic")))
    }

    pub fn splits_debug_info(&self, features: &FeatureConfiguration) -> bool {
        self.options.fission && features.is_enabled(name!("per_object_debug_info"))
    }

    /// The toolchain's own C++ runtime, if the features say to link that.
    pub fn runtime_libraries(&self, features: &FeatureConfiguration, statically: bool) -> Result<Depset<Artifact>> {
        if !features.is_enabled(name!("static_link_cpp_runtimes")) {
            return Ok(Depset::empty());
        }
        let files = if statically { &self.files.static_runtime } else { &self.files.dynamic_runtime };
        let attribute = if statically { "static_runtime_lib" } else { "dynamic_runtime_lib" };
        files.clone().ok_or_else(|| {
            error!("the feature 'static_link_cpp_runtimes' is on, but the toolchain {} has no {attribute}", self.label)
        })
    }

    /// The source and output folders of a repository. Its targets share one set, which keeps their unions small.
    pub(crate) fn repository_includes(&self, source_root: &str, output_root: Name) -> Depset<Name> {
        if let Some(known) = self.repository_includes.read().get(&output_root) {
            return known.clone();
        }
        let set = [name(if source_root.is_empty() { "." } else { source_root }), output_root].into_iter().collect();
        self.repository_includes.write().entry(output_root).or_insert(set).clone()
    }
}

impl ToolchainConfig {
    pub(crate) fn tool(&self, wanted: &str) -> Option<Name> {
        let own = self.tool_paths.iter().rfind(|(tool, _)| tool == wanted).map(|(_, path)| *path);
        own.or_else(|| (wanted == legacy::CPP_DRIVER).then(|| self.tool("gcc").unwrap_or(name("gcc"))))
    }
}

fn resolve_include_directory(directory: &str, toolchain_folder: &str, sysroot: Option<Name>) -> Result<Name> {
    let (base, rest) = match directory.strip_prefix('%').and_then(|rest| rest.split_once("%/")) {
        Some(("workspace", rest)) => ("", rest),
        Some(("crosstool_top", rest)) => (toolchain_folder, rest),
        Some(("sysroot", rest)) => match sysroot {
            Some(sysroot) => (sysroot.as_str(), rest),
            None => bail!("the builtin include directory '{directory}' needs a builtin_sysroot"),
        },
        _ if directory.starts_with('%') => {
            return Err(error!("the builtin include directory '{directory}' has an unknown prefix")
                .with_hint("use %sysroot%/, %workspace%/, %crosstool_top%/ or %package(NAME)%/"));
        }
        _ => (toolchain_folder, directory),
    };
    Ok(name(&paths::normalize(&paths::join(base, rest))))
}
