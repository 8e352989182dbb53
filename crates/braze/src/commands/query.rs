//! `query`, `cquery` and `aquery`.

use braze_core::report;
use braze_options::{Command, Invocation, flag};
use braze_query::Query;

use crate::exit::{Exit, Failure, Outcome};
use crate::{building, stdout};

pub fn run(invocation: &Invocation) -> Outcome {
    if invocation.flags[flag::SKYFRAME_STATE] {
        return answer(&building::query_of_last_build(invocation).map_err(Failure::usage)?);
    }
    answer(invocation)
}

fn answer(invocation: &Invocation) -> Outcome {
    let query = Query::read(invocation).map_err(Failure::usage)?;
    let (failed, partial) = match invocation.command {
        Command::Query => (Exit::QueryFailed, Exit::PARTIAL_QUERY),
        _ => (Exit::BuildFailed, Exit::BuildFailed),
    };
    let answer = building::read_workspace(invocation, |analyzer| match analyzer.refusal_of_flags()? {
        Some(refusal) => Ok(Err(Failure::usage(refusal))),
        None => query.evaluate(analyzer, invocation).map(Ok),
    })?;
    let answer = answer.map_err(|error| Failure::new(failed, error))??;
    match invocation.path_flag(flag::OUTPUT_FILE) {
        None => _ = stdout::write(|out| answer.write(out))?,
        Some(path) => answer.write_to(&path)?,
    }
    if answer.is_partial() {
        report::warning("--keep_going specified, ignoring errors. Results may be inaccurate");
        return Ok(partial);
    }
    if answer.is_empty() {
        report::info("Empty results");
    }
    Ok(Exit::Success)
}
