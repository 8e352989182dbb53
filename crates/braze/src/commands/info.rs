//! `info`: the folders and other facts that scripts ask for.

use std::cell::OnceCell;
use std::path::PathBuf;

use braze_analysis::Config;
use braze_core::{Error, Name, did_you_mean, error, pool};
use braze_exec::Layout;
use braze_options::{Invocation, Stage, Variable, flag};

use crate::exit::{Failure, Outcome};
use crate::{building, command_log, stdout};

/// Reads the workspace only for the keys that need it.
struct Facts<'a> {
    invocation: &'a Invocation,
    workspace_name: OnceCell<Name>,
    config: OnceCell<Config>,
}

type Key = (&'static str, fn(&Facts) -> Outcome<String>);

const KEYS: &[Key] = &[
    ("bazel-bin", |facts| facts.in_execution_root(&facts.config()?.bin_dir)),
    ("bazel-genfiles", |facts| facts.in_execution_root(&facts.config()?.genfiles_dir)),
    ("bazel-testlogs", |facts| facts.in_execution_root(&format!("bazel-out/{}/testlogs", facts.config()?.name))),
    ("character-encoding", |_| Ok("file.encoding = UTF-8, defaultCharset = UTF-8".to_owned())),
    ("command_log", |facts| text(command_log::path(facts.invocation))),
    ("execution_root", |facts| text(facts.execution_root()?)),
    ("install_base", install_base),
    ("local_resources", |_| Ok(format!("RAM={}MB, CPU={}.0", braze_exec::total_memory() >> 20, pool::cores()))),
    ("output_base", |facts| text(facts.invocation.output_base.clone())),
    ("output_path", |facts| facts.in_execution_root("bazel-out")),
    ("package_path", |_| Ok("%workspace%".to_owned())),
    ("release", |facts| Ok(format!("release {}", facts.invocation.dialect.version))),
    ("repository_cache", |facts| text(braze_repo::cache_folder(&facts.invocation.for_analysis()).unwrap_or_default())),
    ("server_log", |facts| text(command_log::path(facts.invocation))),
    ("server_pid", |_| Ok(std::process::id().to_string())),
    ("workspace", |facts| text(facts.invocation.workspace_root.clone())),
];

/// As in Bazel, these are printed only when they are named.
const HIDDEN_KEYS: &[Key] = &[
    ("client-env", client_environment),
    ("default-package-path", |_| Ok("%workspace%".to_owned())),
    ("defaults-package", |_| Ok(String::new())),
    ("starlark-semantics", starlark_semantics),
];
/// Its value is not text.
const BUILD_LANGUAGE: &str = "build-language";

/// The rc lines that would fix the variables which actions now take from the caller.
fn client_environment(facts: &Facts) -> Outcome<String> {
    let mut lines = std::collections::BTreeMap::new();
    for variable in &facts.invocation.flags[flag::ACTION_ENV] {
        match variable {
            Variable::Inherited(name) if let Ok(value) = std::env::var(name) => {
                lines.insert(name, format!("build --action_env={name}={}\n", braze_core::shell::quote(&value)));
            }
            Variable::Inherited(name) | Variable::Set(name, _) | Variable::Unset(name) => _ = lines.remove(name),
        }
    }
    Ok(lines.into_values().collect())
}

/// The flags that were given a value other than their default, and that can change what Starlark means.
fn starlark_semantics(facts: &Facts) -> Outcome<String> {
    let is_semantic =
        |name: &str| ["enable_", "experimental_", "incompatible_"].iter().any(|start| name.starts_with(start));
    let flags = &facts.invocation.flags;
    let changed = flags.changed_in(Stage::Loading).filter(|(name, _)| is_semantic(name));
    let changed: Vec<_> = changed.map(|(name, value)| format!("{name}={value}")).collect();
    Ok(format!("StarlarkSemantics{{{}}}", changed.join(", ")))
}

/// Scripts mend the files that Bazel unpacks there. braze unpacks none, so it is an empty folder.
fn install_base(facts: &Facts) -> Outcome<String> {
    let folder = facts.invocation.output_user_root.join("install/braze");
    std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
    text(folder)
}

fn text(path: PathBuf) -> Outcome<String> {
    Ok(path.to_string_lossy().into_owned())
}

impl Facts<'_> {
    fn config(&self) -> Outcome<Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let (config, name) =
            building::read_workspace(self.invocation, |it| Ok((it.configurations.top_level()?, it.workspace_name())))??;
        self.workspace_name.get_or_init(|| name);
        Ok(self.config.get_or_init(|| config))
    }

    fn workspace_name(&self) -> Outcome<Name> {
        if let Some(name) = self.workspace_name.get() {
            return Ok(*name);
        }
        let name = building::read_workspace(self.invocation, |analyzer| Ok(analyzer.workspace_name()))??;
        Ok(*self.workspace_name.get_or_init(|| name))
    }

    fn execution_root(&self) -> Outcome<PathBuf> {
        let Invocation { workspace_root, output_base, .. } = self.invocation;
        Ok(Layout::new(workspace_root, output_base, self.workspace_name()?).execution_root)
    }

    fn in_execution_root(&self, relative: &str) -> Outcome<String> {
        text(self.execution_root()?.join(relative))
    }

    fn make_variables(&self) -> Outcome<Vec<(Name, Name)>> {
        if !self.invocation.flags[flag::SHOW_MAKE_ENV] {
            return Ok(Vec::new());
        }
        let mut variables: Vec<_> = self.config()?.make_variables().into_iter().collect();
        variables.sort_unstable();
        Ok(variables)
    }
}

pub fn keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().chain(HIDDEN_KEYS).map(|(key, _)| *key).chain([BUILD_LANGUAGE])
}

pub fn run(invocation: &Invocation) -> Outcome {
    let facts = Facts { invocation, workspace_name: OnceCell::new(), config: OnceCell::new() };
    let variables = facts.make_variables()?;
    let value = |key: &str| -> Outcome<Vec<u8>> {
        if key == BUILD_LANGUAGE {
            let language =
                building::read_workspace(invocation, |analyzer| braze_query::build_language(analyzer.loader))??;
            return Ok(language.to_wire());
        }
        if let Some((_, value)) = KEYS.iter().chain(HIDDEN_KEYS).find(|(known, _)| *known == key) {
            return Ok((value(&facts)? + "\n").into_bytes());
        }
        let variable = variables.iter().find(|(name, _)| *name == key).ok_or_else(|| {
            let hint = did_you_mean(key, keys())
                .unwrap_or_else(|| format!("the keys are {}", Vec::from_iter(keys()).join(", ")));
            Failure::usage(error!("unknown key(s): '{key}'").with_hint(hint))
        })?;
        Ok(format!("{}\n", variable.1).into_bytes())
    };
    let mut asked: Vec<&str> = invocation.targets.iter().map(String::as_str).collect();
    if asked.is_empty() {
        asked = variables.iter().map(|(name, _)| name.as_str()).chain(KEYS.iter().map(|(key, _)| *key)).collect();
    }
    let mut printed = Vec::new();
    for key in &asked {
        if asked.len() > 1 {
            printed.extend(format!("{key}: ").bytes());
        }
        printed.extend(value(key)?);
    }
    stdout::write(|out| out.write_all(&printed))
}
