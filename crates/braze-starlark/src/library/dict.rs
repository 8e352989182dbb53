//! The methods of dicts.

use braze_core::{Result, bail, error};

use super::Method;
use crate::eval::keyword_text;
use crate::{Args, Dict, Thread, Value, ValueMap};

pub const METHODS: &[Method<Dict>] = &[
    ("get", get),
    ("items", |dict, _, args| view(dict, args, |key, value| Value::tuple([key, value]))),
    ("keys", |dict, _, args| view(dict, args, |key, _| key.clone())),
    ("values", |dict, _, args| view(dict, args, |_, value| value.clone())),
    ("pop", pop),
    ("update", |dict, _, args| update(dict, args).map(|_| Value::None)),
    ("setdefault", setdefault),
    ("popitem", popitem),
    ("clear", clear),
];

fn key_and_default(mut args: Args) -> Result<(Value, Option<Value>)> {
    let (key, default): (Value, _) = (args.required("key")?, args.raw("default")?);
    args.finish()?;
    key.check_hashable().map(|()| (key, default))
}

fn get(dict: &Dict, _: &mut Thread, args: Args) -> Result<Value> {
    let (key, default) = key_and_default(args)?;
    Ok(dict.get(&key).or(default).into())
}

fn view(dict: &Dict, args: Args, element: fn(&Value, &Value) -> Value) -> Result<Value> {
    args.finish()?;
    Ok(Value::list(dict.read().iter().map(|(key, value)| element(key, value))))
}

fn pop(dict: &Dict, _: &mut Thread, args: Args) -> Result<Value> {
    let (key, default) = key_and_default(args)?;
    let removed = dict.write()?.remove(&key).map(|(_, value)| value);
    removed.or(default).ok_or_else(|| error!("KeyError: {key}"))
}

fn setdefault(dict: &Dict, _: &mut Thread, args: Args) -> Result<Value> {
    let (key, default) = key_and_default(args)?;
    let mut contents = dict.write()?;
    if let Some(present) = contents.get(&key) {
        return Ok(present.clone());
    }
    let default = Value::from(default);
    contents.insert(key, default.clone());
    Ok(default)
}

fn popitem(dict: &Dict, _: &mut Thread, args: Args) -> Result<Value> {
    args.finish()?;
    let first = dict.write()?.remove_first();
    first.map(|(key, value)| Value::tuple([key, value])).ok_or_else(|| error!("popitem: empty dictionary"))
}

fn clear(dict: &Dict, _: &mut Thread, args: Args) -> Result<Value> {
    args.finish()?;
    *dict.write()? = ValueMap::default();
    Ok(Value::None)
}

/// Adds the arguments of `dict()` or `update()` to `dict`, and returns it.
pub fn update(dict: &Dict, mut args: Args) -> Result<Dict> {
    let named = args.kwargs();
    if let Some(pairs) = args.raw("pairs")? {
        merge(dict, &pairs).map_err(|error| error!("in {}, {}", args.function(), error.message()))?;
    }
    args.finish()?;
    dict.write()?.extend(named.into_iter().map(|(keyword, value)| (keyword_text(keyword).into(), value)));
    Ok(dict.clone())
}

/// Adds the entries of a dict, or of an iterable of pairs.
pub fn merge(dict: &Dict, pairs: &Value) -> Result<()> {
    // Copied first, because `pairs` may be this very dict.
    let entries: Vec<_> = match (pairs, pairs.try_iterate()) {
        (Value::Dict(other), _) => other.read().iter().map(|(key, value)| (key.clone(), value.clone())).collect(),
        (_, Some(items)) => items.enumerate().map(|(index, item)| entry(index, &item)).collect::<Result<_>>()?,
        (_, None) => bail!("got {}, want iterable", pairs.type_name()),
    };
    dict.write()?.extend(entries);
    Ok(())
}

fn entry(index: usize, pair: &Value) -> Result<(Value, Value)> {
    let Some(mut parts) = pair.try_iterate() else {
        bail!("dictionary update sequence element #{index} is not iterable ({})", pair.type_name());
    };
    match (parts.len(), parts.next(), parts.next()) {
        (2, Some(key), Some(value)) => key.check_hashable().map(|()| (key, value)),
        (length, ..) => bail!("item #{index} has length {length}, but exactly two elements are required"),
    }
}
