//! The `path` type.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::{Error, Result, paths};
use braze_starlark::{Args, Object, Printer, Thread, Value, fields, methods};

use super::Work;
use super::files::wants_watch;
use crate::record::Input;

pub struct RepoPath {
    /// Absolute.
    pub path: PathBuf,
    pub work: Arc<Work>,
}

impl RepoPath {
    /// The path, for a look at what kind of file it is.
    fn watched(&self) -> Result<&Path> {
        self.work.look_at(&self.path, Input::Kind)?;
        Ok(&self.path)
    }

    fn real_path(&self) -> Result<PathBuf> {
        self.work.complete_copy()?;
        self.path.canonicalize().map_err(|cause| Error::io("resolve", &self.path, &cause))
    }

    fn get_child(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        let mut path = self.path.to_string_lossy().into_owned();
        for child in args.rest() {
            path = paths::join(&path, &child.unpack::<String>("relative_paths")?);
        }
        args.finish()?;
        Ok(self.work.path_value(paths::normalize(&path).into()))
    }

    fn readdir(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        if wants_watch(&mut args, "watch")? {
            self.work.look_at(&self.path, Input::Listing)?;
        }
        self.work.complete_copy()?;
        args.finish()?;
        let entries = self.path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut children: Vec<PathBuf> = entries.map_err(|cause| Error::io("list", &self.path, &cause))?;
        children.sort_unstable();
        Ok(Value::list(children.into_iter().map(|child| self.work.path_value(child))))
    }
}

impl Object for RepoPath {
    fn type_name(&self) -> &'static str {
        "path"
    }

    fields! { this;
        basename => paths::file_name(&this.path),
        dirname => this.path.parent().map(|parent| this.work.path_value(parent.to_owned())),
        exists => this.watched()?.exists(),
        is_dir => this.watched()?.is_dir(),
        realpath => this.work.path_value(this.real_path()?),
    }

    methods!(get_child, readdir);

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast::<Self>().is_some_and(|other| other.path == self.path)
    }

    fn hash_code(&self) -> Option<u64> {
        Some(rustc_hash::FxBuildHasher.hash_one(&self.path))
    }

    fn write_repr(&self, out: &mut Printer) {
        let text = self.path.to_string_lossy();
        if out.semantics().dialect.major >= 8 {
            out.quoted(&text)
        } else {
            out.push(&text)
        };
    }

    fn write_str(&self, out: &mut Printer) {
        out.push(&self.path.to_string_lossy());
    }
}
