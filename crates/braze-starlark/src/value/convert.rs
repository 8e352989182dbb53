//! Conversions between Starlark values and Rust types.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use arcstr::ArcStr;
use braze_core::{Artifact, Error, Label, Name, error};
use indexmap::IndexMap;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Builtin, Dict, List, MAX_LENGTH, Object, ObjectRef, Set, Tuple, Value};
use crate::{AnyDepset, Function, ProviderId, Select, Struct};

/// A Rust type that a Starlark value may convert to.
pub trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self, Mismatch>;
}

/// Says that a value has the wrong type. Whoever asked for the conversion adds what the value was for.
#[derive(Debug)]
pub struct Mismatch(Box<MismatchDetail>);

#[derive(Debug)]
struct MismatchDetail {
    got: String,
    want: String,
    /// Where in the value the wrong part is, as in `at index 2`.
    part: Option<String>,
}

impl Mismatch {
    pub fn new(got: &Value, want: impl Into<String>) -> Self {
        Mismatch::described(got.type_name(), want)
    }

    pub(crate) fn described(got: impl Into<String>, want: impl Into<String>) -> Self {
        Mismatch(Box::new(MismatchDetail { got: got.into(), want: want.into(), part: None }))
    }

    fn within(mut self, part: String) -> Self {
        self.0.part = Some(part);
        self
    }

    /// The error for a value that `what` names.
    pub fn for_value(self, what: &str) -> Error {
        let MismatchDetail { got, want, part } = *self.0;
        match part {
            Some(part) => error!("{part} of {what}, got element of type {got}, want {want}"),
            None => error!("for {what}, got {got}, want {want}"),
        }
    }

    pub(crate) fn in_call(self, function: &str, parameter: &str) -> Error {
        let MismatchDetail { got, want, part } = &*self.0;
        if part.is_some() {
            return self.for_value(parameter);
        }
        error!("in call to {function}(), parameter '{parameter}' got value of type '{got}', want '{want}'")
    }
}

macro_rules! variant_conversions {
    ($($variant:ident($type:ty) $want:literal,)*) => {$(
        impl From<$type> for Value {
            fn from(inner: $type) -> Value {
                Value::$variant(inner)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value) -> Result<Self, Mismatch> {
                match value {
                    Value::$variant(inner) => Ok(inner),
                    other => Err(Mismatch::new(&other, $want)),
                }
            }
        }
    )*};
}

variant_conversions! {
    Bool(bool) "bool",
    Float(f64) "float",
    Str(ArcStr) "string",
    List(List) "list",
    Tuple(Tuple) "tuple",
    Dict(Dict) "dict",
    Set(Set) "set",
    Function(Function) "function",
    Builtin(Builtin) "builtin_function_or_method",
    Label(Label) "Label",
    File(Artifact) "File",
    Depset(AnyDepset) "depset",
    Struct(Struct) "struct",
    Provider(ProviderId) "Provider",
    Select(Select) "select",
}

macro_rules! integer_conversions {
    ($($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(number: $type) -> Value {
                i64::try_from(i128::from(number)).map_or_else(|_| BigInt::from(number).into(), Value::Int)
            }
        }

        impl FromValue for $type {
            fn from_value(value: Value) -> Result<Self, Mismatch> {
                let number = value.as_int().and_then(|number| <$type>::try_from(i128::from(number)).ok());
                number.ok_or_else(|| match value {
                    Value::Int(_) | Value::BigInt(_) => {
                        Mismatch::described(value.to_string(), format!("int from {} to {}", <$type>::MIN, <$type>::MAX))
                    }
                    _ => Mismatch::new(&value, "int"),
                })
            }
        }
    )*};
}

integer_conversions!(i32, i64, u32, u64);

impl From<usize> for Value {
    fn from(number: usize) -> Value {
        Value::from(number as u64)
    }
}

impl From<BigInt> for Value {
    fn from(number: BigInt) -> Value {
        number.to_i64().map_or_else(|| Value::BigInt(Arc::new(number)), Value::Int)
    }
}

impl Value {
    pub(crate) fn to_big_int(&self) -> Option<BigInt> {
        match self {
            Value::Int(number) => Some(BigInt::from(*number)),
            Value::BigInt(number) => Some(BigInt::clone(number)),
            _ => None,
        }
    }
}

macro_rules! from_text {
    ($($type:ty),*) => {$(
        impl From<$type> for Value {
            fn from(text: $type) -> Value {
                Value::Str(ArcStr::from(&text[..]))
            }
        }
    )*};
}

from_text!(&str, String, &String, Name, Box<str>, Arc<str>, std::borrow::Cow<'_, str>);

impl From<&Value> for Value {
    fn from(value: &Value) -> Value {
        value.clone()
    }
}

impl From<()> for Value {
    fn from((): ()) -> Value {
        Value::None
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value {
        Value::list(items)
    }
}

impl<T: Into<Value> + Clone> From<&[T]> for Value {
    fn from(items: &[T]) -> Value {
        Value::list(items.iter().cloned())
    }
}

impl<T: Object> From<T> for Value {
    fn from(object: T) -> Value {
        Value::object(object)
    }
}

impl<T: Object> From<Arc<T>> for Value {
    fn from(object: Arc<T>) -> Value {
        Value::Object(ObjectRef::new(object))
    }
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        Ok(value)
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        ArcStr::from_value(value).map(|text| text.as_str().to_owned())
    }
}

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        ArcStr::from_value(value).map(|text| Name::from(&text))
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        if value.is_none() { Ok(None) } else { T::from_value(value).map(Some) }
    }
}

impl<T: Object> FromValue for Arc<T> {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        value.downcast_arc().ok_or_else(|| {
            let path = std::any::type_name::<T>();
            Mismatch::new(&value, path.rsplit("::").next().unwrap_or(path))
        })
    }
}

/// From a list, tuple or range.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        let items = match value {
            Value::List(list) => list.into_vec(),
            Value::Tuple(tuple) => tuple.to_vec(),
            Value::Range(range) if range.len() <= MAX_LENGTH => (0..range.len()).map(|i| range.at(i).into()).collect(),
            other => return Err(Mismatch::new(&other, "sequence")),
        };
        let convert = |(index, item)| T::from_value(item).map_err(|wrong| wrong.within(format!("at index {index}")));
        items.into_iter().enumerate().map(convert).collect()
    }
}

/// From a dict.
impl<K: FromValue + Hash + Eq, V: FromValue, S: BuildHasher + Default> FromValue for IndexMap<K, V, S> {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        let convert = |(key, value): (&Value, &Value)| {
            let new_key = K::from_value(key.clone()).map_err(|wrong| wrong.within("among the keys".to_owned()))?;
            Ok((new_key, V::from_value(value.clone()).map_err(|wrong| wrong.within(format!("at key {key}")))?))
        };
        Dict::from_value(value)?.read().iter().map(convert).collect()
    }
}

/// Any value that can be called.
#[derive(Clone)]
pub struct Callable(pub Value);

impl FromValue for Callable {
    fn from_value(value: Value) -> Result<Self, Mismatch> {
        if value.is_callable() { Ok(Callable(value)) } else { Err(Mismatch::new(&value, "callable")) }
    }
}
