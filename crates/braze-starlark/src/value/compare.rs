//! Equality, order and hashing.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use braze_core::{Result, bail};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};
use rustc_hash::FxHasher;

use super::{Value, ValueMap, with_stack};
use crate::Struct;
use crate::library::set::is_subset;

/// Values nested deeper than this are taken to contain themselves.
const MAX_DEPTH: u32 = 10_000;
/// A hash covers this many levels, which bounds its cost and ends on cycles.
const HASH_DEPTH: u32 = 4;

fn descend<R>(depth: u32, step: impl FnOnce(u32) -> Result<R>) -> Result<R> {
    if depth >= MAX_DEPTH {
        bail!("cannot compare values that are nested more than {MAX_DEPTH} deep or contain themselves");
    }
    with_stack(|| step(depth + 1))
}

impl Value {
    /// Starlark's `==`. Unlike Rust's, it reports values that contain themselves.
    #[inline]
    pub fn equals(&self, other: &Value) -> Result<bool> {
        match (self, other) {
            (_, Value::None) => Ok(self.is_none()),
            (Value::Str(a), Value::Str(b)) => Ok(a == b),
            _ => self.equals_at(other, 0),
        }
    }

    fn equals_at(&self, other: &Value, depth: u32) -> Result<bool> {
        Ok(match (self, other) {
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::None, Value::None) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Label(a), Value::Label(b)) => a == b,
            (Value::File(a), Value::File(b)) => a == b,
            (Value::List(a), Value::List(b)) => a.address() == b.address() || equal_items(&a.read(), &b.read(), depth)?,
            (Value::Tuple(a), Value::Tuple(b)) => equal_items(a, b, depth)?,
            (Value::Dict(a), Value::Dict(b)) => a.address() == b.address() || equal_maps(&a.read(), &b.read(), depth)?,
            (Value::Set(a), Value::Set(b)) => {
                a.address() == b.address() || (a.len() == b.len() && is_subset(&a.read(), &b.read()))
            }
            (Value::Range(a), Value::Range(b)) => a.canonical() == b.canonical(),
            (Value::Function(a), Value::Function(b)) => a.address() == b.address(),
            (Value::Builtin(a), Value::Builtin(b)) => a.address() == b.address(),
            (Value::Depset(a), Value::Depset(b)) => a.is_same(b),
            (Value::Provider(a), Value::Provider(b)) => a == b,
            (Value::Select(a), Value::Select(b)) => {
                a.has_shape_of(b) && equal_pairs(a.values().zip(b.values()), depth)?
            }
            (Value::Struct(a), Value::Struct(b)) if a.is_same(b) => true,
            (Value::Struct(a), Value::Struct(b)) => {
                let pairs = a.iter().zip(b.iter()).map(|((_, a), (_, b))| (a, b));
                a.provider() == b.provider() && a.names().eq(b.names()) && equal_pairs(pairs, depth)?
            }
            (Value::Object(a), Value::Object(b)) => a.address() == b.address() || a.equals(&**b),
            _ => compare_numbers(self, other) == Some(Ordering::Equal),
        })
    }

    /// Starlark's order, as `<` and `sorted` use it.
    pub fn compare(&self, other: &Value) -> Result<Ordering> {
        self.compare_at(other, 0)
    }

    fn compare_at(&self, other: &Value, depth: u32) -> Result<Ordering> {
        Ok(match (self, other) {
            (Value::Str(a), Value::Str(b)) => a.cmp(b),
            (Value::Int(a), Value::Int(b)) => a.cmp(b),
            (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
            (Value::Label(a), Value::Label(b)) => a.cmp(b),
            (Value::File(a), Value::File(b)) => a.cmp(b),
            (Value::List(a), Value::List(b)) => compare_items(&a.read(), &b.read(), depth)?,
            (Value::Tuple(a), Value::Tuple(b)) => compare_items(a, b, depth)?,
            _ => match compare_numbers(self, other) {
                Some(order) => order,
                None => bail!("unsupported comparison: {} <=> {}", self.type_name(), other.type_name()),
            },
        })
    }

    /// Listing a depset hashes each element, so the same structs are hashed again for every target above them.
    fn hash_of_struct(&self, fields: &Struct) -> u64 {
        if let Some(known) = fields.known_hash().get() {
            return *known;
        }
        let mut state = FxHasher::default();
        self.hash_at(&mut state, 0);
        let hash = state.finish();
        if self.is_immutable() {
            _ = fields.known_hash().set(hash);
        }
        hash
    }

    fn hash_at<H: Hasher>(&self, state: &mut H, depth: u32) {
        let mut nested = |value: &Value| value.hash_at(state, depth + 1);
        match self {
            Value::Str(text) => text.as_str().hash(state),
            Value::Bool(truth) => truth.hash(state),
            // Equal numbers must hash alike whatever their types.
            Value::Int(number) => (*number as f64).to_bits().rotate_left(20).hash(state),
            Value::BigInt(number) => Value::Float(number.to_f64().unwrap_or_default()).hash(state),
            Value::Float(number) if !number.is_nan() => (number + 0.0).to_bits().rotate_left(20).hash(state),
            Value::Label(label) => label.hash(state),
            Value::File(file) => file.hash(state),
            Value::Range(range) => range.canonical().hash(state),
            Value::Function(function) => function.address().hash(state),
            Value::Builtin(builtin) => builtin.address().hash(state),
            Value::Depset(depset) => depset.address().hash(state),
            Value::Provider(provider) => provider.hash(state),
            Value::Object(object) => object.hash_code().unwrap_or(object.address() as u64).hash(state),
            Value::Tuple(tuple) if depth < HASH_DEPTH => tuple.iter().for_each(nested),
            Value::List(list) if depth < HASH_DEPTH => list.read().iter().for_each(nested),
            Value::Struct(fields) if depth < HASH_DEPTH => fields.iter().for_each(|(_, value)| nested(value)),
            _ => self.length().hash(state),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.equals(other).unwrap_or(false)
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Value::Struct(fields) => self.hash_of_struct(fields).hash(state),
            _ => self.hash_at(state, 0),
        }
    }
}

fn equal_pairs<'a>(pairs: impl Iterator<Item = (&'a Value, &'a Value)>, depth: u32) -> Result<bool> {
    descend(depth, |depth| {
        for (a, b) in pairs {
            if !std::ptr::eq(a, b) && !a.equals_at(b, depth)? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

fn equal_items(a: &[Value], b: &[Value], depth: u32) -> Result<bool> {
    Ok(a.len() == b.len() && equal_pairs(a.iter().zip(b), depth)?)
}

fn equal_maps(a: &ValueMap, b: &ValueMap, depth: u32) -> Result<bool> {
    let same_keys = a.len() == b.len() && a.keys().all(|key| b.contains_key(key));
    Ok(same_keys && equal_pairs(a.iter().filter_map(|(key, value)| Some((value, b.get(key)?))), depth)?)
}

fn compare_items(a: &[Value], b: &[Value], depth: u32) -> Result<Ordering> {
    descend(depth, |depth| {
        for (a, b) in a.iter().zip(b) {
            if !a.equals_at(b, depth)? {
                return a.compare_at(b, depth);
            }
        }
        Ok(a.len().cmp(&b.len()))
    })
}

/// Exact, and total: NaN equals itself and is greater than every other number.
fn compare_numbers(a: &Value, b: &Value) -> Option<Ordering> {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => Some(a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan()))),
        (Value::Float(_), _) => compare_numbers(b, a).map(Ordering::reverse),
        (_, Value::Float(b)) => {
            let a = a.to_big_int()?;
            Some(match BigInt::from_f64(b.floor()) {
                Some(floor) => a.cmp(&floor).then(if b.fract() == 0.0 { Ordering::Equal } else { Ordering::Less }),
                None if *b < 0.0 => Ordering::Greater,
                None => Ordering::Less,
            })
        }
        (Value::Int(_) | Value::BigInt(_), Value::Int(_) | Value::BigInt(_)) => {
            Some(a.to_big_int().cmp(&b.to_big_int()))
        }
        _ => None,
    }
}
