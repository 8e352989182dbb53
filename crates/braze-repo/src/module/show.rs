//! `mod show_extension`: what an extension has made, and what each module has asked of it.

use std::fmt::Write;

use braze_core::{Name, Result};

use super::usage::Usage;
use super::{Extension, Module, ModuleGraph};
use crate::Repositories;

impl Repositories {
    /// Runs the extension if need be. Only the uses of the modules that `is_shown` takes are spelt out.
    pub fn describe_extension(
        &'static self,
        graph: &ModuleGraph,
        extension: &Extension,
        is_shown: &dyn Fn(&Module) -> bool,
    ) -> Result<String> {
        let importers = |repo: Name| -> Vec<String> {
            let usages = graph.usages(extension).filter(|(_, usage)| usage.takes(repo));
            usages.map(|(module, _)| module.key.to_string()).collect()
        };
        let mut repos: Vec<_> =
            self.generated(graph, extension)?.specs.keys().map(|repo| (*repo, importers(*repo))).collect();
        repos.sort_by_key(|(repo, importers)| (importers.is_empty(), *repo));

        let mut text = format!("## {}:\n\nFetched repositories:\n", extension.id());
        for (repo, importers) in repos {
            if importers.is_empty() {
                _ = writeln!(text, "  - {repo}");
            } else {
                _ = writeln!(text, "  - {repo} (imported by {})", importers.join(", "));
            }
        }
        for (module, usage) in graph.usages(extension).filter(|(module, _)| is_shown(module)) {
            _ = writeln!(text, "\n## Usage in {} from {}:{}", module.key, usage.location.file, usage.location.line);
            text += &self.as_starlark(usage);
        }
        Ok(text + "\n")
    }

    fn as_starlark(&self, usage: &Usage) -> String {
        let thread = self.loader().thread();
        let proxy = usage.symbol;
        let mut text = String::new();
        for tag in &usage.tags {
            let arguments: Vec<_> =
                tag.arguments.iter().map(|(key, value)| format!("{key}={}", thread.repr(value))).collect();
            _ = writeln!(text, "{proxy}.{}({})", tag.class, arguments.join(", "));
        }
        _ = writeln!(text, "use_repo(\n  {proxy},");
        for (own, exported) in &usage.imports {
            if own == exported {
                _ = writeln!(text, "  \"{own}\",");
            } else {
                _ = writeln!(text, "  {own}=\"{exported}\",");
            }
        }
        text + ")\n"
    }
}
