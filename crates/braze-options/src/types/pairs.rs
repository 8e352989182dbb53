//! Flags whose value names something and says what becomes of it.

use std::path::PathBuf;

use braze_core::{Name, RepoSyntax, Result, error, name};

use super::FlagType;
use crate::Kind;

/// `NAME=VALUE`.
#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    pub value: String,
}

impl FlagType for Assignment {
    const KIND: Kind = Kind::Assignment;

    fn from_text(text: &str) -> Result<Self> {
        let (name, value) = text.split_once('=').ok_or_else(|| error!("'{text}' is not NAME=VALUE"))?;
        Ok(Self { name: name.to_owned(), value: value.to_owned() })
    }
}

/// One use of `--action_env` or its kin.
#[derive(Clone, Debug)]
pub enum Variable {
    /// `NAME=VALUE`
    Set(String, String),
    /// `NAME` passes on braze's own value.
    Inherited(String),
    /// `=NAME` takes back an earlier use.
    Unset(String),
}

impl FlagType for Variable {
    fn from_text(text: &str) -> Result<Self> {
        Ok(match text.split_once('=') {
            Some(("", name)) => Self::Unset(name.to_owned()),
            Some((name, value)) => Self::Set(name.to_owned(), value.to_owned()),
            None => Self::Inherited(text.to_owned()),
        })
    }
}

/// `NAME=VALUE` for a repository or module. An empty value takes back an earlier use.
#[derive(Clone, Debug)]
pub struct RepoAssignment {
    pub repo: Name,
    pub value: String,
}

impl FlagType for RepoAssignment {
    const KIND: Kind = Kind::Assignment;

    fn from_text(text: &str) -> Result<Self> {
        let Assignment { name: written, value } = Assignment::from_text(text)?;
        let repo = written.trim_start_matches('@');
        if repo.is_empty() || !matches!(RepoSyntax::split(&format!("@{repo}")), Ok((_, ""))) {
            return Err(error!("'{written}' is not the name of a repository"));
        }
        Ok(Self { repo: name(repo), value })
    }
}

/// `SOURCE:TARGET`, or one path for both.
#[derive(Clone, Debug)]
pub struct MountPair {
    pub source: PathBuf,
    pub target: PathBuf,
}

impl FlagType for MountPair {
    fn from_text(text: &str) -> Result<Self> {
        let (source, target) = text.split_once(':').unwrap_or((text, text));
        if !source.starts_with('/') || !target.starts_with('/') {
            return Err(error!("a path is not absolute").with_hint("write /PATH or /SOURCE:/TARGET"));
        }
        Ok(Self { source: source.into(), target: target.into() })
    }
}
