//! The regular expressions that users write in flags, queries and rules. Bazel reads them as Java's.

use std::fmt;

use fancy_regex::Regex;

use crate::{Result, error, report};

/// Escapes that Java reads in another way than `fancy_regex`, mostly because its classes hold only ASCII.
const JAVA_ESCAPES: &[(&str, &str)] = &[
    ("<", "<"),
    (">", ">"),
    ("d", "[0-9]"),
    ("D", "[^0-9]"),
    ("w", "[[:word:]]"),
    ("W", "[[:^word:]]"),
    ("s", "[[:space:]]"),
    ("S", "[[:^space:]]"),
    ("h", r"[\t\p{Zs}]"),
    ("H", r"[^\t\p{Zs}]"),
    ("v", r"[\n-\r\x85\x{2028}\x{2029}]"),
];

/// What Java writes as `\p{Alpha}`, and `fancy_regex` as `[[:alpha:]]`.
const POSIX_CLASSES: &[&str] = &[
    "ASCII", "Alnum", "Alpha", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper",
    "XDigit",
];

/// A Java regular expression, with look-ahead, look-behind, back references and `\Q...\E`.
#[derive(Clone, Debug)]
pub struct Pattern {
    written: String,
    regex: Regex,
}

impl Pattern {
    /// Matches any part of a text, like Java's `find`.
    pub fn anywhere(written: &str) -> Result<Self> {
        Self::compile(written, &translate(written))
    }

    /// Matches only a whole text, like Java's `matches`.
    pub fn whole(written: &str) -> Result<Self> {
        let translated = translate(written);
        // Parsed alone first, since the group around it would balance `a)(b`.
        fancy_regex::Expr::parse_tree(&translated).map_err(|cause| invalid(written, &cause))?;
        Self::compile(written, &format!("^(?:{translated})$"))
    }

    fn compile(written: &str, translated: &str) -> Result<Self> {
        let regex = Regex::new(translated).map_err(|cause| invalid(written, &cause))?;
        Ok(Self { written: written.to_owned(), regex })
    }

    /// Fails only when matching needs too much backtracking.
    pub fn matches(&self, text: &str) -> Result<bool> {
        self.regex.is_match(text).map_err(|cause| self.gave_up(text, &cause))
    }

    /// For callers that cannot fail: a text that is too hard to match counts as no match, with a warning.
    pub fn matches_or_warn(&self, text: &str) -> bool {
        self.matches(text).unwrap_or_else(|error| {
            report::warning(error);
            false
        })
    }

    /// `replacement` with `$1` and `${name}` filled in from the first match in `text`; `None` if there is none.
    pub fn expand(&self, text: &str, replacement: &str) -> Result<Option<String>> {
        let Some(captures) = self.regex.captures(text).map_err(|cause| self.gave_up(text, &cause))? else {
            return Ok(None);
        };
        let mut expanded = String::new();
        captures.expand(&braced_groups(replacement), &mut expanded);
        Ok(Some(expanded))
    }

    fn gave_up(&self, text: &str, cause: &fancy_regex::Error) -> crate::Error {
        error!("cannot match '{self}' against '{text}': {cause}").with_hint("simplify the regular expression")
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

fn invalid(written: &str, cause: &fancy_regex::Error) -> crate::Error {
    error!("invalid regular expression '{written}': {cause}")
}

/// Java ends a group's number at the first other character, where `fancy_regex` would read on into a name.
fn braced_groups(replacement: &str) -> String {
    let mut pieces = replacement.split('$');
    let mut braced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count()) {
            ("", rest) => braced += &format!("${rest}"),
            (number, rest) => braced += &format!("${{{number}}}{rest}"),
        }
    }
    braced
}

fn translate(written: &str) -> String {
    let mut translated = String::new();
    let mut rest = written;
    while let Some((before, escaped)) = rest.split_once('\\') {
        let (replacement, after) = translate_escape(escaped);
        translated.push_str(before);
        translated.push_str(&replacement);
        rest = after;
    }
    translated + rest
}

/// Takes the text after a backslash, and returns the translated escape and the text after it.
fn translate_escape(text: &str) -> (String, &str) {
    if let Some(quoted) = text.strip_prefix('Q') {
        let (literal, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
        return (fancy_regex::escape(literal).into_owned(), after);
    }
    for (java, ours) in JAVA_ESCAPES {
        if let Some(after) = text.strip_prefix(java) {
            return ((*ours).to_owned(), after);
        }
    }
    if let Some((head, after)) = text.split_once('}')
        && let Some((letter @ ("p" | "P"), class)) = head.split_once('{')
        && POSIX_CLASSES.contains(&class)
    {
        let negation = if letter == "P" { "^" } else { "" };
        return (format!("[[:{negation}{}:]]", class.to_lowercase()), after);
    }
    let (escaped, after) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    (format!("\\{escaped}"), after)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javas_own_forms_work() {
        for (pattern, found, not_found) in [
            (r"^(?!//third_party)", "//a:b", "//third_party:b"),
            (r"(?<!_test)\.cc$", "a.cc", "a_test.cc"),
            (r"\Qc++\E$", "libc++", "libc"),
            (r"\\Q", r"\Q", "Q"),
            (r"[\[ ]x[,\]]", "[x, y]", "[xy]"),
            (r"\<int\>", "less<int>", "less int"),
            (r"^[\w-]+\h\d$", "a-b 1", "é 1"),
            (r"^\p{Alpha}\P{XDigit}$", "az", "af"),
            (r"^a++b", "aab", "b"),
        ] {
            let pattern = Pattern::anywhere(pattern).unwrap();
            assert!(pattern.matches(found).unwrap(), "{pattern} must be found in {found}");
            assert!(!pattern.matches(not_found).unwrap(), "{pattern} must not be found in {not_found}");
        }
    }

    #[test]
    fn a_whole_pattern_covers_every_alternative() {
        assert!(!Pattern::whole("a|b").unwrap().matches("ab").unwrap());
        assert!(Pattern::whole("a)(b").is_err());
    }

    #[test]
    fn groups_go_by_number_or_name() {
        let pattern = Pattern::whole(r"(\w+)/(?<rest>.*)").unwrap();
        assert_eq!(pattern.expand("a/b", "$1_x/${rest}").unwrap().as_deref(), Some("a_x/b"));
        assert_eq!(pattern.expand("a", "$1").unwrap(), None);
    }
}
