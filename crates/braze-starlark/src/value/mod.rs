//! Starlark values, and the operations on them that need no thread.

mod builtin;
mod cell;
mod compare;
mod containers;
mod convert;
mod object;
mod ordered;
mod print;

use std::any::Any;
use std::sync::Arc;

use arcstr::ArcStr;
use braze_core::{Artifact, Label, Result, bail, error};
use num_bigint::BigInt;

pub use self::builtin::{Builtin, Globals, Namespace};
pub use self::cell::Ref;
pub(crate) use self::cell::{drop_nested, with_stack};
pub use self::containers::{Dict, Iter, List, Range, Set, Tuple, ValueMap, ValueSet};
pub(crate) use self::containers::{FrozenMark, Source};
pub use self::convert::{Callable, FromValue, Mismatch};
pub use self::object::{Object, ObjectRef};
pub use self::print::Printer;
pub(crate) use self::print::format_float;
use crate::{AnyDepset, Function, ProviderId, Select, Struct};

/// The most elements or bytes that one operation may produce.
pub(crate) const MAX_LENGTH: usize = 1 << 27;

/// Any Starlark value. Cloning is cheap, and a clone of a list or dict is the same list or dict.
// With a whole word for the tag, a move is two aligned words and not a run of odd pieces.
#[repr(u64)]
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// Only for numbers that do not fit [`Value::Int`].
    BigInt(Arc<BigInt>),
    Float(f64),
    Str(ArcStr),
    List(List),
    Tuple(Tuple),
    Dict(Dict),
    Set(Set),
    Range(Arc<Range>),
    Function(Function),
    Builtin(Builtin),
    Label(Label),
    File(Artifact),
    Depset(AnyDepset),
    Struct(Struct),
    Provider(ProviderId),
    Select(Select),
    Object(ObjectRef),
}

const _: () = assert!(size_of::<Value>() == 16);

impl Value {
    /// A new, mutable list.
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::List(List::new(items.into_iter().map(Into::into).collect()))
    }

    pub fn tuple<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::Tuple(Tuple::new(items.into_iter().map(Into::into).collect()))
    }

    /// A new, mutable dict.
    pub fn dict<K: Into<Value>, V: Into<Value>>(entries: impl IntoIterator<Item = (K, V)>) -> Value {
        Value::Dict(Dict::new(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }

    /// A new, mutable set.
    pub fn set<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
        Value::Set(Set::new(items.into_iter().map(|item| (item.into(), ())).collect()))
    }

    pub fn object(object: impl Object) -> Value {
        Value::from(Arc::new(object))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Value::None => "NoneType",
            Value::Bool(_) => "bool",
            Value::Int(_) | Value::BigInt(_) => "int",
            Value::Float(_) => "float",
            Value::Str(_) => "string",
            Value::List(_) => "list",
            Value::Tuple(_) => "tuple",
            Value::Dict(_) => "dict",
            Value::Set(_) => "set",
            Value::Range(_) => "range",
            Value::Function(_) => "function",
            Value::Builtin(_) => "builtin_function_or_method",
            Value::Label(_) => "Label",
            Value::File(_) => "File",
            Value::Depset(_) => "depset",
            Value::Struct(fields) => fields.provider().instance_type_name(),
            Value::Provider(_) => "Provider",
            Value::Select(_) => "select",
            Value::Object(object) => object.type_name(),
        }
    }

    #[inline]
    pub fn truth(&self) -> bool {
        match self {
            Value::None => false,
            Value::Bool(truth) => *truth,
            Value::Int(number) => *number != 0,
            Value::Float(number) => *number != 0.0,
            Value::Str(text) => !text.is_empty(),
            Value::List(_) | Value::Tuple(_) | Value::Dict(_) | Value::Set(_) | Value::Range(_) => {
                self.length() != Some(0)
            }
            Value::Depset(depset) => !depset.is_empty(),
            Value::Object(object) => object.truth(),
            _ => true,
        }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Value::None)
    }

    pub fn is_callable(&self) -> bool {
        match self {
            Value::Function(_) | Value::Builtin(_) | Value::Provider(_) => true,
            Value::Object(object) => object.is_callable(),
            _ => false,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Value::Int(number) = self { Some(*number) } else { None }
    }

    pub fn as_label(&self) -> Option<Label> {
        if let Value::Label(label) = self { Some(*label) } else { None }
    }

    pub fn as_file(&self) -> Option<Artifact> {
        if let Value::File(file) = self { Some(*file) } else { None }
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Value::Dict(dict) = self { Some(dict) } else { None }
    }

    pub fn as_struct(&self) -> Option<&Struct> {
        if let Value::Struct(fields) = self { Some(fields) } else { None }
    }

    /// The elements of a list or tuple.
    pub fn as_slice(&self) -> Option<Ref<'_, [Value]>> {
        match self {
            Value::List(list) => Some(list.read().map(Vec::as_slice)),
            Value::Tuple(tuple) => Some(Ref::Shared(tuple)),
            _ => None,
        }
    }

    pub fn downcast<T: Object>(&self) -> Option<&T> {
        if let Value::Object(object) = self { object.downcast() } else { None }
    }

    pub fn downcast_arc<T: Object>(&self) -> Option<Arc<T>> {
        let Value::Object(object) = self else { return None };
        (object.to_arc() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    /// Converts to a Rust type. `what` names the value in the message if it has another type.
    pub fn unpack<T: FromValue>(&self, what: &str) -> Result<T> {
        T::from_value(self.clone()).map_err(|mismatch| mismatch.for_value(what))
    }

    /// The provider of which this value is an instance. For a plain struct that is [`crate::STRUCT`].
    pub fn provider_id(&self) -> Option<ProviderId> {
        match self {
            Value::Struct(fields) => Some(fields.provider()),
            Value::Object(object) => object.provider_id(),
            _ => None,
        }
    }

    /// What `len()` returns, if the value has a length.
    pub fn length(&self) -> Option<usize> {
        match self {
            Value::Str(text) => Some(crate::string_bytes::bytes_of(text).len()),
            Value::List(list) => Some(list.len()),
            Value::Tuple(tuple) => Some(tuple.len()),
            Value::Dict(dict) => Some(dict.len()),
            Value::Set(set) => Some(set.len()),
            Value::Range(range) => Some(range.len()),
            Value::Object(object) => object.iterate().map(|items| items.len()),
            _ => None,
        }
    }

    pub(crate) fn try_iterate(&self) -> Option<Iter<'_>> {
        let source = match self {
            Value::Dict(dict) => Source::Keys(dict.read(), 0),
            Value::Set(set) => Source::Set(set.read(), 0),
            Value::Range(range) => Source::Range(**range),
            Value::Object(object) => Source::Owned(object.iterate()?),
            _ => Source::Slice(self.as_slice()?),
        };
        Some(source.into())
    }

    pub fn iterate(&self) -> Result<Iter<'_>> {
        self.try_iterate().ok_or_else(|| error!("type '{}' is not iterable", self.type_name()))
    }

    /// The elements of any iterable value.
    pub fn to_vec(&self) -> Result<Vec<Value>> {
        let items = self.iterate()?;
        check_length(items.len())?;
        Ok(items.collect())
    }

    /// Makes the value, and everything reachable from it, immutable for good.
    pub fn freeze(&self) {
        let mut pending = Vec::new();
        self.freeze_shallow(&mut pending);
        while let Some(value) = pending.pop() {
            value.freeze_shallow(&mut pending);
        }
    }

    /// [`Value::freeze`], for use in an expression.
    pub fn frozen(self) -> Value {
        self.freeze();
        self
    }

    fn freeze_shallow(&self, pending: &mut Vec<Value>) {
        let mut visit = |value: &Value| pending.extend(value.may_hold_mutable().then(|| value.clone()));
        match self {
            Value::List(list) => list.freeze_shallow().into_iter().flatten().for_each(visit),
            Value::Set(set) => set.freeze_shallow().into_iter().flat_map(ValueSet::keys).for_each(visit),
            Value::Dict(dict) => dict.freeze_shallow().into_iter().flat_map(ValueMap::iter).for_each(|(key, value)| {
                visit(key);
                visit(value);
            }),
            Value::Tuple(tuple) if tuple.frozen_mark().set() => tuple.iter().for_each(visit),
            Value::Struct(fields) if fields.frozen_mark().set() => fields.iter().for_each(|(_, value)| visit(value)),
            Value::Select(select) => select.values().for_each(visit),
            Value::Builtin(builtin) => builtin.receiver().into_iter().for_each(visit),
            Value::Provider(provider) => provider.init().into_iter().for_each(visit),
            Value::Function(function) => function.freeze(pending),
            Value::Object(object) => object.freeze(pending),
            _ => {}
        }
    }

    fn may_hold_mutable(&self) -> bool {
        match self {
            Value::List(list) => !list.is_frozen(),
            Value::Dict(dict) => !dict.is_frozen(),
            Value::Tuple(tuple) => !tuple.frozen_mark().is_set(),
            Value::Struct(fields) => !fields.frozen_mark().is_set(),
            Value::Set(_) | Value::Select(_) | Value::Provider(_) => true,
            Value::Builtin(_) | Value::Function(_) | Value::Object(_) => true,
            _ => false,
        }
    }

    /// Whether neither the value nor anything in it can change.
    pub fn is_immutable(&self) -> bool {
        match self {
            Value::List(list) => list.is_frozen(),
            Value::Dict(dict) => dict.is_frozen(),
            Value::Set(set) => set.is_frozen(),
            Value::Tuple(tuple) => tuple.frozen_mark().is_set() || with_stack(|| tuple.iter().all(Value::is_immutable)),
            Value::Struct(fields) => {
                let is_known = fields.frozen_mark().is_set() || fields.known_hash().get().is_some();
                is_known || with_stack(|| fields.iter().all(|(_, value)| value.is_immutable()))
            }
            Value::Object(object) => object.is_immutable(),
            _ => true,
        }
    }

    /// Fails unless the value may be a dict's key or a set's element.
    pub fn check_hashable(&self) -> Result<()> {
        match self {
            Value::Str(_) => Ok(()),
            Value::Tuple(tuple) => with_stack(|| tuple.iter().try_for_each(Value::check_hashable)),
            _ if self.is_immutable() && !matches!(self, Value::List(_) | Value::Dict(_) | Value::Set(_)) => Ok(()),
            _ => bail!("unhashable type: '{}'", self.type_name()),
        }
    }
}

pub(crate) fn check_length(length: usize) -> Result<()> {
    if length > MAX_LENGTH {
        bail!("the result would have {length} elements, and the limit is {MAX_LENGTH}");
    }
    Ok(())
}

/// ` (did you mean 'x'?)` if one of `candidates` is close to `name`, and otherwise nothing.
pub(crate) fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let closest = braze_core::closest(name, candidates);
    closest.map(|other| format!(" (did you mean '{other}'?)")).unwrap_or_default()
}
