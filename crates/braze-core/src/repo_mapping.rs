//! What `@name` means inside one repository.

use crate::{Name, NameMap, name};

const UNKNOWN_PREFIX: &str = "[unknown repo '";

#[derive(Clone, Debug, Default)]
pub struct RepoMapping {
    /// The repository that can see only `entries`; `None` when other names stand for themselves, as in WORKSPACE.
    strict_owner: Option<Name>,
    entries: NameMap<Name>,
    /// `//external` is the repository's own package, as from Bazel 9 on, rather than the one of `bind()`.
    pub has_own_external_package: bool,
}

impl RepoMapping {
    pub fn identity() -> Self {
        Self::default()
    }

    /// Names that are not listed stand for themselves.
    pub fn with_fallback(entries: impl IntoIterator<Item = (Name, Name)>) -> Self {
        Self { strict_owner: None, entries: entries.into_iter().collect(), ..Self::default() }
    }

    /// `owner` sees only the listed names.
    pub fn strict(owner: Name, entries: impl IntoIterator<Item = (Name, Name)>) -> Self {
        Self { strict_owner: Some(owner), entries: entries.into_iter().collect(), ..Self::default() }
    }

    pub fn is_strict(&self) -> bool {
        self.strict_owner.is_some()
    }

    /// The canonical name for `apparent`.
    ///
    /// A label may name a repository that it cannot see as long as nothing uses it, so such a name resolves to a
    /// placeholder that [`RepoMapping::unknown`] recognises.
    pub fn resolve(&self, apparent: Name) -> Name {
        match (self.entries.get(&apparent), self.strict_owner) {
            (Some(canonical), _) => *canonical,
            (None, None) => apparent,
            (None, Some(owner)) => name(&format!("{UNKNOWN_PREFIX}{apparent}' requested from @@{owner}]")),
        }
    }

    /// The apparent name and the asking repository, if `canonical` is a placeholder from [`RepoMapping::resolve`].
    pub fn unknown(canonical: &str) -> Option<(&str, &str)> {
        canonical.strip_prefix(UNKNOWN_PREFIX)?.strip_suffix(']')?.split_once("' requested from @@")
    }

    /// Apparent and canonical names, sorted.
    pub fn entries(&self) -> Vec<(Name, Name)> {
        let mut entries: Vec<_> = self.entries.iter().map(|(apparent, canonical)| (*apparent, *canonical)).collect();
        entries.sort_unstable();
        entries
    }

    /// The first name under which `canonical` is seen here.
    pub fn apparent_name(&self, canonical: Name) -> Option<Name> {
        self.entries.iter().filter(|(_, target)| **target == canonical).map(|(apparent, _)| *apparent).min()
    }
}
