//! The address of a server, as a flag gives it.

use std::fmt;
use std::path::PathBuf;

use braze_core::{Result, error};
use http::Uri;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub is_grpc: bool,
    pub is_encrypted: bool,
    /// An IPv6 address keeps its brackets.
    pub host: String,
    port: Option<u16>,
    /// Without a slash at its end.
    path: String,
    /// A Unix socket that leads to the server.
    pub socket: Option<PathBuf>,
    pub login: Option<(String, String)>,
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
        let uri: Uri = format!("http://{rest}").parse().map_err(|_| invalid("is not an address"))?;
        let authority = uri.authority().filter(|it| !it.host().is_empty()).ok_or_else(|| invalid("names no host"))?;
        let (login, address) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        if authority.port().is_none() && address != authority.host() {
            return Err(invalid("has a port that is not a number up to 65535"));
        }
        let path = uri.path().trim_end_matches('/').to_owned();
        if uri.query().is_some() || is_grpc && !path.is_empty() {
            return Err(invalid("has something after the address; an instance is named by --remote_instance_name"));
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let login = (!login.is_empty()).then(|| (percent_decoded(user), percent_decoded(password)));
        let (host, port) = (authority.host().to_owned(), authority.port_u16());
        Ok(Self { is_grpc, is_encrypted, host, port, path, socket: None, login })
    }

    /// Where requests go, whatever the protocol.
    pub fn url(&self) -> String {
        let port = self.port.map(|port| format!(":{port}")).unwrap_or_default();
        format!("http{}://{}{port}{}", if self.is_encrypted { "s" } else { "" }, self.host, self.path)
    }

    pub fn is_on_this_machine(&self) -> bool {
        let is_loopback = self.address().0.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
        self.socket.is_some() || is_loopback || self.host == "localhost"
    }

    pub fn address(&self) -> (&str, u16) {
        (self.host.trim_matches(['[', ']']), self.port.unwrap_or(if self.is_encrypted { 443 } else { 80 }))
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

pub fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.split_at_checked(2).and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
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
        assert_eq!(with_login.login, Some(("ci".into(), "p@ss".into())));
    }

    #[test]
    fn an_error_never_repeats_the_address() {
        for text in ["ftp://a:secret@b", "http://a:secret@b:99999", "http://a:secret @b", "grpc://b/secret", "http://"]
        {
            let error = Endpoint::parse("remote_cache", text).unwrap_err().to_string();
            assert!(error.starts_with("--remote_cache ") && !error.contains("secret"), "{error}");
        }
    }
}
