//! `test.xml` for a test that writes none: one case, with the log inside.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;

use braze_core::text::escape_markup;

use super::Verdict;
use crate::{Served, Status};

/// Of a longer log only the end is quoted.
const LONGEST_LOG: u64 = 8 << 20;

pub fn write(path: &Path, case: &str, verdict: Verdict, served: &Served, log: &Path) -> io::Result<()> {
    let (mut log, mut bytes) = (File::open(log)?, Vec::new());
    log.seek(io::SeekFrom::Start(log.metadata()?.len().saturating_sub(LONGEST_LOG)))?;
    log.read_to_end(&mut bytes)?;
    let problem = match served.status {
        _ if verdict == Verdict::Passed => None,
        Status::Exited(code) => Some(format!("exited with error code {code}")),
        other => Some(format!("ended: {other}")),
    };
    let errors = u8::from(problem.is_some());
    let error = problem.map(|problem| format!("<error message=\"{problem}\"></error>")).unwrap_or_default();
    let (case, log, seconds) =
        (escape_markup(case), escape_markup(&String::from_utf8_lossy(&bytes)), served.wall.as_secs());
    let text = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{case}" tests="1" failures="0" errors="{errors}">
    <testcase name="{case}" status="run" duration="{seconds}" time="{seconds}">{error}</testcase>
    <system-out>{log}</system-out>
  </testsuite>
</testsuites>
"#
    );
    fs::write(path, text)
}
