//! Splits text into tokens, and turns indentation into `Indent` and `Outdent`.

use braze_core::{Error, Name, Result};

use super::token::Token;
use super::{Position, literal};

#[derive(Default)]
pub struct Lexer<'a> {
    path: Name,
    source: &'a str,
    offset: usize,
    line: u32,
    line_start: usize,
    /// Inside brackets, line breaks and indentation mean nothing.
    open_brackets: usize,
    /// The widths of the open blocks.
    indents: Vec<usize>,
    pending_outdents: usize,
    /// Whether a statement's line has begun, so that a `Newline` is owed.
    in_statement: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(path: Name, source: &'a str) -> Self {
        Lexer { path, source, line: 1, ..Lexer::default() }
    }

    pub fn next(&mut self) -> Result<(Token<'a>, Position)> {
        self.skip_blanks();
        let position = self.position();
        let token = match self.layout_token()? {
            Some(token) => token,
            None => self.visible_token()?,
        };
        Ok((token, position))
    }

    /// How much of the source has been read.
    pub fn offset(&self) -> usize {
        self.offset
    }

    fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.offset..]
    }

    fn position(&self) -> Position {
        Position { line: self.line, column: (self.offset - self.line_start + 1) as u32 }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.position().in_file(self.path))
    }

    /// Moves over text that may hold line breaks.
    fn advance_lines(&mut self, length: usize) {
        for index in memchr::memchr_iter(b'\n', &self.rest()[..length]) {
            self.line += 1;
            self.line_start = self.offset + index + 1;
        }
        self.offset += length;
    }

    /// Skips up to the next token, or to a line break that ends a statement.
    fn skip_blanks(&mut self) {
        loop {
            match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => self.offset += 1,
                [b'\n', ..] if self.open_brackets > 0 || !self.in_statement => self.advance_lines(1),
                rest @ [b'#', ..] => self.offset += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'\\', b'\n', ..] => self.advance_lines(2),
                _ => return,
            }
        }
    }

    fn layout_token(&mut self) -> Result<Option<Token<'a>>> {
        if self.pending_outdents > 0 {
            self.pending_outdents -= 1;
            return Ok(Some(Token::Outdent));
        }
        match self.rest().first() {
            None | Some(b'\n') if self.in_statement && self.open_brackets == 0 => {
                self.in_statement = false;
                Ok(Some(Token::Newline))
            }
            None if self.open_brackets == 0 && self.indents.pop().is_some() => Ok(Some(Token::Outdent)),
            None => Ok(Some(Token::End)),
            Some(_) if self.in_statement => Ok(None),
            Some(_) => self.start_statement(),
        }
    }

    fn start_statement(&mut self) -> Result<Option<Token<'a>>> {
        self.in_statement = true;
        let margin = &self.source.as_bytes()[self.line_start..self.offset];
        if margin.contains(&b'\t') {
            return Err(self.error("Tab characters are not allowed for indentation. Use spaces instead."));
        }
        let width = margin.iter().filter(|byte| **byte == b' ').count();
        if width > self.indents.last().copied().unwrap_or(0) {
            self.indents.push(width);
            return Ok(Some(Token::Indent));
        }
        while self.indents.pop_if(|open| *open > width).is_some() {
            self.pending_outdents += 1;
        }
        if width != self.indents.last().copied().unwrap_or(0) {
            return Err(self.error("indentation error").with_hint("line this up with the block that it belongs to"));
        }
        self.layout_token()
    }

    fn visible_token(&mut self) -> Result<Token<'a>> {
        let rest = &self.source[self.offset..];
        let scanned = match rest.as_bytes() {
            [b'"' | b'\'', ..] => literal::string(rest, false),
            [b'r', b'"' | b'\'', ..] => literal::string(&rest[1..], true).map(|(value, length)| (value, length + 1)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => literal::number(rest),
            [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => return self.word(rest),
            _ => return self.symbol(rest),
        };
        let (Ok((_, length)) | Err((_, length))) = scanned;
        self.advance_lines(length);
        scanned.map(|(value, _)| Token::Literal(value)).map_err(|(message, _)| self.error(message))
    }

    fn word(&mut self, rest: &'a str) -> Result<Token<'a>> {
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let token = Token::from_word(&rest[..length]).map_err(|message| self.error(message))?;
        self.offset += length;
        Ok(token)
    }

    fn symbol(&mut self, rest: &str) -> Result<Token<'a>> {
        let Some((token, length)) = Token::from_symbol(rest.as_bytes()) else {
            let character = rest.chars().next().unwrap_or_default();
            return Err(self.error(format!("invalid character: '{}'", character.escape_debug())));
        };
        match token {
            Token::Mark('(' | '[' | '{') => self.open_brackets += 1,
            Token::Mark(')' | ']' | '}') => self.open_brackets = self.open_brackets.saturating_sub(1),
            _ => {}
        }
        self.offset += length;
        Ok(token)
    }
}
