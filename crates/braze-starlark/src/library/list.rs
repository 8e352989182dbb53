//! The methods of lists.

use braze_core::{Result, error};

use super::{Method, string};
use crate::eval::{clamp_index, sequence_index};
use crate::value::check_length;
use crate::{Args, List, Thread, Value};

pub const METHODS: &[Method<List>] = &[
    ("append", append),
    ("extend", |list, _, args| extend(list, &args.single("items")?).map(Value::from)),
    ("clear", clear),
    ("index", index),
    ("insert", insert),
    ("pop", pop),
    ("remove", remove),
];

fn append(list: &List, _: &mut Thread, args: Args) -> Result<Value> {
    let item = args.single("item")?;
    list.write()?.push(item);
    Ok(Value::None)
}

pub fn extend(list: &List, items: &Value) -> Result<()> {
    // The common case needs no copy.
    if let Value::List(other) = items
        && other.address() != list.address()
    {
        let (mut contents, other) = (list.write()?, other.read());
        check_length(contents.len() + other.len())?;
        contents.extend_from_slice(&other);
        return Ok(());
    }
    // Copied first, because `items` may be this very list.
    let mut items = items.to_vec()?;
    let mut contents = list.write()?;
    check_length(contents.len() + items.len())?;
    contents.append(&mut items);
    Ok(())
}

fn clear(list: &List, _: &mut Thread, args: Args) -> Result<Value> {
    args.finish()?;
    list.write()?.clear();
    Ok(Value::None)
}

fn find(items: &[Value], wanted: &Value) -> Result<usize> {
    items.iter().position(|item| item == wanted).ok_or_else(|| error!("item {wanted} not found in list"))
}

fn index(list: &List, _: &mut Thread, mut args: Args) -> Result<Value> {
    let (wanted, items) = (args.required("x")?, list.read());
    let window = string::window(items.len(), args)?;
    Ok((window.start + find(&items[window.clone()], &wanted)?).into())
}

fn insert(list: &List, _: &mut Thread, mut args: Args) -> Result<Value> {
    let (index, item) = (clamp_index(args.required("index")?, list.len()), args.required("item")?);
    args.finish()?;
    list.write()?.insert(index, item);
    Ok(Value::None)
}

fn pop(list: &List, _: &mut Thread, mut args: Args) -> Result<Value> {
    let index = sequence_index(&args.or("i", Value::Int(-1))?, list.len())?;
    args.finish()?;
    Ok(list.write()?.remove(index))
}

fn remove(list: &List, _: &mut Thread, args: Args) -> Result<Value> {
    let index = find(&list.read(), &args.single("x")?)?;
    list.write()?.remove(index);
    Ok(Value::None)
}
