//! Slash-separated paths as text, which is how labels, actions and Starlark hold them.

use std::path::Path;

/// Joins with one slash. An empty side adds nothing, and an absolute `tail` wins.
pub fn join(head: &str, tail: &str) -> String {
    match (head, tail) {
        (_, "") => head.to_owned(),
        _ if head.is_empty() || tail.starts_with('/') => tail.to_owned(),
        _ => [head.trim_end_matches('/'), "/", tail].concat(),
    }
}

pub fn basename(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The last part of a path of this machine; empty if it has none.
pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Empty when `path` has no slash.
pub fn dirname(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => "",
    }
}

/// Removes `.`, empty segments and each `..` that follows a name, without asking the disk.
pub fn normalize(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut kept: Vec<&str> = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." if kept.last().is_some_and(|last| *last != "..") => drop(kept.pop()),
            ".." if absolute => {}
            _ => kept.push(segment),
        }
    }
    [if absolute { "/" } else { "" }, &kept.join("/")].concat()
}

/// The part of `path` below `folder`; empty when they are the same.
pub fn strip_folder<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() || folder.ends_with('/') => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// Whether a normalized path leads outside the folder that it is relative to.
pub fn escapes(path: &str) -> bool {
    path.starts_with('/') || path == ".." || path.starts_with("../")
}

/// The way from `folder` to `path`, both normalized and relative to the same place.
pub fn relative_to(path: &str, folder: &str) -> String {
    let segments = |text| str::split(text, '/').filter(|segment| !segment.is_empty());
    let shared = segments(path).zip(segments(folder)).take_while(|(left, right)| left == right).count();
    segments(folder).skip(shared).map(|_| "..").chain(segments(path).skip(shared)).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalizing_keeps_only_the_ups_that_leave_the_start() {
        assert_eq!(normalize("a/./b//../c/"), "a/c");
        assert_eq!(normalize("a/../../b"), "../b");
        assert_eq!(normalize("/../a"), "/a");
    }

    #[test]
    fn folders_match_whole_segments() {
        assert_eq!(strip_folder("ab/c", "a"), None);
        assert_eq!(strip_folder("a/b/c", "a"), Some("b/c"));
        assert_eq!(relative_to("a/b/c", "a/bb/d"), "../../b/c");
    }
}
