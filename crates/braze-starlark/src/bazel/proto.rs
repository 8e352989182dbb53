//! The `proto` module.

use braze_core::{Result, bail};

use super::json::{MAX_DEPTH, fields};
use crate::value::with_stack;
use crate::{Globals, Value};

pub fn define(globals: &mut Globals) {
    globals.function("encode_text", |_, args| encode_text(&args.single("x")?));
}

/// A struct as a protocol message in text format.
pub fn encode_text(message: &Value) -> Result<String> {
    let mut out = String::new();
    write_message(message, &mut out, 0)?;
    Ok(out)
}

fn write_message(message: &Value, out: &mut String, depth: usize) -> Result<()> {
    let Some(fields) = fields(message)? else {
        bail!("got {}, want string, int, float, bool, or struct", message.type_name());
    };
    if depth > MAX_DEPTH {
        bail!("nesting depth limit exceeded");
    }
    for (name, value) in fields {
        let written = with_stack(|| write_field(&name, &value, out, depth));
        written
            .map_err(|error| if depth == 0 { error.context(format_args!("in struct field .{name}")) } else { error })?;
    }
    Ok(())
}

fn write_field(name: &str, value: &Value, out: &mut String, depth: usize) -> Result<()> {
    match (value, value.as_slice()) {
        (Value::None, _) => Ok(()),
        (_, Some(items)) => items.iter().try_for_each(|item| write_element(name, item, out, depth)),
        (Value::Dict(dict), _) => dict.read().iter().try_for_each(|(key, value)| {
            let entry = crate::Struct::new([("key", key.clone()), ("value", value.clone())]);
            write_element(name, &entry.into(), out, depth)
        }),
        _ => write_element(name, value, out, depth),
    }
}

fn write_element(name: &str, value: &Value, out: &mut String, depth: usize) -> Result<()> {
    let margin = "  ".repeat(depth);
    let scalar = match value {
        Value::Str(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")),
        Value::Bool(truth) => truth.to_string(),
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) => value.to_string().replace("+inf", "inf"),
        _ => {
            *out += &format!("{margin}{name} {{\n");
            write_message(value, out, depth + 1)?;
            *out += &format!("{margin}}}\n");
            return Ok(());
        }
    };
    *out += &format!("{margin}{name}: {scalar}\n");
    Ok(())
}
