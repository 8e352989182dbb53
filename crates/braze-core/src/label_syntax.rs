//! The text of a label, before its repository and package are resolved.

use crate::{Name, RepoMapping, Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepoSyntax<'a> {
    /// No repository is written.
    Current,
    /// `@name`, which goes through a repository mapping.
    Apparent(&'a str),
    /// `@@name`.
    Canonical(&'a str),
}

impl<'a> RepoSyntax<'a> {
    /// Splits off a leading `@name` or `@@name`; the rest is empty or starts with `//`.
    pub fn split(text: &'a str) -> Result<(Self, &'a str), &'static str> {
        let Some(after_sigil) = text.strip_prefix('@') else { return Ok((Self::Current, text)) };
        let (written, rest) = after_sigil.split_at(after_sigil.find("//").unwrap_or(after_sigil.len()));
        let repo = written.strip_prefix('@').map_or(Self::Apparent(written), Self::Canonical);
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.+~".contains(c);
        if !repo.name().chars().all(allowed) || matches!(repo.name(), "." | "..") {
            return Err("repository names may contain only letters, digits and '-', '_', '.', '+', '~'");
        }
        Ok((repo, rest))
    }

    /// The canonical name, where no repository stands for `current`.
    pub fn resolve(self, current: Name, mapping: &RepoMapping) -> Name {
        match self {
            Self::Current => current,
            Self::Apparent(repo) => mapping.resolve(Name::from(repo)),
            Self::Canonical(repo) => Name::from(repo),
        }
    }

    fn name(self) -> &'a str {
        match self {
            Self::Current => "",
            Self::Apparent(name) | Self::Canonical(name) => name,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LabelSyntax<'a> {
    pub repo: RepoSyntax<'a>,
    /// `None` in a relative label.
    pub package: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> LabelSyntax<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        Self::split(text).map_err(|problem| error!("invalid label '{}': {problem}", text.escape_debug()))
    }

    fn split(text: &'a str) -> Result<Self, &'static str> {
        let (repo, rest) = RepoSyntax::split(text)?;
        let (package, name) = if let Some(absolute) = rest.strip_prefix("//") {
            let (package, name) = absolute.split_once(':').unwrap_or((absolute, crate::paths::basename(absolute)));
            check_package_name(package)?;
            (Some(package), name)
        } else if repo != RepoSyntax::Current {
            (Some(""), repo.name())
        } else if let Some(name) = rest.strip_prefix(':') {
            (None, name)
        } else if rest.contains(':') {
            return Err("a label with a package must start with '//' or '@'");
        } else {
            (None, rest)
        };
        // Old BUILD files name a data directory as `dir/.`.
        let name = name.strip_suffix("/.").unwrap_or(name);
        check_target_name(name)?;
        Ok(Self { repo, package, name })
    }
}

pub fn check_package_name(package: &str) -> Result<(), &'static str> {
    if package.is_empty() {
        return Ok(());
    }
    if package.starts_with('/') || package.ends_with('/') {
        return Err("package names may not start or end with '/'");
    }
    if package.bytes().any(|byte| byte.is_ascii_control() || matches!(byte, b':' | b'\\')) {
        return Err("package names may not contain ':', '\\' or control characters");
    }
    if package.split('/').any(|segment| segment.bytes().all(|byte| byte == b'.')) {
        return Err("package names may not contain '//' or a component that is only dots");
    }
    Ok(())
}

pub fn check_target_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() {
        return Err("empty target name");
    }
    for byte in name.bytes() {
        match byte {
            b':' => return Err("target names may not contain ':'"),
            b'\\' => return Err("target names may not contain '\\'"),
            _ if byte.is_ascii_control() => return Err("target names may not contain control characters"),
            _ => {}
        }
    }
    name.split('/').try_for_each(|segment| match segment {
        "" => Err("target names may not start or end with '/', nor contain '//'"),
        ".." => Err("target names may not contain up-level references '..'"),
        "." if name != "." => Err("target names may not contain '.' as a path segment"),
        _ => Ok(()),
    })
}
