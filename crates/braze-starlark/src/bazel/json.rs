//! The `json` module.

use std::fmt::{self, Write};

use braze_core::{Result, bail, error};
use serde::de;

use crate::value::with_stack;
use crate::{ArcStr, Args, Globals, Thread, Value};

/// Values nested deeper than this are taken to contain themselves.
pub(super) const MAX_DEPTH: usize = 1000;

pub fn define(globals: &mut Globals) {
    globals
        .function("encode", |_, args| encode(&args.single("x")?))
        .function("encode_indent", |_, mut args| indent(&encode(&args.required("x")?)?, args))
        .function("indent", |_, mut args| indent(&args.required::<ArcStr>("s")?, args))
        .function("decode", decode);
}

pub fn encode(value: &Value) -> Result<String> {
    let mut out = String::new();
    write_value(value, &mut out, 0)?;
    Ok(out)
}

fn write_value(value: &Value, out: &mut String, depth: usize) -> Result<()> {
    match value {
        _ if depth > MAX_DEPTH => bail!("nesting depth limit exceeded"),
        Value::None => out.push_str("null"),
        Value::Bool(truth) => out.push_str(if *truth { "true" } else { "false" }),
        Value::Float(number) if !number.is_finite() => bail!("cannot encode non-finite float {value}"),
        Value::Int(_) | Value::BigInt(_) | Value::Float(_) => _ = write!(out, "{value}"),
        Value::Str(text) => write_string(text, out),
        _ => with_stack(|| write_composite(value, out, depth + 1))?,
    }
    Ok(())
}

fn write_string(text: &str, out: &mut String) {
    out.push_str(&serde_json::to_string(text).unwrap_or_default());
}

/// Says where in a value an error is, unless that would take pages.
fn within(error: braze_core::Error, depth: usize, place: fmt::Arguments) -> braze_core::Error {
    if depth <= 8 { error.context(place) } else { error }
}

fn write_composite(value: &Value, out: &mut String, depth: usize) -> Result<()> {
    let kind = value.type_name();
    if let Some(members) = members(value)? {
        out.push('{');
        for (index, (key, member)) in members.iter().enumerate() {
            out.push_str(if index == 0 { "" } else { "," });
            write_string(key, out);
            out.push(':');
            write_value(member, out, depth).map_err(|error| match value {
                Value::Dict(_) => within(error, depth, format_args!("in dict key {key:?}")),
                _ => within(error, depth, format_args!("in {kind} field .{key}")),
            })?;
        }
        out.push('}');
        return Ok(());
    }
    let Some(items) = value.try_iterate() else { bail!("cannot encode {kind} as JSON") };
    crate::value::check_length(items.len())?;
    out.push('[');
    for (index, item) in items.enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        write_value(&item, out, depth)
            .map_err(|error| within(error, depth, format_args!("at {kind} index {index}")))?;
    }
    out.push(']');
    Ok(())
}

/// The sorted members of what becomes a JSON object.
fn members(value: &Value) -> Result<Option<Vec<(ArcStr, Value)>>> {
    let Value::Dict(dict) = value else { return fields(value) };
    let member = |(key, member): (&Value, &Value)| match key {
        Value::Str(key) => Ok((key.clone(), member.clone())),
        _ => Err(error!("dict has {} key, want string", key.type_name())),
    };
    let mut members = dict.read().iter().map(member).collect::<Result<Vec<_>>>()?;
    members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(Some(members))
}

/// The sorted fields of a struct or of a provider's instance.
pub(super) fn fields(value: &Value) -> Result<Option<Vec<(ArcStr, Value)>>> {
    let field = |name: braze_core::Name| Ok((name.as_str().into(), value.get_attr(name)?.into()));
    value.provider_id().map(|_| value.field_names().into_iter().map(field).collect()).transpose()
}

/// Takes the parameters `prefix` and `indent`.
fn indent(json: &str, mut args: Args) -> Result<String> {
    let prefix: ArcStr = args.named_or_default("prefix")?;
    let step = args.named_or("indent", arcstr::literal!("\t"))?;
    args.finish()?;
    serde_json::from_str::<de::IgnoredAny>(json).map_err(|problem| error!("input is not valid JSON: {problem}"))?;
    let line_break = |depth: usize| format!("\n{prefix}{}", step.repeat(depth));
    let (mut out, mut depth) = (String::new(), 0);
    let (mut in_string, mut escaped, mut just_opened) = (false, false, false);
    for character in json.chars() {
        if in_string {
            out.push(character);
            in_string = escaped || character != '"';
            escaped = !escaped && character == '\\';
        } else if !character.is_ascii_whitespace() {
            let closes = matches!(character, ']' | '}');
            depth -= usize::from(closes);
            if closes != just_opened {
                out += &line_break(depth);
            }
            out.push(character);
            (in_string, just_opened) = (character == '"', matches!(character, '[' | '{'));
            depth += usize::from(just_opened);
            match character {
                ',' => out += &line_break(depth),
                ':' => out.push(' '),
                _ => {}
            }
        }
        crate::value::check_length(out.len())?;
    }
    Ok(out)
}

fn decode(_: &mut Thread, mut args: Args) -> Result<Value> {
    let (json, default): (ArcStr, _) = (args.required("x")?, args.raw("default")?);
    args.finish()?;
    super::json_decoder::decode(&json).or_else(|error| default.ok_or(error))
}
