//! The actions of a build as `aquery` gives them: written after it, or asked for later with `--skyframe_state`.
//!
//! Bazel's server still has them. Here the build's targets and flags are kept, and analysed again.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{Result, error, files};
use braze_options::{Command, Invocation, flag};
use braze_query::Query;
use serde::{Deserialize, Serialize};

/// In the output base. `clean` removes it.
const FILE: &str = "state/last-request-1";
/// Each with the extension of its file.
const FORMATS: [(&str, &str); 4] =
    [("proto", "proto"), ("streamed_proto", "pb"), ("textproto", "textproto"), ("jsonproto", "json")];

#[derive(Default, Serialize, Deserialize)]
struct Request {
    working_directory: PathBuf,
    patterns: Vec<String>,
    flags: Vec<String>,
}

/// Only `--skyframe_state` would miss it, so no failure counts.
pub(super) fn remember_request(invocation: &Invocation) {
    let Invocation { working_directory, targets, output_base, .. } = invocation;
    let request = Request {
        working_directory: working_directory.clone(),
        patterns: targets.clone(),
        flags: invocation.analysis_words(),
    };
    let (path, text) = (output_base.join(FILE), serde_json::to_vec(&request).unwrap_or_default());
    if fs::read(&path).ok().as_ref() != Some(&text) {
        drop(files::write_atomically(&path, |file| file.write_all(&text)));
    }
}

/// Turns `aquery --skyframe_state` into a plain one about the last build's targets.
pub fn query_of_last_build(asked: &Invocation) -> Result<Invocation> {
    let stored = fs::read(asked.output_base.join(FILE)).unwrap_or_default();
    let no_build = Request { working_directory: asked.working_directory.clone(), ..Request::default() };
    let Request { working_directory, patterns, flags } = serde_json::from_slice(&stored).unwrap_or(no_build);
    let mut query = asked.with_analysis_words(&flags)?;
    braze_core::sibling_layout::choose(query.flags[flag::EXPERIMENTAL_SIBLING_REPOSITORY_LAYOUT]);
    query.working_directory = working_directory;
    query.targets = vec![Query::about_build(&patterns, asked.targets.join(" ").trim())?];
    query.flags.set(flag::UNIVERSE_SCOPE, patterns);
    Ok(query)
}

/// What `--experimental_aquery_dump_after_build_format` asks for.
pub(super) struct Dump {
    query: Query,
    invocation: Invocation,
    path: PathBuf,
}

impl Dump {
    pub fn if_asked(build: &Invocation) -> Result<Option<Self>> {
        let handle = flag::EXPERIMENTAL_AQUERY_DUMP_AFTER_BUILD_FORMAT;
        let Some(format) = &build.flags[handle] else { return Ok(None) };
        let Some((_, extension)) = FORMATS.iter().find(|(known, _)| known == format) else {
            let hint = format!("choose one of {}", FORMATS.map(|(known, _)| known).join(", "));
            return Err(build.flags.blame(handle, error!("Invalid aquery output format: {format}").with_hint(hint)));
        };
        let mut invocation = build.clone();
        invocation.command = Command::Aquery;
        invocation.targets = vec![Query::about_build(&build.targets, "")?];
        invocation.flags.set(flag::UNIVERSE_SCOPE, build.targets.clone());
        invocation.flags.set(flag::OUTPUT, Some(format.clone()));
        let path = match &build.flags[flag::EXPERIMENTAL_AQUERY_DUMP_AFTER_BUILD_OUTPUT_FILE] {
            Some(named) => build.resolve(named, &build.output_base),
            None => build.output_base.join(format!("aquery_dump.{extension}")),
        };
        Ok(Some(Self { query: Query::read(&invocation)?, invocation, path }))
    }

    pub fn write(&self) -> Result<()> {
        let evaluate = |analyzer| self.query.evaluate(analyzer, &self.invocation);
        super::planning::analyse(&self.invocation, Arc::default(), evaluate)?.write_to(&self.path)
    }
}
