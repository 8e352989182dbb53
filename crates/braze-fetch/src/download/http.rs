//! One attempt at one URL, with its redirects, proxies and credentials.

use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use braze_core::report;
use ureq::http::header::{self, HeaderName};
use ureq::http::{HeaderMap, HeaderValue, Response, StatusCode};
use ureq::{Agent, Body, Proxy, ProxyProtocol};

use super::failure::AttemptError;
use super::partial::Partial;
use super::progress::Transfer;
use super::{Options, Request};
use crate::compression::Compression;
use crate::net::{basic_authorization, is_tls_failure, secret_header};
use crate::url::{self, Url};

const MAX_REDIRECTS: usize = 40;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Get<'a> {
    pub agent: &'a Agent,
    pub options: &'a Options,
    pub request: &'a Request,
    pub url: &'a Url,
}

/// How the bytes came that are now complete.
pub struct Received {
    /// Where the redirects ended.
    pub from: Url,
    /// The first server on the way that was reached without TLS.
    pub plain_host: Option<String>,
    pub encoding: Option<Compression>,
    pub was_resumed: bool,
}

impl Get<'_> {
    /// Completes `partial`, or adds to it as much as arrives.
    pub fn complete(&self, partial: &mut Partial, transfer: &mut Transfer) -> Result<Received, AttemptError> {
        // A rule may ask for a part of a file itself.
        let asks_for_part = self.request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("range"));
        let mut offset = if asks_for_part { 0 } else { partial.kept() };
        let mut resumption = HeaderMap::new();
        if offset > 0 {
            resumption.extend(secret_header("range", &format!("bytes={offset}-")));
            resumption.extend(partial.validator().and_then(|validator| secret_header("if-range", &validator)));
        }
        let (response, mut received) = self.follow_redirects(&resumption)?;
        let headers = response.headers();
        received.encoding = text(headers, header::CONTENT_ENCODING).and_then(Compression::of_encoding);
        match response.status() {
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if offset > 0 => {
                if !continues(&response, offset, partial) {
                    partial.clear()?;
                    return self.complete(partial, transfer);
                }
                received.was_resumed = true;
            }
            status if status == StatusCode::OK || (status == StatusCode::PARTIAL_CONTENT && asks_for_part) => {
                offset = 0;
                partial.clear()?;
                if let Some(validator) = validator(headers)
                    && !partial.is_pinned
                    && !asks_for_part
                {
                    partial.set_validator(validator)?;
                }
            }
            status => return Err(refusal(status, headers)),
        }
        let size = whole_size(&response);
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 17];
        let mut length = offset;
        while let count @ 1.. = body.read(&mut buffer).map_err(|cause| self.broke_off(cause))? {
            partial.append(&buffer[..count])?;
            length += count as u64;
            transfer.advance(count, offset, size);
        }
        // A server may send less than the range that was asked for.
        if received.was_resumed && size.is_some_and(|size| length < size) {
            return Err(AttemptError::transient("the server sent only a part"));
        }
        Ok(received)
    }

    fn follow_redirects(&self, more_headers: &HeaderMap) -> Result<(Response<Body>, Received), AttemptError> {
        let mut url = self.url.clone();
        let mut plain_host = None;
        for _ in 0..=MAX_REDIRECTS {
            match url.scheme() {
                "https" => {}
                "http" => _ = plain_host.get_or_insert_with(|| url::host(&url).to_owned()),
                _ => return Err(AttemptError::permanent(format_args!("it leads to {url}, which is not http(s)"))),
            }
            let mut response = self.send(&url, more_headers)?;
            // A helper's token may have run out.
            if response.status() == StatusCode::UNAUTHORIZED && self.options.credentials.forget(&url) {
                response = self.send(&url, more_headers)?;
            }
            let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(location) = response.headers().get(header::LOCATION).filter(|_| is_redirect) else {
                return Ok((response, Received { from: url, plain_host, encoding: None, was_resumed: false }));
            };
            let location = String::from_utf8_lossy(location.as_bytes());
            let invalid = |cause| AttemptError::permanent(format_args!("it redirects to '{location}': {cause}"));
            url = url.join(&location).map_err(invalid)?;
        }
        Err(AttemptError::permanent(format_args!("more than {MAX_REDIRECTS} redirects")))
    }

    fn send(&self, url: &Url, more_headers: &HeaderMap) -> Result<Response<Body>, AttemptError> {
        let mut headers = self.headers(url)?;
        headers.extend(more_headers.clone());
        let proxy = self.proxy(url)?;
        // For https, the client sends this when it asks for the tunnel.
        if let Some(proxy) = proxy.as_ref().filter(|_| url.scheme() == "http")
            && let Some(user) = proxy.username()
        {
            let login = basic_authorization(user, proxy.password().unwrap_or_default());
            headers.extend(secret_header("proxy-authorization", &login));
        }
        let mut request = self.agent.get(url::without_login(url).as_str());
        if let Some(sent) = request.headers_mut() {
            *sent = headers;
        }
        let config = request.config().proxy(proxy).timeout_connect(Some(self.scaled(CONNECT_TIMEOUT)));
        config.timeout_per_read(Some(self.scaled(STALL_TIMEOUT))).build().call().map_err(|cause| self.unanswered(cause))
    }

    fn headers(&self, url: &Url) -> Result<HeaderMap, AttemptError> {
        // Secrets stay with the server that they were given for.
        let is_same_server = url.origin() == self.url.origin();
        let header = |name: &str, value: &str| {
            let invalid = format_args!("the header '{}' has characters that a header cannot hold", name.escape_debug());
            secret_header(name, value).ok_or(AttemptError::permanent(invalid))
        };
        let mut headers = HeaderMap::new();
        for (name, value) in &self.request.headers {
            let (name, value) = header(name, value)?;
            if is_same_server || !matches!(name, header::AUTHORIZATION | header::COOKIE) {
                headers.try_append(name, value).map_err(AttemptError::permanent)?;
            }
        }
        let is_for_url = |written: &str| {
            let Ok(of) = Url::parse(written) else { return false };
            of == *url || (is_same_server && of == *self.url) || (of.origin() == url.origin() && of.path() == "/")
        };
        if !headers.contains_key(header::AUTHORIZATION)
            && let Some((_, value)) = self.request.authorization.iter().find(|(of, _)| is_for_url(of))
        {
            headers.extend([header("authorization", value)?]);
        }
        if let Err(error) = self.options.credentials.add_to(&mut headers, url) {
            report::warning(format_args!("{error}; {} is asked without its credentials", url::host(url)));
        }
        // Sizes and ranges are then those of the file.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Ok(headers)
    }

    fn proxy(&self, url: &Url) -> Result<Option<Proxy>, AttemptError> {
        let variable = |name: &str| {
            let variables = &self.options.variables;
            variables.get(name).or(variables.get(&name.to_uppercase())).map_or("", |value| value.trim())
        };
        let mut exempt = variable("no_proxy").split(',').map(str::trim).filter(|domain| !domain.is_empty());
        let name = format!("{}_proxy", url.scheme());
        if variable(&name).is_empty() || exempt.any(|domain| url::is_in_domain(url, domain)) {
            return Ok(None);
        }
        match Proxy::new(variable(&name)) {
            Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => Ok(Some(proxy)),
            _ => Err(AttemptError::permanent(format_args!("${name} is not the address of an http or https proxy"))),
        }
    }

    fn broke_off(&self, cause: io::Error) -> AttemptError {
        match ureq::Error::from(cause) {
            ureq::Error::Io(cause) => AttemptError::transient(format_args!("the download broke off: {cause}")),
            cause => self.unanswered(cause),
        }
    }

    fn unanswered(&self, cause: ureq::Error) -> AttemptError {
        use io::ErrorKind::*;
        match cause {
            ureq::Error::Io(cause) if is_tls_failure(&cause) => AttemptError::permanent(format_args!("TLS: {cause}")),
            // The look-up of a name is the one step that fails without an error number or a kind.
            ureq::Error::Io(cause)
                if cause.raw_os_error().is_none()
                    && !matches!(cause.kind(), ConnectionRefused | ConnectionReset | TimedOut | UnexpectedEof) =>
            {
                AttemptError::UnknownHost(cause.to_string())
            }
            ureq::Error::Io(cause) => AttemptError::transient(cause),
            ureq::Error::HostNotFound => AttemptError::UnknownHost(cause.to_string()),
            ureq::Error::Timeout(ureq::Timeout::Connect) => {
                AttemptError::transient(format_args!("no connection within {:?}", self.scaled(CONNECT_TIMEOUT)))
            }
            ureq::Error::Timeout(_) => {
                AttemptError::transient(format_args!("the server sent nothing for {:?}", self.scaled(STALL_TIMEOUT)))
            }
            ureq::Error::ConnectionFailed | ureq::Error::ConnectProxyFailed(_) | ureq::Error::Protocol(_) => {
                AttemptError::transient(cause)
            }
            _ => AttemptError::permanent(cause),
        }
    }

    fn scaled(&self, timeout: Duration) -> Duration {
        timeout.mul_f64(self.options.patience.timeout_scaling)
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// What `If-Range` can name. What is compressed on the way need not be the same bytes the next time.
fn validator(headers: &HeaderMap) -> Option<&str> {
    if headers.contains_key(header::CONTENT_ENCODING) {
        return None;
    }
    match text(headers, header::ETAG) {
        Some(weak) if weak.starts_with("W/") => None,
        Some(strong) => Some(strong),
        None => text(headers, header::LAST_MODIFIED),
    }
}

/// Whether the answer is the rest of the very file of which `partial` has the first `offset` bytes.
fn continues(response: &Response<Body>, offset: u64, partial: &Partial) -> bool {
    let range = text(response.headers(), header::CONTENT_RANGE).unwrap_or_default();
    let is_same_version = partial.is_pinned || validator(response.headers()) == partial.validator().as_deref();
    response.status() == StatusCode::PARTIAL_CONTENT
        && range.starts_with(&format!("bytes {offset}-"))
        && is_same_version
}

fn whole_size(response: &Response<Body>) -> Option<u64> {
    match text(response.headers(), header::CONTENT_RANGE) {
        Some(range) => range.rsplit_once('/')?.1.parse().ok(),
        None => response.body().content_length(),
    }
}

fn refusal(status: StatusCode, headers: &HeaderMap) -> AttemptError {
    let message = format!("the server answered {status}");
    match status.as_u16() {
        404 | 410 => AttemptError::NotFound(message),
        // Some hosts answer 403 to too many requests.
        403 | 408 | 429 | 500 | 502..=504 | 506.. => AttemptError::Transient { message, pause: retry_after(headers) },
        _ => AttemptError::Permanent(message),
    }
}

/// The header holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let written = text(headers, header::RETRY_AFTER)?;
    if let Ok(seconds) = written.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(written).ok()?;
    let pause = SystemTime::try_from(time).ok()?.duration_since(SystemTime::now()).ok()?;
    Some(Duration::from_secs(pause.as_secs() + 1))
}
