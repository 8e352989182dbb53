//! `VENDOR.bazel`, which says which repositories in `--vendor_dir` are used as they are, and which never.

use std::path::Path;
use std::sync::Arc;

use braze_core::observed::{Observer, PathKind};
use braze_core::{Error, Label, Location, Name, NameSet, RepoMapping, RepoSyntax, Result, bail, error, name};
use braze_starlark::{Args, FileKind, Globals, Thread};
use parking_lot::Mutex;

#[derive(Default)]
pub struct VendorFile {
    pub pinned: NameSet,
    pub ignored: NameSet,
}

impl VendorFile {
    pub fn read(folder: &Path, observer: &Observer, thread: &mut Thread) -> Result<Self> {
        let path = folder.join("VENDOR.bazel");
        if observer.kind(&path) == PathKind::Missing {
            return Ok(Self::default());
        }
        let source = observer.read(&path).map_err(|cause| Error::io("read", &path, &cause))?;
        let program = braze_starlark::parse(Location::whole_file(&path).file, &source, FileKind::Module)?;

        let file = Arc::new(Mutex::new(Self::default()));
        let mut globals = Globals::new();
        let for_pin = file.clone();
        globals.function("pin", move |_: &mut Thread, args: Args| {
            for_pin.lock().pinned.extend(canonical_names(args)?);
            Ok(())
        });
        let for_ignore = file.clone();
        globals.function("ignore", move |_: &mut Thread, args: Args| {
            for_ignore.lock().ignored.extend(canonical_names(args)?);
            Ok(())
        });
        let refuse_load = &mut |_: &_| bail!("VENDOR.bazel may not load anything");
        program.evaluate(thread, Label::new("", "", "VENDOR.bazel"), RepoMapping::identity(), &globals, refuse_load)?;
        Ok(std::mem::take(&mut file.lock()))
    }
}

fn canonical_names(mut args: Args) -> Result<Vec<Name>> {
    let mut names = Vec::new();
    for value in args.rest() {
        let written: String = value.unpack("a repository")?;
        let Ok((RepoSyntax::Canonical(repo), "")) = RepoSyntax::split(&written) else {
            return Err(error!("'{written}' is not the canonical name of a repository")
                .with_hint("write @@ and the name of its folder"));
        };
        names.push(name(repo));
    }
    args.finish()?;
    Ok(names)
}
