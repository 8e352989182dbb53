//! The little that downloads need to know about URLs.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// The scheme, the authority, and the rest from its first `/` or `?`.
pub fn split(url: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    Some((scheme, authority, path))
}

/// The host's name, without user and port.
pub fn host(url: &str) -> &str {
    let authority = split(url).map_or("", |(_, authority, _)| authority);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next().unwrap_or(bracketed),
        None => host.split(':').next().unwrap_or(host),
    }
}

/// The last part of the path.
pub fn file_name(url: &str) -> &str {
    let path = split(url).map_or(url, |(_, _, path)| path);
    braze_core::paths::basename(path.split(['?', '#']).next().unwrap_or(path))
}

/// The file that a `file:` URL names.
pub fn local_path(url: &str) -> Option<PathBuf> {
    let rest = url.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let (mut bytes, mut index) = (Vec::new(), 0);
    while let Some(&byte) = path.as_bytes().get(index) {
        let escaped = path.get(index + 1..index + 3).filter(|_| byte == b'%');
        let decoded = escaped.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(decoded.unwrap_or(byte));
        index += if decoded.is_some() { 3 } else { 1 };
    }
    Some(OsString::from_vec(bytes).into())
}

/// Where the `Location` header of an answer from `url` leads.
pub fn follow(url: &str, location: &str) -> String {
    let Some((scheme, authority, path)) = split(url) else { return location.to_owned() };
    if split(location).is_some_and(|(scheme, _, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic())) {
        location.to_owned()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else {
        let folder = path.split('?').next().unwrap_or(path).rsplit_once('/').map_or("", |(folder, _)| folder);
        format!("{scheme}://{authority}{folder}/{location}")
    }
}

/// Whether `host` is `domain` or lies below it.
pub fn is_in_domain(host: &str, domain: &str) -> bool {
    let domain = domain.trim_start_matches("*.").trim_start_matches('.');
    domain == "*" || host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_taken_apart() {
        assert_eq!(host("https://me:pw@example.com:8080/a"), "example.com");
        assert_eq!(host("http://[::1]:80"), "::1");
        assert_eq!(file_name("https://example.com/a/b.zip?x=/y"), "b.zip");
        assert_eq!(local_path("file:///a%20b/100%"), Some(PathBuf::from("/a b/100%")));
        assert_eq!(follow("http://h/a/b?c=/d", "e"), "http://h/a/e");
        assert_eq!(follow("http://h/a/b", "/e?to=http://x"), "http://h/e?to=http://x");
        assert!(is_in_domain("a.example.com", ".example.com") && !is_in_domain("badexample.com", "example.com"));
    }
}
