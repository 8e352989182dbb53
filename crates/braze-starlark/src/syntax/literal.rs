//! The values of string and number literals. Each function reads from the start of its text and returns how much
//! it read, or a message and the offset that it is about.

use crate::library::parse_int;
use crate::{Value, text};

type Scanned = Result<(Value, usize), (String, usize)>;

/// `source` starts with the opening quote.
pub fn string(source: &str, raw: bool) -> Scanned {
    let bytes = source.as_bytes();
    let delimiter = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
    let unclosed = || ("unclosed string literal".to_owned(), 0);
    // What has been decoded of `source[..copied]`. Most literals have no escapes and never need it.
    let (mut decoded, mut copied) = (String::new(), delimiter.len());
    let mut at = copied;
    loop {
        at += memchr::memchr3(delimiter[0], b'\\', b'\n', &bytes[at..]).ok_or_else(unclosed)?;
        match bytes[at] {
            b'\\' => {
                decoded.push_str(&source[copied..at]);
                at += escape(&source[at..], raw, &mut decoded).map_err(|message| (message, at + 1))?;
                copied = at;
            }
            b'\n' if delimiter.len() == 1 => return Err(unclosed()),
            _ if bytes[at..].starts_with(delimiter) => break,
            _ => at += 1,
        }
    }
    let tail = &source[copied..at];
    let value = if decoded.is_empty() { tail.into() } else { text::rejoin(&(decoded + tail)).into() };
    Ok((value, at + delimiter.len()))
}

/// Decodes the escape sequence at the start of `source`, and returns its length.
fn escape(source: &str, raw: bool, decoded: &mut String) -> Result<usize, String> {
    let Some(escaped) = source[1..].chars().next() else { return Err("unclosed string literal".to_owned()) };
    let length = 1 + escaped.len_utf8();
    if raw {
        decoded.extend(['\\', escaped]);
        return Ok(length);
    }
    decoded.push(match escaped {
        '\n' | '\r' => return Ok(length),
        '\\' | '\'' | '"' => escaped,
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        '0'..='7' => {
            let digits = source.bytes().skip(1).take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            let byte = u8::from_str_radix(&source[1..=digits], 8);
            decoded.push(text::from_byte(byte.map_err(|_| r"octal escape sequence out of range (maximum is \377)")?));
            return Ok(1 + digits);
        }
        _ => return Err(format!(r"invalid escape sequence: \{escaped}. Use '\\' to insert '\'.")),
    });
    Ok(length)
}

/// `source` starts with a digit, or with a dot and a digit.
pub fn number(source: &str) -> Scanned {
    let bytes = source.as_bytes();
    let skip =
        |from: usize, accept: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|byte| accept(byte)).count();
    let whole = match bytes {
        [b'0', b'x' | b'X', ..] => skip(2, u8::is_ascii_hexdigit),
        [b'0', b'o' | b'O' | b'b' | b'B', ..] => skip(2, u8::is_ascii_digit),
        _ => skip(0, u8::is_ascii_digit),
    };
    let mut end = whole;
    if bytes[..whole].iter().all(u8::is_ascii_digit) {
        if bytes.get(end) == Some(&b'.') {
            end = skip(end + 1, u8::is_ascii_digit);
        }
        end = match bytes[end..] {
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                skip(end + 2, u8::is_ascii_digit)
            }
            _ => end,
        };
    }
    let literal = &source[..end];
    let value = match literal.as_bytes() {
        _ if end > whole => match literal.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Value::Float(number)),
            _ => Err("floating-point literal too large".to_owned()),
        },
        [b'0', b'0'..=b'9', ..] => Err(format!("invalid octal literal: {literal} (use '0o{}')", &literal[1..])),
        _ => parse_int(literal, 0).map_err(|error| error.message().to_owned()),
    };
    value.map(|value| (value, end)).map_err(|message| (message, 0))
}
