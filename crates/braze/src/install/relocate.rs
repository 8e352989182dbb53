//! Makes an installed file independent of the build that made it.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use braze_core::{paths, report};
use braze_elf::Fault;
use braze_elf::edit::{SearchPathKind, edit_file};
use braze_elf::read::consts::{DT_RPATH, DT_RUNPATH, DT_SONAME};
use braze_elf::read::{Dynamic, Elf, Mapped, lossy};

/// `None` for anything but a well-formed, dynamically linked ELF file.
fn with_dynamic<T>(path: &Path, read: impl FnOnce(&Dynamic) -> Result<T, Fault>) -> Option<T> {
    let file = Mapped::open(path).ok()?;
    read(&Elf::parse(&file).ok()?.dynamic().ok()??).ok()
}

pub fn soname(library: &Path) -> Option<String> {
    with_dynamic(library, |dynamic| Ok(dynamic.text_of(DT_SONAME)?.map(lossy)))?
}

pub fn can_run(path: &Path) -> bool {
    Mapped::open(path).is_ok_and(|file| file.starts_with(b"#!") || Elf::parse(&file).is_ok())
}

/// Takes the build's folders out of the search path, and adds the prefix's if it holds one of the needed `libraries`.
pub fn point_at_libdir(
    path: &Path,
    way_to_libdir: &str,
    libraries: &BTreeSet<&str>,
    build_folders: &[&Path],
) -> io::Result<()> {
    let Some((kind, old, needs_libdir)) = with_dynamic(path, |dynamic| {
        let (runpath, rpath) = (dynamic.text_of(DT_RUNPATH)?, dynamic.text_of(DT_RPATH)?);
        let kind = if runpath.is_none() && rpath.is_some() { SearchPathKind::Rpath } else { SearchPathKind::Runpath };
        let needs_libdir = dynamic.needed()?.into_iter().any(|needed| libraries.contains(&*lossy(needed)));
        Ok((kind, lossy(runpath.or(rpath).unwrap_or_default()), needs_libdir))
    }) else {
        return Ok(());
    };
    let libdir = paths::join("$ORIGIN", way_to_libdir);
    let is_of_build = |entry: &str| {
        [super::SOLIB, ".runfiles", "bazel-out/"].iter().any(|part| entry.contains(part))
            || build_folders.iter().any(|folder| Path::new(entry).starts_with(folder))
    };
    let mut entries: Vec<&str> = old.split(':').filter(|entry| !entry.is_empty() && !is_of_build(entry)).collect();
    if needs_libdir && !entries.contains(&libdir.as_str()) {
        entries.insert(0, &libdir);
    }
    let new = entries.join(":");
    if new == old {
        return Ok(());
    }
    let edited = edit_file(path, path, |editor| {
        match new.as_bytes() {
            [] => editor.dynamic()?.remove_search_path(),
            new => editor.dynamic()?.set_search_path(new, kind),
        }
        Ok(())
    });
    edited.map(drop).map_err(|error| io::Error::other(error.fault))
}

pub fn warn_of_mentions(path: &Path, build_folders: &[&Path]) {
    let Some(file) = Mapped::open(path).ok().filter(|_| !path.is_symlink()) else { return };
    let is_mentioned =
        |folder: &&&Path| memchr::memmem::find(&file, folder.join("").as_os_str().as_encoded_bytes()).is_some();
    if let Some(folder) = build_folders.iter().find(is_mentioned) {
        report::warning(format_args!("{} mentions {}, and may not work without it", path.display(), folder.display()));
    }
}
