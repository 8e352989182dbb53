//! The regular expressions of queries, which are Java's: they may look ahead and behind.

use braze_core::{Result, error};
use fancy_regex::Regex;

pub struct TextPattern(Regex);

impl TextPattern {
    /// Matches any part of a text.
    pub fn anywhere(written: &str) -> Result<Self> {
        Regex::new(&without_quoting(written))
            .map(Self)
            .map_err(|cause| error!("invalid regular expression '{written}': {cause}"))
    }

    /// Matches only a whole text.
    pub fn whole(written: &str) -> Result<Self> {
        Self::anywhere(written).and_then(|_| Self::anywhere(&format!("^(?:{})$", without_quoting(written))))
    }

    pub fn matches(&self, text: &str) -> Result<bool> {
        self.0.is_match(text).map_err(|cause| error!("cannot match '{}' against '{text}': {cause}", self.0))
    }
}

/// Spells out what stands between `\Q` and `\E`.
fn without_quoting(written: &str) -> String {
    let mut plain = String::new();
    let mut rest = written;
    while let Some((before, escaped)) = rest.split_once('\\') {
        plain.push_str(before);
        if let Some(quoted) = escaped.strip_prefix('Q') {
            let (literal, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            plain.push_str(&fancy_regex::escape(literal));
            rest = after;
        } else {
            let mut chars = escaped.chars();
            plain.extend(['\\'].into_iter().chain(chars.next()));
            rest = chars.as_str();
        }
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn javas_own_forms_work() {
        let finds = |pattern, text| TextPattern::anywhere(pattern).unwrap().matches(text).unwrap();
        assert!(finds(r"^(?!//third_party)", "//a:b") && !finds(r"^(?!//third_party)", "//third_party:b"));
        assert!(finds(r"\Qc++\E$", "libc++") && finds(r"\\Q", r"\Q") && finds(r"[\[ ]x[,\]]", "[x, y]"));
        assert!(!TextPattern::whole("a|b").unwrap().matches("ab").unwrap());
    }
}
