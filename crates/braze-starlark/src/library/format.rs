//! The `%` operator and `str.format`.

use braze_core::{Name, Result, bail, error};

use super::numbers::truncate;
use crate::eval::to_float;
use crate::value::{check_length, format_float};
use crate::{ArcStr, Args, Printer, Thread, Value, text};

fn finish(out: Printer) -> Result<Value> {
    let result = out.finish();
    check_length(result.len())?;
    Ok(text::rejoin(&result).into())
}

/// `template % operand`
pub fn percent(thread: &Thread, template: &str, operand: &Value) -> Result<Value> {
    let all = if let Value::Tuple(tuple) = operand { tuple } else { std::slice::from_ref(operand) };
    let (mut values, mut out, mut rest) = (all.iter(), thread.printer(), template);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push(literal);
        let Some(conversion) = after.chars().next() else {
            bail!("incomplete format pattern ends with %: {}", Value::from(template));
        };
        rest = &after[conversion.len_utf8()..];
        if conversion == '%' {
            out.push("%");
            continue;
        }
        let Some(value) = values.next() else {
            bail!("not enough arguments for format pattern {}: {}", Value::from(template), Value::tuple(all));
        };
        if !convert(conversion, value, &mut out)? {
            let (index, template) = (template.len() - after.len(), Value::from(template));
            bail!("unsupported format character \"{conversion}\" at index {index} in {template}");
        }
    }
    if values.next().is_some() {
        bail!("not all arguments converted during string formatting");
    }
    out.push(rest);
    finish(out)
}

/// Returns false if there is no such conversion.
fn convert(conversion: char, value: &Value, out: &mut Printer) -> Result<bool> {
    let not_a_number = || error!("got {} for '%{conversion}' format, want int or float", value.type_name());
    match (conversion, value) {
        ('s', _) | ('d', Value::Int(_)) => out.str(value),
        ('r', _) => out.repr(value),
        ('d' | 'o' | 'x' | 'X', Value::Float(number)) => return convert(conversion, &truncate(*number)?, out),
        // Bazel shows these as Java does, in two's complement.
        ('o' | 'x' | 'X', Value::Int(number @ ..0)) => {
            let bits = i32::try_from(*number).map_or(number.cast_unsigned(), |small| small.cast_unsigned().into());
            return convert(conversion, &bits.into(), out);
        }
        ('d' | 'o' | 'x' | 'X', _) => {
            let radix = match conversion {
                'd' => 10,
                'o' => 8,
                _ => 16,
            };
            let digits = value.to_big_int().ok_or_else(not_a_number)?.to_str_radix(radix);
            out.push(&if conversion == 'X' { digits.to_ascii_uppercase() } else { digits })
        }
        ('e' | 'f' | 'g' | 'E' | 'F' | 'G', _) => {
            out.push(&format_float(to_float(value)?.ok_or_else(not_a_number)?, conversion))
        }
        _ => return Ok(false),
    };
    Ok(true)
}

/// `template.format(*args, **kwargs)`
pub fn format(template: &ArcStr, thread: &mut Thread, args: Args) -> Result<Value> {
    let mut fields = Fields { positional: &args.positional, named: &args.named, automatic: 0, manual: false };
    let (mut out, mut rest) = (thread.printer(), template.as_str());
    while let Some(index) = memchr::memchr2(b'{', b'}', rest.as_bytes()) {
        let (brace, after) = rest[index..].split_at(1);
        out.push(&rest[..index]);
        if let Some(after) = after.strip_prefix(brace) {
            out.push(brace);
            rest = after;
        } else if brace == "}" {
            bail!("Found '}}' without matching '{{'");
        } else {
            let Some((field, after)) = after.split_once('}') else { bail!("Found '{{' without matching '}}'") };
            out.str(fields.get(field)?);
            rest = after;
        }
    }
    out.push(rest);
    finish(out)
}

struct Fields<'a> {
    positional: &'a [Value],
    named: &'a [(Name, Value)],
    /// How many `{}` there have been.
    automatic: usize,
    /// Whether there has been a `{0}`.
    manual: bool,
}

impl<'a> Fields<'a> {
    fn get(&mut self, field: &str) -> Result<&'a Value> {
        let index = if field.is_empty() {
            self.automatic += 1;
            self.automatic - 1
        } else if let Ok(index) = field.parse() {
            self.manual = true;
            index
        } else {
            return self.by_name(field);
        };
        if self.manual && self.automatic > 0 {
            bail!("Cannot mix manual and automatic numbering of positional fields");
        }
        self.positional.get(index).ok_or_else(|| error!("No replacement found for index {index}"))
    }

    fn by_name(&self, field: &str) -> Result<&'a Value> {
        match field.chars().find(|character| matches!(character, '{' | '.' | ',' | '[' | ']')) {
            Some('{') => bail!("Nested replacement fields are not supported"),
            Some(invalid) => bail!("Invalid character '{invalid}' inside replacement field"),
            None => {}
        }
        let found = self.named.iter().find(|(name, _)| *name == field);
        found.map(|(_, value)| value).ok_or_else(|| error!("Missing argument '{field}'"))
    }
}
