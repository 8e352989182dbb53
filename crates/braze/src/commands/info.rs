//! `info`: the folders and other facts that scripts ask for.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::sync::Arc;

use braze_analysis::{Analyzer, Config};
use braze_core::{Error, Name, did_you_mean, error, pool};
use braze_exec::{Layout, OutputBase};
use braze_options::{Invocation, flag};

use crate::exit::{Failure, Outcome};
use crate::{building, stdout};

/// Reads the workspace only for the keys that need it.
struct Facts<'a> {
    invocation: &'a Invocation,
    opened: OnceCell<(OutputBase, &'static Analyzer)>,
}

type Key = (&'static str, fn(&Facts) -> Outcome<String>);

const KEYS: &[Key] = &[
    ("bazel-bin", |facts| facts.in_execution_root(&facts.config()?.bin_dir)),
    ("bazel-genfiles", |facts| facts.in_execution_root(&facts.config()?.genfiles_dir)),
    ("bazel-testlogs", |facts| facts.in_execution_root(&format!("bazel-out/{}/testlogs", facts.config()?.name))),
    ("command_log", |facts| text(facts.invocation.output_base.join(crate::terminal::LOG_NAME))),
    ("execution_root", |facts| text(facts.execution_root()?)),
    ("install_base", install_base),
    ("local_resources", |_| Ok(format!("RAM={}MB, CPU={}.0", braze_exec::total_memory() >> 20, pool::cores()))),
    ("output_base", |facts| text(facts.invocation.output_base.clone())),
    ("output_path", |facts| facts.in_execution_root("bazel-out")),
    ("package_path", |_| Ok("%workspace%".to_owned())),
    ("release", |facts| Ok(format!("release {}", facts.invocation.dialect.version))),
    ("repository_cache", |facts| text(braze_repo::cache_folder(&facts.invocation.for_analysis()).unwrap_or_default())),
    ("workspace", |facts| text(facts.invocation.workspace_root.clone())),
];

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
    fn analyzer(&self) -> Outcome<&'static Analyzer> {
        if let Some((_, analyzer)) = self.opened.get() {
            return Ok(analyzer);
        }
        let opened = (building::lock(self.invocation)?, building::analyse(self.invocation, Arc::default(), Ok)?);
        Ok(self.opened.get_or_init(|| opened).1)
    }

    fn config(&self) -> Outcome<Config> {
        Ok(self.analyzer()?.configurations.top_level()?)
    }

    fn execution_root(&self) -> Outcome<PathBuf> {
        let Invocation { workspace_root, output_base, .. } = self.invocation;
        Ok(Layout::new(workspace_root, output_base, self.analyzer()?.workspace_name()?).execution_root)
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
    KEYS.iter().map(|(key, _)| *key)
}

pub fn run(invocation: &Invocation) -> Outcome {
    let facts = Facts { invocation, opened: OnceCell::new() };
    let variables = facts.make_variables()?;
    let all: Vec<&str> = variables.iter().map(|(name, _)| name.as_str()).chain(keys()).collect();
    let value = |key: &str| match (
        KEYS.iter().find(|(known, _)| *known == key),
        variables.iter().find(|(name, _)| *name == key),
    ) {
        (Some((_, value)), _) => value(&facts),
        (None, Some((_, value))) => Ok(value.to_string()),
        (None, None) => {
            let hint = did_you_mean(key, &all).unwrap_or_else(|| format!("the keys are {}", all.join(", ")));
            Err(Failure::usage(error!("unknown key(s): '{key}'").with_hint(hint)))
        }
    };
    let line = |key: &str| Ok(format!("{key}: {}\n", value(key)?));
    stdout::print(&match invocation.targets.as_slice() {
        [] => all.iter().copied().map(line).collect::<Outcome<String>>()?,
        [only] => value(only)? + "\n",
        several => several.iter().map(|key| line(key)).collect::<Outcome<String>>()?,
    })
}
