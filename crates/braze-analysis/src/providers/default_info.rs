//! `DefaultInfo`: a target's files, runfiles and program.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Result, bail};
use braze_graph::Runfiles;
use braze_starlark::{Args, Object, ProviderDef, ProviderId, Thread, Value, fields};

use super::runfiles::RunfilesValue;

pub static DEFAULT_INFO: ProviderDef = ProviderDef::native("DefaultInfo", construct);

#[derive(Clone, Default)]
pub struct DefaultInfo {
    pub files: Depset<Artifact>,
    pub default_runfiles: Runfiles,
    /// What a dependent gets through its `data` attribute.
    pub data_runfiles: Runfiles,
    /// For an executable or test rule, the runfiles tree is made from this and `default_runfiles` after the rule ends.
    pub executable: Option<Artifact>,
    pub(super) is_plain_files: bool,
    /// Filled in after the rule ends.
    pub runfiles_tree: Option<Arc<FilesToRun>>,
}

impl DefaultInfo {
    /// Sets both kinds of runfiles.
    pub fn set_runfiles(&mut self, runfiles: Runfiles) {
        self.data_runfiles = runfiles.clone();
        self.default_runfiles = runfiles;
    }

    /// What is built beside the files of a target that is asked for.
    pub fn needed_to_run(&self) -> Depset<Artifact> {
        match &self.runfiles_tree {
            Some(program) => program.runfiles_directory.into_iter().collect(),
            None => self.default_runfiles.artifacts(),
        }
    }

    pub fn files_to_run(&self) -> Arc<FilesToRun> {
        self.runfiles_tree.clone().unwrap_or_else(|| {
            let executable = self.executable.or_else(|| self.files.only_element().filter(|_| self.is_plain_files));
            let inputs = Depset::union([self.files.clone(), executable.into_iter().collect()]);
            Arc::new(FilesToRun { executable, inputs, ..FilesToRun::default() })
        })
    }
}

/// What an action needs in order to run a target as a tool.
#[derive(Default)]
pub struct FilesToRun {
    pub executable: Option<Artifact>,
    /// The target's files and its runfiles directory.
    pub inputs: Depset<Artifact>,
    pub runfiles_directory: Option<Artifact>,
    pub runfiles_manifest: Option<Artifact>,
    pub repo_mapping_manifest: Option<Artifact>,
}

impl Object for FilesToRun {
    fn type_name(&self) -> &'static str {
        "FilesToRunProvider"
    }

    fields! { this;
        executable => this.executable,
        runfiles_manifest => this.runfiles_manifest,
        repo_mapping_manifest => this.repo_mapping_manifest,
    }
}

/// A `DefaultInfo` in Starlark: as a rule wrote it, with parts missing, or as a dependent reads it.
#[derive(Default)]
pub struct DefaultInfoValue {
    pub files: Option<Depset<Artifact>>,
    pub runfiles: Option<Arc<RunfilesValue>>,
    pub default_runfiles: Option<Arc<RunfilesValue>>,
    pub data_runfiles: Option<Arc<RunfilesValue>>,
    pub executable: Option<Artifact>,
    files_to_run: Option<Arc<FilesToRun>>,
}

impl From<&DefaultInfo> for DefaultInfoValue {
    fn from(info: &DefaultInfo) -> Self {
        let wrap = |runfiles: &Runfiles| Some(Arc::new(RunfilesValue(runfiles.clone())));
        Self {
            files: Some(info.files.clone()),
            default_runfiles: wrap(&info.default_runfiles),
            data_runfiles: wrap(&info.data_runfiles),
            files_to_run: Some(info.files_to_run()),
            ..Self::default()
        }
    }
}

impl DefaultInfoValue {
    pub fn from_args(mut args: Args) -> Result<Self> {
        let info = Self {
            files: args.named("files")?,
            runfiles: args.named("runfiles")?,
            default_runfiles: args.named("default_runfiles")?,
            data_runfiles: args.named("data_runfiles")?,
            executable: args.named("executable")?,
            files_to_run: None,
        };
        args.finish()?;
        if info.runfiles.is_some() && (info.default_runfiles.is_some() || info.data_runfiles.is_some()) {
            bail!("Cannot specify the provider 'runfiles' together with 'data_runfiles' or 'default_runfiles'");
        }
        Ok(info)
    }
}

fn construct(_: &mut Thread, args: Args) -> Result<Value> {
    DefaultInfoValue::from_args(args).map(Value::from)
}

impl Object for DefaultInfoValue {
    fn type_name(&self) -> &'static str {
        "DefaultInfo"
    }

    fields! { this;
        files => this.files.clone(),
        default_runfiles => this.default_runfiles.clone().or_else(|| this.runfiles.clone()),
        data_runfiles => this.data_runfiles.clone(),
        files_to_run => this.files_to_run.clone(),
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(DEFAULT_INFO.id())
    }
}
