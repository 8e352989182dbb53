//! Labels and places, as the user would write them.

use braze_core::{Dialect, Label, Location, Name, NameMap, PackageId, RepoMapping, name, paths};
use braze_load::{Target, TargetKind};

pub struct Spelling {
    /// What the main repository calls those that it can see; `None` to use canonical names throughout.
    apparent_names: Option<NameMap<Name>>,
    /// The folder that places are given relative to.
    relative_to: Option<String>,
    /// Writes other repositories as `@@name` and the main one without a name, as `genquery` does.
    is_canonical: bool,
}

impl Spelling {
    pub fn new(main_mapping: Option<&RepoMapping>, relative_to: Option<String>) -> Self {
        let inverse =
            |mapping: &RepoMapping| mapping.entries().into_iter().rev().map(|(from, to)| (to, from)).collect();
        Self { apparent_names: main_mapping.map(inverse), relative_to, is_canonical: false }
    }

    /// For a file, which must not depend on what the main repository calls the others.
    pub fn for_output_file(dialect: Dialect, relative_to: String) -> Self {
        Self {
            apparent_names: Some(NameMap::default()),
            relative_to: Some(relative_to),
            is_canonical: dialect.major >= 7,
        }
    }

    pub fn label(&self, label: Label) -> String {
        format!("{}:{}", self.package(label.package_id()), label.name)
    }

    pub fn package(&self, package: PackageId) -> String {
        match self.apparent_names.as_ref().map(|names| names.get(&package.repo)) {
            None => format!("@@{}//{}", package.repo, package.path),
            Some(Some(apparent)) if !package.repo.is_empty() => format!("@{apparent}//{}", package.path),
            Some(_) if self.is_canonical && !package.repo.is_empty() => format!("@@{}//{}", package.repo, package.path),
            Some(_) => package.to_string(),
        }
    }

    /// Where a target is declared; for a source file, its own first line.
    pub fn place(&self, target: &Target) -> Location {
        let mut place = target.location;
        if let TargetKind::SourceFile = target.kind {
            let file = name(&paths::join(paths::dirname(&place.file), &target.label.name));
            place = Location { file, line: 1, column: 1 };
        }
        let below = self.relative_to.as_ref().and_then(|root| paths::strip_folder(place.file.as_str(), root));
        Location { file: below.map_or(place.file, name), ..place }
    }
}

/// The form that needs no repository mapping.
pub fn canonical(label: Label, dialect: Dialect) -> String {
    match label.repo.as_str() {
        repo if dialect.major >= 7 && !repo.is_empty() => format!("@@{repo}//{}:{}", label.package, label.name),
        _ => label.to_string(),
    }
}
