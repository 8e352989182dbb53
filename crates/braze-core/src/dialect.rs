//! The Bazel version to behave as, and what follows from it.

use crate::{Name, Result, error, name};

/// The release that stands for each major version when only that is named.
const RELEASES: [(u32, &str); 4] = [(6, "6.5.0"), (7, "7.7.1"), (8, "8.7.0"), (9, "9.0.0")];
const DEFAULT_MAJOR: u32 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    /// What `native.bazel_version` says.
    pub version: Name,
    pub major: u32,
    pub minor: u32,
}

impl Default for Dialect {
    fn default() -> Self {
        Self::of_major(DEFAULT_MAJOR)
    }
}

impl Dialect {
    pub fn of_major(major: u32) -> Self {
        let known = RELEASES.iter().find(|(release, _)| *release == major);
        let version = known.map_or_else(|| format!("{major}.0.0"), |(_, version)| (*version).to_owned());
        let minor = version.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(0);
        Self { version: name(&version), major, minor }
    }

    /// Reads a version as `.bazelversion` and `USE_BAZEL_VERSION` give it: `7.4.1`, `8.0.0rc2`, `7.x`, `fork/7.1.0`, `latest`.
    pub fn parse(text: &str) -> Result<Self> {
        let version = crate::paths::basename(text.trim());
        if version.starts_with("latest") || version.starts_with("last_") || version == "rolling" {
            return Ok(Self::of_major(RELEASES[RELEASES.len() - 1].0));
        }
        let mut numbers = version.split('.').map(str::parse::<u32>);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(major)), Some(Ok(minor))) => Ok(Self { version: name(version), major, minor }),
            (Some(Ok(major)), _) => Ok(Self::of_major(major)),
            _ => Err(error!("'{}' is not a Bazel version", text.trim().escape_debug())
                .with_hint("write one such as 7.4.1, 8.x or latest")),
        }
    }

    pub fn at_least(self, major: u32, minor: u32) -> bool {
        (self.major, self.minor) >= (major, minor)
    }

    /// What joins the parts of a canonical repository name under Bzlmod.
    pub fn repo_name_separator(self) -> char {
        if self.major >= 8 { '+' } else { '~' }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_bazelisk_writes_them() {
        let read = |text| Dialect::parse(text).map(|dialect| (dialect.version.as_str(), dialect.major)).ok();
        assert_eq!(read("6.1.0\n"), Some(("6.1.0", 6)));
        assert_eq!(read("8.x"), Some(("8.7.0", 8)));
        assert_eq!(read("vendor/7.0.0rc2"), Some(("7.0.0rc2", 7)));
        assert_eq!(read("latest"), Some(("9.0.0", 9)));
        assert_eq!(read("seven"), None);
    }
}
