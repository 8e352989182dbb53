//! Which files a compile read, by its `.d` file, and whether it was entitled to them.

use std::fs;
use std::path::Path;

use braze_core::{Error, Name, NameSet, Result, error, name, paths};
use braze_graph::{Action, HeaderScan};
use rustc_hash::FxHashSet;

use crate::build::Build;

#[derive(Default)]
pub struct Inclusions {
    /// Declared inputs, and headers of the toolchain.
    pub allowed: Vec<Name>,
    pub undeclared: Vec<Name>,
}

impl Inclusions {
    /// `root` is where the compiler ran.
    pub fn read(build: &Build, action: &Action, scan: &HeaderScan, root: &Path) -> Result<Self> {
        let path = build.layout.execution_root.join(scan.dependency_file.path());
        let text = fs::read(&path).map_err(|cause| Error::io("read the compiler's list of headers", &path, &cause))?;
        let mut declared = NameSet::default();
        action.inputs.visit_unseen(&mut FxHashSet::default(), |input| _ = declared.insert(input.path()));
        let is_declared = |path: &str| {
            let mut enclosing =
                std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(folder, _)| folder));
            enclosing.any(|path| Name::from_existing(path).is_some_and(|path| declared.contains(&path)))
        };
        let own_places = [root, &build.layout.execution_root, Path::new("/proc/self/cwd")].map(Path::to_string_lossy);
        let builtin: Vec<_> = scan.builtin_include_dirs.iter().map(|folder| paths::normalize(folder)).collect();
        let real_builtin =
            std::cell::LazyCell::new(|| builtin.iter().filter_map(|folder| real(build, folder)).collect::<Vec<_>>());
        let is_under =
            |path: &str, folders: &[String]| folders.iter().any(|folder| paths::strip_folder(path, folder).is_some());
        let real_declared = std::cell::LazyCell::new(|| {
            declared
                .iter()
                .filter_map(|&input| Some((real(build, &input)?, input)))
                .collect::<rustc_hash::FxHashMap<_, _>>()
        });

        let (mut inclusions, mut seen) = (Self::default(), NameSet::default());
        for written in prerequisites(&String::from_utf8_lossy(&text)) {
            let written = own_places.iter().find_map(|place| paths::strip_folder(&written, place)).unwrap_or(&written);
            let path = paths::normalize(written);
            // Past a link, `..` does not undo the segment before it. So such a path is kept as the compiler wrote it.
            let found = if is_declared(&path) {
                Some(name(&path))
            } else if is_under(&path, &builtin) {
                Some(name(if written.starts_with('/') { written } else { &path }))
            } else {
                // A compiler reached through links may know its own folders, and even our files, by other names.
                real(build, written).filter(|_| written.starts_with('/')).and_then(|real| {
                    match is_under(&real, &real_builtin) {
                        true => Some(name(written)),
                        false => real_declared.get(&real).copied(),
                    }
                })
            };
            let (list, path) = match found {
                Some(path) => (&mut inclusions.allowed, path),
                None => (&mut inclusions.undeclared, name(&path)),
            };
            list.extend(seen.insert(path).then_some(path));
        }
        Ok(inclusions)
    }

    pub fn objection(&self, action: &Action) -> Option<Error> {
        let first = self.undeclared.first()?;
        let source = action.inputs.any_element().map_or("", |source| source.root_relative());
        let listed: String = self.undeclared.iter().map(|path| format!("\n  '{path}'")).collect();
        let hint = match first.starts_with('/') {
            true => {
                "if the compiler has changed, run 'braze clean --expunge'; else add the folder to the toolchain's cxx_builtin_include_directories"
            }
            false => "add each file to this rule's srcs or hdrs, or depend on the library that has it",
        };
        let rule = action.owner.label;
        Some(error!("undeclared inclusion(s) in rule '{rule}':\nthis rule is missing dependency declarations for the following files included by '{source}':{listed}").with_hint(hint))
    }
}

fn real(build: &Build, path: &str) -> Option<String> {
    build.layout.execution_root.join(path).canonicalize().ok()?.into_os_string().into_string().ok()
}

/// The words to the right of the colons in a fragment of a makefile.
fn prerequisites(text: &str) -> Vec<String> {
    let (mut found, mut word, mut past_colon) = (Vec::new(), String::new(), false);
    let mut chars = text.chars().chain(['\n']).filter(|&c| c != '\r').peekable();
    while let Some(c) = chars.next() {
        match (c, chars.peek().copied()) {
            ('\\', Some(' ' | '#' | ':')) | ('$', Some('$')) => word.extend(chars.next()),
            (':', Some(' ' | '\t' | '\n' | '\\')) if !past_colon => {
                word.clear();
                past_colon = true;
            }
            ('\\', Some('\n')) | (' ' | '\t' | '\n', _) => {
                found.extend(Some(std::mem::take(&mut word)).filter(|word| past_colon && !word.is_empty()));
                past_colon &= c != '\n';
                chars.next_if(|_| c == '\\');
            }
            _ => word.push(c),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_continuations_and_phony_targets_are_understood() {
        let text = "out\\ dir/a.o: a.cc \\\r\n  with\\ space.h cost$$.h \\#x.h c:d.h\\\n last.h\n\nwith\\ space.h:\n";
        assert_eq!(super::prerequisites(text), ["a.cc", "with space.h", "cost$.h", "#x.h", "c:d.h", "last.h"]);
    }
}
