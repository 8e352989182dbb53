//! The address of a server, as a flag gives it, and the headers that go with every request to it.

use std::fmt;
use std::path::PathBuf;

use braze_core::{Result, error};
use braze_fetch::Url;
use http::HeaderMap;

use crate::fault::{self, Context, Fault, Kind};

#[derive(Clone)]
pub struct Endpoint {
    pub is_grpc: bool,
    pub is_encrypted: bool,
    /// With the scheme `http` or `https`, whatever the protocol.
    url: Url,
    /// What credentials are looked up for: it keeps the login, and is `https` for all gRPC, as in Bazel.
    login_url: Url,
    /// From flags.
    headers: HeaderMap,
    /// A Unix socket that leads to the server.
    pub socket: Option<PathBuf>,
}

impl Endpoint {
    /// No error repeats `text`, which may hold a password.
    pub fn parse(flag: &str, text: &str) -> Result<Self> {
        let invalid = |why: &str| {
            error!("--{flag} {why}")
                .with_hint("write grpcs://HOST:PORT, grpc://HOST:PORT, unix:PATH or, for a cache, an http(s) URL")
        };
        if let Some(socket) = socket_path(text) {
            return Ok(Self { socket: Some(socket), ..Self::parse(flag, "grpc://localhost")? });
        }
        let (scheme, rest) = text.split_once("://").unwrap_or(("grpcs", text));
        let (is_grpc, is_encrypted) = match scheme.to_ascii_lowercase().as_str() {
            "grpc" => (true, false),
            "grpcs" => (true, true),
            "http" => (false, false),
            "https" => (false, true),
            _ => return Err(invalid("names an unknown protocol")),
        };
        let with_scheme = |is_https| {
            let scheme = if is_https { "https" } else { "http" };
            let url = Url::parse(&format!("{scheme}://{}/", rest.trim_end_matches('/')));
            url.map_err(|cause| invalid(&format!("is not an address: {cause}")))
        };
        let url = with_scheme(is_encrypted)?;
        if url.query().is_some() || url.fragment().is_some() || is_grpc && url.path() != "/" {
            return Err(invalid("has something after the address; an instance is named by --remote_instance_name"));
        }
        let login_url = with_scheme(is_grpc || is_encrypted)?;
        Ok(Self { is_grpc, is_encrypted, url, login_url, headers: HeaderMap::new(), socket: None })
    }

    pub fn with_headers(self, headers: HeaderMap) -> Self {
        Self { headers, ..self }
    }

    /// Those from flags, and the credentials.
    pub fn headers(&self, context: &Context) -> fault::Result<HeaderMap> {
        let mut headers = self.headers.clone();
        let added = context.options.credentials.add_to(&mut headers, &self.login_url);
        context.go_on()?;
        added.map(|()| headers).map_err(|error| Kind::Refused.because(error))
    }

    /// Forgets credentials that the server no longer takes.
    pub fn note(&self, context: &Context, fault: &Fault) {
        if fault.kind == Kind::Unauthenticated {
            context.options.credentials.forget(&self.login_url);
        }
    }

    /// Where requests go, without the login and without a slash at its end.
    pub fn url(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'))
    }

    pub fn is_on_this_machine(&self) -> bool {
        let (host, _) = self.address();
        let is_loopback = host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        self.socket.is_some() || is_loopback || host == "localhost"
    }

    pub fn address(&self) -> (&str, u16) {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        (host, self.url.port_or_known_default().unwrap_or_default())
    }
}

/// Without the login.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.socket {
            Some(socket) => write!(f, "unix:{}", socket.display()),
            None if self.is_grpc => f.write_str(&self.url().replacen("http", "grpc", 1)),
            None => f.write_str(&self.url()),
        }
    }
}

pub fn socket_path(text: &str) -> Option<PathBuf> {
    let path = text.strip_prefix("unix:")?;
    Some(path.strip_prefix("//").unwrap_or(path).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_in_bazel_and_shown_without_their_login() {
        let shown = |text| Endpoint::parse("remote_cache", text).unwrap().to_string();
        assert_eq!(shown("cache.example:8980"), "grpcs://cache.example:8980");
        assert_eq!(shown("GRPC://[::1]:1/"), "grpc://[::1]:1");
        assert_eq!(shown("unix:///run/cas.sock"), "unix:/run/cas.sock");
        let with_login = Endpoint::parse("remote_cache", "https://ci:p%40ss@cache.example/team/").unwrap();
        assert_eq!(with_login.to_string(), "https://cache.example/team");
        assert_eq!(with_login.login_url.as_str(), "https://ci:p%40ss@cache.example/team/");
    }

    #[test]
    fn an_error_never_repeats_the_address() {
        for text in ["ftp://a:secret@b", "http://a:secret@b:99999", "http://a:secret@b c", "grpc://b/secret", "http://"]
        {
            let error = Endpoint::parse("remote_cache", text).err().unwrap().to_string();
            assert!(error.starts_with("--remote_cache ") && !error.contains("secret"), "{error}");
        }
    }
}
