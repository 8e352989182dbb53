//! The links under `_solib_*`, which put every shared library within reach of a few rpaths.

use braze_core::{Artifact, ArtifactKind, Dialect, Digest, Label, Result, bail, name, paths};

use crate::{Actions, Builder, SharedObject, Step};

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
    solib_name(paths::basename(paths::dirname(library.root())), library.root_relative())
}

/// The same from the name of the library's configuration, and its path below the output root.
pub fn solib_name(configuration: &str, path: &str) -> String {
    let transition = configuration.find("ST-").map(|start| format!("{}_", &configuration[start..])).unwrap_or_default();
    shortened(format!("lib{transition}{}", solib_escape(path)), ".so")
}

fn shortened(segment: String, extension: &str) -> String {
    if segment.len() <= LONGEST_NAME { segment } else { format!("lib{}{extension}", Digest::of(&segment)) }
}

/// Where a library keeps its own name. With a `consumer` the folder is that target's, so that many may use one file.
pub fn solib_folder(library: Artifact, consumer: Option<Label>, dialect: Dialect) -> String {
    let prefix = consumer.map(|label| solib_escape(&format!("_{}", label_text(label, dialect))) + "__");
    let folder = prefix.unwrap_or_default() + &solib_escape(&format!("_{}", paths::dirname(library.root_relative())));
    shortened(if dialect.major < 7 { folder.replace("_A", "@") } else { folder }, "")
}

/// Bazel 7 began to write every other repository with two `@`.
pub(super) fn label_text(label: Label, dialect: Dialect) -> String {
    let sigil = match label.repo.as_str() {
        "" => "",
        _ if dialect.major < 7 => "@",
        _ => "@@",
    };
    format!("{sigil}{}//{}:{}", label.repo, label.package, label.name)
}

/// Fails unless `library` may get a link at `path` under `_solib_*`.
pub fn check_solib_link(library: Artifact, path: &str) -> Result<()> {
    if library.root_relative().starts_with("_solib_") {
        bail!("'{}' is a link in the solib directory already", library.root_relative());
    }
    if paths::escapes(&paths::normalize(path)) {
        bail!("the path of a library's link must be relative and stay in its folder, unlike '{path}'");
    }
    Ok(())
}

/// Makes a link to a shared library at `path`, which is under the output root.
pub fn solib_link(actions: &dyn Actions, library: Artifact, path: &str) -> Result<Artifact> {
    let link = actions.declare(path, ArtifactKind::File);
    actions.register(Step::symlink(name!("SolibSymlink"), link, library))?;
    Ok(link)
}

impl Builder<'_> {
    pub(super) fn link_under_own_name(self, library: Artifact, consumer: Option<Label>) -> Result<Artifact> {
        let folder = solib_folder(library, consumer, self.toolchain.options.dialect);
        self.link_in_solib(library, &paths::join(&folder, library.basename()))
    }

    /// Makes a shared library that was built some other way linkable. `path` chooses its place under `_solib_*`.
    pub fn import_shared_object(self, library: Artifact, path: &str) -> Result<SharedObject> {
        check_solib_link(library, path)?;
        let file = match path {
            "" => self.link_under_own_name(library, Some(self.actions.label()))?,
            _ => self.link_in_solib(library, path)?,
        };
        Ok(SharedObject { file, target: Some(library) })
    }

    pub(super) fn link_in_solib(self, library: Artifact, path: &str) -> Result<Artifact> {
        solib_link(self.actions, library, &paths::join(&self.toolchain.solib_directory, path))
    }
}
