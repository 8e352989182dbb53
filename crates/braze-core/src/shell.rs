//! Words of a Bourne shell, in both directions.

use std::borrow::Cow;

use crate::{Result, bail};

/// Quotes `word` only if a shell would otherwise change it, by the rule that Bazel's output follows.
pub fn quote(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "@%-_+:,./~".contains(c);
    if !word.is_empty() && word.chars().all(plain) && !word.starts_with('~') {
        Cow::Borrowed(word)
    } else {
        Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
    }
}

/// The words as one line for a shell, each quoted if need be.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut line = String::new();
    for word in words {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(&quote(word.as_ref()));
    }
    line
}

/// Splits at blanks and removes quotes and backslashes. Nothing is expanded.
pub fn split(text: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (open_quote, c) {
            (Some(quote), _) if c == quote => open_quote = None,
            (None | Some('"'), '\\') => {
                let Some(escaped) = chars.next() else { bail!("backslash at the end of '{text}'") };
                let word = word.get_or_insert_default();
                if open_quote.is_some() && !matches!(escaped, '"' | '\\') {
                    word.push('\\');
                }
                word.push(escaped);
            }
            (None, '\'' | '"') => {
                open_quote = Some(c);
                word.get_or_insert_default();
            }
            (None, ' ' | '\t') => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    if open_quote.is_some() {
        bail!("unterminated quotation in '{text}'");
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_undoes_quoting() {
        let words = ["plain", "", "two words", "it's", "-DX=\"y\"", "back\\slash", "~"];
        assert_eq!(split(&join(words)).unwrap(), words);
    }

    #[test]
    fn double_quotes_keep_most_backslashes() {
        assert_eq!(split(r#"-DA=\"x\" "a\nb\"""#).unwrap(), ["-DA=\"x\"", "a\\nb\""]);
        assert!(split("'open").is_err());
    }
}
