//! `set`, which came with Bazel 8.1.

use braze_core::{Result, error};

use super::{Method, functions};
use crate::BinaryOp::{self, BitAnd, BitOr, BitXor, Subtract};
use crate::{Args, Set, Thread, Value, ValueSet};

pub const METHODS: &[Method<Set>] = &[
    ("add", |set, _, args| change(set, &element(args)?, |contents, item| _ = contents.insert(item.clone(), ()))),
    ("clear", |set, _, args| change(set, &args.finish()?.into(), |contents, _| *contents = ValueSet::default())),
    ("difference", |set, _, args| derive(Subtract, set, &others(args)?)),
    ("difference_update", |set, _, args| update(Subtract, set, &others(args)?).map(Value::from)),
    ("discard", |set, _, args| change(set, &element(args)?, |contents, item| _ = contents.remove(item))),
    ("intersection", |set, _, args| derive(BitAnd, set, &others(args)?)),
    ("intersection_update", |set, _, args| update(BitAnd, set, &others(args)?).map(Value::from)),
    ("isdisjoint", |set, _, args| compare(set, args, is_disjoint)),
    ("issubset", |set, _, args| compare(set, args, is_subset)),
    ("issuperset", |set, _, args| compare(set, args, |own, other| is_subset(other, own))),
    ("pop", pop),
    ("remove", remove),
    ("symmetric_difference", |set, _, args| derive(BitXor, set, &[args.single("other")?])),
    ("symmetric_difference_update", |set, _, args| update(BitXor, set, &[args.single("other")?]).map(Value::from)),
    ("union", |set, _, args| derive(BitOr, set, &others(args)?)),
    ("update", |set, _, args| update(BitOr, set, &others(args)?).map(Value::from)),
];

pub fn construct(_: &mut Thread, args: Args) -> Result<Set> {
    as_set(&functions::elements(args)?.into())
}

/// A set itself, not a copy; or the elements of another iterable.
fn as_set(items: &Value) -> Result<Set> {
    if let Value::Set(set) = items {
        return Ok(set.clone());
    }
    let elements = items.to_vec()?.into_iter().map(|item| item.check_hashable().map(|()| (item, ())));
    elements.collect::<Result<_>>().map(Set::new)
}

fn element(args: Args) -> Result<Value> {
    let element: Value = args.single("element")?;
    element.check_hashable().map(|()| element)
}

fn others(mut args: Args) -> Result<Vec<Value>> {
    let others = args.rest();
    args.finish().map(|()| others)
}

fn change(set: &Set, item: &Value, apply: fn(&mut ValueSet, &Value)) -> Result<Value> {
    apply(&mut *set.write()?, item);
    Ok(Value::None)
}

fn compare(set: &Set, args: Args, test: fn(&ValueSet, &ValueSet) -> bool) -> Result<Value> {
    Ok(test(&set.read(), &as_set(&args.single("other")?)?.read()).into())
}

pub fn is_subset(part: &ValueSet, whole: &ValueSet) -> bool {
    part.len() <= whole.len() && part.keys().all(|item| whole.contains_key(item))
}

fn is_disjoint(one: &ValueSet, other: &ValueSet) -> bool {
    let (smaller, larger) = if one.len() < other.len() { (one, other) } else { (other, one) };
    !smaller.keys().any(|item| larger.contains_key(item))
}

fn pop(set: &Set, _: &mut Thread, args: Args) -> Result<Value> {
    args.finish()?;
    set.write()?.remove_first().map(|(item, ())| item).ok_or_else(|| error!("set is empty"))
}

fn remove(set: &Set, _: &mut Thread, args: Args) -> Result<Value> {
    let item = element(args)?;
    let removed = set.write()?.remove(&item);
    removed.map(|_| Value::None).ok_or_else(|| error!("element {item} not found in set"))
}

/// Applies `op` to `contents`, and returns false if sets have no such operator.
pub fn apply(op: BinaryOp, contents: &mut ValueSet, other: &ValueSet) -> bool {
    match op {
        BitOr => contents.extend(other.keys().map(|item| (item.clone(), ()))),
        BitAnd => contents.retain(|item| other.contains_key(item)),
        Subtract if contents.len() < other.len() => contents.retain(|item| !other.contains_key(item)),
        Subtract => other.keys().for_each(|item| _ = contents.remove(item)),
        BitXor => {
            for item in other.keys() {
                if contents.remove(item).is_none() {
                    contents.insert(item.clone(), ());
                }
            }
        }
        _ => return false,
    }
    true
}

pub fn update(op: BinaryOp, set: &Set, others: &[Value]) -> Result<()> {
    for other in others {
        let mut other = as_set(other)?;
        // A set cannot be read while it is changed.
        if other.address() == set.address() {
            other = Set::new(set.read().clone());
        }
        apply(op, &mut *set.write()?, &other.read());
    }
    Ok(())
}

fn derive(op: BinaryOp, set: &Set, others: &[Value]) -> Result<Value> {
    let copy = Set::new(set.read().clone());
    update(op, &copy, others).map(|()| copy.into())
}
