//! The headers that a library's users need, and the names that they are included by.
//!
//! A build offers its headers through many search folders; a prefix has one. So this follows the `#include` lines
//! from the public headers on, and gives each file that it meets the name that it was asked for by.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use braze_cc::CompilationContext;
use braze_core::{Artifact, Error, Name, Result, paths};
use regex::Regex;

use super::manifest::files_at;

/// The groups are a name in quotes and one in angle brackets. A line with neither includes what a macro says.
static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[ \t]*#[ \t]*include(?:_next)?\b[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>)?"#).expect("it is valid")
});

pub fn public(context: &CompilationContext) -> Vec<Artifact> {
    [&context.direct_public_headers[..], &context.direct_textual_headers].concat()
}

struct Search<'a> {
    root: &'a Path,
    folders: Vec<Name>,
    /// Paths under the execution root.
    declared: BTreeSet<String>,
}

/// Each name under `include`, with the file that belongs there.
pub fn with_names(context: &CompilationContext, root: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let lists = [&context.quote_includes, &context.includes, &context.system_includes, &context.external_includes];
    let folders = lists.into_iter().flat_map(|list| list.to_vec()).collect();
    let search = Search { root, folders, declared: expand(&context.headers.to_vec(), root)? };
    let mut pending = search.by_shortest_name(&expand(&public(context), root)?);
    let (mut found, mut has_taken_all) = (BTreeMap::new(), false);
    while let Some((name, path)) = pending.pop() {
        let file = root.join(&path);
        if found.contains_key(&name) {
            continue;
        }
        let contents = fs::read(&file).map_err(|cause| Error::io("read", &file, &cause))?;
        for line in INCLUDE.captures_iter(&String::from_utf8_lossy(&contents)) {
            if let Some(written) = line.get(1).or(line.get(2)) {
                pending.extend(search.resolve(written.as_str(), line.get(1).map(|_| (&*name, &*path))));
            } else if !has_taken_all {
                // A macro may name any of the headers.
                has_taken_all = true;
                pending.extend(search.by_shortest_name(&search.declared));
            }
        }
        found.insert(name, file);
    }
    Ok(found)
}

/// A generated directory stands for the files in it.
fn expand(headers: &[Artifact], root: &Path) -> Result<BTreeSet<String>> {
    let mut expanded = BTreeSet::new();
    for header in headers.iter().filter(|header| header.extension() != "cppmap") {
        expanded
            .extend(files_at(&root.join(header.path()))?.iter().map(|(below, _)| paths::join(&header.path(), below)));
    }
    Ok(expanded)
}

impl Search<'_> {
    /// `includer` is the name and path of the file whose own folder is searched first.
    fn resolve(&self, written: &str, includer: Option<(&str, &str)>) -> Option<(String, String)> {
        let within = |folder: &str| paths::normalize(&paths::join(folder, written));
        let beside = includer.map(|(name, path)| (within(paths::dirname(name)), within(paths::dirname(path))));
        let searched = self.folders.iter().map(|folder| (within(""), within(folder)));
        beside.into_iter().chain(searched).find(|(_, path)| self.declared.contains(path))
    }

    /// A header that `include_prefix` or `strip_include_prefix` renames is known only by its new name.
    fn by_shortest_name(&self, headers: &BTreeSet<String>) -> Vec<(String, String)> {
        let is_renamed = |path: &&String| path.contains("/_virtual_includes/");
        let real = |path: &String| self.root.join(path).canonicalize().ok();
        let originals: BTreeSet<PathBuf> = headers.iter().filter(is_renamed).filter_map(real).collect();
        let named = |path: &String| {
            let names = self.folders.iter().filter_map(|folder| paths::strip_folder(path, folder));
            (names.min_by_key(|name| name.len()).unwrap_or(path).to_owned(), path.clone())
        };
        let is_kept = |path: &&String| is_renamed(path) || real(path).is_none_or(|real| !originals.contains(&real));
        headers.iter().filter(is_kept).map(named).collect()
    }
}
