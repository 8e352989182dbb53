//! The value of an `#if`, once its macros are expanded.

use super::source::Token;
use super::{GaveUp, Result};

const STRANGE: GaveUp = GaveUp("a strange condition");
const DEEPEST: usize = 200;
/// From the one that binds least.
const OPERATORS: [&[&str]; 10] = [
    &["||", "or"],
    &["&&", "and"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub struct Verdict {
    pub holds: bool,
    /// Whether a word that is no macro has counted as zero, of which `-Wundef` warns.
    pub has_undefined: bool,
}

pub fn evaluate(tokens: &[Token]) -> Result<Verdict> {
    let mut parser = Parser { tokens, depth: 0, has_undefined: false };
    let value = parser.conditional(true)?;
    if !parser.tokens.is_empty() {
        return Err(STRANGE);
    }
    Ok(Verdict { holds: value.number != 0, has_undefined: parser.has_undefined })
}

#[derive(Clone, Copy)]
struct Value {
    number: i128,
    is_unsigned: bool,
}

impl Value {
    fn wrapped(number: i128, is_unsigned: bool) -> Self {
        Self { number: if is_unsigned { (number as u64).into() } else { (number as i64).into() }, is_unsigned }
    }

    fn truth(holds: bool) -> Self {
        Self::wrapped(holds.into(), false)
    }
}

/// In its methods, `counts` is false for the side of `&&`, `||` or `?` that is not evaluated.
struct Parser<'a> {
    tokens: &'a [Token],
    depth: usize,
    has_undefined: bool,
}

impl Parser<'_> {
    fn takes(&mut self, text: &str) -> bool {
        self.tokens.first().is_some_and(|first| first.text == text) && self.tokens.split_off_first().is_some()
    }

    fn conditional(&mut self, counts: bool) -> Result<Value> {
        let condition = self.binary(0, counts)?;
        if !self.takes("?") {
            return Ok(condition);
        }
        let holds = condition.number != 0;
        let yes = self.nested(Self::conditional, counts && holds)?;
        if !self.takes(":") {
            return Err(STRANGE);
        }
        let no = self.nested(Self::conditional, counts && !holds)?;
        Ok(Value::wrapped(if holds { yes.number } else { no.number }, yes.is_unsigned || no.is_unsigned))
    }

    fn nested(&mut self, parse: fn(&mut Self, bool) -> Result<Value>, counts: bool) -> Result<Value> {
        self.depth += 1;
        let value = if self.depth < DEEPEST { parse(self, counts) } else { Err(STRANGE) };
        self.depth -= 1;
        value
    }

    fn binary(&mut self, least_level: usize, counts: bool) -> Result<Value> {
        let mut left = self.unary(counts)?;
        while let Some(operator) = self.tokens.first().map(|token| token.text.as_str())
            && let Some(level) = OPERATORS.iter().position(|operators| operators.contains(&operator))
            && level >= least_level
        {
            self.takes(operator);
            let is_decided = level == 0 && left.number != 0 || level == 1 && left.number == 0;
            let right = self.binary(level + 1, counts && !is_decided)?;
            left = apply(left, operator, right).or((!counts).then_some(left)).ok_or(STRANGE)?;
        }
        Ok(left)
    }

    fn unary(&mut self, counts: bool) -> Result<Value> {
        let token = self.tokens.split_off_first().ok_or(STRANGE)?;
        match token.text.as_str() {
            "(" => {
                let value = self.nested(Self::conditional, counts)?;
                if self.takes(")") { Ok(value) } else { Err(STRANGE) }
            }
            "+" => self.nested(Self::unary, counts),
            "-" => self.nested(Self::unary, counts).map(|value| Value::wrapped(-value.number, value.is_unsigned)),
            "~" => self.nested(Self::unary, counts).map(|value| Value::wrapped(!value.number, value.is_unsigned)),
            "!" | "not" => Ok(Value::truth(self.nested(Self::unary, counts)?.number == 0)),
            word @ ("true" | "false") => Ok(Value::truth(word == "true")),
            _ if token.is_word() => {
                self.has_undefined |= counts;
                Ok(Value::truth(false))
            }
            text if text.starts_with(|first: char| first.is_ascii_digit()) => integer(text).ok_or(STRANGE),
            _ => Err(STRANGE),
        }
    }
}

/// `None` where the result is not defined.
fn apply(left: Value, operator: &str, right: Value) -> Option<Value> {
    let is_unsigned = left.is_unsigned || right.is_unsigned;
    let [a, b] = [left, right].map(|value| Value::wrapped(value.number, is_unsigned).number);
    let distance = u32::try_from(right.number).ok().filter(|&distance| distance < 64);
    let number = |number| Value::wrapped(number, is_unsigned);
    Some(match operator {
        "||" | "or" => Value::truth(a != 0 || b != 0),
        "&&" | "and" => Value::truth(a != 0 && b != 0),
        "==" => Value::truth(a == b),
        "!=" => Value::truth(a != b),
        "<" => Value::truth(a < b),
        ">" => Value::truth(a > b),
        "<=" => Value::truth(a <= b),
        ">=" => Value::truth(a >= b),
        "<<" => Value::wrapped(left.number << distance?, left.is_unsigned),
        ">>" => Value::wrapped(left.number >> distance?, left.is_unsigned),
        "|" => number(a | b),
        "^" => number(a ^ b),
        "&" => number(a & b),
        "+" => number(a + b),
        "-" => number(a - b),
        "*" => number(a.wrapping_mul(b)),
        "/" => number(a.checked_div(b)?),
        _ => number(a.checked_rem(b)?),
    })
}

fn integer(text: &str) -> Option<Value> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let digits = text.trim_end_matches(['u', 'l', 'z']);
    let number = match digits.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&digits[2..], 16),
        [b'0', b'b', ..] => u64::from_str_radix(&digits[2..], 2),
        [b'0', ..] => u64::from_str_radix(digits, 8),
        _ => digits.parse(),
    };
    let number = number.ok()?;
    Some(Value::wrapped(number.into(), text.contains('u') || number > i64::MAX as u64))
}
