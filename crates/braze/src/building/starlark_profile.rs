//! `--starlark_cpu_profile`, in the format of pprof's `profile.proto`.

use std::time::Duration;

use braze_core::{Error, files, report};
use braze_options::{Invocation, flag};
use braze_query::message::{Message, Table};
use braze_starlark::profile;
use rustix::time::{ClockId, clock_gettime};

use super::profile::write_gzip;

pub fn start(invocation: &Invocation) {
    if invocation.flags[flag::STARLARK_CPU_PROFILE].is_some() {
        profile::start(|| clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or(Duration::ZERO));
    }
}

/// It is empty if the stored plan made all Starlark needless.
pub fn write(invocation: &Invocation) {
    let Some(path) = invocation.workspace_path_flag(flag::STARLARK_CPU_PROFILE) else { return };
    if let Err(cause) = files::write_atomically(&path, |file| write_gzip(file, &message().to_wire())) {
        report::warning(Error::io("write the Starlark profile", &path, &cause));
    }
}

fn message() -> Message {
    let mut strings = Table::default();
    // Unlike other IDs, those of strings count from 0, which is the empty one.
    let mut string_id = |text: &'static str| strings.id(text) - 1;
    string_id("");
    let unit = Message::new().with(1, "type", string_id("CPU")).with(2, "unit", string_id("microseconds"));
    let mut functions = Table::default();
    let mut samples = Vec::new();
    for (stack, time) in profile::times() {
        // Each function has one location, of the same ID.
        let innermost_first = stack.iter().rev().map(|function| functions.id(*function));
        let micros = time.as_micros() as i64;
        samples.push(Message::new().with_all(1, "location_id", innermost_first).with_all(2, "value", [micros]));
    }
    let (mut locations, mut described) = (Vec::new(), Vec::new());
    while let Some((function, with_id)) = functions.next_entry() {
        let line = Message::new().with(1, "function_id", functions.id(function));
        locations.push(with_id.clone().with_all(4, "line", [line]));
        let (name, file) = (string_id(function.name.as_str()), string_id(function.file.as_str()));
        described.push(with_id.with(2, "name", name).with(4, "filename", file));
    }
    Message::new()
        .with_all(1, "sample_type", [unit])
        .with_all(2, "sample", samples)
        .with_all(4, "location", locations)
        .with_all(5, "function", described)
        .with_all(6, "string_table", std::iter::from_fn(|| strings.next_entry()).map(|(text, _)| text))
}
