//! A source or header, cut once into tokens and directives.

use std::sync::Arc;

use braze_core::{Name, name};
use memchr::{memchr, memchr_iter, memmem};

use super::macros::Macro;
use super::{GaveUp, Result};
use crate::lexer::{self, Lexer};

/// Of more than one character, and longest first.
const PUNCTUATORS: [&str; 26] = [
    "...", "->*", "<<=", ">>=", "::", "->", "##", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".*",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    /// The name of a macro, met inside that macro. It is never expanded.
    SpentWord,
    Literal,
    Open,
    Close,
    Comma,
    Hash,
    Paste,
    OtherMark,
    /// Stands for the directive with the index in `line`.
    Directive,
    /// All that is left of an empty argument or expansion, which may be a space.
    Nothing,
    /// After this, the macro that it names may be expanded again.
    EndOfMacro,
    /// Of an argument, a directive or the source.
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub text: Name,
    pub line: u32,
    pub kind: Kind,
    /// Whether a space comes before it.
    pub is_spaced: bool,
}

impl Token {
    pub fn marker(kind: Kind) -> Self {
        Self { text: name!(""), line: 0, kind, is_spaced: false }
    }

    /// `None` unless the text is one token.
    pub fn of(text: &str) -> Option<Self> {
        let (kind, end) = end_of_token(text.as_bytes(), 0);
        (end == text.len()).then(|| Self { text: name(text), line: 0, kind, is_spaced: false })
    }

    pub fn is_word(self) -> bool {
        matches!(self.kind, Kind::Word | Kind::SpentWord)
    }
}

/// With one space wherever the source has any.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.is_spaced && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

pub enum Meaning {
    /// Opens a conditional.
    If,
    /// `#elif` or `#else`.
    Branch,
    Endif,
    Define(Arc<Macro>),
    Other,
}

pub struct Directive {
    pub meaning: Meaning,
    pub name: Name,
    pub operand: Box<[Token]>,
    /// Its index among the file's tokens.
    pub place: usize,
    /// For a conditional, the index of the directive that ends this branch.
    pub next: usize,
}

#[derive(Default)]
pub struct Source {
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    /// While this macro is defined, the file comes to nothing.
    pub guard: Option<Name>,
}

impl Source {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        if memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n')) {
            return Err(GaveUp("a line that ends in a carriage return"));
        }
        let mut cutter = Cutter::new(bytes);
        let mut source = Self::default();
        let mut line = Vec::new();
        while cutter.read_line(&mut line)? {
            match line.as_slice() {
                [hash] if hash.kind == Kind::Hash => {}
                [hash, word, operand @ ..] if hash.kind == Kind::Hash => source.add_directive(word.text, operand),
                _ => source.tokens.extend(&line),
            }
        }
        source.link_conditionals()?;
        source.guard = source.find_guard();
        source.tokens.shrink_to_fit();
        Ok(source)
    }

    fn add_directive(&mut self, name: Name, mut operand: &[Token]) {
        let meaning = match name.as_str() {
            "if" | "ifdef" | "ifndef" => Meaning::If,
            "elif" | "elifdef" | "elifndef" | "else" => Meaning::Branch,
            "endif" => Meaning::Endif,
            "define" if let Some(definition) = Macro::parse(operand) => {
                operand = &[];
                Meaning::Define(Arc::new(definition))
            }
            _ => Meaning::Other,
        };
        let place = self.tokens.len();
        self.tokens.push(Token { line: self.directives.len() as u32, ..Token::marker(Kind::Directive) });
        self.directives.push(Directive { meaning, name, operand: operand.into(), place, next: 0 });
    }

    fn link_conditionals(&mut self) -> Result<()> {
        let mut open = Vec::new();
        for index in 0..self.directives.len() {
            if matches!(self.directives[index].meaning, Meaning::Branch | Meaning::Endif) {
                let earlier: usize = open.pop().ok_or(GaveUp("a conditional without its #if"))?;
                self.directives[earlier].next = index;
            }
            if matches!(self.directives[index].meaning, Meaning::If | Meaning::Branch) {
                open.push(index);
            }
        }
        if open.is_empty() { Ok(()) } else { Err(GaveUp("a conditional without its #endif")) }
    }

    fn find_guard(&self) -> Option<Name> {
        let first = self.directives.first().filter(|first| first.place == 0)?;
        if self.directives[first.next].place + 1 != self.tokens.len() {
            return None;
        }
        let words: Vec<&str> = first.operand.iter().map(|token| token.text.as_str()).collect();
        match (first.name.as_str(), words.as_slice()) {
            ("ifndef", [guard]) | ("if", ["!", "defined", guard] | ["!", "defined", "(", guard, ")"]) => {
                Some(name(guard))
            }
            _ => None,
        }
    }
}

struct Cutter {
    /// Without its backslashes at the ends of lines.
    text: Vec<u8>,
    /// Where the lines of the file start in that text.
    line_starts: Vec<usize>,
    line: usize,
    at: usize,
}

impl Cutter {
    fn new(bytes: &[u8]) -> Self {
        let mut text = Vec::with_capacity(bytes.len() + 1);
        let mut line_starts = Vec::new();
        for line in bytes.split(|&byte| byte == b'\n') {
            line_starts.push(text.len());
            match line.trim_ascii_end().strip_suffix(b"\\") {
                Some(start) => text.extend(start),
                None => {
                    text.extend(line.strip_suffix(b"\r").unwrap_or(line));
                    text.push(b'\n');
                }
            }
        }
        Self { text, line_starts, line: 0, at: 0 }
    }

    /// Says whether there was one.
    fn read_line(&mut self, tokens: &mut Vec<Token>) -> Result<bool> {
        tokens.clear();
        let mut is_spaced = true;
        loop {
            let rest = &self.text[self.at..];
            self.at += match rest {
                [] => return Ok(!tokens.is_empty()),
                [b'\n', ..] if !tokens.is_empty() => return Ok(true),
                [b' ' | b'\t'..=b'\x0c', ..] => 1,
                [b'/', b'/', ..] => memchr(b'\n', rest).unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] => memmem::find(inside, b"*/").ok_or(GaveUp("an endless comment"))? + 4,
                _ => {
                    let token = self.read_token(tokens, is_spaced);
                    tokens.push(token);
                    is_spaced = false;
                    continue;
                }
            };
            is_spaced = true;
        }
    }

    fn read_token(&mut self, earlier: &[Token], is_spaced: bool) -> Token {
        let start = self.at;
        let names_header =
            matches!(earlier, [hash, word] if hash.kind == Kind::Hash && word.text.starts_with("include"));
        let (kind, end) = match &self.text[start..] {
            rest @ [b'<', ..] if names_header && let Some(last) = memchr::memchr2(b'>', b'\n', rest) => {
                (Kind::Literal, start + last + usize::from(rest[last] == b'>'))
            }
            _ => end_of_token(&self.text, start),
        };
        self.at = end;
        while self.line_starts.get(self.line).is_some_and(|&line_start| line_start <= start) {
            self.line += 1;
        }
        Token { text: name(&String::from_utf8_lossy(&self.text[start..end])), line: self.line as u32, kind, is_spaced }
    }
}

fn end_of_token(text: &[u8], start: usize) -> (Kind, usize) {
    let rest = &text[start..];
    if !rest[0].is_ascii_punctuation() || b"_$\"'".contains(&rest[0]) {
        let Some(token) = Lexer::new(rest).next() else { return (Kind::OtherMark, text.len()) };
        // A quote that is never closed, as in text that is skipped, ends with its line.
        let end = start + token.text.strip_suffix(b"\n").unwrap_or(token.text).len();
        return match (token.kind, token.text, text.get(end)) {
            (lexer::Kind::Word, b"L" | b"u" | b"U" | b"u8", Some(b'"' | b'\'')) => end_of_token(text, end),
            (lexer::Kind::Word, ..) => (Kind::Word, end),
            _ => (Kind::Literal, end),
        };
    }
    if let [b'.', b'0'..=b'9', ..] = rest {
        return end_of_token(text, start + 1);
    }
    let is_long = rest.get(1).is_some_and(u8::is_ascii_punctuation);
    let long = PUNCTUATORS.iter().find(|mark| is_long && rest.starts_with(mark.as_bytes()));
    let length = long.map_or(1, |mark| mark.len());
    let kind = match &rest[..length] {
        b"(" => Kind::Open,
        b")" => Kind::Close,
        b"," => Kind::Comma,
        b"#" => Kind::Hash,
        b"##" => Kind::Paste,
        _ => Kind::OtherMark,
    };
    (kind, start + length)
}
