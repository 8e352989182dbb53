//! The findings of the last build, kept beside its log so that `braze explain` can repeat them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use braze_explain::Report;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Kept {
    /// The length and time of the log that the report is about.
    log: (u64, i64, i64),
    report: Report,
}

fn path_beside(log: &Path) -> PathBuf {
    log.with_file_name("findings.v1.json")
}

fn identity(log: &Path) -> io::Result<(u64, i64, i64)> {
    log.metadata().map(|metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}

/// `log` must be complete.
pub fn store(report: &Report, log: &Path) -> io::Result<()> {
    let kept = Kept { log: identity(log)?, report: report.clone() };
    fs::write(path_beside(log), serde_json::to_vec(&kept)?)
}

/// A build that succeeded, or that was killed, has left only its log.
pub fn load(log: &Path) -> io::Result<Report> {
    let kept = fs::read(path_beside(log)).ok().and_then(|json| serde_json::from_slice::<Kept>(&json).ok());
    match kept {
        Some(kept) if kept.log == identity(log)? => Ok(kept.report),
        _ => braze_explain::explain(File::open(log)?),
    }
}
