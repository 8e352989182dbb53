//! Arithmetic on integers of any size, and on floats.

use braze_core::{Result, bail};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::{BinaryOp, Value};

/// Bazel's limit for `<<`.
const MAX_SHIFT: u64 = 512;
/// Stops a loop of multiplications long before it fills the memory.
const MAX_BITS: u64 = 1 << 20;

/// `Ok(None)` unless both operands are numbers that `op` applies to.
pub fn arithmetic(op: BinaryOp, left: &Value, right: &Value) -> Result<Option<Value>> {
    if let (Value::Int(a), Value::Int(b)) = (left, right)
        && let Some(result) = small(op, *a, *b)
    {
        return Ok(Some(Value::Int(result)));
    }
    if let (Some(a), Some(b), false) = (left.to_big_int(), right.to_big_int(), op == BinaryOp::Divide) {
        return Ok(big(op, a, b)?.map(Value::from));
    }
    match (to_float(left)?, to_float(right)?) {
        (Some(a), Some(b)) => Ok(float(op, a, b)?.map(Value::Float)),
        _ => Ok(None),
    }
}

/// `Ok(None)` unless the value is a number.
pub fn to_float(value: &Value) -> Result<Option<f64>> {
    Ok(match value {
        Value::Float(number) => Some(*number),
        Value::Int(number) => Some(*number as f64),
        Value::BigInt(number) => match number.to_f64() {
            Some(number) if number.is_finite() => Some(number),
            _ => bail!("int too large to convert to float"),
        },
        _ => None,
    })
}

/// The common cases. The rest, errors included, are left to [`big`].
fn small(op: BinaryOp, a: i64, b: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Subtract => a.checked_sub(b),
        BinaryOp::Multiply => a.checked_mul(b),
        BinaryOp::FloorDivide if b > 0 => Some(a.div_euclid(b)),
        BinaryOp::Remainder if b > 0 => Some(a.rem_euclid(b)),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        BinaryOp::ShiftLeft if (0..63).contains(&b) => a.checked_mul(1 << b),
        BinaryOp::ShiftRight if b >= 0 => Some(a >> b.min(63)),
        _ => None,
    }
}

fn big(op: BinaryOp, a: BigInt, b: BigInt) -> Result<Option<BigInt>> {
    Ok(Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply if a.bits() + b.bits() > MAX_BITS => bail!("an int may have at most {MAX_BITS} bits"),
        BinaryOp::Multiply => a * b,
        BinaryOp::FloorDivide if b.is_zero() => bail!("integer division by zero"),
        BinaryOp::FloorDivide => a.div_floor(&b),
        BinaryOp::Remainder if b.is_zero() => bail!("integer modulo by zero"),
        BinaryOp::Remainder => a.mod_floor(&b),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if b.is_negative() => bail!("negative shift count: {b}"),
        BinaryOp::ShiftLeft => match b.to_u64() {
            Some(count) if count < MAX_SHIFT => a << count,
            _ => bail!("shift count too large: {b}"),
        },
        BinaryOp::ShiftRight => a >> b.to_u64().unwrap_or(u64::MAX),
        _ => return Ok(None),
    }))
}

fn float(op: BinaryOp, a: f64, b: f64) -> Result<Option<f64>> {
    Ok(Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide if b == 0.0 => bail!("floating-point division by zero"),
        BinaryOp::Divide => a / b,
        BinaryOp::FloorDivide if b == 0.0 => bail!("integer division by zero"),
        BinaryOp::FloorDivide => (a / b).floor(),
        BinaryOp::Remainder if b == 0.0 => bail!("floating-point modulo by zero"),
        BinaryOp::Remainder => match a % b {
            remainder if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) => remainder + b,
            remainder => remainder,
        },
        _ => return Ok(None),
    }))
}
