//! Credential helpers: programs that are given a URL, and answer with the headers for it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use braze_core::{Result, bail, error, pool};
use braze_options::Invocation;
use braze_process::{Command, Status};
use jiff::Timestamp;
use serde::Deserialize;
use ureq::http::HeaderMap;

use super::secret_header;
use crate::url::{self, Url};

pub struct Helper {
    /// A host, `*.DOMAIN`, or empty for all.
    scope: String,
    pub program: PathBuf,
}

pub struct Answer {
    pub headers: HeaderMap,
    pub expires: Option<Timestamp>,
}

impl Helper {
    /// From `[SCOPE=]PROGRAM`.
    pub fn of<S>(text: &str, invocation: &Invocation<S>) -> Self {
        let (scope, program) = text.split_once('=').unwrap_or(("", text));
        let program = if program.contains('/') {
            invocation.resolve(program, &invocation.workspace_root)
        } else {
            program.into()
        };
        Self { scope: scope.to_owned(), program }
    }

    /// The closer the scope fits, the higher; `None` if it does not cover `url`.
    pub fn fit(&self, url: &Url) -> Option<usize> {
        match self.scope.strip_prefix("*.") {
            Some(domain) => url::is_in_domain(url, domain).then_some(domain.len()),
            None if self.scope.is_empty() => Some(0),
            None => url.host_str()?.eq_ignore_ascii_case(&self.scope).then_some(usize::MAX),
        }
    }

    pub fn ask(&self, url: &Url, workspace: &Path, timeout: Duration) -> Result<Answer> {
        let question = serde_json::json!({ "uri": url.as_str() }).to_string();
        let mut command = Command::new(&self.program);
        command.args(["get"]).current_dir(workspace).stdin(question.as_bytes()).timeout(timeout);
        let output = pool::blocking(|| command.output()).map_err(|cause| error!("{cause}"))?;
        match output.status {
            Status::Exited(0) => {}
            Status::TimedOut => bail!("no answer within {timeout:?}"),
            status => bail!("{status}: {}", String::from_utf8_lossy(&output.stderr).trim()),
        }
        // The parser's own message could quote a secret.
        parse(&output.stdout)
            .ok_or_else(|| error!(r#"its answer is not of the form {{"headers": {{"NAME": ["VALUE"]}}}}"#))
    }
}

fn parse(text: &[u8]) -> Option<Answer> {
    #[derive(Deserialize)]
    struct Written {
        headers: Option<BTreeMap<String, Vec<String>>>,
        expires: Option<String>,
    }
    let written: Written = serde_json::from_slice(text).ok()?;
    let mut headers = HeaderMap::new();
    for (name, values) in written.headers.unwrap_or_default() {
        for value in values {
            let (name, value) = secret_header(&name, &value)?;
            headers.try_append(name, value).ok()?;
        }
    }
    Some(Answer { headers, expires: written.expires.and_then(|text| text.parse().ok()) })
}
