//! Clang module maps, by which `layering_check` knows which headers a target may include.

use std::sync::Arc;

use braze_core::{Artifact, Result, name};
use braze_graph::{ActionKind, CommandLine, Content, Expand, ParamFormat, Part, Trees};
use rustc_hash::FxHashSet;

use super::CompileRequest;
use crate::{Builder, CompilationContext, ModuleMap, Step};

struct ModuleMapText {
    own: ModuleMap,
    /// Each header with the words that go before it.
    headers: Vec<(&'static str, Artifact)>,
    used: Vec<ModuleMap>,
    /// The way from where Clang resolves the map's paths to the execution root.
    way_up: String,
    names_other_files: bool,
}

impl Builder<'_> {
    /// Returns the maps of the modules that the target may use.
    pub(super) fn write_module_map(
        self,
        request: &CompileRequest<'_>,
        own: &CompilationContext,
    ) -> Result<Vec<Artifact>> {
        let Some(&map) = own.module_maps.first() else { return Ok(Vec::new()) };
        let system = self.toolchain.files.module_map.map(|file| ModuleMap { name: name!("crosstool"), file });
        let deps = request.deps.iter().chain(&request.implementation_deps).flat_map(|dep| &dep.module_maps);
        let mut seen = FxHashSet::default();
        let used: Vec<ModuleMap> = system.iter().chain(deps).copied().filter(|map| seen.insert(map.file)).collect();

        let mut headers: Vec<_> = own.direct_public_headers.iter().map(|file| ("textual header", *file)).collect();
        if !self.is_enabled(name!("exclude_private_headers_in_module_maps")) {
            headers.extend(own.direct_private_headers.iter().map(|file| ("private textual header", *file)));
        }
        headers.extend(own.direct_textual_headers.iter().map(|file| ("textual header", *file)));
        let depth =
            if self.is_enabled(name!("module_map_home_cwd")) { 0 } else { map.file.path().matches('/').count() };
        let directories = headers.iter().map(|(_, file)| *file).filter(|file| file.is_tree()).collect();
        let files = used.iter().map(|map| map.file).collect();
        let names_other_files = !self.is_enabled(name!("module_map_without_extern_module"));
        let text = ModuleMapText { own: map, headers, used, way_up: "../".repeat(depth), names_other_files };
        let lines = CommandLine { parts: vec![Part::Deferred(Arc::new(text))] };
        self.actions.register(Step {
            mnemonic: name!("CppModuleMap"),
            progress: name!("Writing module map %{output}"),
            inputs: directories,
            outputs: vec![map.file],
            kind: ActionKind::Write { content: Content::Arguments(lines, ParamFormat::Multiline), executable: false },
        })?;
        Ok(files)
    }
}

impl Expand for ModuleMapText {
    fn expand(&self, trees: &dyn Trees, lines: &mut Vec<String>) -> Result<()> {
        let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""));
        let path = |file: Artifact| quoted(&format!("{}{file}", self.way_up));
        lines.extend([format!("module {} {{", quoted(&self.own.name)), "  export *".to_owned()]);
        let mut seen = FxHashSet::default();
        for &(role, header) in &self.headers {
            let files = header.is_tree().then(|| trees.files(header)).flatten().unwrap_or_else(|| vec![header]);
            lines.extend(
                files.into_iter().filter(|file| seen.insert(*file)).map(|file| format!("  {role} {}", path(file))),
            );
        }
        lines.extend(self.used.iter().map(|map| format!("  use {}", quoted(&map.name))));
        lines.push("}".to_owned());
        let others = self.used.iter().filter(|_| self.names_other_files);
        lines.extend(others.map(|map| format!("extern module {} {}", quoted(&map.name), path(map.file))));
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        self.headers.iter().any(|(_, file)| file.is_tree())
    }
}
