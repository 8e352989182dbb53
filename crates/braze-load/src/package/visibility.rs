//! Who may depend on a target.

use std::fmt;
use std::sync::Arc;

use braze_core::{Label, PackageId, RepoSyntax, Result, bail, check_package_name, error, label, paths};

use crate::{LabelContext, Loader, Rule, Target, TargetKind};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    Private,
    /// Package groups, and labels named `__pkg__` or `__subpackages__`.
    Listed(Arc<[Label]>),
}

impl Visibility {
    pub(crate) fn from_labels(labels: &[Label]) -> Result<Self> {
        let is_keyword = |label: &Label| label.package_id() == public().package_id();
        let is_typo = |label: &&Label| {
            is_keyword(label) && !matches!(label.name.as_str(), "public" | "private" | "__pkg__" | "__subpackages__")
        };
        if let Some(typo) = labels.iter().find(is_typo) {
            let error = error!("Invalid visibility label '{typo}'");
            return Err(error.with_hint("did you mean //visibility:public or //visibility:private?"));
        }
        let listed: Arc<[Label]> = labels.iter().copied().filter(|label| *label != private()).collect();
        Ok(match listed {
            _ if listed.contains(&public()) => Self::Public,
            _ if listed.is_empty() => Self::Private,
            _ => Self::Listed(listed),
        })
    }

    /// As it would be written.
    pub fn labels(&self) -> Vec<Label> {
        match self {
            Self::Public => vec![public()],
            Self::Private => vec![private()],
            Self::Listed(labels) => labels.to_vec(),
        }
    }

    /// The package groups that it names.
    pub fn groups(&self) -> impl Iterator<Item = Label> {
        let listed = if let Self::Listed(labels) = self { &labels[..] } else { &[] };
        listed.iter().copied().filter(|label| PackageSpec::from_label(*label).is_none())
    }

    pub(crate) fn extended_to(&self, package: PackageId) -> Self {
        let own = package.label("__pkg__");
        match self {
            Self::Private => Self::Listed([own].into()),
            Self::Listed(labels) if !labels.contains(&own) => Self::Listed([labels, &[own][..]].concat().into()),
            _ => self.clone(),
        }
    }
}

fn public() -> Label {
    label!("", "visibility", "public")
}

fn private() -> Label {
    label!("", "visibility", "private")
}

/// A set of packages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackageSpec {
    Everything,
    Nothing,
    Single(PackageId),
    /// A package and all below it.
    Beneath(PackageId),
}

impl PackageSpec {
    /// Reads `public`, `private`, `//a` or `//a/...`.
    pub(crate) fn parse(text: &str, context: &LabelContext) -> Result<Self> {
        let invalid = |problem: &str| error!("invalid package name '{text}': {problem}");
        let (repo, rest) = match text {
            "public" => return Ok(Self::Everything),
            "private" => return Ok(Self::Nothing),
            _ => RepoSyntax::split(text).map_err(invalid)?,
        };
        let repo = repo.resolve(context.package.repo, context.mapping);
        let path = rest.strip_prefix("//");
        let path = path.ok_or_else(|| invalid("must start with '//', '@', or be 'public' or 'private'"))?;
        let beneath = if path == "..." { Some("") } else { path.strip_suffix("/...") };
        check_package_name(beneath.unwrap_or(path)).map_err(invalid)?;
        let package = PackageId::new(repo, beneath.unwrap_or(path));
        Ok(if beneath.is_some() { Self::Beneath(package) } else { Self::Single(package) })
    }

    fn from_label(label: Label) -> Option<Self> {
        match label.name.as_str() {
            "__pkg__" => Some(Self::Single(label.package_id())),
            "__subpackages__" => Some(Self::Beneath(label.package_id())),
            _ => None,
        }
    }

    pub fn contains(self, package: PackageId) -> bool {
        match self {
            Self::Everything => true,
            Self::Nothing => false,
            Self::Single(only) => only == package,
            Self::Beneath(top) => top.repo == package.repo && paths::strip_folder(&package.path, &top.path).is_some(),
        }
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => f.write_str("public"),
            Self::Nothing => f.write_str("private"),
            Self::Single(package) => write!(f, "{package}"),
            Self::Beneath(top) if top.path.is_empty() => write!(f, "{top}..."),
            Self::Beneath(top) => write!(f, "{top}/..."),
        }
    }
}

#[derive(Default)]
pub struct PackageGroup {
    pub packages: Vec<PackageSpec>,
    /// Those written with `-`. They take nothing away from `includes`.
    pub excluded: Vec<PackageSpec>,
    pub includes: Vec<Label>,
}

impl Loader {
    /// Whether `consumer` may name `target` in an attribute.
    pub fn is_visible(&'static self, target: &Target, consumer: &Rule) -> Result<bool> {
        // A symbolic macro may use what it can see itself, and what its callers can see and have handed to it.
        for package in consumer.macro_packages.iter().rev() {
            if self.is_visible_from(target, *package)? {
                return Ok(true);
            }
        }
        self.is_visible_from(target, consumer.label.package_id())
    }

    pub fn is_visible_from(&'static self, target: &Target, package: PackageId) -> Result<bool> {
        let in_macro = match target.kind {
            TargetKind::Rule(rule) | TargetKind::OutputFile(rule) => rule.macro_packages.last().copied(),
            _ => None,
        };
        let labels = match &target.visibility {
            _ if in_macro.unwrap_or(target.label.package_id()) == package => return Ok(true),
            Visibility::Public => return Ok(true),
            Visibility::Private => return Ok(false),
            Visibility::Listed(labels) => labels,
        };
        if labels.iter().filter_map(|label| PackageSpec::from_label(*label)).any(|spec| spec.contains(package)) {
            return Ok(true);
        }
        let contained = self.groups_contain(target.visibility.groups().collect(), package);
        contained
            .map_err(|error| error.context(format_args!("in the visibility of {}", target.label)).at(target.location))
    }

    /// Whether `package` is in one of these package groups, or in one that they include.
    pub fn groups_contain(&'static self, mut groups: Vec<Label>, package: PackageId) -> Result<bool> {
        let mut next = 0;
        while let Some(label) = groups.get(next).copied() {
            let TargetKind::PackageGroup(group) = &self.target(label)?.kind else {
                bail!("Label '{label}' does not refer to a package group");
            };
            let any = |specs: &[PackageSpec]| specs.iter().any(|spec| spec.contains(package));
            if any(&group.packages) && !any(&group.excluded) {
                return Ok(true);
            }
            for included in &group.includes {
                if !groups.contains(included) {
                    groups.push(*included);
                }
            }
            next += 1;
        }
        Ok(false)
    }
}
