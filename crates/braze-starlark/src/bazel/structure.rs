//! Structs, and the instances of providers declared in Starlark.

use std::sync::{Arc, OnceLock};

use braze_core::{Name, Result, bail};

use super::{json, proto};
use crate::library::Method;
use crate::value::{FrozenMark, drop_nested};
use crate::{Printer, ProviderId, STRUCT, Value};

/// Up to this many fields, comparing addresses one by one beats a binary search on text.
const SHORT: usize = 128;

/// Immutable fields, and the provider that made them.
#[derive(Clone)]
pub struct Struct(Arc<StructData>);

struct StructData {
    provider: ProviderId,
    /// Sorted by name.
    fields: Vec<(Name, Value)>,
    frozen: FrozenMark,
    /// Set only once nothing in the fields can change.
    hash: OnceLock<u64>,
}

impl Drop for StructData {
    fn drop(&mut self) {
        drop_nested(&mut self.fields);
    }
}

impl Struct {
    /// A plain struct. The names must differ.
    pub fn new<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Value)>) -> Self {
        Struct::of(STRUCT.id(), fields)
    }

    /// An instance of `provider`. The names must differ.
    pub fn of<N: Into<Name>>(provider: ProviderId, fields: impl IntoIterator<Item = (N, Value)>) -> Self {
        let mut fields: Vec<(Name, Value)> = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
        fields.sort_unstable_by_key(|(name, _)| name.as_str());
        Struct(Arc::new(StructData { provider, fields, frozen: FrozenMark::default(), hash: OnceLock::new() }))
    }

    pub fn provider(&self) -> ProviderId {
        self.0.provider
    }

    #[inline]
    pub fn get(&self, name: Name) -> Option<&Value> {
        let fields = &self.0.fields;
        let index = if fields.len() <= SHORT {
            fields.iter().position(|(field, _)| *field == name)?
        } else {
            fields.binary_search_by_key(&name.as_str(), |(field, _)| field.as_str()).ok()?
        };
        Some(&fields[index].1)
    }

    /// Sorted by name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Name, &Value)> {
        self.0.fields.iter().map(|(name, value)| (*name, value))
    }

    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.iter().map(|(name, _)| name)
    }

    pub(crate) fn frozen_mark(&self) -> &FrozenMark {
        &self.0.frozen
    }

    pub(crate) fn known_hash(&self) -> &OnceLock<u64> {
        &self.0.hash
    }

    pub(crate) fn is_same(&self, other: &Struct) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// `self + other`
    pub(crate) fn join(&self, other: &Struct) -> Result<Struct> {
        let (left, right) = (self.provider(), other.provider());
        if left != right {
            bail!("Cannot use '+' operator on instances of different providers ({left} and {right})");
        }
        if let Some(common) = self.names().find(|name| other.get(*name).is_some()) {
            bail!("cannot add struct instances with common field '{common}'");
        }
        Ok(Struct::of(left, self.0.fields.iter().chain(&other.0.fields).cloned()))
    }

    pub(crate) fn write_repr(&self, out: &mut Printer) {
        out.push("struct(").separated(self.iter(), |out, (name, value)| out.push(&name).push(" = ").repr(value));
        out.push(")");
    }
}

/// Only before Bazel 8.
pub const LEGACY_METHODS: &[Method<Struct>] = &[
    ("to_json", |this, _, args| args.finish().and_then(|()| json::encode(&this.clone().into())).map(Value::from)),
    ("to_proto", |this, _, args| {
        args.finish().and_then(|()| proto::encode_text(&this.clone().into())).map(Value::from)
    }),
];
