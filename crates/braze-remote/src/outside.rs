//! The system's headers that a compile read. They are no inputs, and so in no key; the result lists them instead, and
//! counts only on a machine that has the same.

use braze_core::{Name, name};
use braze_exec::Job;

use crate::blob::Blob;
use crate::fault::{Kind, Result};

/// The list's name among a result's files.
pub const LIST: &str = ".outside-files";

fn line(job: &Job, path: &str) -> std::io::Result<String> {
    Ok(format!("{} {path}", job.content(name(path))?.digest))
}

pub fn list(job: &Job, paths: &[Name]) -> Result<Option<Blob>> {
    let lines: std::io::Result<_> = paths.iter().map(|path| line(job, path)).collect();
    let lines: Vec<String> =
        lines.map_err(|cause| Kind::Local.because(format_args!("cannot read a header: {cause}")))?;
    Ok((!lines.is_empty()).then(|| Blob::of(lines.join("\n"))))
}

pub fn are_the_same(job: &Job, list: &[u8]) -> bool {
    let holds =
        |listed: &str| listed.split_once(' ').is_some_and(|(_, path)| line(job, path).is_ok_and(|now| now == listed));
    str::from_utf8(list).is_ok_and(|list| list.split('\n').all(holds))
}
