//! The tokens of preprocessed C++.

use memchr::{memchr, memmem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    /// A number, a string or a character.
    Literal,
    /// One character, or `::` or `->`.
    Mark,
    /// A whole line that starts with `#`.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a [u8],
    /// Whether nothing stands between it and the token before.
    is_joined: bool,
}

impl Token<'_> {
    /// Stands for the token before the first, and after the last.
    pub const NONE: Token<'static> = Token { kind: Kind::Mark, text: b"", is_joined: false };

    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }

    /// Other spacing says nothing, and changes with the file that a macro comes from.
    pub fn completes_operator(&self, last: Token) -> bool {
        self.is_joined
            && self.kind == Kind::Mark
            && last.kind == Kind::Mark
            && match (last.text, self.text) {
                ([one], [b'=']) => b"<>=!+-*/%&|^".contains(one),
                ([one], [another]) => one == another && b"<>+-&|".contains(one),
                _ => false,
            }
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// What it has not read yet.
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn pass(&mut self, length: usize) {
        self.at += length;
    }

    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    fn end_of_word(&self, mut at: usize) -> usize {
        while is_word_byte(self.byte(at)) {
            at += 1;
        }
        at
    }

    fn end_of_number(&self, mut at: usize) -> usize {
        loop {
            at = self.end_of_word(at);
            let has_sign = matches!(self.byte(at), b'+' | b'-') && b"eEpP".contains(&self.byte(at - 1));
            let has_separator = self.byte(at) == b'\'' && is_word_byte(self.byte(at + 1));
            if self.byte(at) != b'.' && !has_sign && !has_separator {
                return at;
            }
            at += 1;
        }
    }

    fn end_of_quoted(&self, opening: usize) -> usize {
        let mut at = opening + 1;
        while at < self.text.len() && self.text[at] != self.text[opening] && self.text[at] != b'\n' {
            at += if self.text[at] == b'\\' { 2 } else { 1 };
        }
        at + 1
    }

    fn end_of_raw_string(&self, opening: usize) -> Option<usize> {
        let body = opening + memchr(b'(', &self.text[opening..])?;
        let closing = [b")", &self.text[opening + 1..body], b"\""].concat();
        Some(body + memmem::find(&self.text[body..], &closing)? + closing.len())
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let after_last = self.at;
        while self.text.get(self.at)?.is_ascii_whitespace() {
            self.at += 1;
        }
        let start = self.at;
        let (kind, end) = match self.text[start] {
            b'#' => (Kind::Directive, memchr(b'\n', &self.text[start..]).map_or(self.text.len(), |end| start + end)),
            b'0'..=b'9' => (Kind::Literal, self.end_of_number(start)),
            b'"' | b'\'' => (Kind::Literal, self.end_of_quoted(start)),
            byte if is_word_byte(byte) => {
                let end = self.end_of_word(start);
                if self.byte(end) == b'"' && matches!(&self.text[start..end], b"R" | b"LR" | b"uR" | b"UR" | b"u8R") {
                    (Kind::Literal, self.end_of_raw_string(end).unwrap_or(self.text.len()))
                } else {
                    (Kind::Word, end)
                }
            }
            b':' if self.byte(start + 1) == b':' => (Kind::Mark, start + 2),
            // `-->` is `--` and `>`.
            b'-' if self.byte(start + 1) == b'>' && self.byte(start.wrapping_sub(1)) != b'-' => (Kind::Mark, start + 2),
            _ => (Kind::Mark, start + 1),
        };
        self.at = end.min(self.text.len());
        Some(Token { kind, text: &self.text[start..self.at], is_joined: start == after_last })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn literals_hide_what_is_in_them() {
        let text = "a::b->c = 1'000e+2+'}' \"\\\"{\" R\"x(\n# 1 )\" )x\";\n#pragma once\n";
        let tokens: Vec<_> = super::Lexer::new(text.as_bytes()).map(|it| str::from_utf8(it.text).unwrap()).collect();
        let raw = "R\"x(\n# 1 )\" )x\"";
        assert_eq!(
            tokens,
            ["a", "::", "b", "->", "c", "=", "1'000e+2", "+", "'}'", "\"\\\"{\"", raw, ";", "#pragma once"]
        );
    }
}
