//! The global functions, but for those about numbers.

use std::cmp::Ordering;
use std::sync::Arc;

use braze_core::{Error, Name, Result, bail, error};

use super::dict;
use crate::bazel::label;
use crate::value::check_length;
use crate::{ArcStr, Args, Callable, Dict, Globals, Mismatch, Range, Thread, Value, text};

pub fn define(globals: &mut Globals) {
    globals
        .function("all", |_, args| Ok(iterable(args, "elements")?.iterate()?.all(|item| item.truth())))
        .function("any", |_, args| Ok(iterable(args, "elements")?.iterate()?.any(|item| item.truth())))
        .function("bool", |_, args| Ok(at_most_one(args)?.is_some_and(|value| value.truth())))
        .function("dict", |_, args| dict::update(&Dict::default(), args))
        .function("dir", |thread, args| Ok(thread.attr_names(&args.single("x")?)))
        .function("enumerate", enumerate)
        .function("fail", fail)
        .function("getattr", getattr)
        .function("hasattr", hasattr)
        .function("hash", hash)
        .function("len", len)
        .function("list", |_, args| elements(args))
        .function("max", |thread, args| extreme(thread, args, Ordering::Greater))
        .function("min", |thread, args| extreme(thread, args, Ordering::Less))
        .function("print", print)
        .function("range", range)
        .function("repr", |thread, args| Ok(thread.repr(&args.single("x")?)))
        .function("reversed", |_, args| Ok(Value::list(iterable(args, "sequence")?.to_vec()?.into_iter().rev())))
        .function("sorted", sorted)
        .function("str", str)
        .function("tuple", |_, args| elements(args).map(Value::tuple))
        .function("type", |_, args| Ok(args.single::<Value>("x")?.type_name()))
        .function("zip", zip);
}

pub fn at_most_one(mut args: Args) -> Result<Option<Value>> {
    let value = args.raw("x")?;
    args.finish().map(|()| value)
}

fn check_iterable(value: Value, function: &str, parameter: &str) -> Result<Value> {
    if value.try_iterate().is_none() {
        let hint = matches!(value, Value::Depset(_)).then(|| "call .to_list() on the depset".to_owned());
        return Err(Mismatch::new(&value, "iterable").in_call(function, parameter).with_optional_hint(hint));
    }
    Ok(value)
}

fn iterable(args: Args, parameter: &'static str) -> Result<Value> {
    let function = args.function();
    check_iterable(args.single(parameter)?, function, parameter)
}

/// The elements of the only argument, which may be left out.
pub fn elements(args: Args) -> Result<Vec<Value>> {
    let function = args.function();
    at_most_one(args)?.map_or(Ok(Vec::new()), |value| check_iterable(value, function, "x")?.to_vec())
}

fn enumerate(_: &mut Thread, mut args: Args) -> Result<Value> {
    let items = args.required::<Value>("list")?.to_vec()?;
    let start: i32 = args.or("start", 0)?;
    args.finish()?;
    Ok(Value::list((i64::from(start)..).zip(items).map(|(index, item)| Value::tuple([index.into(), item]))))
}

/// The text of `print` and `fail`.
fn message(thread: &Thread, parts: impl IntoIterator<Item = Value>, separator: &str) -> String {
    let mut out = thread.printer();
    for (index, part) in parts.into_iter().enumerate() {
        out.push(if index == 0 { "" } else { separator });
        match part {
            Value::Label(target) if thread.dialect().major >= 7 => label::write_short(target, &mut out),
            other => _ = out.str(&other),
        }
    }
    out.finish()
}

fn print(thread: &mut Thread, mut args: Args) -> Result<()> {
    let separator = args.named_or("sep", arcstr::literal!(" "))?;
    let text = message(thread, args.rest(), &separator);
    args.finish().map(|()| thread.print(&text))
}

fn fail(thread: &mut Thread, mut args: Args) -> Result<()> {
    let first = args.named::<Value>("msg")?;
    let attribute = args.named::<ArcStr>("attr")?.map(|attribute| format!("attribute {attribute}:").into());
    let separator = args.named_or("sep", arcstr::literal!(" "))?;
    let text = message(thread, attribute.into_iter().chain(first).chain(args.rest()), &separator);
    args.finish()?;
    Err(Error::new(if text.is_empty() { "fail() was called" } else { &text }))
}

fn getattr(thread: &mut Thread, mut args: Args) -> Result<Value> {
    let (value, name): (Value, Name) = (args.required("x")?, args.required("name")?);
    let default = args.raw("default")?;
    args.finish()?;
    match default {
        Some(default) => Ok(thread.get_attr(&value, name)?.unwrap_or(default)),
        None => thread.require_attr(&value, name),
    }
}

fn hasattr(thread: &mut Thread, mut args: Args) -> Result<bool> {
    let (value, name): (Value, Name) = (args.required("x")?, args.required("name")?);
    args.finish()?;
    // A field that cannot be read just now is there all the same.
    Ok(!matches!(value.get_attr(name), Ok(None)) || thread.has_method(&value, &name))
}

/// Java's `String.hashCode`, over bytes.
fn hash(_: &mut Thread, args: Args) -> Result<i32> {
    let value: ArcStr = args.single("value")?;
    Ok(text::to_bytes(&value).iter().fold(0i32, |hash, byte| hash.wrapping_mul(31).wrapping_add(i32::from(*byte))))
}

fn len(_: &mut Thread, args: Args) -> Result<usize> {
    let value: Value = args.single("x")?;
    value.length().ok_or_else(|| error!("{} is not iterable", value.type_name()))
}

fn str(thread: &mut Thread, args: Args) -> Result<Value> {
    Ok(match args.single("x")? {
        text @ Value::Str(_) => text,
        other => thread.str(&other).into(),
    })
}

fn range(_: &mut Thread, mut args: Args) -> Result<Value> {
    let first: i32 = args.required("start_or_stop")?;
    let (start, stop) = args.optional("stop_or_none")?.map_or((0, first), |stop: i32| (first, stop));
    let step: i32 = args.or("step", 1)?;
    args.finish()?;
    if step == 0 {
        bail!("step cannot be 0");
    }
    Ok(Value::Range(Arc::new(Range { start: start.into(), stop: stop.into(), step: step.into() })))
}

/// Pairs each item with what it is ordered by.
fn with_keys(thread: &mut Thread, items: Vec<Value>, key: Option<Callable>) -> Result<Vec<(Value, Value)>> {
    let mut key_of =
        |item: &Value| key.as_ref().map_or(Ok(item.clone()), |key| thread.call(&key.0, [item.clone()], vec![]));
    items.into_iter().map(|item| Ok((key_of(&item)?, item))).collect()
}

fn extreme(thread: &mut Thread, mut args: Args, better: Ordering) -> Result<Value> {
    let (key, mut items) = (args.named("key")?, args.rest());
    args.finish()?;
    if let [only] = items.as_slice() {
        items = only.to_vec()?;
    }
    let mut candidates = with_keys(thread, items, key)?.into_iter();
    let Some(mut best) = candidates.next() else { bail!("expected at least one item") };
    for next in candidates {
        if next.0.compare(&best.0)? == better {
            best = next;
        }
    }
    Ok(best.1)
}

fn sorted(thread: &mut Thread, mut args: Args) -> Result<Value> {
    let items = check_iterable(args.required("iterable")?, "sorted", "iterable")?.to_vec()?;
    let (key, reverse) = (args.optional("key")?, args.named_or("reverse", false)?);
    args.finish()?;
    let earlier = if reverse { Ordering::Greater } else { Ordering::Less };
    let mut items = with_keys(thread, items, key)?;
    // Much of what is sorted, such as the result of a glob, is in order already.
    if !is_in_order(&items, earlier)? {
        items = merge_sort(items, earlier)?;
    }
    Ok(Value::list(items.into_iter().map(|(_, item)| item)))
}

fn is_in_order(items: &[(Value, Value)], earlier: Ordering) -> Result<bool> {
    for index in 1..items.len() {
        if items[index].0.compare(&items[index - 1].0)? == earlier {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A stable sort by key that stops at the first failing comparison, which the standard library's cannot do.
fn merge_sort(mut items: Vec<(Value, Value)>, earlier: Ordering) -> Result<Vec<(Value, Value)>> {
    const SHORT: usize = 12;
    if items.len() <= SHORT {
        for end in 1..items.len() {
            let mut index = end;
            while index > 0 && items[index].0.compare(&items[index - 1].0)? == earlier {
                items.swap(index, index - 1);
                index -= 1;
            }
        }
        return Ok(items);
    }
    let mut merged = Vec::with_capacity(items.len());
    let second_half = items.split_off(items.len() / 2);
    let mut left = merge_sort(items, earlier)?.into_iter().peekable();
    let mut right = merge_sort(second_half, earlier)?.into_iter().peekable();
    while let (Some(a), Some(b)) = (left.peek(), right.peek()) {
        merged.extend(if b.0.compare(&a.0)? == earlier { right.next() } else { left.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}

fn zip(_: &mut Thread, mut args: Args) -> Result<Value> {
    let sequences = args.rest();
    args.finish()?;
    let mut columns = sequences.iter().map(Value::iterate).collect::<Result<Vec<_>>>()?;
    let rows = columns.iter().map(ExactSizeIterator::len).min().unwrap_or(0);
    check_length(rows)?;
    Ok(Value::list((0..rows).map(|_| Value::tuple(columns.iter_mut().filter_map(Iterator::next)))))
}
