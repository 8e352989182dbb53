//! Reading, writing and watching files.

use std::fs;
use std::path::PathBuf;

use braze_core::{Error, Result, bail};
use braze_starlark::{ArcStr, Args, Thread, Value, text};
use indexmap::IndexMap;

use super::Work;
use crate::disk;
use crate::record::Input;

/// Takes a keyword that is `yes`, `no` or `auto`.
pub fn wants_watch(args: &mut Args, keyword: &'static str) -> Result<bool> {
    match args.named::<String>(keyword)?.as_deref() {
        None | Some("auto" | "yes") => Ok(true),
        Some("no") => Ok(false),
        Some(other) => bail!("{keyword} must be 'yes', 'no' or 'auto', not '{other}'"),
    }
}

impl Work {
    /// Takes the parameter that names a file to read, and the keyword that says whether to watch it.
    pub(super) fn input_file(&self, args: &mut Args, parameter: &'static str, watch: &'static str) -> Result<PathBuf> {
        let path = self.resolve(&args.required(parameter)?)?;
        if wants_watch(args, watch)? {
            self.look_at(&path, Input::Contents)?;
        }
        Ok(path)
    }

    fn read_text(&self, args: &mut Args, parameter: &'static str, watch: &'static str) -> Result<String> {
        let path = self.input_file(args, parameter, watch)?;
        Ok(text::from_bytes(&fs::read(&path).map_err(|cause| Error::io("read", &path, &cause))?).into_owned())
    }

    pub fn read(&self, _: &mut Thread, mut args: Args) -> Result<String> {
        let contents = self.read_text(&mut args, "path", "watch")?;
        args.finish().map(|()| contents)
    }

    pub fn file(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let path = self.locate_inside(&args.required("path")?)?;
        self.copy_early(&path)?;
        let (content, executable): (ArcStr, _) = (args.or_default("content")?, args.or("executable", true)?);
        args.optional::<bool>("legacy_utf8")?;
        args.finish()?;
        disk::write(&path, &text::to_bytes(&content), executable)
    }

    pub fn template(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let path = self.resolve_inside(&args.required("path")?)?;
        let template = self.read_text(&mut args, "template", "watch_template")?;
        let substitutions: IndexMap<ArcStr, ArcStr> = args.or_default("substitutions")?;
        let executable = args.or("executable", true)?;
        args.finish()?;
        let expanded = substitutions.iter().fold(template, |done, (from, to)| done.replace(from.as_str(), to));
        disk::write(&path, &text::to_bytes(&expanded), executable)
    }

    pub fn symlink(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let target = self.resolve(&args.required("target")?)?;
        let link = self.resolve_inside(&args.required("link_name")?)?;
        args.finish()?;
        // The repository as a whole may be a link, while it is still empty.
        if link == self.folder {
            fs::remove_dir(&link).map_err(|cause| Error::io("replace", &link, &cause))?;
        }
        disk::link(&target, &link)
    }

    pub fn delete(&self, _: &mut Thread, args: Args) -> Result<bool> {
        match args.single("path")? {
            Value::Label(label) => bail!("delete() takes a string or a path, not the label {label}"),
            path => disk::remove(&self.resolve(&path)?),
        }
    }

    pub fn rename(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let (from, to) = (self.resolve_inside(&args.required("src")?)?, self.resolve_inside(&args.required("dst")?)?);
        args.finish()?;
        if to.symlink_metadata().is_ok() {
            bail!("cannot rename {} to {}, which exists already", from.display(), to.display());
        }
        to.parent().map_or(Ok(()), disk::create_folder)?;
        fs::rename(&from, &to).map_err(|cause| Error::io("rename", &from, &cause))
    }

    pub fn watch(&self, _: &mut Thread, args: Args) -> Result<()> {
        self.watch_as(args, Input::Contents)
    }

    pub fn watch_tree(&self, _: &mut Thread, args: Args) -> Result<()> {
        self.watch_as(args, Input::WatchedTree)
    }

    fn watch_as(&self, args: Args, input: fn(PathBuf) -> Input) -> Result<()> {
        let path = self.resolve(&args.single("path")?)?;
        if path.starts_with(&self.folder) {
            bail!("cannot watch {}, which is in the working directory", path.display());
        }
        self.depend_on(input(path));
        Ok(())
    }
}
