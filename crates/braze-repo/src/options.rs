//! The flags that decide where repositories come from.

use std::collections::HashMap;
use std::path::PathBuf;

use braze_core::observed::Observer;
use braze_core::{Dialect, Error, Location, Name, Result};
use braze_fetch::net::Credentials;
use braze_fetch::{Downloader, Patience, Rewriter};
use braze_options::stage::Loading;
use braze_options::{Command, FlagValues, Handle, Invocation, RepoAssignment, Variable, flag};
use braze_starlark::Semantics;
use indexmap::IndexMap;

use crate::supply::{self, Supplies};
use crate::unpacked::Unpacked;

const CENTRAL_REGISTRY: &str = "https://bcr.bazel.build";

/// Which repositories are fetched again although nothing that they depend on has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refetch {
    None,
    /// Those whose rule says that it inspects the machine.
    Configuring,
    All,
}

pub struct Options {
    pub flags: FlagValues<Loading>,
    pub dialect: Dialect,
    pub workspace_root: PathBuf,
    pub output_base: PathBuf,
    /// Another command holds the output base: new repositories may be made, but none replaced.
    pub is_guest: bool,
    pub unpacked: Option<Unpacked>,
    pub bzlmod: bool,
    pub reads_workspace_file: bool,
    pub offline: bool,
    pub refetch: Refetch,
    pub registries: Vec<String>,
    pub vendor_dir: Option<PathBuf>,
    pub repository_overrides: IndexMap<Name, PathBuf>,
    pub module_overrides: IndexMap<Name, PathBuf>,
    pub injected_repositories: IndexMap<Name, PathBuf>,
    pub supplies: Supplies,
    /// From `--wheel_dir`.
    pub wheel_folders: Vec<PathBuf>,
    /// Variables that flags set, or with `None` remove.
    pub variables: IndexMap<String, Option<String>>,
}

impl Options {
    pub fn new(invocation: &Invocation<Loading>, observer: &Observer) -> Result<Self> {
        let flags = &invocation.flags;
        let mut registries: Vec<_> =
            flags[flag::REGISTRY].iter().map(|url| url.trim_end_matches('/').to_owned()).collect();
        if registries.is_empty() {
            registries.push(CENTRAL_REGISTRY.to_owned());
        }
        let refetch = match invocation.command {
            Command::Fetch | Command::Sync if flags[flag::CONFIGURE] => Refetch::Configuring,
            Command::Fetch if flags[flag::FORCE] => Refetch::All,
            Command::Sync => Refetch::All,
            Command::Vendor if cache_for_vendoring(invocation).is_some() => Refetch::All,
            _ => Refetch::None,
        };
        let offline = is_offline(invocation);
        let vendor_dir = invocation.workspace_path_flag(flag::VENDOR_DIR);
        let mut wheel_folders = folders(invocation, flag::WHEEL_DIR);
        // `vendor` puts wheels there unless it is given a folder for them.
        if let Some(folder) = &vendor_dir
            && offline
            && wheel_folders.is_empty()
            && observer.list(folder).unwrap_or_default().iter().any(|entry| entry.name.ends_with(".whl"))
            && observer.variable("PIP_FIND_LINKS").is_none()
        {
            wheel_folders.push(folder.clone());
        }
        let uses_index = invocation.command == Command::Vendor && !offline;
        Ok(Self {
            flags: flags.clone(),
            dialect: invocation.dialect,
            workspace_root: invocation.workspace_root.clone(),
            output_base: invocation.output_base.clone(),
            is_guest: invocation.is_guest,
            unpacked: Unpacked::of(invocation),
            bzlmod: flags[flag::ENABLE_BZLMOD],
            reads_workspace_file: flags[flag::ENABLE_WORKSPACE],
            offline,
            refetch,
            registries,
            vendor_dir,
            repository_overrides: named_folders(invocation, flag::OVERRIDE_REPOSITORY),
            module_overrides: named_folders(invocation, flag::OVERRIDE_MODULE),
            injected_repositories: named_folders(invocation, flag::INJECT_REPOSITORY),
            supplies: Supplies::new(invocation, observer)?,
            variables: variables(invocation, supply::pip_variables(&wheel_folders, uses_index)),
            wheel_folders,
        })
    }

    pub fn semantics(&self) -> Semantics {
        Semantics { dialect: self.dialect, bzlmod: self.bzlmod }
    }

    /// A variable as repository rules see it.
    pub fn variable(&self, name: &str, observer: &Observer) -> Option<String> {
        self.variables.get(name).cloned().unwrap_or_else(|| observer.variable(name))
    }

    /// All variables that repository rules see, sorted.
    pub fn environment(&self) -> Vec<(String, String)> {
        let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let inherited = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value)));
        let set = self.variables.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?)));
        let mut all: Vec<_> = inherited.filter(|(name, _)| !self.variables.contains_key(name)).chain(set).collect();
        all.sort_unstable();
        all
    }

    pub fn downloader(&self, invocation: &Invocation<Loading>, observer: &Observer) -> Result<Downloader> {
        let mut rewriter = Rewriter::default();
        if let Some(file) = invocation.workspace_path_flag(flag::DOWNLOADER_CONFIG) {
            let text = observer.read(&file).and_then(|_| braze_core::text::read_file(&file));
            let text = text.map_err(|cause| Error::io("read --downloader_config", &file, &cause))?;
            rewriter.read(Location::whole_file(&file), &text)?;
        }
        let distdirs = self.flags[flag::DISTDIR].iter().map(|path| invocation.resolve(path, &self.workspace_root));
        let variables: HashMap<_, _> = self.environment().into_iter().collect();
        Ok(Downloader::new(braze_fetch::Options {
            offline: self.offline,
            distdirs: distdirs.chain(self.vendor_dir.clone()).chain(self.wheel_folders.clone()).collect(),
            cache: cache_folder(invocation).or_else(|| cache_for_vendoring(invocation)),
            rewriter,
            patience: Patience::of(&invocation.flags),
            credentials: Credentials::of(invocation, |name| variables.get(name).cloned()),
            variables,
        }))
    }
}

fn is_offline(invocation: &Invocation<Loading>) -> bool {
    invocation.flags[flag::OFFLINE] || invocation.flags[flag::REPOSITORY_DISABLE_DOWNLOAD]
}

/// `vendor` copies from the repository cache, since only a rule knows the login and headers of its download.
/// If that cache is turned off, the rules run again and fill this one.
fn cache_for_vendoring(invocation: &Invocation<Loading>) -> Option<PathBuf> {
    let is_needed =
        invocation.command == Command::Vendor && !is_offline(invocation) && cache_folder(invocation).is_none();
    is_needed.then(|| invocation.output_base.join("vendor-cache"))
}

/// The last use of a name wins, and an empty value takes the name back.
pub fn by_repo(uses: &[RepoAssignment]) -> IndexMap<Name, String> {
    let mut values = IndexMap::new();
    for RepoAssignment { repo, value } in uses {
        if value.is_empty() {
            values.shift_remove(repo);
        } else {
            values.insert(*repo, value.clone());
        }
    }
    values
}

/// The values of a flag that names folders, each from the working directory.
pub fn folders(invocation: &Invocation<Loading>, handle: Handle<Vec<String>, Loading>) -> Vec<PathBuf> {
    let written = invocation.flags[handle].iter().filter(|path| !path.is_empty());
    written.map(|path| invocation.resolve(path, &invocation.working_directory)).collect()
}

pub fn named_folders(
    invocation: &Invocation<Loading>,
    handle: Handle<Vec<RepoAssignment>, Loading>,
) -> IndexMap<Name, PathBuf> {
    let written = by_repo(&invocation.flags[handle]).into_iter();
    written.map(|(repo, path)| (repo, invocation.resolve(&path, &invocation.working_directory))).collect()
}

/// Where downloads are kept, unless that is turned off.
pub fn cache_folder(invocation: &Invocation<Loading>) -> Option<PathBuf> {
    if invocation.flags.is_explicit(flag::REPOSITORY_CACHE) {
        invocation.workspace_path_flag(flag::REPOSITORY_CACHE)
    } else {
        Some(invocation.output_user_root.join("cache/repos/v1"))
    }
}

fn variables(invocation: &Invocation<Loading>, for_pip: Vec<(&str, String)>) -> IndexMap<String, Option<String>> {
    let flags = &invocation.flags;
    let from_actions: &[Variable] =
        if flags[flag::INCOMPATIBLE_REPO_ENV_IGNORES_ACTION_ENV] { &[] } else { &flags[flag::ACTION_ENV] };
    // The detection of the C++ compiler reads it.
    let site = flags[flag::SITE_TOOLCHAIN].then(|| format!("1,{}", flags[flag::SITE_VARIABLES].join(",")));
    let mut variables = IndexMap::from([("BRAZE_SITE_TOOLCHAIN".to_owned(), site)]);
    if let Some(shell) = &flags[flag::SHELL_EXECUTABLE] {
        variables.insert("BAZEL_SH".to_owned(), Some(shell.clone()));
    }
    variables.extend(for_pip.into_iter().map(|(name, value)| (name.to_owned(), Some(value))));
    for entry in from_actions.iter().chain(&flags[flag::REPO_ENV]) {
        match entry {
            Variable::Unset(name) => variables.insert(name.to_owned(), None),
            Variable::Set(name, value) => {
                let value = value.replace("%bazel_workspace%", &invocation.workspace_root.to_string_lossy());
                variables.insert(name.to_owned(), Some(value))
            }
            Variable::Inherited(name) => variables.shift_remove(name),
        };
    }
    variables
}
