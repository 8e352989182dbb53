//! `File`

use braze_core::{Artifact, ArtifactKind, Name, Result, bail, name};

use crate::{Object, Printer, Value, fields};

type Getter = fn(Artifact) -> Result<Value>;

/// The most used come first.
pub const FIELDS: &[(&str, Getter)] = &[
    ("path", |file| Ok(file.path().into())),
    ("short_path", |file| Ok(file.short_path().into())),
    ("basename", |file| Ok(file.basename().into())),
    ("dirname", |file| Ok(file.dirname().into())),
    ("extension", |file| Ok(file.extension().into())),
    ("is_directory", |file| Ok(file.is_tree().into())),
    ("is_source", |file| Ok(file.is_source().into())),
    ("is_symlink", |file| Ok((file.kind() == ArtifactKind::Symlink).into())),
    ("owner", |file| Ok(file.owner().into())),
    ("root", |file| Ok(Root(name(file.root())).into())),
    ("tree_relative_path", |file| match file.tree_relative() {
        Some(path) => Ok(path.into()),
        None => bail!("tree_relative_path not allowed for files that are not tree artifact files."),
    }),
];

pub fn field(file: Artifact, field: &str) -> Result<Option<Value>> {
    let Some((_, get)) = FIELDS.iter().find(|(known, _)| *known == field) else { return Ok(None) };
    get(file).map(Some)
}

pub fn write_repr(file: Artifact, out: &mut Printer) {
    if file.is_source() {
        out.push("<source file ").push(file.repo_relative()).push(">");
    } else {
        out.push("<generated file ").push(file.root_relative()).push(">");
    }
}

/// The value of `File.root` and `ctx.bin_dir`: an output root, or empty for sources.
#[derive(Clone, Copy, PartialEq)]
pub struct Root(pub Name);

impl Object for Root {
    fn type_name(&self) -> &'static str {
        "root"
    }

    fields! { this;
        path => this.0,
    }

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn hash_code(&self) -> Option<u64> {
        Some(self.0.precomputed_hash())
    }

    fn write_repr(&self, out: &mut Printer) {
        out.push(if self.0.is_empty() { "<source root>" } else { "<derived root>" });
    }
}
