//! `--starlark_cpu_profile`, in the format of pprof's `profile.proto`.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

use braze_core::{Error, files, report};
use braze_options::{Invocation, flag};
use braze_query::message::Message;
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

/// Things that the profile refers to by their place in a list.
struct Numbered<T> {
    list: Vec<T>,
    places: HashMap<T, i64>,
}

impl<T: Copy + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self { list: Vec::new(), places: HashMap::new() }
    }

    fn place(&mut self, item: T) -> i64 {
        *self.places.entry(item).or_insert_with(|| {
            self.list.push(item);
            self.list.len() as i64 - 1
        })
    }
}

fn message() -> Message {
    let mut strings = Numbered::new();
    let mut functions = Numbered::new();
    strings.place("");
    let unit = Message::new().with(1, "type", strings.place("CPU")).with(2, "unit", strings.place("microseconds"));
    let mut samples = Vec::new();
    for (stack, time) in profile::times() {
        // Each function has one location, of the same ID. IDs count from 1.
        let innermost_first: Vec<i64> = stack.iter().rev().map(|function| functions.place(*function) + 1).collect();
        let micros = time.as_micros() as i64;
        samples.push(Message::new().with_all(1, "location_id", innermost_first).with_all(2, "value", [micros]));
    }
    let (mut locations, mut described) = (Vec::new(), Vec::new());
    for (id, function) in (1_i64..).zip(functions.list) {
        let line = Message::new().with(1, "function_id", id);
        locations.push(Message::new().with(1, "id", id).with_all(4, "line", [line]));
        let (name, file) = (strings.place(function.name.as_str()), strings.place(function.file.as_str()));
        described.push(Message::new().with(1, "id", id).with(2, "name", name).with(4, "filename", file));
    }
    Message::new()
        .with_all(1, "sample_type", [unit])
        .with_all(2, "sample", samples)
        .with_all(4, "location", locations)
        .with_all(5, "function", described)
        .with_all(6, "string_table", strings.list)
}
