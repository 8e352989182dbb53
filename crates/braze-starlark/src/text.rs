//! Starlark strings are sequences of bytes; ours are UTF-8.
//!
//! A byte that is no part of a valid character, read from a file or cut off by a slice, is kept as one of the last
//! 128 private-use characters. It counts as one byte, and joins its neighbours again when strings are concatenated.

use std::borrow::Cow;
use std::io::Read;

use braze_core::{Name, Result, error};

/// The stand-in for the stray byte `b` is the character `STRAY_BASE + b`.
const STRAY_BASE: u32 = 0x10_FF00;
/// The first byte of every stand-in's encoding.
const STRAY_LEAD: u8 = 0xF4;

/// The string for the contents of a file or the output of a program.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| from_byte(*byte)));
    }
    Cow::Owned(text)
}

/// The text of a file that people edit, however it was saved. Every line then ends in a line feed; a lone CR ends a
/// line only in a file that has no line feeds.
pub fn from_source(path: Name, source: &[u8]) -> Result<String> {
    let mut decoded = Vec::with_capacity(source.len());
    let read = braze_core::text::decoder(source).read_to_end(&mut decoded);
    read.map_err(|cause| error!("cannot read {path}: {cause}"))?;
    let text = from_bytes(&decoded);
    if !text.contains('\r') {
        return Ok(text.into_owned());
    }
    Ok(text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n"))
}

/// The bytes to write to a file for a string.
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !has_stray_bytes(text) {
        return Cow::Borrowed(text.as_bytes());
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match stray_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Cow::Owned(bytes)
}

pub(crate) fn from_byte(byte: u8) -> char {
    char::from_u32(STRAY_BASE + u32::from(byte)).filter(|_| !byte.is_ascii()).unwrap_or(char::from(byte))
}

fn stray_byte(character: char) -> Option<u8> {
    let byte = u32::from(character).checked_sub(STRAY_BASE)?;
    u8::try_from(byte).ok().filter(|byte| !byte.is_ascii())
}

fn has_stray_bytes(text: &str) -> bool {
    !text.is_ascii() && text.as_bytes().contains(&STRAY_LEAD)
}

/// Makes whole characters again of stray bytes that have come to stand side by side.
pub(crate) fn rejoin(text: &str) -> Cow<'_, str> {
    if has_stray_bytes(text) { Cow::Owned(from_bytes(&to_bytes(text)).into_owned()) } else { Cow::Borrowed(text) }
}
