//! Target patterns: `//a:b`, `:all`, `a/...`, `-//a/b/...`, `@repo//...:*`, `path/to/file`.

use braze_core::observed::PathKind;
use braze_core::{
    Error, Label, Name, PackageId, RepoMapping, RepoSyntax, Result, bail, check_package_name, check_target_name, error,
    name, paths, report, sibling_layout,
};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::listing::{self, LinkTrail};
use crate::locate::ancestors;
use crate::{Loader, PackageSpec, Target};

/// A folder that holds this file has no links worth following.
const NO_LINKS_MARKER: &str = "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TargetPattern {
    /// As it was written, without the minus.
    pub text: Name,
    pub is_negative: bool,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Single(Label),
    /// It has no colon, so the package is the longest part of the path that is one.
    Path(PackageId),
    /// The label's name is `all`, `*` or `all-targets`.
    InPackage(Label),
    Beneath {
        top: PackageId,
        rules_only: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Match {
    pub target: &'static Target,
    /// A pattern named it, rather than a wildcard. Only wildcards leave out what is manual or incompatible.
    pub is_explicit: bool,
}

#[derive(Default)]
pub struct Matches {
    /// Each once, in the order of the patterns; a wildcard gives a package's by name, after those of its subpackages.
    pub targets: Vec<Match>,
    /// Each once. With `--keep_going` the targets can still be used.
    pub errors: Vec<Error>,
}

impl Matches {
    pub fn into_result(self) -> Result<Vec<Match>> {
        self.errors.into_iter().next().map_or(Ok(self.targets), Err)
    }
}

impl TargetPattern {
    /// `base` is the working directory, or the package of the file that holds the pattern.
    pub fn parse(text: &str, base: PackageId, mapping: &RepoMapping) -> Result<Self> {
        let positive = text.strip_prefix('-').unwrap_or(text);
        let kind = Kind::parse(positive, base, mapping)
            .map_err(|problem| error!("invalid target pattern '{}': {problem}", text.escape_debug()))?;
        Ok(Self { text: name(positive), is_negative: positive.len() < text.len(), kind })
    }

    /// The target that it names, if that is known without loading anything.
    pub fn as_label(&self) -> Option<Label> {
        if let Kind::Single(label) = self.kind { Some(label) } else { None }
    }

    pub fn repo(&self) -> Name {
        match self.kind {
            Kind::Single(label) | Kind::InPackage(label) => label.repo,
            Kind::Path(path) | Kind::Beneath { top: path, .. } => path.repo,
        }
    }
}

impl Kind {
    fn parse(text: &str, base: PackageId, mapping: &RepoMapping) -> Result<Self, &'static str> {
        if text.is_empty() {
            return Err("it is empty");
        }
        let (written_repo, rest) = RepoSyntax::split(text)?;
        let repo = written_repo.resolve(base.repo, mapping);
        if rest.is_empty() {
            let target = text.trim_start_matches('@');
            return check_target_name(target).map(|()| Self::Single(Label::new(repo, "", target)));
        }
        let absolute = rest.strip_prefix("//");
        let rest = absolute.unwrap_or(rest);
        let (folder, target) = rest.split_once(':').map_or((rest, None), |(folder, target)| (folder, Some(target)));
        let folder = match absolute {
            Some(_) => folder.to_owned(),
            None if folder.starts_with('/') => return Err("an absolute pattern starts with two slashes"),
            None => paths::normalize(&paths::join(&base.path, folder)),
        };
        let beneath = if folder == "..." { Some("") } else { folder.strip_suffix("/...") };
        check_package_name(beneath.unwrap_or(&folder))?;
        let package = PackageId::new(repo, beneath.unwrap_or(&folder));
        Ok(match (beneath, target) {
            (Some(_), None | Some("all")) => Self::Beneath { top: package, rules_only: true },
            (Some(_), Some("*" | "all-targets")) => Self::Beneath { top: package, rules_only: false },
            (Some(_), Some(_)) => return Err("'...' can only be used with the wildcards :all, :* and :all-targets"),
            (None, Some(wildcard @ ("all" | "*" | "all-targets"))) => Self::InPackage(package.label(wildcard)),
            (None, None) if absolute.is_none() && !folder.is_empty() => Self::Path(package),
            (None, target) => {
                let target = target.unwrap_or(paths::basename(&folder));
                check_target_name(target)?;
                Self::Single(package.label(target))
            }
        })
    }
}

impl Loader {
    /// The targets that the patterns select; a negative pattern takes away from those before it.
    pub fn expand(&'static self, patterns: &[TargetPattern]) -> Matches {
        for pattern in patterns.iter().skip(1) {
            if let Kind::Single(label) | Kind::InPackage(label) = pattern.kind {
                self.prefetch_package(label.package_id());
            }
        }
        let mut selected: IndexMap<Label, Match, FxBuildHasher> = IndexMap::default();
        let mut errors = indexmap::IndexSet::new();
        for (index, pattern) in patterns.iter().enumerate() {
            if let (true, Kind::Beneath { top, rules_only }) = (pattern.is_negative, pattern.kind) {
                let is_beneath = |label: &Label| PackageSpec::Beneath(top).contains(label.package_id());
                selected.retain(|label, found| !is_beneath(label) || (rules_only && found.target.rule().is_none()));
                continue;
            }
            let mut matches = Matches::default();
            if let Err(error) = self.add_matches(pattern.kind, &patterns[index + 1..], &mut matches) {
                matches.errors.push(error);
            }
            errors.extend(matches.errors);
            if pattern.is_negative {
                let removed: rustc_hash::FxHashSet<_> = matches.targets.iter().map(|it| it.target.label).collect();
                selected.retain(|label, _| !removed.contains(label));
                continue;
            }
            for found in matches.targets {
                selected.entry(found.target.label).or_insert(found).is_explicit |= found.is_explicit;
            }
        }
        Matches { targets: selected.into_values().collect(), errors: errors.into_iter().collect() }
    }

    fn add_matches(&'static self, kind: Kind, later: &[TargetPattern], matches: &mut Matches) -> Result<()> {
        let explicit = |target| Match { target, is_explicit: true };
        match kind {
            Kind::Single(label) => matches.targets.push(explicit(self.target(label)?)),
            Kind::Path(path) => matches.targets.push(explicit(self.target(self.label_of_path(path)?)?)),
            Kind::InPackage(label) => match self.package(label.package_id())?.find(label.name) {
                Some(target) => {
                    report::info(format_args!(
                        "The target pattern '{label}' is ambiguous; taking the target of that name"
                    ));
                    matches.targets.push(explicit(target));
                }
                None => self.add_package(label.package_id(), label.name == "all", matches)?,
            },
            Kind::Beneath { top, rules_only } => {
                // What is taken away again need not even load.
                let taken_away = |pattern: &TargetPattern| match pattern.kind {
                    Kind::Beneath { top, rules_only: only } if pattern.is_negative && (rules_only || !only) => {
                        Some(top)
                    }
                    _ => None,
                };
                let skipped: Vec<_> = later.iter().filter_map(taken_away).map(PackageSpec::Beneath).collect();
                let mut packages = Vec::new();
                self.find_packages(top, &skipped, &LinkTrail::default(), &mut packages, &mut matches.errors)?;
                let repo = self.repo_files(top.repo)?;
                if packages.is_empty() && skipped.is_empty() && matches.errors.is_empty() && !repo.ignores(&top.path) {
                    let folder = repo.folder(&top.path);
                    let hint = format!("there is no BUILD file in or below {}", folder.display());
                    return Err(error!("no targets found beneath '{}'", top.path).with_hint(hint));
                }
                for package in packages {
                    let added = self.add_package(package, rules_only, matches);
                    matches.errors.extend(added.err());
                }
            }
        }
        Ok(())
    }

    fn add_package(&'static self, id: PackageId, rules_only: bool, matches: &mut Matches) -> Result<()> {
        let first = matches.targets.len();
        let targets = self.package(id)?.targets().filter(|target| !rules_only || target.rule().is_some());
        matches.targets.extend(targets.map(|target| Match { target, is_explicit: false }));
        matches.targets[first..].sort_unstable_by_key(|found| found.target.label.name);
        Ok(())
    }

    fn label_of_path(&'static self, whole: PackageId) -> Result<Label> {
        for folder in ancestors(&whole.path).chain([""]) {
            let package = PackageId::new(whole.repo, folder);
            if self.is_package(package)? {
                let below = paths::strip_folder(&whole.path, folder).filter(|below| !below.is_empty());
                return Ok(package.label(below.unwrap_or(paths::basename(folder))));
            }
        }
        bail!("couldn't determine target from filename '{}': no folder above it has a BUILD file", whole.path)
    }

    /// Starts to load each package as it is found.
    fn find_packages(
        &'static self,
        top: PackageId,
        skipped: &[PackageSpec],
        trail: &LinkTrail,
        packages: &mut Vec<PackageId>,
        errors: &mut Vec<Error>,
    ) -> Result<()> {
        let repo = self.repo_files(top.repo)?;
        if repo.ignores(&top.path)
            || self.in_nested_repo(top).is_some()
            || skipped.iter().any(|spec| spec.contains(top))
        {
            return Ok(());
        }
        let folder = repo.folder(&top.path);
        let entries = self.listings.get(&folder)?;
        // In the sibling layout the folder `external` may hold packages, but its own name still stands for WORKSPACE.
        let external = crate::build::external_package_id();
        let is_package = self.is_package(top)? && !(top == external && sibling_layout::is_on());
        if is_package {
            self.prefetch_package(top);
        }
        let follows_links = listing::find(entries, NO_LINKS_MARKER).is_none();
        for entry in entries.iter().filter(|entry| entry.kind == PathKind::Directory) {
            let child = PackageId::new(top.repo, paths::join(&top.path, &entry.name).as_str());
            let holds_no_packages = entry.name == ".git" || (child == external && !sibling_layout::is_on());
            if holds_no_packages || check_package_name(&entry.name).is_err() || repo.ignores(&child.path) {
                continue;
            }
            if !entry.is_symlink {
                let outcome = self.find_packages(child, skipped, trail, packages, errors);
                errors.extend(outcome.err());
            } else if follows_links {
                match trail.follow(&folder, &entry.name) {
                    Ok(trail) => {
                        let outcome = self.find_packages(child, skipped, &trail, packages, errors);
                        errors.extend(outcome.err());
                    }
                    // As in Bazel, a loop fails a glob but not a pattern.
                    Err(endless) => report::warning(endless.context(format_args!("skipping '{child}'"))),
                }
            }
        }
        packages.extend(is_package.then_some(top));
        Ok(())
    }
}
