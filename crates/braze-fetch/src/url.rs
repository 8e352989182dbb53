//! What the `url` crate leaves to us.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub use ::url::Url;
use percent_encoding::percent_decode_str;

/// The last part of the path as it is written, which is the name that `--distdir` and `vendor` use.
pub fn file_name(url: &str) -> &str {
    let before_query = url.split(['?', '#']).next().unwrap_or(url);
    let after_scheme = before_query.split_once("://").map_or(before_query, |(_, rest)| rest);
    after_scheme.rsplit_once('/').map_or("", |(_, name)| name)
}

/// The file that a `file:` URL names. Rules paste paths into these unescaped, so `?` and `#` mean nothing here.
pub fn local_path(url: &str) -> Option<PathBuf> {
    let rest = url.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    Some(OsString::from_vec(percent_decode_str(path).collect()).into())
}

pub fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The host's name or address, in lower case and without brackets.
pub fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// What a request may name: no login and no fragment.
pub fn without_login(url: &Url) -> Url {
    let mut bare = url.clone();
    // These fail only for a URL that can have no login.
    _ = bare.set_username("");
    _ = bare.set_password(None);
    bare.set_fragment(None);
    bare
}

/// Whether the URL's host is `domain` or lies below it.
pub fn is_in_domain(url: &Url, domain: &str) -> bool {
    let domain = domain.trim_start_matches("*.").trim_start_matches('.').trim_matches(['[', ']']).to_ascii_lowercase();
    domain == "*" || host(url).strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_taken_apart() {
        assert_eq!(file_name("https://example.com/a/b.zip?x=/y"), "b.zip");
        assert_eq!(file_name("https://me:secret@example.com"), "");
        assert_eq!(local_path("file:///a%20b/#1/100%"), Some(PathBuf::from("/a b/#1/100%")));
        let is_in = |url, domain| is_in_domain(&Url::parse(url).unwrap(), domain);
        assert!(is_in("https://me:pw@A.example.com:8080/a", ".Example.com") && is_in("http://[::1]:80", "::1"));
        assert!(!is_in("https://badexample.com", "example.com"));
    }
}
