//! Runfiles as Starlark sees them.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, Order, Result, error, name};
use braze_graph::Runfiles;
use braze_starlark::{AnyDepset, Args, Object, Thread, Value, fields, methods};
use indexmap::IndexMap;

pub struct RunfilesValue(pub Runfiles);

impl RunfilesValue {
    fn merge(&self, _: &mut Thread, args: Args) -> Result<Self> {
        Ok(Self(Runfiles::merge([&self.0, &args.single::<Arc<Self>>("other")?.0])))
    }

    fn merge_all(&self, _: &mut Thread, args: Args) -> Result<Self> {
        let others: Vec<Arc<Self>> = args.single("other")?;
        Ok(Self(Runfiles::merge(std::iter::once(&self.0).chain(others.iter().map(|other| &other.0)))))
    }
}

impl Object for RunfilesValue {
    fn type_name(&self) -> &'static str {
        "runfiles"
    }

    fields! { this;
        files => Depset::new(Order::Postorder, Vec::new(), vec![this.0.files.clone()]),
        symlinks => symlink_entries(&this.0.symlinks)?,
        root_symlinks => symlink_entries(&this.0.root_symlinks)?,
        empty_filenames => this.0.empty_files().iter().map(|path| name(path)).collect::<Depset<Name>>(),
    }

    methods!(merge, merge_all);
}

#[derive(PartialEq)]
struct SymlinkEntry {
    path: Name,
    target: Artifact,
}

fn symlink_entries(links: &Depset<(Name, Artifact)>) -> Result<AnyDepset> {
    let entries = links.to_vec().into_iter().map(|(path, target)| SymlinkEntry { path, target }.into());
    AnyDepset::new(Order::Default, entries.collect(), Vec::new())
}

impl Object for SymlinkEntry {
    fn type_name(&self) -> &'static str {
        "SymlinkEntry"
    }

    fields! { this;
        path => this.path,
        target_file => this.target,
    }

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn hash_code(&self) -> Option<u64> {
        Some(self.path.precomputed_hash())
    }
}

/// Reads links given as a dict from path to file, or as a depset of `SymlinkEntry`.
pub fn symlinks_from(value: Option<Value>, parameter: &str) -> Result<Depset<(Name, Artifact)>> {
    let links: Vec<(Name, Artifact)> = match value {
        None => Vec::new(),
        Some(Value::Depset(entries)) => Value::from(entries.to_vec())
            .unpack::<Vec<Arc<SymlinkEntry>>>(parameter)?
            .iter()
            .map(|entry| (entry.path, entry.target))
            .collect(),
        Some(dict) => dict.unpack::<IndexMap<Name, Artifact>>(parameter)?.into_iter().collect(),
    };
    let relative = |(path, target): (Name, Artifact)| {
        if path.starts_with('/') {
            Err(error!("{parameter} must have relative paths, but has '{path}'"))
        } else {
            Ok((name(&braze_core::paths::normalize(&path)), target))
        }
    };
    links.into_iter().map(relative).collect()
}
