//! What an audit finds. These types are its JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::manylinux::Tag;
use crate::gpu::GpuCode;

#[derive(Debug, Serialize)]
pub struct Report {
    pub version: u32,
    /// Whether there is no error among the findings.
    pub whole: bool,
    /// The best platform tag, for a wheel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<Tag>,
    pub entries: Vec<Entry>,
    pub files: Vec<FileReport>,
    pub floors: Vec<Floor>,
    /// Bytes of data files by the GPU architecture in their names.
    pub kernel_files: BTreeMap<String, u64>,
    /// Errors first.
    pub findings: Vec<Finding>,
    /// What `--load` ran.
    pub runs: Vec<Run>,
    /// The libraries that are taken from this machine: each name that is needed, and the files that it leads to.
    #[serde(skip)]
    pub host_libraries: BTreeMap<String, BTreeSet<PathBuf>>,
}

/// A file that nothing else in the bundle brings in, or that was declared an entry.
#[derive(Debug, Serialize)]
pub struct Entry {
    pub path: String,
    /// The entry that must be loaded before it.
    pub after: Option<String>,
    pub needs: Vec<Dependency>,
    /// The symbols that it gets from the process that opens it. Only `--load` has use for them.
    #[serde(skip)]
    pub supplied: BTreeSet<String>,
}

/// A library, listed under the file that brings it in.
#[derive(Debug, Serialize)]
pub struct Dependency {
    pub name: String,
    pub place: Place,
    pub path: Option<String>,
    /// The step of the loader's search that finds it.
    pub via: Option<&'static str>,
    pub needs: Vec<Dependency>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Bundle,
    Base,
    /// On this machine, but not part of the base system.
    Host,
    Missing,
}

/// A program or a library of the bundle.
#[derive(Debug, Serialize)]
pub struct FileReport {
    pub path: String,
    pub size: u64,
    pub soname: Option<String>,
    pub source: Option<String>,
    pub package: Option<String>,
    pub gpu_code: GpuCode,
}

/// The newest version of one family that the bundle needs.
#[derive(Debug, Serialize)]
pub struct Floor {
    pub version: String,
    pub file: String,
    /// Whether the bundle carries the library that has it.
    pub bundled: bool,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub what: String,
    pub passed: bool,
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    DamagedFile,
    OutsideLink,
    MissingLibrary,
    MisnamedLibrary,
    UnreachableLibrary,
    HostLibrary,
    FixedPath,
    MissingVersion,
    VersionTooNew,
    UndefinedSymbol,
    TwoMajors,
    StaticTls,
    ExecutableStack,
    CpuLevel,
    WrongTag,
    LoadFailed,
    LoadOrder,
    ShadowedBase,
    Replaceable,
    OutsideSearchPath,
    IdleEdit,
    IdleWaiver,
    MissingData,
    EmbeddedPath,
    Unproven,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub kind: Kind,
    pub file: String,
    /// The label that the file was made from, if the bundle has a manifest.
    pub source: Option<String>,
    pub summary: String,
    /// Every library, symbol, version or path concerned; the summary names only the first few.
    pub names: Vec<String>,
    pub fix: String,
    /// Why it is accepted, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
}

impl Finding {
    pub(super) fn new(severity: Severity, kind: Kind, file: &str, summary: String) -> Finding {
        Finding {
            severity,
            kind,
            file: file.to_owned(),
            source: None,
            summary,
            names: Vec::new(),
            fix: String::new(),
            waived: None,
        }
    }

    pub(super) fn about(self, names: &[impl AsRef<str>]) -> Finding {
        Finding { names: names.iter().map(|name| name.as_ref().to_owned()).collect(), ..self }
    }

    pub(super) fn fix(self, fix: impl Into<String>) -> Finding {
        Finding { fix: fix.into(), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
