//! `explain`: why a build failed, from its log.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use braze_checks::kept;
use braze_core::{Error, Result, error};
use braze_explain::Report;
use braze_options::{Invocation, ReportFormat, flag};

use crate::exit::{Failure, Outcome};
use crate::{command_log, stdout};

pub fn run(invocation: &Invocation) -> Outcome {
    let report = match invocation.targets.as_slice() {
        [] => of_last_build(&command_log::path_of_last_build(invocation)),
        [dash] if dash == "-" => {
            braze_explain::explain(io::stdin().lock()).map_err(|cause| error!("cannot read the log: {cause}"))
        }
        [path] => File::open(path)
            .and_then(braze_explain::explain)
            .map_err(|cause| Error::io("read", Path::new(path), &cause)),
        _ => Err(error!("explain reads one log").with_hint("join several with `cat A B | braze explain -`")),
    };
    let report = report.map_err(Failure::usage)?;
    stdout::print(&match invocation.flags[flag::FORMAT] {
        ReportFormat::Json => report.to_json(),
        ReportFormat::Markdown => report.to_markdown(),
        ReportFormat::Text => report.to_text(),
    })
}

fn of_last_build(log: &Path) -> Result<Report> {
    kept::load(log).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => {
            error!("braze has not built anything here").with_hint("name a log, or pass - to read standard input")
        }
        _ => Error::io("read", log, &cause),
    })
}
