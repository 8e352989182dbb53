//! Bytes into text, and text into XML or HTML.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Gives the bytes as UTF-8 without a byte-order mark. UTF-16 is known by its mark; other bytes pass unchanged.
pub fn decoder(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// A small file that people edit, however it was saved and whichever way its lines end.
pub fn read_file(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    decoder(File::open(path)?).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n"))
}

/// Escapes text for XML 1.0 or HTML. XML 1.0 cannot hold most control characters at all, so they become `?`.
pub fn escape_markup(text: &str) -> String {
    escape(text, |control, escaped| escaped.push(if matches!(control, '\t' | '\n' | '\r') { control } else { '?' }))
}

/// Escapes an attribute's value for XML 1.1, where line breaks and other control characters survive as references.
pub fn escape_attribute(text: &str) -> String {
    escape(text, |control, escaped| {
        let _ = write!(escaped, "&#{};", u32::from(control));
    })
}

fn escape(text: &str, write_control: impl Fn(char, &mut String)) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\u{fffe}' | '\u{ffff}' => escaped.push('?'),
            _ if c.is_control() => write_control(c, &mut escaped),
            _ => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_never_reach_the_markup() {
        assert_eq!(escape_markup("a<b & \"c\"\n\x1b[0m"), "a&lt;b &amp; &quot;c&quot;\n?[0m");
        assert_eq!(escape_attribute("a>b\n\x1b"), "a&gt;b&#10;&#27;");
    }
}
