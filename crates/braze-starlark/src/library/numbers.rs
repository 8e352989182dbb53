//! `abs`, `float` and `int`.

use braze_core::{Error, Result, bail, error};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::functions::at_most_one;
use crate::eval::{to_float, unary};
use crate::syntax::UnaryOp;
use crate::{Args, Globals, Mismatch, Thread, Value};

/// Reading a number takes quadratic time.
const MAX_DIGITS: usize = 100_000;

pub fn define(globals: &mut Globals) {
    globals.function("abs", abs).function("float", float).function("int", int);
}

fn abs(_: &mut Thread, args: Args) -> Result<Value> {
    match args.single("x")? {
        Value::Float(number) => Ok(number.abs().into()),
        number @ (Value::Int(_) | Value::BigInt(_)) => {
            if number.compare(&Value::Int(0))?.is_lt() {
                unary(UnaryOp::Minus, &number)
            } else {
                Ok(number)
            }
        }
        other => Err(Mismatch::new(&other, "int or float").in_call("abs", "x")),
    }
}

fn float(_: &mut Thread, args: Args) -> Result<f64> {
    match at_most_one(args)?.unwrap_or(Value::Int(0)) {
        Value::Bool(truth) => Ok(truth.into()),
        Value::Str(text) if text.is_empty() => bail!("empty string"),
        Value::Str(text) => match text.parse::<f64>() {
            Ok(number) if number.is_infinite() && text.contains(|c: char| c.is_ascii_digit()) => {
                bail!("floating-point number too large")
            }
            parsed => parsed.map_err(|_| error!("invalid float literal: {text}")),
        },
        other => to_float(&other)?.ok_or_else(|| not_convertible(&other)),
    }
}

fn int(_: &mut Thread, mut args: Args) -> Result<Value> {
    let (value, base): (Value, Option<i32>) = (args.required("x")?, args.optional("base")?);
    args.finish()?;
    match (value, base) {
        (Value::Str(text), None) => parse_int(&text, 10),
        (Value::Str(text), Some(base @ (0 | 2..=36))) => parse_int(&text, base.unsigned_abs()),
        (Value::Str(_), Some(base)) => bail!("invalid base {base} (want 2 <= base <= 36)"),
        (_, Some(_)) => bail!("can't convert non-string with explicit base"),
        (Value::Bool(truth), None) => Ok(Value::Int(truth.into())),
        (number @ (Value::Int(_) | Value::BigInt(_)), None) => Ok(number),
        (Value::Float(number), None) => truncate(number),
        (other, None) => Err(not_convertible(&other)),
    }
}

fn not_convertible(value: &Value) -> Error {
    error!("got {}, want string, int, float, or bool", value.type_name())
}

pub fn truncate(number: f64) -> Result<Value> {
    BigInt::from_f64(number)
        .map(Value::from)
        .ok_or_else(|| error!("can't convert float {} to int", Value::Float(number)))
}

/// Base 0 means the base that the prefix names.
pub fn parse_int(text: &str, base: u32) -> Result<Value> {
    if text.is_empty() {
        bail!("empty string");
    }
    if text.len() > MAX_DIGITS {
        bail!("an int may have at most {MAX_DIGITS} digits");
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let named = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        [b'0', _, ..] if base == 0 => bail!("cannot infer base when string begins with a 0: {}", Value::from(text)),
        _ => None,
    };
    let (radix, digits) = match named {
        Some(named) if base == 0 || base == named => (named, &unsigned[2..]),
        _ => (if base == 0 { 10 } else { base }, unsigned),
    };
    let valid = digits.chars().all(|digit| digit.is_digit(radix));
    match BigInt::parse_bytes(digits.as_bytes(), radix).filter(|_| valid) {
        Some(magnitude) => Ok(if text.starts_with('-') { -magnitude } else { magnitude }.into()),
        None => bail!("invalid base-{radix} literal: {}", Value::from(text)),
    }
}
