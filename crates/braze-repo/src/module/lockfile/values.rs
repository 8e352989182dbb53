//! Starlark values as the lock file writes them.

use braze_core::{Label, PackageId, RepoMapping, Result, error};
use braze_starlark::{Value, text};
use serde_json::Value as Json;

/// A label starts with `@@`, so a string that could be taken for one stands in single quotes.
#[derive(Clone, Copy)]
pub struct Spelling {
    /// Before Bazel 9, each byte of a string from a .bzl file is written as a character of its own.
    bzl_is_latin1: bool,
    /// In Bazel 8, so is each byte of one from MODULE.bazel.
    module_is_latin1: bool,
}

impl Spelling {
    pub fn of_format(lock_file_version: u32) -> Self {
        Self { bzl_is_latin1: lock_file_version < 25, module_is_latin1: (14..25).contains(&lock_file_version) }
    }

    pub fn read(self, json: &Json) -> Result<Value> {
        Ok(match json {
            Json::Null => Value::None,
            Json::Bool(truth) => (*truth).into(),
            Json::Number(number) => Value::Int(number.as_i64().ok_or_else(|| error!("{number} is not an int"))?),
            Json::String(written) => self.read_text(written)?,
            Json::Array(items) => items.iter().map(|item| self.read(item)).collect::<Result<Vec<_>>>()?.into(),
            Json::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((self.read_text(key)?, self.read(value)?)));
                Value::dict(entries.collect::<Result<Vec<_>>>()?)
            }
        })
    }

    fn read_text(self, written: &str) -> Result<Value> {
        let bytes: Option<Vec<u8>> = written.chars().map(|character| character.try_into().ok()).collect();
        let decoded = bytes.filter(|_| self.bzl_is_latin1).and_then(|bytes| String::from_utf8(bytes).ok());
        let written = decoded.as_deref().unwrap_or(written);
        if written.starts_with("@@") {
            return Label::parse(written, PackageId::default(), &RepoMapping::identity()).map(Value::from);
        }
        Ok(written.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(written).into())
    }

    /// For the arguments of tags, which hold no labels. Entries that are `None` are left out.
    pub fn write(self, value: &Value) -> Json {
        match value {
            Value::Bool(truth) => (*truth).into(),
            Value::Int(number) => (*number).into(),
            Value::Str(string) => self.write_text(string).into(),
            Value::Dict(dict) => {
                let entries = dict.read();
                let given = entries.iter().filter(|(_, value)| !value.is_none());
                given
                    .map(|(key, value)| (self.write_text(key.as_str().unwrap_or_default()), self.write(value)))
                    .collect()
            }
            other => other.iterate().map_or(Json::Null, |items| items.map(|item| self.write(&item)).collect()),
        }
    }

    fn write_text(self, string: &str) -> String {
        let written: String = if self.module_is_latin1 {
            text::to_bytes(string).iter().copied().map(char::from).collect()
        } else {
            string.into()
        };
        let needs_quotes = written.starts_with("@@") || (written.starts_with('\'') && written.ends_with('\''));
        if needs_quotes { format!("'{written}'") } else { written }
    }
}
