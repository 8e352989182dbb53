//! The `_repo_mapping` file, through which a runfiles library turns a repository's apparent name into its folder.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, NameSet, Result, name};
use braze_graph::{ActionKind, CommandLine, Content, Expand, ParamFormat, Part, Runfiles, Trees};

use super::RuleContext;
use crate::target::Repositories;

struct Lines {
    repositories: Repositories,
    runfiles: Runfiles,
    workspace_name: Name,
}

impl Expand for Lines {
    fn expand(&self, _: &dyn Trees, lines: &mut Vec<String>) -> Result<()> {
        let mut present: NameSet = self.runfiles.files.to_vec().iter().map(|file| file.owner().repo).collect();
        present.extend((!self.runfiles.symlinks.is_empty()).then_some(name!("")));
        let top_folder = |path: Name| name(path.split('/').next().unwrap_or_default());
        present.extend(self.runfiles.root_symlinks.to_vec().into_iter().map(|(path, _)| top_folder(path)));
        for (source, mapping) in self.repositories.iter() {
            for (apparent, canonical) in mapping.entries() {
                if !apparent.is_empty() && present.contains(&canonical) {
                    let folder = if canonical.is_empty() { self.workspace_name } else { canonical };
                    lines.push(format!("{source},{apparent},{folder}"));
                }
            }
        }
        Ok(())
    }
}

impl RuleContext {
    pub(crate) fn write_repo_mapping(&self, file: Artifact, repositories: Repositories, runfiles: Runfiles) {
        let lines = Lines { repositories, runfiles, workspace_name: self.analyzer.workspace_name() };
        let lines = CommandLine { parts: vec![Part::Deferred(Arc::new(lines))] };
        let kind = ActionKind::Write { content: Content::Arguments(lines, ParamFormat::Multiline), executable: false };
        let progress = name!("Writing repo mapping manifest for %{label}");
        self.register(name!("RepoMappingManifest"), progress, Depset::empty(), vec![file], kind);
    }
}
