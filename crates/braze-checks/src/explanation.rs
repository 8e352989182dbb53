//! Explains a failed build from its log, and adds what only its graph and its files can tell.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use braze_explain::{Finding, Report};
use braze_graph::Plan;
use serde::{Deserialize, Serialize};

use crate::debug_overflow::{Weights, gibibytes};
use crate::link::Link;
use crate::{Build, definitions};

/// Kept beside the log, so that `braze explain` can repeat what the build said.
#[derive(Serialize, Deserialize)]
struct Kept {
    /// The length and time of the log that the report is about.
    log: (u64, i64, i64),
    report: Report,
}

fn kept_path(log: &Path) -> PathBuf {
    log.with_file_name("findings.v1.json")
}

fn identity(log: &Path) -> io::Result<(u64, i64, i64)> {
    log.metadata().map(|metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}

/// Ends a failed build with its causes. An error of braze's own has said it all, unless it only relays a project's.
pub fn print(log: &Path, plan: &Plan, execution_root: &Path) {
    const RELAYED: [&str; 4] = ["gpu-toolkit-not-found", "python-module-missing", "python-not-found", "tool-not-found"];
    let Ok(report) = of_this_build(log, plan, execution_root) else { return };
    let adds_something = |finding: &&Finding| {
        finding.cause != "cause-not-in-log" && (finding.action.is_some() || RELAYED.contains(&finding.cause.as_str()))
    };
    // The root cause comes last, where it stays on the screen. The log does without, so that it can be explained again.
    for finding in report.findings.iter().rev().filter(adds_something) {
        drop(write!(io::stderr(), "\n{}", finding.to_text()));
    }
}

fn of_this_build(log: &Path, plan: &Plan, execution_root: &Path) -> io::Result<Report> {
    let mut report = braze_explain::explain(File::open(log)?)?;
    let build = Build::new(plan, execution_root);
    for finding in &mut report.findings {
        match finding.cause.as_str() {
            "link-undefined-symbol" | "runtime-undefined-symbol" => definitions::add_to(finding, &build),
            "debug-relocation-overflow" => add_weights(finding, &build),
            _ => {}
        }
    }
    let kept = Kept { log: identity(log)?, report };
    // On a full disk the explanation matters more than its copy.
    let _ = fs::write(kept_path(log), serde_json::to_vec(&kept)?);
    Ok(kept.report)
}

pub fn of_last_build(log: &Path) -> io::Result<Report> {
    let kept = fs::read(kept_path(log)).ok().and_then(|json| serde_json::from_slice::<Kept>(&json).ok());
    match kept {
        Some(kept) if kept.log == identity(log)? => Ok(kept.report),
        _ => braze_explain::explain(File::open(log)?),
    }
}

fn add_weights(finding: &mut Finding, build: &Build) {
    let Some(failed) = &finding.action else { return };
    let description = failed.description.trim_end_matches(" [for tool]");
    let alike =
        build.actions().filter(|action| action.owner.is_tool == failed.for_tool && action.describe() == description);
    let Some(link) = alike.filter_map(Link::of).next() else { return };
    let weights = Weights::of_link(build, &link, &finding.evidence);
    finding.details.push(format!("The inputs hold {} of `{}`.", gibibytes(weights.total), weights.section));
    finding.details.push(weights.heaviest());
    finding.fixes = weights.fixes(failed.for_tool);
}
