//! The flags that decide where repositories come from.

use std::path::{Path, PathBuf};

use braze_core::observed::Observer;
use braze_core::{Dialect, Error, Location, Name, Result, error, name, paths};
use braze_fetch::{Downloader, Rewriter};
use braze_options::{Command, FlagValues, Invocation};
use braze_starlark::Semantics;
use indexmap::IndexMap;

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
    pub flags: FlagValues,
    pub dialect: Dialect,
    pub workspace_root: PathBuf,
    pub output_base: PathBuf,
    pub bzlmod: bool,
    pub reads_workspace_file: bool,
    pub offline: bool,
    pub refetch: Refetch,
    pub registries: Vec<String>,
    pub vendor_dir: Option<PathBuf>,
    pub repository_overrides: IndexMap<Name, PathBuf>,
    pub module_overrides: IndexMap<Name, PathBuf>,
    pub injected_repositories: IndexMap<Name, PathBuf>,
    pub sources: IndexMap<Name, PathBuf>,
    /// Variables that flags set, or with `None` remove.
    pub variables: IndexMap<String, Option<String>>,
}

impl Options {
    pub fn new(invocation: &Invocation) -> Result<Self> {
        let flags = &invocation.flags;
        let in_workspace = |text: &String| text.replace("%workspace%", &invocation.workspace_root.to_string_lossy());
        let mut registries: Vec<_> =
            flags.list("registry").iter().map(|url| in_workspace(url).trim_end_matches('/').to_owned()).collect();
        if registries.is_empty() {
            registries.push(CENTRAL_REGISTRY.to_owned());
        }
        let refetch = match invocation.command {
            Command::Fetch if flags.bool("configure") => Refetch::Configuring,
            Command::Fetch if flags.bool("force") => Refetch::All,
            _ => Refetch::None,
        };
        Ok(Self {
            flags: flags.clone(),
            dialect: invocation.dialect,
            workspace_root: invocation.workspace_root.clone(),
            output_base: invocation.output_base.clone(),
            bzlmod: flags.bool("enable_bzlmod"),
            reads_workspace_file: flags.bool("enable_workspace"),
            offline: flags.bool("offline") || flags.bool("repository_disable_download"),
            refetch,
            registries,
            vendor_dir: path_flag(invocation, "vendor_dir"),
            repository_overrides: named_folders(invocation, "override_repository")?,
            module_overrides: named_folders(invocation, "override_module")?,
            injected_repositories: named_folders(invocation, "inject_repository")?,
            sources: named_folders(invocation, "repo_source")?,
            variables: variables(invocation),
        })
    }

    pub fn semantics(&self) -> Semantics {
        Semantics { dialect: self.dialect, bzlmod: self.bzlmod }
    }

    /// Where a repository is made.
    pub fn folder_of(&self, repo: Name) -> PathBuf {
        self.output_base.join("external").join(repo.as_str())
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

    pub fn downloader(&self, invocation: &Invocation, observer: &Observer) -> Result<Downloader> {
        let mut rewriter = Rewriter::default();
        if let Some(file) = path_flag(invocation, "downloader_config") {
            let text = observer.read(&file).map_err(|cause| Error::io("read --downloader_config", &file, &cause))?;
            rewriter.read(Location::whole_file(&file), &String::from_utf8_lossy(&text))?;
        }
        let scaling = self.flags.text("http_timeout_scaling").unwrap_or("1");
        let timeout_scaling = scaling.parse().ok().filter(|factor| (1e-3..=1e4).contains(factor));
        let distdirs = self.flags.list("distdir").iter().map(|path| resolve(path, &self.workspace_root, invocation));
        let environment = self.environment();
        Ok(Downloader::new(braze_fetch::Options {
            offline: self.offline,
            distdirs: distdirs.chain(self.vendor_dir.clone()).collect(),
            cache: cache_folder(invocation),
            rewriter,
            retries: u32::try_from(self.flags.int("experimental_repository_downloader_retries")).unwrap_or(0),
            timeout_scaling: timeout_scaling
                .ok_or_else(|| error!("--http_timeout_scaling={scaling} is not a number from 0.001 to 10000"))?,
            variables: Box::new(move |wanted| {
                environment.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.clone())
            }),
        }))
    }
}

/// Splits the `NAME=VALUE`s of a flag. The last of a name wins, and an empty value takes the name back.
pub fn named_values<'a>(flags: &'a FlagValues, flag: &str, value_name: &str) -> Result<IndexMap<Name, &'a str>> {
    let mut values = IndexMap::new();
    for entry in flags.list(flag) {
        let split = entry.split_once('=').map(|(repo, value)| (repo.trim_start_matches('@'), value));
        let is_valid =
            |repo: &str| braze_core::RepoSyntax::split(&format!("@{repo}")).is_ok_and(|(_, rest)| rest.is_empty());
        match split.filter(|(repo, _)| !repo.is_empty() && is_valid(repo)) {
            Some((repo, "")) => drop(values.shift_remove(&name(repo))),
            Some((repo, value)) => drop(values.insert(name(repo), value)),
            None => {
                return Err(
                    error!("cannot understand --{flag}={entry}").with_hint(format!("write --{flag}=NAME={value_name}"))
                );
            }
        }
    }
    Ok(values)
}

fn named_folders(invocation: &Invocation, flag: &str) -> Result<IndexMap<Name, PathBuf>> {
    let values = named_values(&invocation.flags, flag, "DIR")?.into_iter();
    Ok(values.map(|(repo, path)| (repo, resolve(path, &invocation.working_directory, invocation))).collect())
}

/// Where downloads are kept, unless that is turned off.
pub fn cache_folder(invocation: &Invocation) -> Option<PathBuf> {
    match invocation.flags.text("repository_cache") {
        None => Some(invocation.output_user_root.join("cache/repos/v1")),
        Some(_) => path_flag(invocation, "repository_cache"),
    }
}

fn path_flag(invocation: &Invocation, flag: &str) -> Option<PathBuf> {
    let written = invocation.flags.text(flag).filter(|path| !path.is_empty())?;
    Some(resolve(written, &invocation.workspace_root, invocation))
}

fn resolve(written: &str, base: &Path, invocation: &Invocation) -> PathBuf {
    let path = match (written.strip_prefix("%workspace%"), written.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), _, _) => invocation.workspace_root.join(rest.trim_start_matches('/')),
        (_, Some(rest), Some(home)) => home.join(rest),
        _ => base.join(written),
    };
    paths::normalize(&path.to_string_lossy()).into()
}

fn variables(invocation: &Invocation) -> IndexMap<String, Option<String>> {
    let flags = &invocation.flags;
    let from_actions =
        if flags.bool("incompatible_repo_env_ignores_action_env") { &[] } else { flags.list("action_env") };
    // The detection of the C++ compiler reads it.
    let site = flags.bool("site_toolchain").then(|| "1".to_owned());
    let mut variables = IndexMap::from([("BRAZE_SITE_TOOLCHAIN".to_owned(), site)]);
    for entry in from_actions.iter().chain(flags.list("repo_env")) {
        match entry.split_once('=') {
            Some(("", name)) => variables.insert(name.to_owned(), None),
            Some((name, value)) => {
                let value = value.replace("%bazel_workspace%", &invocation.workspace_root.to_string_lossy());
                variables.insert(name.to_owned(), Some(value))
            }
            None => variables.shift_remove(entry),
        };
    }
    variables
}
