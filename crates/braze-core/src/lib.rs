//! The vocabulary that every other crate shares: labels, files, depsets, digests and diagnostics,
//! and the compute-once machinery that loading and analysis run on.

mod artifact;
mod depset;
mod dialect;
mod digest;
mod error;
pub mod files;
mod label;
mod label_syntax;
pub mod observed;
mod once_map;
pub mod paths;
mod pattern;
pub mod pool;
mod repo_mapping;
pub mod report;
pub mod shell;
pub mod sibling_layout;
mod suggest;
pub mod text;

pub use artifact::{Artifact, ArtifactKind};
pub use depset::{Depset, DepsetBuilder, Order};
pub use dialect::Dialect;
pub use digest::{Digest, Hasher};
pub use error::{Error, ErrorKind, Frame, Location, Result};
pub use label::{Label, LabelParts, PackageId};
pub use label_syntax::{LabelSyntax, RepoSyntax, check_package_name, check_target_name};
pub use once_map::OnceMap;
pub use pattern::Pattern;
pub use repo_mapping::RepoMapping;
pub use suggest::{closest, did_you_mean};

/// An interned string: `Copy`, compared by address, ordered by text and never freed.
pub type Name = ustr::Ustr;
/// A hash map that reuses the hash stored with each [`Name`].
pub type NameMap<V> = ustr::UstrMap<V>;
/// A hash set that reuses the hash stored with each [`Name`].
pub type NameSet = ustr::UstrSet;

pub fn name(text: &str) -> Name {
    Name::from(text)
}

/// A [`Name`] for a literal, interned once however often the expression runs.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        static NAME: ::std::sync::LazyLock<$crate::Name> = ::std::sync::LazyLock::new(|| $crate::Name::from($text));
        *NAME
    }};
}
