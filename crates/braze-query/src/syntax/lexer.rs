//! The words and punctuation of a query.

use braze_core::{Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Unquoted, so it may also be a keyword or a function's name.
    Bare(&'a str),
    Quoted(&'a str),
    Mark(char),
    End,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Bare(word) | Self::Quoted(word) => write!(f, "'{word}'"),
            Self::Mark(mark) => write!(f, "'{mark}'"),
            Self::End => f.write_str("the end of the query"),
        }
    }
}

pub fn tokens(text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let (token, length) = match first {
            '(' | ')' | ',' | '+' | '-' | '^' | '=' => (Token::Mark(first), 1),
            '\'' | '"' => {
                let Some((word, _)) = rest[1..].split_once(first) else { bail!("unclosed quotation") };
                (Token::Quoted(word), word.len() + 2)
            }
            _ => match bare_length(rest) {
                0 => return Err(error!("unexpected '{first}'").with_hint("put the word that it is part of in quotes")),
                length => (Token::Bare(&rest[..length]), length),
            },
        };
        tokens.push(token);
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn bare_length(text: &str) -> usize {
    // A plus is an operator, but for those in a canonical repository name.
    let is_canonical = text.starts_with("@@");
    let belongs = |c: char| c.is_alphanumeric() || "*/@.-_:$~[]".contains(c) || (c == '+' && is_canonical);
    text.find(|c| !belongs(c)).unwrap_or(text.len())
}
