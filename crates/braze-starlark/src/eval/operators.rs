//! Unary and binary operators.

use std::cmp::Ordering;

use arcstr::ArcStr;
use braze_core::{Result, bail, error};

use super::number;
use crate::library::{format, set, string};
use crate::syntax::UnaryOp;
use crate::value::check_length;
use crate::{BinaryOp, Dict, List, Select, Set, Thread, Tuple, Value, text};

pub fn unary(op: UnaryOp, operand: &Value) -> Result<Value> {
    let from = |minuend| number::arithmetic(BinaryOp::Subtract, &Value::Int(minuend), operand);
    let (symbol, result) = match (op, operand) {
        (UnaryOp::Not, _) => return Ok(Value::Bool(!operand.truth())),
        (UnaryOp::Minus, Value::Float(number)) => return Ok(Value::Float(-number)),
        (UnaryOp::Minus, _) => ('-', from(0)?),
        (UnaryOp::Plus, _) => ('+', from(0)?.map(|_| operand.clone())),
        (UnaryOp::Invert, Value::Float(_)) => ('~', None),
        (UnaryOp::Invert, _) => ('~', from(-1)?),
    };
    result.ok_or_else(|| error!("unsupported unary operation: {symbol}{}", operand.type_name()))
}

/// `left OP right`, for any operator but `and` and `or`.
pub fn binary(thread: &Thread, op: BinaryOp, left: Value, right: &Value) -> Result<Value> {
    match test(thread, op, &left, right) {
        Some(truth) => truth.map(Value::Bool),
        None => combine(thread, op, left, right),
    }
}

/// `left OP right`, if the operator is a comparison or a test of membership.
#[inline]
pub fn test(thread: &Thread, op: BinaryOp, left: &Value, right: &Value) -> Option<Result<bool>> {
    Some(match op {
        BinaryOp::Equal => left.equals(right),
        BinaryOp::NotEqual => left.equals(right).map(|equal| !equal),
        BinaryOp::Less => left.compare(right).map(Ordering::is_lt),
        BinaryOp::LessEqual => left.compare(right).map(Ordering::is_le),
        BinaryOp::Greater => left.compare(right).map(Ordering::is_gt),
        BinaryOp::GreaterEqual => left.compare(right).map(Ordering::is_ge),
        BinaryOp::In => contains(thread, right, left),
        BinaryOp::NotIn => contains(thread, right, left).map(|found| !found),
        _ => return None,
    })
}

/// The new value after `left OP= right`, which for a mutable `left` is `left` itself.
pub fn in_place(thread: &Thread, op: BinaryOp, left: Value, right: &Value) -> Result<Value> {
    match (op, &left, right) {
        (BinaryOp::Add, Value::List(list), Value::List(_)) => crate::library::list::extend(list, right)?,
        (BinaryOp::BitOr, Value::Dict(dict), Value::Dict(_)) => crate::library::dict::merge(dict, right)?,
        (
            BinaryOp::BitOr | BinaryOp::BitAnd | BinaryOp::BitXor | BinaryOp::Subtract,
            Value::Set(set),
            Value::Set(_),
        ) => {
            set::update(op, set, std::slice::from_ref(right))?;
        }
        _ => return binary(thread, op, left, right),
    }
    Ok(left)
}

fn combine(thread: &Thread, op: BinaryOp, left: Value, right: &Value) -> Result<Value> {
    use BinaryOp::{Add, BitOr, Multiply, Remainder};
    let result = match (op, &left, right) {
        (Add, Value::Str(a), Value::Str(b)) => Some(concatenate(a, b)?.into()),
        (Add, Value::List(_), Value::List(tail)) => return append(left, tail),
        (Add, Value::Tuple(a), Value::Tuple(b)) => {
            check_length(a.len() + b.len())?;
            Some(Tuple::new([&a[..], b].concat()).into())
        }
        (Add, Value::Struct(a), Value::Struct(b)) => Some(a.join(b)?.into()),
        (Add | BitOr, Value::Select(_), _) | (Add | BitOr, _, Value::Select(_)) => {
            Select::join(&left, right, op == BitOr)?.map(Value::from)
        }
        (BitOr, Value::Dict(a), Value::Dict(b)) => {
            let mut union = a.read().clone();
            union.extend(b.read().iter().map(|(key, value)| (key.clone(), value.clone())));
            Some(Dict::new(union).into())
        }
        (Remainder, Value::Str(template), _) => Some(format::percent(thread, template, right)?),
        (Multiply, Value::Str(_) | Value::List(_) | Value::Tuple(_), Value::Int(_)) => repeat(&left, right)?,
        (Multiply, Value::Int(_), Value::Str(_) | Value::List(_) | Value::Tuple(_)) => repeat(right, &left)?,
        (_, Value::Set(a), Value::Set(b)) => {
            let mut contents = a.read().clone();
            set::apply(op, &mut contents, &b.read()).then(|| Set::new(contents).into())
        }
        (_, Value::Object(object), _) => object.binary(op, right, true)?,
        (_, _, Value::Object(object)) => object.binary(op, &left, false)?,
        _ => number::arithmetic(op, &left, right)?,
    };
    result.ok_or_else(|| {
        error!("unsupported binary operation: {} {} {}", left.type_name(), op.symbol(), right.type_name())
    })
}

fn concatenate(head: &ArcStr, tail: &ArcStr) -> Result<ArcStr> {
    check_length(head.len() + tail.len())?;
    if head.is_empty() || tail.is_empty() {
        return Ok(if head.is_empty() { tail } else { head }.clone());
    }
    let joined = [head.as_str(), tail].concat();
    // Only a tail that starts in the middle of a character can complete one.
    Ok(if tail.as_bytes()[0].is_ascii() { joined.into() } else { text::rejoin(&joined).into() })
}

/// In `a + b + c` nothing else refers to the first sum, so its storage is reused.
fn append(head: Value, tail: &List) -> Result<Value> {
    let mut items = if let Value::List(head) = head { head.into_vec() } else { Vec::new() };
    check_length(items.len() + tail.len())?;
    items.extend_from_slice(&tail.read());
    Ok(List::new(items).into())
}

fn repeat(sequence: &Value, count: &Value) -> Result<Option<Value>> {
    let length = sequence.length().unwrap_or(0);
    let count = if length == 0 { 0 } else { count.unpack::<i64>("the count")?.max(0) as usize };
    check_length(length.saturating_mul(count))?;
    if let Value::Str(part) = sequence {
        return Ok(Some(text::rejoin(&part.repeat(count)).into()));
    }
    Ok(sequence.as_slice().map(|part| {
        let items = part.iter().cycle().take(length * count);
        if matches!(sequence, Value::List(_)) { Value::list(items) } else { Value::tuple(items) }
    }))
}

fn contains(thread: &Thread, container: &Value, item: &Value) -> Result<bool> {
    if let Some(items) = container.as_slice() {
        return Ok(items.contains(item));
    }
    match (container, item) {
        (Value::Dict(dict), _) => item.check_hashable().map(|()| dict.read().contains_key(item)),
        (Value::Set(set), _) => item.check_hashable().map(|()| set.read().contains_key(item)),
        (Value::Str(text), Value::Str(part)) => Ok(string::contains(text, part)),
        (Value::Str(_), _) => bail!("'in <string>' requires string as left operand, not '{}'", item.type_name()),
        (Value::Range(range), _) => Ok(item.as_int().is_some_and(|number| range.contains(number))),
        (Value::Object(object), _) => object.contains(thread, item),
        _ => bail!("unsupported binary operation: {} in {}", item.type_name(), container.type_name()),
    }
}
