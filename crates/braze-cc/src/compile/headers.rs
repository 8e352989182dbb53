//! The headers, folders and defines that a target itself adds to its compilation context.

use braze_core::{Artifact, Depset, Name, Order, Result, bail, error, name, paths};

use super::CompileRequest;
use crate::{Builder, CompilationContext, ModuleMap, Step};

impl Builder<'_> {
    pub(super) fn own_context(self, request: &CompileRequest<'_>) -> Result<CompilationContext> {
        let (public, textual, virtual_folder) = self.public_headers(request)?;
        let private: Vec<Artifact> = request.private_headers.iter().map(|header| header.file).collect();
        // A generated directory of sources may hold headers too.
        let directories = request.sources.iter().map(|source| source.file).filter(|file| file.is_tree());
        let headers = public.iter().chain(&textual).chain(&private).copied().chain(directories).collect();
        let set = |names: &[Name]| Depset::new(Order::Default, names.to_vec(), Vec::new());
        let folders = |names: &[Name]| names.iter().map(|folder| normal_folder(folder)).collect::<Depset<Name>>();

        let package = self.actions.label().package_id();
        let source_root = package.repo_exec_path();
        let top = braze_core::PackageId::new(package.repo, "");
        let output_root = name(&paths::join(&self.actions.output_root(), &top.output_path()));
        let repository = self.toolchain.repository_includes(&source_root, output_root);
        let mut context = CompilationContext {
            headers,
            includes: folders(&[request.includes.as_slice(), virtual_folder.as_slice()].concat()),
            quote_includes: Depset::union([repository, folders(&request.quote_includes)]),
            system_includes: folders(&request.system_includes),
            framework_includes: folders(&request.framework_includes),
            defines: set(&request.defines),
            local_defines: set(&request.local_defines),
            direct_public_headers: public,
            direct_private_headers: private,
            direct_textual_headers: textual,
            module_maps: Vec::from_iter(self.own_module_map(request.name)),
            ..CompilationContext::default()
        };
        if !package.repo.is_empty() && self.is_enabled(name!("external_include_paths")) {
            let own = [std::mem::take(&mut context.system_includes), std::mem::take(&mut context.includes)];
            context.external_includes = Depset::union([context.quote_includes.clone()].into_iter().chain(own));
            if self.toolchain.options.dialect.major >= 9 {
                context.quote_includes = Depset::empty();
            }
        }
        Ok(context)
    }

    fn own_module_map(self, target: Name) -> Option<ModuleMap> {
        if !self.is_enabled(name!("module_maps")) {
            return None;
        }
        let label = self.actions.label();
        let module = format!("{}//{}:{target}", label.repo, label.package);
        Some(ModuleMap { name: name(&module), file: self.declare_file(&format!("{target}.cppmap")) })
    }

    /// The public and the textual headers and, with a prefix to strip or add, links to them and the folder of those.
    fn public_headers(self, request: &CompileRequest<'_>) -> Result<(Vec<Artifact>, Vec<Artifact>, Option<Name>)> {
        let originals = request.public_headers.iter().map(|header| header.file);
        let mut textual = request.textual_headers.clone();
        let Some(stripped) = self.prefix_to_strip(request)? else { return Ok((originals.collect(), textual, None)) };
        let folder = self.in_package(&format!("_virtual_includes/{}", request.name));
        let link = |original: Artifact, inside: &str| {
            let path = paths::normalize(&[&folder, "/", request.include_prefix, "/", inside].concat());
            let kind = if original.is_tree() { original.kind() } else { braze_core::ArtifactKind::File };
            let link = self.actions.declare(&path, kind);
            self.actions.register(Step::symlink(name!("Symlink"), link, original)).map(|()| link)
        };
        let mut headers = Vec::new();
        for original in originals {
            let path = original.repo_relative();
            let Some(inside) = paths::strip_folder(path, &stripped) else {
                let hint = "a strip_include_prefix starts at the package, or at the repository if it begins with '/'";
                let error = error!("header '{path}' is not under the specified strip prefix '{stripped}'");
                return Err(error.with_hint(hint));
            };
            headers.extend([link(original, inside)?, original]);
        }
        // From Bazel 9 on the prefixes apply to textual headers too, but those may lie elsewhere.
        for original in request.textual_headers.iter().filter(|_| self.toolchain.options.dialect.major >= 9) {
            let inside = paths::strip_folder(original.repo_relative(), &stripped);
            textual.extend(inside.filter(|_| !headers.contains(original)).map(|it| link(*original, it)).transpose()?);
        }
        Ok((headers, textual, Some(name(&paths::join(&self.actions.output_root(), &folder)))))
    }

    /// From the top of the repository; `None` if headers are included by their own paths.
    fn prefix_to_strip(self, request: &CompileRequest<'_>) -> Result<Option<String>> {
        let (added, stripped) = (request.include_prefix, request.strip_include_prefix);
        if added.is_empty() && stripped.is_empty() {
            return Ok(None);
        }
        for (attribute, prefix) in [("include_prefix", added), ("strip_include_prefix", stripped)] {
            if prefix.split('/').any(|segment| segment == "..") {
                bail!("{attribute} should not contain uplevel references: {prefix}");
            }
        }
        if added.starts_with('/') {
            bail!("include_prefix should be a relative path: {added}");
        }
        let path = paths::normalize(&paths::join(&self.actions.label().package, stripped));
        Ok(Some(path.trim_start_matches('/').to_owned()))
    }
}

fn normal_folder(folder: &str) -> Name {
    match paths::normalize(folder).as_str() {
        "" => name!("."),
        normal => name(normal),
    }
}

impl CompilationContext {
    /// For folders as a Starlark rule wrote them. A set that needs no change stays shared.
    #[must_use]
    pub fn with_normal_folders(mut self) -> Self {
        for set in [&mut self.includes, &mut self.quote_includes, &mut self.system_includes] {
            let folders = set.to_vec();
            if folders.iter().any(|folder| normal_folder(folder) != *folder) {
                *set = folders.iter().map(|folder| normal_folder(folder)).collect();
            }
        }
        self
    }

    /// All that a command line needs, without the lists that only Starlark reads.
    pub(super) fn without_direct_headers(&self) -> Self {
        Self {
            direct_public_headers: Vec::new(),
            direct_private_headers: Vec::new(),
            direct_textual_headers: Vec::new(),
            ..self.clone()
        }
    }

    /// Adds `hidden` to a finished context, whose own defines stay last.
    pub(super) fn with_hidden_deps(self, own_defines: &[Name], deps: &[&Self], hidden: &[&Self]) -> Self {
        let inherited = deps.iter().chain(hidden).map(|dep| dep.defines.clone()).collect();
        Self { defines: Depset::new(Order::Default, own_defines.to_vec(), inherited), ..self.depending_on(hidden) }
    }
}
