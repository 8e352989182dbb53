//! Protocol-buffer messages, built field by field and written as JSON, as text or in the wire format.

use std::borrow::Cow;
use std::hash::Hash;
use std::io::{self, Write};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    /// One line of JSON for each element.
    JsonLines,
    Text,
    Wire,
    /// Each element in the wire format, after its length.
    WireElements,
    /// The same, but each in a container of its own.
    WireContainers,
}

#[derive(Clone)]
pub enum Value {
    Bool(bool),
    Int(i64),
    /// A field of 64 bits, which JSON quotes.
    Long(i64),
    Text(Cow<'static, str>),
    Bytes(Vec<u8>),
    Duration(Duration),
    Time(SystemTime),
    Enum(u8, &'static str),
    Message(Message),
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i32 => Int, u32 => Int, &'static str => Text, String => Text, Message => Message);
conversions!(i64 => Long, Vec<u8> => Bytes, Duration => Duration, SystemTime => Time);

impl Value {
    fn is_default(&self) -> bool {
        match self {
            Self::Bool(truth) => !truth,
            Self::Int(number) | Self::Long(number) => *number == 0,
            Self::Text(text) => text.is_empty(),
            Self::Bytes(bytes) => bytes.is_empty(),
            Self::Enum(number, _) => *number == 0,
            Self::Duration(_) | Self::Time(_) | Self::Message(_) => false,
        }
    }

    /// Outside JSON, times and durations are messages like any other.
    fn as_message(&self) -> Option<Cow<'_, Message>> {
        let span = match self {
            Self::Message(message) => return Some(Cow::Borrowed(message)),
            Self::Duration(span) => *span,
            Self::Time(time) => time.duration_since(UNIX_EPOCH).unwrap_or_default(),
            _ => return None,
        };
        let message = Message::new().with_set(1, "seconds", span.as_secs() as i64);
        Some(Cow::Owned(message.with_set(2, "nanos", span.subsec_nanos())))
    }

    /// `depth` is `None` for a single line.
    fn write_json(&self, depth: Option<usize>, out: &mut Vec<u8>) {
        match self {
            Self::Bool(truth) => out.extend(truth.to_string().bytes()),
            Self::Int(number) => out.extend(number.to_string().bytes()),
            Self::Long(number) => write_json_string(&number.to_string(), out),
            Self::Text(text) => write_json_string(text, out),
            Self::Bytes(bytes) => write_json_string(&base64::prelude::BASE64_STANDARD.encode(bytes), out),
            Self::Duration(span) => {
                let seconds = format!("{}.{:09}", span.as_secs(), span.subsec_nanos());
                write_json_string(&format!("{}s", without_idle_digits(&seconds)), out);
            }
            Self::Time(time) => {
                let text = format!("{:.9}", jiff::Timestamp::try_from(*time).unwrap_or_default());
                write_json_string(&format!("{}Z", without_idle_digits(text.trim_end_matches('Z'))), out);
            }
            Self::Enum(_, name) => write_json_string(name, out),
            Self::Message(message) => message.write_json(depth, out),
        }
    }
}

/// Of nine decimals, JSON keeps none, three, six or all.
fn without_idle_digits(number: &str) -> &str {
    number.trim_end_matches("000").trim_end_matches('.')
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Single,
    Repeated,
    /// Repeated messages of a key and a value, which JSON has as an object.
    Map,
}

#[derive(Clone)]
struct Field {
    number: u32,
    name: &'static str,
    shape: Shape,
    values: Vec<Value>,
}

#[derive(Clone, Default)]
pub struct Message(Vec<Field>);

impl Message {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(self, number: u32, name: &'static str, value: impl Into<Value>) -> Self {
        self.with_some(number, name, Some(value))
    }

    pub fn with_some(self, number: u32, name: &'static str, value: Option<impl Into<Value>>) -> Self {
        self.push(Field { number, name, shape: Shape::Single, values: value.into_iter().map(Into::into).collect() })
    }

    pub fn with_all(self, number: u32, name: &'static str, values: impl IntoIterator<Item: Into<Value>>) -> Self {
        self.push(Field { number, name, shape: Shape::Repeated, values: values.into_iter().map(Into::into).collect() })
    }

    /// A field of proto3, which is left out when it is zero, false or empty.
    pub fn with_set(self, number: u32, name: &'static str, value: impl Into<Value>) -> Self {
        self.with_some(number, name, Some(value.into()).filter(|value| !value.is_default()))
    }

    pub fn with_map(
        self,
        number: u32,
        name: &'static str,
        entries: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        let entry = |(key, value): (String, String)| Self::new().with(1, "key", key).with(2, "value", value).into();
        self.push(Field { number, name, shape: Shape::Map, values: entries.into_iter().map(entry).collect() })
    }

    /// On one line, or indented.
    pub fn to_json(&self, is_indented: bool) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_json(is_indented.then_some(0), &mut out);
        out
    }

    pub fn to_text(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write_text(0, &mut out);
        out
    }

    /// In the wire format, after its length.
    pub fn to_delimited(&self) -> Vec<u8> {
        let mut out = Vec::new();
        write_delimited(&self.to_wire(), &mut out);
        out
    }

    fn push(mut self, field: Field) -> Self {
        if !field.values.is_empty() {
            self.0.insert(self.0.partition_point(|earlier| earlier.number < field.number), field);
        }
        self
    }

    /// `depth` is `None` for a single line.
    fn write_json(&self, depth: Option<usize>, out: &mut Vec<u8>) {
        out.push(b'{');
        for (position, field) in self.0.iter().enumerate() {
            let inner = depth.map(|depth| depth + 1);
            start_json_field(field.name, position == 0, inner, out);
            let [open, close] = match field.shape {
                Shape::Single => ["", ""],
                Shape::Repeated => ["[", "]"],
                Shape::Map => ["{", "}"],
            };
            out.extend(open.bytes());
            for (position, value) in field.values.iter().enumerate() {
                if position > 0 {
                    out.extend(if depth.is_some() { ", " } else { "," }.bytes());
                }
                match value {
                    Value::Message(Message(entry)) if field.shape == Shape::Map => {
                        entry[0].values[0].write_json(None, out);
                        out.push(b':');
                        entry[1].values[0].write_json(None, out);
                    }
                    _ => value.write_json(inner, out),
                }
            }
            out.extend(close.bytes());
        }
        break_line(depth, out);
        out.push(b'}');
    }

    fn write_text(&self, depth: usize, out: &mut Vec<u8>) {
        let indentation = "  ".repeat(depth);
        for field in &self.0 {
            for value in &field.values {
                let text = match value {
                    Value::Bool(truth) => truth.to_string(),
                    Value::Int(number) | Value::Long(number) => number.to_string(),
                    Value::Text(text) => format!("\"{}\"", text.as_bytes().escape_ascii()),
                    Value::Bytes(bytes) => format!("\"{}\"", bytes.escape_ascii()),
                    Value::Enum(_, name) => (*name).to_owned(),
                    Value::Duration(_) | Value::Time(_) | Value::Message(_) => {
                        out.extend(format!("{indentation}{} {{\n", field.name).bytes());
                        value.as_message().unwrap_or_default().write_text(depth + 1, out);
                        out.extend(format!("{indentation}}}\n").bytes());
                        continue;
                    }
                };
                out.extend(format!("{indentation}{}: {text}\n", field.name).bytes());
            }
        }
    }

    pub fn to_wire(&self) -> Vec<u8> {
        const VARINT: u64 = 0;
        const DELIMITED: u64 = 2;
        let mut out = Vec::new();
        for field in &self.0 {
            for value in &field.values {
                let is_number = matches!(value, Value::Bool(_) | Value::Int(_) | Value::Long(_) | Value::Enum(..));
                let wire_type = if is_number { VARINT } else { DELIMITED };
                write_varint(u64::from(field.number) << 3 | wire_type, &mut out);
                match value {
                    Value::Bool(truth) => write_varint(u64::from(*truth), &mut out),
                    Value::Int(number) | Value::Long(number) => write_varint(number.cast_unsigned(), &mut out),
                    Value::Enum(number, _) => write_varint(u64::from(*number), &mut out),
                    Value::Text(text) => write_delimited(text.as_bytes(), &mut out),
                    Value::Bytes(bytes) => write_delimited(bytes, &mut out),
                    Value::Duration(_) | Value::Time(_) | Value::Message(_) => {
                        write_delimited(&value.as_message().unwrap_or_default().to_wire(), &mut out);
                    }
                }
            }
        }
        out
    }
}

fn break_line(depth: Option<usize>, out: &mut Vec<u8>) {
    if let Some(depth) = depth {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    }
}

/// JSON has the field's name in camel case.
fn start_json_field(name: &str, is_first: bool, depth: Option<usize>, out: &mut Vec<u8>) {
    out.extend((!is_first).then_some(b','));
    break_line(depth, out);
    out.push(b'"');
    for (position, part) in name.split('_').enumerate() {
        let start = out.len();
        out.extend(part.bytes());
        if position > 0 {
            out[start].make_ascii_uppercase();
        }
    }
    out.extend(if depth.is_some() { "\": " } else { "\":" }.bytes());
}

fn write_json_string(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}

fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn write_delimited(bytes: &[u8], out: &mut Vec<u8>) {
    write_varint(bytes.len() as u64, out);
    out.extend(bytes);
}

/// The outermost message, written one element at a time, since it may not fit in memory.
pub struct Container<'a> {
    encoding: Encoding,
    out: &'a mut dyn Write,
    open_field: Option<u32>,
}

impl<'a> Container<'a> {
    pub fn new(encoding: Encoding, out: &'a mut dyn Write) -> Self {
        Self { encoding, out, open_field: None }
    }

    /// Adds to a repeated field. The elements of one field must follow each other.
    pub fn add(&mut self, number: u32, name: &'static str, element: Message) -> io::Result<()> {
        let mut bytes = Vec::new();
        let contained = |element| Message::new().with(number, name, element);
        match self.encoding {
            Encoding::Json => {
                match self.open_field.replace(number) {
                    Some(open) if open == number => bytes.extend(b", "),
                    open => {
                        bytes.push(if open.is_some() { b']' } else { b'{' });
                        start_json_field(name, open.is_none(), Some(1), &mut bytes);
                        bytes.push(b'[');
                    }
                }
                element.write_json(Some(1), &mut bytes);
            }
            Encoding::JsonLines => {
                element.write_json(None, &mut bytes);
                bytes.push(b'\n');
            }
            Encoding::Text => contained(element).write_text(0, &mut bytes),
            Encoding::Wire => bytes = contained(element).to_wire(),
            Encoding::WireElements => bytes = element.to_delimited(),
            Encoding::WireContainers => bytes = contained(element).to_delimited(),
        }
        self.out.write_all(&bytes)
    }

    pub fn finish(self) -> io::Result<()> {
        match (self.encoding, self.open_field) {
            (Encoding::Json, Some(_)) => self.out.write_all(b"]\n}\n"),
            (Encoding::Json, None) => self.out.write_all(b"{\n}\n"),
            _ => Ok(()),
        }
    }
}

/// Things that messages refer to by a number, counted from 1.
pub struct Table<T> {
    entries: IndexSet<T, FxBuildHasher>,
    taken: usize,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { entries: IndexSet::default(), taken: 0 }
    }
}

impl<T: Copy + Eq + Hash> Table<T> {
    pub fn id(&mut self, entry: T) -> u32 {
        self.entries.insert_full(entry).0 as u32 + 1
    }

    /// Each entry once, even those added meanwhile, with a message that holds its number.
    pub fn next_entry(&mut self) -> Option<(T, Message)> {
        let entry = *self.entries.get_index(self.taken)?;
        self.taken += 1;
        Some((entry, Message::new().with(1, "id", self.taken as u32)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(encoding: Encoding) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut container = Container::new(encoding, &mut bytes);
        let element = Message::new().with_all(2, "some_ids", [1, 300]).with(1, "label", "\"é").with_set(3, "x", false);
        container.add(4, "dep_sets", element).and_then(|()| container.finish()).unwrap();
        bytes
    }

    #[test]
    fn each_encoding_holds_the_same_fields() {
        let text = |encoding| String::from_utf8(encoded(encoding)).unwrap();
        assert_eq!(text(Encoding::JsonLines), "{\"label\":\"\\\"é\",\"someIds\":[1,300]}\n");
        assert_eq!(
            text(Encoding::Text),
            "dep_sets {\n  label: \"\\\"\\xc3\\xa9\"\n  some_ids: 1\n  some_ids: 300\n}\n"
        );
        assert_eq!(encoded(Encoding::Wire), b"\x22\x0a\x0a\x03\"\xc3\xa9\x10\x01\x10\xac\x02");
        assert_eq!(encoded(Encoding::WireElements), encoded(Encoding::Wire)[1..]);
        assert_eq!(encoded(Encoding::WireContainers)[1..], encoded(Encoding::Wire));
    }
}
