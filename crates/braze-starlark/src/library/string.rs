//! The methods of strings. Offsets count bytes, and only ASCII has letters, digits and spaces.

use std::borrow::Cow;

use braze_core::{Result, bail, error};
use memchr::memmem;

use super::{Method, format};
use crate::eval::clamp_index;
use crate::string_bytes::bytes_of;
use crate::text::{self, to_bytes};
use crate::value::check_length;
use crate::{ArcStr, Args, Mismatch, Thread, Value};

/// The most used come first.
pub const METHODS: &[Method<ArcStr>] = &[
    ("format", format::format),
    ("startswith", |this, _, args| has_affix(this, args, <[u8]>::starts_with)),
    ("endswith", |this, _, args| has_affix(this, args, <[u8]>::ends_with)),
    ("join", join),
    ("replace", replace),
    ("split", |this, _, args| split(this, args, End::Left)),
    ("rsplit", |this, _, args| split(this, args, End::Right)),
    ("find", |this, _, args| Ok(find(this, args, End::Left)?.map_or(Value::Int(-1), Value::from))),
    ("rfind", |this, _, args| Ok(find(this, args, End::Right)?.map_or(Value::Int(-1), Value::from))),
    ("partition", |this, _, args| partition(this, args, End::Left)),
    ("rpartition", |this, _, args| partition(this, args, End::Right)),
    ("strip", |this, _, args| strip(this, args, &[End::Left, End::Right])),
    ("lstrip", |this, _, args| strip(this, args, &[End::Left])),
    ("rstrip", |this, _, args| strip(this, args, &[End::Right])),
    ("removeprefix", |this, _, args| remove_affix(this, args.single("prefix")?, <[u8]>::strip_prefix)),
    ("removesuffix", |this, _, args| remove_affix(this, args.single("suffix")?, <[u8]>::strip_suffix)),
    ("lower", |this, _, args| args.finish().map(|()| this.to_ascii_lowercase().into())),
    ("upper", |this, _, args| args.finish().map(|()| this.to_ascii_uppercase().into())),
    ("elems", |this, _, args| args.finish().map(|()| Value::list(to_bytes(this).chunks(1).map(string)))),
    ("count", count),
    ("index", |this, _, args| index(this, args, End::Left)),
    ("rindex", |this, _, args| index(this, args, End::Right)),
    ("splitlines", splitlines),
    ("capitalize", capitalize),
    ("title", |this, _, args| args.finish().map(|()| title(this).into())),
    ("isalnum", |this, _, args| consists_of(this, args, u8::is_ascii_alphanumeric)),
    ("isalpha", |this, _, args| consists_of(this, args, u8::is_ascii_alphabetic)),
    ("isdigit", |this, _, args| consists_of(this, args, u8::is_ascii_digit)),
    ("isspace", |this, _, args| consists_of(this, args, |byte| byte.is_ascii_whitespace() || *byte == 0x0b)),
    ("islower", |this, _, args| has_case(this, args, str::to_ascii_lowercase)),
    ("isupper", |this, _, args| has_case(this, args, str::to_ascii_uppercase)),
    ("istitle", |this, _, args| has_case(this, args, title)),
];

/// What `strip()` removes.
const WHITESPACE: &[u8] = b" \t\n\r\x0b\x0c\x1c\x1d\x1e\x1f";

/// The end of a string that a method works from.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Left,
    Right,
}

impl End {
    fn find(self, haystack: &[u8], needle: &[u8]) -> Option<usize> {
        match (self, needle) {
            (End::Left, [byte]) => memchr::memchr(*byte, haystack),
            (End::Right, [byte]) => memchr::memrchr(*byte, haystack),
            (End::Left, _) => memmem::find(haystack, needle),
            (End::Right, _) => memmem::rfind(haystack, needle),
        }
    }

    /// What lies before and after the nearest `separator`.
    fn cut<'a>(self, whole: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
        self.find(whole, separator).map(|index| (&whole[..index], &whole[index + separator.len()..]))
    }
}

fn string(bytes: &[u8]) -> Value {
    text::from_bytes(bytes).into()
}

pub fn contains(whole: &ArcStr, part: &str) -> bool {
    End::Left.find(&bytes_of(whole), &to_bytes(part)).is_some()
}

/// Takes the last parameters, `start` and `end`, and returns the offsets that they mean.
pub fn window(length: usize, mut args: Args) -> Result<std::ops::Range<usize>> {
    let start = clamp_index(args.or("start", 0)?, length);
    let end = clamp_index(args.or("end", i64::MAX)?, length);
    args.finish().map(|()| start..end.max(start))
}

fn has_affix(this: &ArcStr, mut args: Args, test: fn(&[u8], &[u8]) -> bool) -> Result<Value> {
    let (affixes, function, bytes): (Value, _, _) = (args.required("sub")?, args.function(), bytes_of(this));
    let part = &bytes[window(bytes.len(), args)?];
    Ok(Value::Bool(match &affixes {
        Value::Str(affix) => test(part, &to_bytes(affix)),
        Value::Tuple(_) => affixes.unpack::<Vec<ArcStr>>("sub")?.iter().any(|affix| test(part, &to_bytes(affix))),
        _ => return Err(Mismatch::new(&affixes, "string or tuple").in_call(function, "sub")),
    }))
}

fn remove_affix(
    this: &ArcStr,
    affix: ArcStr,
    remove: for<'a> fn(&'a [u8], &[u8]) -> Option<&'a [u8]>,
) -> Result<Value> {
    Ok(remove(&bytes_of(this), &to_bytes(&affix)).map_or_else(|| this.clone().into(), string))
}

fn find(this: &ArcStr, mut args: Args, from: End) -> Result<Option<usize>> {
    let (needle, bytes): (ArcStr, _) = (args.required("sub")?, bytes_of(this));
    let window = window(bytes.len(), args)?;
    Ok(from.find(&bytes[window.clone()], &to_bytes(&needle)).map(|index| window.start + index))
}

fn index(this: &ArcStr, args: Args, from: End) -> Result<Value> {
    find(this, args, from)?.map(Value::from).ok_or_else(|| error!("substring not found"))
}

fn count(this: &ArcStr, _: &mut Thread, mut args: Args) -> Result<Value> {
    let (needle, bytes): (ArcStr, _) = (args.required("sub")?, bytes_of(this));
    Ok(memmem::find_iter(&bytes[window(bytes.len(), args)?], &to_bytes(&needle)).count().into())
}

fn join(separator: &ArcStr, _: &mut Thread, args: Args) -> Result<Value> {
    let mut joined = String::new();
    for (index, item) in args.single::<Value>("elements")?.iterate()?.enumerate() {
        let Value::Str(text) = &item else {
            bail!("expected string for sequence element {index}, got '{item}' of type {}", item.type_name());
        };
        joined.push_str(if index == 0 { "" } else { separator });
        joined.push_str(text);
        check_length(joined.len())?;
    }
    Ok(text::rejoin(&joined).into())
}

/// A negative limit is none.
fn limit(args: &mut Args, name: &'static str) -> Result<usize> {
    Ok(usize::try_from(args.or::<i64>(name, -1)?).unwrap_or(usize::MAX))
}

fn replace(this: &ArcStr, _: &mut Thread, mut args: Args) -> Result<Value> {
    let (old, new): (ArcStr, ArcStr) = (args.required("old")?, args.required("new")?);
    let most = limit(&mut args, "count")?;
    args.finish()?;
    let (bytes, old, new) = (to_bytes(this), to_bytes(&old), to_bytes(&new));
    if End::Left.find(&bytes, &old).is_none() {
        return Ok(this.clone().into());
    }
    let (mut result, mut copied) = (Vec::with_capacity(bytes.len()), 0);
    for index in memmem::find_iter(&bytes, &old).take(most) {
        result.extend_from_slice(&bytes[copied..index]);
        result.extend_from_slice(&new);
        copied = index + old.len();
        check_length(result.len())?;
    }
    result.extend_from_slice(&bytes[copied..]);
    Ok(string(&result))
}

fn separator(text: &str) -> Result<Cow<'_, [u8]>> {
    if text.is_empty() {
        bail!("Empty separator");
    }
    Ok(to_bytes(text))
}

fn split(this: &str, mut args: Args, from: End) -> Result<Value> {
    let (sep, most): (ArcStr, _) = (args.required("sep")?, limit(&mut args, "maxsplit")?);
    args.finish()?;
    let (bytes, sep) = (to_bytes(this), separator(&sep)?);
    let (mut parts, mut rest) = (Vec::new(), &*bytes);
    while let Some((before, after)) = from.cut(rest, &sep).filter(|_| parts.len() < most) {
        parts.push(string(if from == End::Left { before } else { after }));
        rest = if from == End::Left { after } else { before };
    }
    parts.push(string(rest));
    if from == End::Right {
        parts.reverse();
    }
    Ok(parts.into())
}

fn partition(this: &str, args: Args, from: End) -> Result<Value> {
    let sep: ArcStr = args.single("sep")?;
    Ok(match from.cut(&to_bytes(this), &separator(&sep)?) {
        Some((before, after)) => Value::tuple([string(before), sep.into(), string(after)]),
        None if from == End::Left => Value::tuple([this, "", ""]),
        None => Value::tuple(["", "", this]),
    })
}

fn strip(this: &ArcStr, mut args: Args, ends: &[End]) -> Result<Value> {
    let chars: Option<ArcStr> = args.optional("chars")?;
    args.finish()?;
    let (bytes, unwanted) = (bytes_of(this), chars.as_deref().map_or(Cow::Borrowed(WHITESPACE), to_bytes));
    let stripped = ends.iter().fold(&*bytes, |rest, end| match end {
        End::Left => &rest[rest.iter().take_while(|byte| unwanted.contains(byte)).count()..],
        End::Right => &rest[..rest.len() - rest.iter().rev().take_while(|byte| unwanted.contains(byte)).count()],
    });
    Ok(if stripped.len() == bytes.len() { this.clone().into() } else { string(stripped) })
}

fn splitlines(this: &ArcStr, _: &mut Thread, mut args: Args) -> Result<Value> {
    let keep_ends = args.or("keepends", false)?;
    args.finish()?;
    let (mut lines, mut rest) = (Vec::new(), this.as_str());
    while !rest.is_empty() {
        let length = rest.find(['\n', '\r']).unwrap_or(rest.len());
        let with_end = (length + if rest[length..].starts_with("\r\n") { 2 } else { 1 }).min(rest.len());
        lines.push(&rest[..if keep_ends { with_end } else { length }]);
        rest = &rest[with_end..];
    }
    Ok(lines.into())
}

fn capitalize(this: &ArcStr, _: &mut Thread, args: Args) -> Result<Value> {
    let mut result = this.to_ascii_lowercase();
    if let Some(first) = result.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    args.finish().map(|()| result.into())
}

fn title(text: &str) -> String {
    let mut in_word = false;
    let convert = |character: char| match std::mem::replace(&mut in_word, character.is_ascii_alphabetic()) {
        true => character.to_ascii_lowercase(),
        false => character.to_ascii_uppercase(),
    };
    text.chars().map(convert).collect()
}

fn consists_of(this: &str, args: Args, class: fn(&u8) -> bool) -> Result<Value> {
    args.finish().map(|()| Value::Bool(!this.is_empty() && this.as_bytes().iter().all(class)))
}

fn has_case(this: &str, args: Args, convert: fn(&str) -> String) -> Result<Value> {
    args.finish().map(|()| Value::Bool(this.bytes().any(|byte| byte.is_ascii_alphabetic()) && convert(this) == this))
}
