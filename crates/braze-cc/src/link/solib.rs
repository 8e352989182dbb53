//! The links under `_solib_*`, which put every shared library within reach of a few rpaths.

use braze_core::{Artifact, ArtifactKind, Digest, Label, Result, bail, name, paths};

use crate::{Builder, SharedObject, Step};

/// The longest name that Linux file systems take.
const LONGEST_NAME: usize = 255;

/// Turns a path or a label into one path segment.
pub fn solib_escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        match c {
            '_' => escaped.push_str("_U"),
            '/' => escaped.push_str("_S"),
            '\\' => escaped.push_str("_B"),
            ':' => escaped.push_str("_C"),
            '@' => escaped.push_str("_A"),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A name that no other library has, in this or any other configuration.
pub(super) fn mangled_name(library: Artifact) -> String {
    let configuration = paths::basename(paths::dirname(library.root()));
    let transition = configuration.find("ST-").map(|start| format!("{}_", &configuration[start..])).unwrap_or_default();
    shortened(format!("lib{transition}{}", solib_escape(library.root_relative())), ".so")
}

fn shortened(segment: String, extension: &str) -> String {
    if segment.len() <= LONGEST_NAME { segment } else { format!("lib{}{extension}", Digest::of(&segment)) }
}

impl Builder<'_> {
    pub(super) fn link_under_mangled_name(self, library: Artifact) -> Result<Artifact> {
        self.solib_link(library, &mangled_name(library))
    }

    /// With a `consumer`, the folder is that target's own, so that many may use the same file.
    pub(super) fn link_under_own_name(self, library: Artifact, consumer: Option<Label>) -> Result<Artifact> {
        let prefix = consumer.map(|label| solib_escape(&format!("_{}", self.label_text(label))) + "__");
        let folder =
            prefix.unwrap_or_default() + &solib_escape(&format!("_{}", paths::dirname(library.root_relative())));
        let folder = if self.toolchain.options.dialect.major < 7 { folder.replace("_A", "@") } else { folder };
        self.solib_link(library, &paths::join(&shortened(folder, ""), library.basename()))
    }

    /// Bazel 7 began to write every other repository with two `@`.
    pub(super) fn label_text(self, label: Label) -> String {
        let sigil = match label.repo.as_str() {
            "" => "",
            _ if self.toolchain.options.dialect.major < 7 => "@",
            _ => "@@",
        };
        format!("{sigil}{}//{}:{}", label.repo, label.package, label.name)
    }

    /// Makes a shared library that was built some other way linkable. `path` chooses its place under `_solib_*`.
    pub fn import_shared_object(self, library: Artifact, path: &str) -> Result<SharedObject> {
        if library.root_relative().starts_with("_solib_") {
            bail!("'{}' is a link in the solib directory already", library.root_relative());
        }
        if paths::escapes(&paths::normalize(path)) {
            bail!("the path of a library's link must be relative and stay in its folder, unlike '{path}'");
        }
        let file = match path {
            "" => self.link_under_own_name(library, Some(self.actions.label()))?,
            _ => self.solib_link(library, path)?,
        };
        Ok(SharedObject { file, target: Some(library) })
    }

    fn solib_link(self, library: Artifact, path: &str) -> Result<Artifact> {
        let link = self.actions.declare(&paths::join(&self.toolchain.solib_directory, path), ArtifactKind::File);
        self.actions.register(Step::symlink(name!("SolibSymlink"), link, library))?;
        Ok(link)
    }
}
