//! The headers that tell a server who we are. No message holds their values.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use base64::Engine as _;
use braze_core::{Result, text};
use braze_options::stage::{Anywhere, Reads};
use braze_options::{Invocation, flag};
use parking_lot::Mutex;
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use super::helper::{Answer, Helper};
use super::netrc;
use crate::url::{self, Url};

/// The value of an `Authorization` header for a login and password.
pub fn basic_authorization(login: &str, password: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{login}:{password}")))
}

/// `None` if either has characters that a header cannot hold.
pub fn secret_header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some((name.parse().ok()?, value))
}

/// A helper's last answer for one URL, and when it came. Whoever holds the lock asks, and the others wait.
type Remembered = Arc<Mutex<Option<(Instant, Answer)>>>;

#[derive(Default)]
pub struct Credentials {
    /// Of those that fit a host equally well, the last counts.
    helpers: Vec<Helper>,
    helper_timeout: Duration,
    /// How long an answer is used that does not say when it expires.
    lifetime: Duration,
    workspace: PathBuf,
    answers: Mutex<HashMap<Url, Remembered>>,
    netrc_file: Option<PathBuf>,
    netrc: OnceLock<String>,
}

impl Credentials {
    /// `variable` looks up `NETRC` and `HOME`.
    pub fn of<S: Reads<Anywhere>>(invocation: &Invocation<S>, variable: impl Fn(&str) -> Option<String>) -> Self {
        let flags = &invocation.flags;
        let in_home = || Some(Path::new(&variable("HOME")?).join(".netrc"));
        Self {
            helpers: flags[flag::CREDENTIAL_HELPER].iter().map(|text| Helper::of(text, invocation)).collect(),
            helper_timeout: flags[flag::CREDENTIAL_HELPER_TIMEOUT],
            lifetime: flags[flag::CREDENTIAL_HELPER_CACHE_DURATION],
            workspace: invocation.workspace_root.clone(),
            netrc_file: variable("NETRC").map(PathBuf::from).or_else(in_home),
            ..Self::default()
        }
    }

    /// Adds credentials to the `headers` of a request. A helper's come first, then those that are there already,
    /// then the login in the URL, and last the one in `.netrc`. If the helper fails, the others are still added.
    pub fn add_to(&self, headers: &mut HeaderMap, url: &Url) -> Result<()> {
        if !headers.contains_key(AUTHORIZATION)
            && let Some((login, password)) = self.login(url)
        {
            headers.extend(secret_header(AUTHORIZATION.as_str(), &basic_authorization(&login, &password)));
        }
        let fitting = self.helpers.iter().filter_map(|helper| Some((helper.fit(url)?, helper)));
        if let Some((_, helper)) = fitting.max_by_key(|(fit, _)| *fit) {
            let answer = self.ask(helper, &url::without_login(url));
            let failed = format_args!("the credential helper {} failed", helper.program.display());
            headers.extend(answer.map_err(|error| error.context(failed))?);
        }
        Ok(())
    }

    /// For when the server has refused what a helper gave. Says whether there was anything to forget.
    pub fn forget(&self, url: &Url) -> bool {
        self.answers.lock().remove(&url::without_login(url)).is_some()
    }

    fn login(&self, url: &Url) -> Option<(String, String)> {
        if !url.username().is_empty() || url.password().is_some() {
            return Some((url::percent_decoded(url.username()), url::percent_decoded(url.password().unwrap_or(""))));
        }
        let file = self.netrc_file.as_ref()?;
        netrc::credentials(self.netrc.get_or_init(|| text::read_file(file).unwrap_or_default()), url::host(url))
    }

    fn ask(&self, helper: &Helper, url: &Url) -> Result<HeaderMap> {
        let remembered = self.answers.lock().entry(url.clone()).or_default().clone();
        let mut remembered = remembered.lock();
        if let Some((received, answer)) = &*remembered
            && answer.expires.map_or(received.elapsed() < self.lifetime, |expires| jiff::Timestamp::now() < expires)
        {
            return Ok(answer.headers.clone());
        }
        let answer = helper.ask(url, &self.workspace, self.helper_timeout)?;
        let headers = answer.headers.clone();
        *remembered = Some((Instant::now(), answer));
        Ok(headers)
    }
}
