//! The headers that go to a server: from flags, a credential helper, the URL or `.netrc`. No message holds a value.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::endpoint::Endpoint;
use crate::fault::{Context, Fault, Kind, Result};

#[derive(Clone)]
pub struct Helper {
    /// A host, `*.DOMAIN`, or empty for all.
    pub scope: String,
    pub program: PathBuf,
}

impl Helper {
    /// The closer a scope fits, the higher; `None` if it does not cover `host`.
    fn fit(&self, host: &str) -> Option<usize> {
        match self.scope.strip_prefix("*.") {
            Some(domain) => (host == domain || host.ends_with(&self.scope[1..])).then_some(domain.len()),
            None if self.scope.is_empty() => Some(0),
            None => (self.scope == host).then_some(usize::MAX),
        }
    }
}

pub fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}

pub struct Credentials {
    url: String,
    fixed: HeaderMap,
    helper: Option<Helper>,
    fetched: Mutex<Option<(Instant, HeaderMap)>>,
}

impl Credentials {
    pub fn new(endpoint: &Endpoint, given: &HeaderMap, helpers: &[Helper]) -> Self {
        let host = endpoint.host.to_ascii_lowercase();
        let fitting = helpers.iter().filter_map(|helper| Some((helper.fit(&host)?, helper)));
        let helper = fitting.max_by_key(|(fit, _)| *fit).map(|(_, helper)| helper.clone());
        let mut fixed = given.clone();
        let from_url = endpoint.login.as_ref().map(|(user, password)| braze_fetch::basic_authorization(user, password));
        let from_netrc = || braze_fetch::netrc_authorization(&|name| std::env::var(name).ok(), &host);
        if !fixed.contains_key(AUTHORIZATION) {
            fixed.extend(from_url.or_else(from_netrc).and_then(|value| header(AUTHORIZATION.as_str(), &value)));
        }
        Self {
            url: endpoint.url().replacen("http:", if endpoint.is_grpc { "https:" } else { "http:" }, 1),
            fixed,
            helper,
            fetched: Mutex::default(),
        }
    }

    pub fn headers(&self, context: &Context) -> Result<HeaderMap> {
        let mut headers = self.fixed.clone();
        let Some(helper) = &self.helper else { return Ok(headers) };
        let mut fetched = self.fetched.lock();
        fetched.take_if(|(since, _)| since.elapsed() > context.options.credentials_last);
        if fetched.is_none() {
            let explain = |fault: Fault| match fault.kind {
                Kind::Stopped => fault,
                _ => Kind::Refused
                    .because(format_args!("the credential helper {} failed: {fault}", helper.program.display())),
            };
            *fetched = Some((Instant::now(), self.ask(context, helper).map_err(explain)?));
        }
        headers.extend(fetched.as_ref().map(|(_, headers)| headers.clone()).unwrap_or_default());
        Ok(headers)
    }

    /// Forgets credentials that the server no longer takes.
    pub fn note(&self, fault: &Fault) {
        if fault.kind == Kind::Unauthenticated {
            *self.fetched.lock() = None;
        }
    }

    fn ask(&self, context: &Context, helper: &Helper) -> Result<HeaderMap> {
        const CHECK_EVERY: Duration = Duration::from_millis(5);
        let failed = |cause: io::Error| Kind::Refused.because(cause);
        // Files, unlike pipes, never fill up or stay open behind a helper that has ended.
        let (mut answer, mut complaint) =
            (tempfile::tempfile().map_err(failed)?, tempfile::tempfile().map_err(failed)?);
        let mut command = Command::new(&helper.program);
        command.arg("get").current_dir(&context.options.workspace).stdin(Stdio::piped());
        command.stdout(answer.try_clone().map_err(failed)?).stderr(complaint.try_clone().map_err(failed)?);
        let mut child = command.spawn().map_err(failed)?;
        if let Some(mut request) = child.stdin.take() {
            // A helper need not read what it is asked.
            let _ = request.write_all(json!({ "uri": format!("{}/", self.url) }).to_string().as_bytes());
        }
        let status = context.wait(context.options.helper_timeout, || {
            std::thread::sleep(CHECK_EVERY);
            child.try_wait().map_err(failed).transpose()
        });
        let status = status.inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?;
        let text = |file: &mut std::fs::File| {
            file.rewind().and_then(|()| io::read_to_string(file.take(1 << 20))).map_err(failed)
        };
        if !status.success() {
            return Err(Kind::Refused.because(format_args!("{status}: {}", text(&mut complaint)?.trim())));
        }
        parse_answer(&text(&mut answer)?)
            .ok_or_else(|| Kind::Refused.because(r#"its answer is not of the form {"headers": {"NAME": ["VALUE"]}}"#))
    }
}

fn parse_answer(text: &str) -> Option<HeaderMap> {
    let answer: Value = serde_json::from_str(text).ok()?;
    let mut headers = HeaderMap::new();
    let Some(listed) = answer.as_object()?.get("headers") else { return Some(headers) };
    for (name, values) in listed.as_object()? {
        for value in values.as_array()? {
            let (name, value) = header(name, value.as_str()?)?;
            headers.try_append(name, value).ok()?;
        }
    }
    Some(headers)
}
