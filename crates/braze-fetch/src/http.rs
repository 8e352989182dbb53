//! One GET, with redirects, proxies, logins and retries.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use base64::Engine as _;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use crate::download::{Failure, FailureKind, Options};
use crate::{netrc, url};

const MAX_REDIRECTS: usize = 20;
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// The value of an `Authorization` header for a login and password.
pub fn basic_authorization(login: &str, password: &str) -> String {
    format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{login}:{password}")))
}

/// The same for the login that the user's `.netrc` has for `host`.
pub fn netrc_authorization(variable: &dyn Fn(&str) -> Option<String>, host: &str) -> Option<String> {
    let file = variable("NETRC").map(PathBuf::from).or_else(|| Some(Path::new(&variable("HOME")?).join(".netrc")))?;
    let (login, password) = netrc::credentials(&fs::read_to_string(file).ok()?, host)?;
    Some(basic_authorization(&login, &password))
}

pub struct Get<'a> {
    pub options: &'a Options,
    pub headers: &'a [(String, String)],
    /// The `Authorization` header for each URL that has one.
    pub authorization: &'a [(String, String)],
}

/// A failed attempt, and whether another one could end differently.
struct Setback {
    failure: Failure,
    is_transient: bool,
}

impl Setback {
    fn new(is_transient: bool, message: impl ToString) -> Self {
        Self { failure: Failure::new(FailureKind::Other, message.to_string()), is_transient }
    }
}

impl Get<'_> {
    pub fn to_file(&self, url: &str, file: &Path) -> Result<(), Failure> {
        let mut attempt = 1;
        loop {
            match self.attempt(url, file) {
                Err(setback) if setback.is_transient && attempt < ATTEMPTS.max(self.options.retries + 1) => {
                    std::thread::sleep(FIRST_PAUSE * 2_u32.pow((attempt - 1).min(5)));
                    attempt += 1;
                }
                outcome => return outcome.map_err(|setback| setback.failure),
            }
        }
    }

    fn attempt(&self, first_url: &str, file: &Path) -> Result<(), Setback> {
        let mut url = first_url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(&url, first_url)?;
            let status = response.status();
            match (status.as_u16(), response.headers().get("location").and_then(|value| value.to_str().ok())) {
                (200, _) => return save(response.into_body(), file, self.scaled(STALL_TIMEOUT)),
                (301..=303 | 307 | 308, Some(location)) => url = url::follow(&url, location),
                (code, _) => {
                    let kind = if matches!(code, 404 | 410) { FailureKind::NotFound } else { FailureKind::Other };
                    let failure = Failure::new(kind, format!("the server answered {status}"));
                    return Err(Setback { failure, is_transient: matches!(code, 408 | 429 | 500 | 502..=504) });
                }
            }
        }
        Err(Setback::new(false, format_args!("more than {MAX_REDIRECTS} redirects")))
    }

    fn send(&self, url: &str, first_url: &str) -> Result<Response<Body>, Setback> {
        let mut request = agent()
            .get(url.replace(' ', "%20"))
            .config()
            .proxy(self.proxy(url)?)
            .timeout_connect(Some(self.scaled(CONNECT_TIMEOUT)))
            .timeout_recv_response(Some(self.scaled(STALL_TIMEOUT)))
            .build();
        // Secrets stay with the server that they were given for.
        let origin = |url| url::split(url).map(|(scheme, authority, _)| (scheme, authority));
        let is_same_origin = origin(url) == origin(first_url);
        for (name, value) in self.headers {
            if is_same_origin || !["authorization", "cookie"].contains(&name.to_lowercase().as_str()) {
                request = request.header(name, value);
            }
        }
        let given = self.authorization.iter().find(|(of, _)| of == url || (is_same_origin && of == first_url));
        let has_header = request.headers_ref().is_some_and(|headers| headers.contains_key("authorization"));
        if !has_header
            && let Some(value) = given
                .map(|(_, value)| value.clone())
                .or_else(|| netrc_authorization(&self.options.variables, url::host(url)))
        {
            request = request.header("authorization", value);
        }
        request.call().map_err(|cause| {
            use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
            let was_cut = |kind| matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof);
            match cause {
                ureq::Error::Io(cause) => Setback::new(was_cut(cause.kind()), cause),
                cause => Setback::new(matches!(cause, ureq::Error::Timeout(_)), cause),
            }
        })
    }

    fn scaled(&self, timeout: Duration) -> Duration {
        timeout.mul_f64(self.options.timeout_scaling)
    }

    fn proxy(&self, url: &str) -> Result<Option<Proxy>, Setback> {
        let variable = |name: &str| {
            let lookup = &self.options.variables;
            lookup(name).or_else(|| lookup(&name.to_uppercase())).filter(|value| !value.is_empty())
        };
        let exempt = variable("no_proxy").unwrap_or_default();
        if exempt.split(',').any(|domain| !domain.trim().is_empty() && url::is_in_domain(url::host(url), domain.trim()))
        {
            return Ok(None);
        }
        let name = if url.starts_with("https:") { "https_proxy" } else { "http_proxy" };
        let invalid = |cause| Setback::new(false, format_args!("${name} is not usable: {cause}"));
        variable(name).map(|address| Proxy::new(&address).map_err(invalid)).transpose()
    }
}

fn agent() -> &'static Agent {
    static AGENT: OnceLock<Agent> = OnceLock::new();
    AGENT.get_or_init(|| {
        #[expect(deprecated, reason = "the provider that replaces it needs minutes of C to build")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("braze/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.unversioned_rustls_crypto_provider(cryptography).build())
            .build()
            .new_agent()
    })
}

/// The client has no limit on a single read, so another thread reads, and is abandoned if it stalls.
fn save(body: Body, path: &Path, patience: Duration) -> Result<(), Setback> {
    let unwritable = |cause| Setback::new(false, format_args!("cannot write {}: {cause}", path.display()));
    let mut file = File::create(path).map_err(unwritable)?;
    let (sender, pieces) = mpsc::sync_channel(8);
    let read_all = move || {
        let (mut reader, mut buffer) = (body.into_reader(), vec![0; 1 << 17]);
        while sender.send(reader.read(&mut buffer).map(|count| buffer[..count].to_vec())).is_ok() {}
    };
    std::thread::Builder::new().spawn(read_all).map_err(|cause| Setback::new(false, cause))?;
    loop {
        match pieces.recv_timeout(patience) {
            Ok(Ok(piece)) if piece.is_empty() => return Ok(()),
            Ok(Ok(piece)) => file.write_all(&piece).map_err(unwritable)?,
            Ok(Err(cause)) => return Err(Setback::new(true, format_args!("the download broke off: {cause}"))),
            Err(_) => return Err(Setback::new(true, format_args!("the server sent nothing for {patience:?}"))),
        }
    }
}
