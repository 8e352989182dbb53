//! `json.decode`. Bazel's differs from a JSON library: ints have any size, and errors give an offset.

use braze_core::{Error, Result, error};

use super::json::MAX_DEPTH;
use crate::library::parse_int;
use crate::value::with_stack;
use crate::{Dict, Value, ValueMap, text};

pub fn decode(json: &str) -> Result<Value> {
    let mut decoder = Decoder { json, offset: 0 };
    let value = decoder.value(0)?;
    match decoder.next() {
        Ok(extra) => Err(decoder.error(format_args!("unexpected character {} after value", quoted(extra)))),
        Err(_) => Ok(value),
    }
}

struct Decoder<'a> {
    json: &'a str,
    offset: usize,
}

fn quoted(character: char) -> Value {
    character.to_string().into()
}

impl<'a> Decoder<'a> {
    fn error(&self, problem: impl std::fmt::Display) -> Error {
        error!("at offset {}, {problem}", self.offset)
    }

    fn rest(&self) -> &'a str {
        &self.json[self.offset..]
    }

    /// Skips white space, and returns the character after it without taking that.
    fn next(&mut self) -> Result<char> {
        let rest = self.rest().trim_start_matches([' ', '\t', '\n', '\r']);
        self.offset = self.json.len() - rest.len();
        rest.chars().next().ok_or_else(|| self.error("unexpected end of file"))
    }

    fn take(&mut self, word: &str) -> bool {
        let is_there = self.rest().starts_with(word);
        if is_there {
            self.offset += word.len();
        }
        is_there
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        match self.next()? {
            '[' | '{' if depth >= MAX_DEPTH => Err(error!("nesting depth limit exceeded")),
            '[' => with_stack(|| self.array(depth + 1)),
            '{' => with_stack(|| self.object(depth + 1)),
            '"' => self.string(),
            '-' | '0'..='9' => self.number(),
            _ if self.take("null") => Ok(Value::None),
            _ if self.take("true") => Ok(true.into()),
            _ if self.take("false") => Ok(false.into()),
            other => Err(self.error(format_args!("unexpected character {}", quoted(other)))),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        self.offset += 1;
        if self.next()? != ']' {
            items.push(self.value(depth)?);
            while self.has_more(']', "")? {
                items.push(self.value(depth)?);
            }
        }
        self.offset += 1;
        Ok(items.into())
    }

    fn object(&mut self, depth: usize) -> Result<Value> {
        let mut members = ValueMap::default();
        self.offset += 1;
        let mut has_more = self.next()? != '}';
        while has_more {
            let key = self.value(depth)?;
            if key.as_str().is_none() {
                return Err(self.error(format_args!("got {} for object key, want string", key.type_name())));
            }
            let next = self.next()?;
            if !self.take(":") {
                return Err(self.error(format_args!("after object key, got {}, want ':'", quoted(next))));
            }
            members.insert(key, self.value(depth)?);
            has_more = self.has_more('}', "in object, ")?;
        }
        self.offset += 1;
        Ok(Dict::new(members).into())
    }

    /// Takes a comma, or stops before the `closer`.
    fn has_more(&mut self, closer: char, within: &str) -> Result<bool> {
        match self.next()? {
            _ if self.take(",") => Ok(true),
            next if next == closer => Ok(false),
            next => Err(self.error(format_args!("{within}got {}, want ',' or '{closer}'", quoted(next)))),
        }
    }

    fn number(&mut self) -> Result<Value> {
        let length = self.rest().bytes().take_while(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte)).count();
        let written = &self.rest()[..length];
        let is_digit_at = |text: &str, index| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
        let unsigned = written.strip_prefix('-').unwrap_or(written);
        let has_leading_zero = unsigned.starts_with('0') && is_digit_at(unsigned, 1);
        let has_bare_point = unsigned.split_once('.').is_some_and(|(_, fraction)| !is_digit_at(fraction, 0));
        if !is_digit_at(unsigned, 0) || has_leading_zero || has_bare_point {
            return Err(self.error(format_args!("invalid number: {written}")));
        }
        self.offset += length;
        if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            return parse_int(written, 10);
        }
        written.parse().map(Value::Float).map_err(|_| self.error(format_args!("invalid number: {written}")))
    }

    fn string(&mut self) -> Result<Value> {
        let mut decoded = String::new();
        self.offset += 1;
        loop {
            let rest = self.rest();
            let plain = rest.bytes().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count();
            decoded.push_str(&rest[..plain]);
            self.offset += plain;
            match rest.as_bytes().get(plain) {
                None => return Err(self.error("unclosed string literal")),
                _ if self.take("\"") => return Ok(text::rejoin(&decoded).into()),
                _ if self.take("\\") => decoded.push(self.escape()?),
                Some(control) => {
                    return Err(self.error(format_args!("invalid character '\\x{control:02x}' in string literal")));
                }
            }
        }
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Result<char> {
        let escaped = self.rest().chars().next().ok_or_else(|| self.error("incomplete escape"))?;
        self.offset += escaped.len_utf8();
        Ok(match escaped {
            '"' | '\\' | '/' => escaped,
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => self.code_point()?,
            _ => return Err(self.error(format_args!("invalid escape '\\{escaped}'"))),
        })
    }

    /// One UTF-16 unit, or a pair of surrogates. Half a pair is no character.
    fn code_point(&mut self) -> Result<char> {
        let first = self.unit()?;
        let after_first = self.offset;
        if (0xd800..0xdc00).contains(&first) && self.take("\\u") {
            if let Some(Ok(character)) = char::decode_utf16([first, self.unit()?]).next() {
                return Ok(character);
            }
            self.offset = after_first;
        }
        Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn unit(&mut self) -> Result<u16> {
        if self.rest().len() <= 4 {
            return Err(self.error("incomplete \\uXXXX escape"));
        }
        let mut unit = 0;
        for character in self.rest().chars().take(4) {
            let invalid = || self.error(format_args!("invalid hex char {} in \\uXXXX escape", quoted(character)));
            unit = unit * 16 + character.to_digit(16).ok_or_else(invalid)? as u16;
        }
        self.offset += 4;
        Ok(unit)
    }
}
