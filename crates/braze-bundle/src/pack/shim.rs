//! A small library that stands in for `dlopen`, and leads the names of a bundle's libraries to its own files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::{Digest, Error, Result, bail};
use braze_elf::edit::{SearchPathKind, edit_file};
use braze_elf::loader::Object;
use braze_elf::{Fault, InFile};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use crate::base::Base;
use crate::names::library_stem;

const TEMPLATE: &str = include_str!("shim.c");

#[derive(Debug, Deserialize)]
pub struct Shim {
    pub soname: String,
    /// What replaces `dlopen`.
    pub function: String,
    /// The names that are asked for, and the files that they lead to, from the shim's directory.
    pub redirects: BTreeMap<String, String>,
}

impl Shim {
    /// A shim with names of its own, so that two bundles can share a process.
    pub(super) fn unique(redirects: BTreeMap<String, String>) -> Shim {
        let table: String = redirects.iter().map(|(name, file)| format!("{name} {file}\n")).collect();
        let mark = &Digest::of(table).to_string()[..8];
        Shim { soname: format!("libbraze_shim_{mark}.so"), function: format!("braze_{mark}_dlopen"), redirects }
    }

    /// Adds the libraries among `files`, which will lie beside the shim under their SONAMEs.
    pub fn add_libraries(&mut self, files: &[PathBuf]) -> Result<()> {
        let mut names = Vec::new();
        let entries = files.iter().flat_map(|file| WalkDir::new(file).sort_by_file_name()).flatten();
        for file in entries.map(DirEntry::into_path).filter(|file| library_stem(&file_name(file)).is_some()) {
            match Object::open(&file) {
                // Development packages have linker scripts under such names.
                Err(Fault::NotElf(_)) => {}
                object => names.push(object.in_file(&file)?.soname.unwrap_or_else(|| file_name(&file))),
            }
        }
        for (name, file) in redirects(names.iter().map(|name| (name.as_str(), name.as_str()))) {
            self.redirects.entry(name).or_insert(file);
        }
        Ok(())
    }

    pub fn write_source(&self, output: &Path) -> Result<()> {
        let is_word = self.function.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_word || !self.function.starts_with(|first: char| !first.is_ascii_digit()) || self.function == "dlopen" {
            bail!("'{}' cannot be the name of the function that replaces dlopen", self.function);
        }
        let rows =
            self.redirects.iter().map(|(name, file)| format!("    {{{}, {}}},\n", c_string(name), c_string(file)));
        let source = TEMPLATE
            .replace("SHIM_FUNCTION", &self.function)
            .replace("    /* REDIRECTS */\n", &rows.collect::<String>());
        std::fs::write(output, source).map_err(|cause| Error::io("write", output, &cause))
    }

    /// Names the compiled shim, and frees it from the versions of the glibc that it was linked against.
    ///
    /// Otherwise the few old functions that it calls would raise the whole bundle's floor to that glibc.
    pub fn finish(&self, compiled: &Path, output: &Path) -> Result<()> {
        edit_file(compiled, output, |editor| {
            let needed = editor.original().dynamic()?.map_or(Ok(Vec::new()), |dynamic| dynamic.needed())?;
            let editor = editor.dynamic()?;
            editor.set_soname(self.soname.as_bytes());
            editor.set_search_path(b"$ORIGIN", SearchPathKind::Rpath);
            let is_base = |name: &&&[u8]| Base::default().contains(&String::from_utf8_lossy(name));
            needed.iter().filter(is_base).for_each(|name| editor.remove_needed(name));
            ["libc.so.6", "libdl.so.2"].iter().for_each(|name| editor.add_needed(name.as_bytes()));
            Ok(())
        })?;
        Ok(())
    }
}

/// Leads each library's SONAME, file name and unversioned name to its file. Of two majors, the first gets the last.
pub(super) fn redirects<'a>(libraries: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeMap<String, String> {
    let mut table = BTreeMap::new();
    for (soname, file) in libraries.filter(|(soname, _)| Base::default().allows_copy(soname)) {
        table.extend([soname, file].map(|name| (name.to_owned(), file.to_owned())));
        if let Some(stem) = library_stem(soname) {
            table.entry(format!("{stem}.so")).or_insert_with(|| file.to_owned());
        }
    }
    table
}

fn c_string(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._+-/".contains(&byte);
    let escaped =
        text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("\\{byte:03o}") });
    format!("\"{}\"", escaped.collect::<String>())
}
