//! Which form of each library a link takes.

use std::sync::Arc;

use braze_core::{Artifact, Name, Result, error, name};
use braze_graph::Trees;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::features::Variable;
use crate::files::FileKind;
use crate::{Library, LinkerInput, Shared, SharedObject};

/// One entry of the variable `libraries_to_link`, or several.
pub(super) enum Item {
    Object(Artifact),
    /// The members of an archive, which then need not be built.
    Members {
        objects: Arc<[Artifact]>,
        whole: bool,
    },
    Archive {
        file: Artifact,
        whole: bool,
    },
    Shared(Artifact),
}

impl Item {
    pub(super) fn object(file: Artifact) -> Self {
        if file.is_tree() { Self::Members { objects: Arc::new([file]), whole: true } } else { Self::Object(file) }
    }

    pub(super) fn runtime(file: Artifact) -> Self {
        match FileKind::of(file) {
            FileKind::SharedLibrary => Self::Shared(file),
            _ => Self::Archive { file, whole: false },
        }
    }

    pub(super) fn files(&self) -> &[Artifact] {
        match self {
            Self::Members { objects, .. } => objects,
            Self::Object(file) | Self::Archive { file, .. } | Self::Shared(file) => std::slice::from_ref(file),
        }
    }

    pub(super) fn describe(&self, trees: &dyn Trees, entries: &mut Vec<Variable>) {
        match self {
            Self::Object(file) => entries.push(named(name!("object_file"), file.path(), *file, false)),
            Self::Archive { file, whole } => entries.push(named(name!("static_library"), file.path(), *file, *whole)),
            Self::Shared(file) => entries.push(describe_shared(*file)),
            Self::Members { objects, whole } => {
                let inside = |file: &Artifact| {
                    file.is_tree().then(|| trees.files(*file)).flatten().unwrap_or_else(|| vec![*file])
                };
                let members = objects.iter().flat_map(inside);
                if *whole {
                    entries.extend(members.map(|file| named(name!("object_file"), file.path(), file, true)));
                } else if !objects.is_empty() {
                    entries.push(Variable::Record(Arc::new([
                        (name!("type"), name!("object_file_group").into()),
                        (name!("is_whole_archive"), false.into()),
                        (name!("object_files"), members.map(Artifact::path).collect::<Vec<_>>().into()),
                    ])));
                }
            }
        }
    }
}

fn named(kind: Name, text: Name, file: Artifact, whole: bool) -> Variable {
    Variable::Record(Arc::new([
        (name!("type"), kind.into()),
        (name!("is_whole_archive"), whole.into()),
        (name!("name"), text.into()),
        (name!("path"), file.into()),
    ]))
}

/// `libNAME.so` is found with `-lNAME`, any other shared object by its whole name, and the rest by path.
fn describe_shared(file: Artifact) -> Variable {
    let whole_name = file.basename();
    let short_name =
        whole_name.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".so").or(rest.strip_suffix(".dylib")));
    match (short_name, FileKind::of(file)) {
        (Some(short_name), _) => named(name!("dynamic_library"), name(short_name), file, false),
        (None, FileKind::SharedLibrary) => named(name!("versioned_dynamic_library"), name(whole_name), file, false),
        (None, _) => named(name!("interface_library"), file.path(), file, false),
    }
}

pub(super) struct Choice {
    pub(super) statically: bool,
    pub(super) supports_dynamic: bool,
    pub(super) prefers_pic: bool,
    pub(super) whole_archives: bool,
    /// Whether the linker understands `--start-lib`.
    pub(super) by_members: bool,
}

impl Choice {
    pub(super) fn add_libraries(&self, deps: &[Shared<LinkerInput>], items: &mut Vec<Item>) -> Result<()> {
        let mut seen = FxHashSet::default();
        let mut shared_objects = FxHashMap::default();
        for library in deps.iter().flat_map(|input| &input.libraries) {
            let shared = library.interface.or(library.dynamic);
            let wants_archive = self.statically || shared.is_none() || !self.supports_dynamic;
            match (self.archive(library).filter(|_| wants_archive), shared) {
                (Some((file, item)), _) if seen.insert((file, library.alwayslink)) => items.push(item),
                (None, Some(shared)) if seen.insert((shared.file, false)) => {
                    check_one_configuration(&mut shared_objects, shared)?;
                    items.push(Item::Shared(shared.file));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn archive(&self, library: &Library) -> Option<(Artifact, Item)> {
        let pic = if library.archives[self.prefers_pic].is_some() { self.prefers_pic } else { !self.prefers_pic };
        let (file, whole) = (library.archives[pic]?, library.alwayslink || self.whole_archives);
        let members = library.objects[pic].clone().filter(|_| self.by_members);
        Some((file, members.map_or(Item::Archive { file, whole }, |objects| Item::Members { objects, whole })))
    }
}

fn check_one_configuration(known: &mut FxHashMap<&'static str, Artifact>, shared: SharedObject) -> Result<()> {
    let file = shared.resolved();
    match known.insert(file.root_relative(), file) {
        Some(other) if other != file => {
            Err(error!("the same shared library is linked in two configurations: {other} and {file}")
                .with_hint("link it statically, or make both paths to it use the same transitions"))
        }
        _ => Ok(()),
    }
}
