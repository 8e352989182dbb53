//! What makes a rule's executable something to run: its runfiles tree, arguments and environment.

use std::sync::Arc;

use braze_core::{Artifact, ArtifactKind, Depset, Name, NameMap, Result, bail, error, name, paths};
use braze_graph::{ActionKind, Environment, Pairs, Runfiles, RunfilesTree};
use braze_load::Implementation;
use braze_options::flag;

use super::{PathStyle, RuleContext};
use crate::providers::{
    EXECUTION_INFO, FilesToRun, Providers, RUN_ENVIRONMENT_INFO, StringMap, field, run_environment_info,
};
use crate::target::{Repositories, RunDetails};

impl RuleContext {
    pub(super) fn make_program(
        &self,
        providers: &mut Providers,
        repositories: &Repositories,
    ) -> Result<Option<Box<RunDetails>>> {
        let class = self.rule().class;
        let is_native = matches!(class.implementation, Implementation::Native(_));
        let Some(executable) = providers.default.executable else {
            if class.is_executable {
                let error = error!("The rule '{}' is executable. It needs to create an executable File", class.name());
                return Err(error.with_hint("return it as DefaultInfo(executable = ...)"));
            }
            return Ok(None);
        };
        if executable.owner() != self.label || executable.is_source() {
            bail!("'executable' provided by an executable rule '{}' should be created by the same rule.", class.name());
        }
        if class.is_executable || !is_native || !providers.default.default_runfiles.is_empty() {
            let runfiles = providers.default.default_runfiles.with_files(Depset::single(executable));
            let mut program = self.runfiles_tree(executable, runfiles, repositories)?;
            program.inputs = Depset::union([providers.default.files.clone(), program.inputs]);
            providers.default.runfiles_tree = Some(Arc::new(program));
        }
        if is_native && class.is_executable && !providers.has(RUN_ENVIRONMENT_INFO.id()) {
            providers.add(run_environment_info(self.expanded_env()?, self.strings("env_inherit").to_vec()))?;
        }
        let has_args = class.attrs.find("args").is_some_and(|attr| attr.is_common);
        Ok(Some(Box::new(RunDetails {
            owner: self.owner(),
            arguments: if has_args { self.expander(PathStyle::Runfiles).words("args")? } else { Vec::new() },
            environment: run_environment(providers)?,
            requirements: self.requirements(name!("TestRunner"), self.test_requirements(providers)?)?,
            exec_properties: if class.is_test { self.test_exec_properties(providers)? } else { Arc::default() },
            coverage: if class.is_test { self.coverage_of_test(providers) } else { None },
        })))
    }

    fn expanded_env(&self) -> Result<StringMap> {
        let expander = self.expander(PathStyle::Runfiles);
        let expand = |(key, value): (Name, Name)| Ok((key, name(&expander.expand("env", &value)?)));
        self.string_dict("env").into_iter().map(expand).collect()
    }

    fn test_requirements(&self, providers: &Providers) -> Result<Vec<(Name, Name)>> {
        let asked: StringMap = field(providers.get(EXECUTION_INFO.id()), "requirements")?;
        Ok(self.own_requirements().into_iter().chain(asked).collect())
    }

    /// A test runs in the exec group that its `ExecutionInfo` names, if the rule has that group.
    fn test_exec_properties(&self, providers: &Providers) -> Result<Pairs> {
        let named: Option<Name> = field(providers.get(EXECUTION_INFO.id()), "exec_group")?;
        match named {
            Some(group) if self.exec.group_names().contains(&group) => self.exec_properties(Some(group)),
            _ => self.exec_properties(Some(name!("test"))),
        }
    }

    fn runfiles_tree(
        &self,
        executable: Artifact,
        runfiles: Runfiles,
        repositories: &Repositories,
    ) -> Result<FilesToRun> {
        let workspace_name = self.analyzer.workspace_name();
        check_links(&runfiles.symlinks, &workspace_name)?;
        check_links(&runfiles.root_symlinks, "")?;
        let beside = |suffix: &str, kind| {
            Artifact::generated(executable.root(), &format!("{}{suffix}", executable.root_relative()), kind, self.label)
        };
        let directory = beside(".runfiles", ArtifactKind::Runfiles);
        let [manifest, inner_manifest] =
            [".runfiles_manifest", ".runfiles/MANIFEST"].map(|suffix| beside(suffix, ArtifactKind::File));
        let repo_mapping = (!repositories.is_empty()).then(|| beside(".repo_mapping", ArtifactKind::File));
        if let Some(file) = repo_mapping {
            self.write_repo_mapping(file, repositories.clone(), runfiles.clone());
        }
        let inputs = Depset::union([runfiles.artifacts(), repo_mapping.into_iter().collect()]);
        let legacy_external = self.config.flags[flag::LEGACY_EXTERNAL_RUNFILES];
        let kind =
            ActionKind::Runfiles(Box::new(RunfilesTree { runfiles, workspace_name, repo_mapping, legacy_external }));
        let outputs = vec![directory, manifest, inner_manifest];
        self.register(name!("SymlinkTree"), name!("Creating runfiles tree %{output}"), inputs, outputs, kind);
        Ok(FilesToRun {
            executable: Some(executable),
            inputs: [executable, directory].into_iter().collect(),
            runfiles_directory: Some(directory),
            runfiles_manifest: Some(inner_manifest),
            repo_mapping_manifest: repo_mapping,
        })
    }
}

/// Their paths start at `folder` in the tree.
fn check_links(links: &Depset<(Name, Artifact)>, folder: &str) -> Result<()> {
    let mut targets = NameMap::default();
    for (path, target) in links.to_vec() {
        let place = paths::normalize(&paths::join(folder, &path));
        if path.is_empty() || place.is_empty() || paths::escapes(&place) {
            let error = error!("the runfile '{path}', a link to {target}, is not inside the runfiles tree");
            return Err(error.with_hint("give it another path in symlinks or root_symlinks of ctx.runfiles()"));
        }
        if let Some(other) = targets.insert(path, target) {
            return Err(
                error!("the runfile {path} is a link to both {other} and {target}").with_hint("rename one of the two")
            );
        }
    }
    Ok(())
}

fn run_environment(providers: &Providers) -> Result<Environment> {
    let info = providers.get(RUN_ENVIRONMENT_INFO.id());
    let fixed = Environment::default().with_variables(field::<StringMap>(info, "environment")?).fixed;
    Ok(Environment { fixed, inherited: field::<Vec<Name>>(info, "inherited_environment")?.into() })
}
