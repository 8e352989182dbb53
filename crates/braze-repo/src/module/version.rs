//! Versions of modules: a loose form of semantic versioning.

use std::cmp::Ordering;
use std::fmt;

use braze_core::{Name, Result, error, name};

/// `RELEASE[-PRERELEASE]`. The empty version, that of an overridden module, is the highest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Version(pub Name);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identifier<'a> {
    /// How many digits it has without leading zeros, those digits, and all of them.
    Number(usize, &'a str, &'a str),
    Word(&'a str),
}

impl Version {
    /// Drops `+BUILD`, which means nothing.
    pub fn parse(text: &str) -> Result<Self> {
        let (version, build) = text.split_once('+').unwrap_or((text, "0"));
        let (release, prerelease) = version.split_once('-').unwrap_or((version, "0"));
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !text.is_empty() && ![release, prerelease, build].iter().all(|part| part.split('.').all(is_word)) {
            return Err(
                error!("'{}' is not a version", text.escape_debug()).with_hint("write one like 1.2.3 or 1.2.3-rc1")
            );
        }
        Ok(Self(name(version)))
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    fn rank(self) -> impl Ord {
        let identifiers = |part: &'static str| {
            let identifier = |word: &'static str| match word.trim_start_matches('0') {
                digits if word.bytes().all(|byte| byte.is_ascii_digit()) => {
                    Identifier::Number(digits.len(), digits, word)
                }
                _ => Identifier::Word(word),
            };
            part.split('.').map(identifier).collect::<Vec<_>>()
        };
        let (release, prerelease) = self.0.as_str().split_once('-').unwrap_or((self.0.as_str(), ""));
        (self.is_empty(), identifiers(release), prerelease.is_empty(), identifiers(prerelease))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().cmp(&other.rank())
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_empty() { "_" } else { &self.0 })
    }
}

/// One version of one module. The default is the root module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub name: Name,
    pub version: Version,
}

impl Key {
    pub fn is_root(self) -> bool {
        self.name.is_empty()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.write_str("<root>") } else { write!(f, "{}@{}", self.name, self.version) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_by_their_identifiers() {
        let rising =
            ["1", "1.0-2", "1.0-10", "1.0-a", "1.0-a.1", "1.0", "1.0.bcr.1", "1.9", "1.10", "1.a", "20240722", ""];
        let versions = rising.map(|text| Version::parse(text).unwrap());
        assert!(versions.windows(2).all(|pair| pair[0] < pair[1]));
        assert_eq!(Version::parse("1.0+build.5").unwrap(), Version::parse("1.0").unwrap());
    }

    #[test]
    fn a_version_cannot_be_a_path() {
        for text in ["..", "1/2", "1..2", "1-", "+1", "1 "] {
            assert!(Version::parse(text).is_err(), "{text}");
        }
    }
}
