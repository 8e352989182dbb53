//! `str` and `repr`.

use std::fmt::{self, Write};

use super::{Value, with_stack};
use crate::Semantics;

/// What is nested deeper than this is printed as `...`.
const MAX_DEPTH: usize = 1000;

/// Builds the text of values.
pub struct Printer {
    text: String,
    semantics: Semantics,
    /// The addresses of the containers being printed, to notice one that contains itself.
    open: Vec<usize>,
}

impl Printer {
    pub fn new(semantics: Semantics) -> Self {
        Printer { text: String::new(), semantics, open: Vec::new() }
    }

    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    /// How a label reads inside the `repr` of another value.
    pub fn short_label(&self, label: braze_core::Label) -> String {
        let mut out = Self::new(self.semantics());
        crate::bazel::label::write_short(label, &mut out);
        out.finish()
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn push(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    pub fn format(&mut self, text: fmt::Arguments) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = self.text.write_fmt(text);
        self
    }

    /// A string literal that stands for `text`.
    pub fn quoted(&mut self, text: &str) -> &mut Self {
        self.text.push('"');
        for character in text.chars() {
            match character {
                '"' => self.push("\\\""),
                '\\' => self.push("\\\\"),
                '\n' => self.push("\\n"),
                '\r' => self.push("\\r"),
                '\t' => self.push("\\t"),
                _ if character < ' ' => self.format(format_args!("\\x{:02x}", u32::from(character))),
                _ => self.push(character.encode_utf8(&mut [0; 4])),
            };
        }
        self.push("\"")
    }

    pub fn str(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::Str(text) => self.text.push_str(text),
            Value::Label(label) => crate::bazel::label::write_str(*label, self),
            Value::Object(object) => object.write_str(self),
            _ => return self.repr(value),
        }
        self
    }

    pub fn repr(&mut self, value: &Value) -> &mut Self {
        match value {
            Value::None => self.push("None"),
            Value::Bool(truth) => self.push(if *truth { "True" } else { "False" }),
            Value::Int(number) => self.format(format_args!("{number}")),
            Value::BigInt(number) => self.format(format_args!("{number}")),
            Value::Float(number) => self.push(&format_float(*number, 'g')),
            Value::Str(text) => self.quoted(text),
            Value::Range(range) if range.step == 1 => {
                self.format(format_args!("range({}, {})", range.start, range.stop))
            }
            Value::Range(range) => self.format(format_args!("range({}, {}, {})", range.start, range.stop, range.step)),
            Value::Function(function) => {
                self.format(format_args!("<function {} from {}>", function.name(), function.file().label))
            }
            Value::Builtin(builtin) => match builtin.receiver() {
                Some(receiver) => {
                    self.format(format_args!("<built-in method {} of {} value>", builtin.name(), receiver.type_name()))
                }
                None => self.format(format_args!("<built-in function {}>", builtin.name())),
            },
            _ => self.nested(value),
        }
    }

    /// `items`, separated by commas.
    pub fn items<'a>(&mut self, items: impl IntoIterator<Item = &'a Value>) -> &mut Self {
        self.separated(items, |out, item| out.repr(item))
    }

    /// A dict display with these entries.
    pub fn entries<'a>(&mut self, entries: impl IntoIterator<Item = (&'a Value, &'a Value)>) -> &mut Self {
        self.push("{").separated(entries, |out, (key, value)| out.repr(key).push(": ").repr(value)).push("}")
    }

    pub fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.push(if index == 0 { "" } else { ", " }), item);
        }
        self
    }

    fn nested(&mut self, value: &Value) -> &mut Self {
        let address = match value {
            Value::List(list) => list.address(),
            Value::Dict(dict) => dict.address(),
            _ => 0,
        };
        if self.open.len() >= MAX_DEPTH || (address != 0 && self.open.contains(&address)) {
            return self.push("...");
        }
        self.open.push(address);
        with_stack(|| self.composite(value));
        self.open.pop();
        self
    }

    fn composite(&mut self, value: &Value) {
        match value {
            Value::List(list) => _ = self.push("[").items(list.read().iter()).push("]"),
            Value::Tuple(tuple) => {
                _ = self.push("(").items(tuple.iter()).push(if tuple.len() == 1 { ",)" } else { ")" })
            }
            Value::Dict(dict) => _ = self.entries(dict.read().iter()),
            Value::Set(set) if set.is_empty() => _ = self.push("set()"),
            Value::Set(set) => _ = self.push("set([").items(set.read().keys()).push("])"),
            Value::Label(label) => crate::bazel::label::write_repr(*label, self),
            Value::File(file) => crate::bazel::file::write_repr(*file, self),
            Value::Depset(depset) => depset.write_repr(self),
            Value::Struct(fields) => fields.write_repr(self),
            Value::Provider(provider) => provider.write_repr(self),
            Value::Select(select) => select.write_repr(self),
            Value::Object(object) => object.write_repr(self),
            _ => _ = self.repr(value),
        }
    }
}

/// The value's `repr`, for messages. Text that Starlark code will see comes from [`crate::Thread::repr`].
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&Printer::new(Semantics::default()).repr(self).text)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Formats like the `%` operator's conversions `e`, `f` and `g`, the last of which is also `str`.
pub(crate) fn format_float(number: f64, conversion: char) -> String {
    if number.is_nan() {
        return "nan".to_owned();
    }
    if number.is_infinite() {
        return format!("{number:+}");
    }
    let text = match conversion.to_ascii_lowercase() {
        'f' => format!("{number:.6}"),
        'e' => with_signed_exponent(&format!("{number:.6e}")),
        _ if number != 0.0 && !(1e-4..1e17).contains(&number.abs()) => with_signed_exponent(&format!("{number:e}")),
        _ if number.fract() == 0.0 => format!("{number:.1}"),
        _ => number.to_string(),
    };
    if conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
}

fn with_signed_exponent(text: &str) -> String {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}
