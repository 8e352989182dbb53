//! The patterns of `glob()`.

use braze_core::{Result, error};

pub(super) const ANY_DEPTH: &str = "**";

pub(crate) struct Pattern {
    pub text: String,
    pub(super) segments: Vec<String>,
}

impl Pattern {
    pub fn parse(text: String) -> Result<Self> {
        let problem = |segment: &str| match segment {
            _ if text.is_empty() => Some("pattern cannot be empty"),
            _ if text.starts_with('/') => Some("pattern cannot be absolute"),
            "" => Some("empty segment not permitted"),
            "." => Some("segment '.' not permitted"),
            ".." => Some("segment '..' not permitted"),
            ANY_DEPTH => None,
            _ if segment.contains(ANY_DEPTH) => Some("recursive wildcard must be its own segment"),
            _ => None,
        };
        match text.split('/').find_map(problem) {
            Some(problem) => Err(error!("invalid glob pattern '{text}': {problem}")),
            None => Ok(Self { segments: text.split('/').map(str::to_owned).collect(), text }),
        }
    }

    /// An exclusion without wildcards is only compared, so it may be any text.
    pub fn parse_exclusion(text: String) -> Result<Self> {
        if is_literal(&text) { Ok(Self { text, segments: Vec::new() }) } else { Self::parse(text) }
    }

    pub fn matches(&self, path: &str) -> bool {
        if is_literal(&self.text) {
            return self.text == path;
        }
        // Bazel reads this form as a prefix and a suffix, so that it takes in hidden names too.
        if let Some((head, tail)) =
            self.text.split_once("**/*").filter(|(head, tail)| is_literal(head) && is_literal(tail))
        {
            return path.starts_with(head) && path.ends_with(tail);
        }
        let names: Vec<&str> = path.split('/').collect();
        wildcard_match(&self.segments, &names, |segment| segment == ANY_DEPTH, |segment, name| matches(segment, name))
    }
}

pub(super) fn is_literal(segment: &str) -> bool {
    !segment.contains(['*', '?'])
}

/// Whether one segment matches one name. Only a lone `*` matches the dot that starts a hidden name.
pub(super) fn matches(segment: &str, name: &str) -> bool {
    if name.starts_with('.') && !segment.starts_with('.') {
        return segment == "*";
    }
    match segment.strip_prefix('*') {
        Some(suffix) if is_literal(suffix) => name.ends_with(suffix),
        _ => wildcard_match(segment.as_bytes(), name.as_bytes(), |c| *c == b'*', |c, d| c == d || *c == b'?'),
    }
}

/// Matches in quadratic time at worst, as only the latest star is ever tried again.
fn wildcard_match<P, T>(
    pattern: &[P],
    text: &[T],
    is_star: impl Fn(&P) -> bool,
    same: impl Fn(&P, &T) -> bool,
) -> bool {
    let (mut in_pattern, mut in_text, mut retry) = (0, 0, None);
    while let Some(item) = text.get(in_text) {
        (in_pattern, in_text) = match (pattern.get(in_pattern), retry) {
            (Some(part), _) if is_star(part) => *retry.insert((in_pattern + 1, in_text)),
            (Some(part), _) if same(part, item) => (in_pattern + 1, in_text + 1),
            (_, Some((after_star, swallowed))) => *retry.insert((after_star, swallowed + 1)),
            (_, None) => return false,
        };
    }
    pattern[in_pattern..].iter().all(is_star)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_stay_in_their_segment_and_spare_hidden_names() {
        let matches = |pattern: &str, path| Pattern::parse(pattern.to_owned()).unwrap().matches(path);
        assert!(matches("**/a*b*.c", "x/y/abab.c") && matches("**/*.c", "a.c") && matches("a/**", "a"));
        assert!(!matches("*.c", "x/a.c") && !matches("a/**/b", "a/b/c"));
        assert!(matches("*", ".a") && matches("**/b", ".a/b") && matches(".*", ".a") && !matches("*.c", ".a.c"));
        assert!(!matches(&("*a".repeat(40) + "b"), &"a".repeat(200)));
    }
}
