//! `set`, which came with Bazel 8.1.

use braze_core::{Result, error};

use super::{Method, functions};
use crate::BinaryOp::{self, BitAnd, BitOr, BitXor, Subtract};
use crate::{Args, Set, Thread, Value, ValueSet};

pub const METHODS: &[Method<Set>] = &[
    ("add", |set, _, args| change(set, &element(args)?, |contents, item| _ = contents.insert(item.clone()))),
    ("clear", |set, _, args| change(set, &args.finish()?.into(), |contents, _| contents.clear())),
    ("difference", |set, _, args| derive(Subtract, set, &others(args)?)),
    ("difference_update", |set, _, args| update(Subtract, set, &others(args)?).map(Value::from)),
    ("discard", |set, _, args| change(set, &element(args)?, |contents, item| _ = contents.shift_remove(item))),
    ("intersection", |set, _, args| derive(BitAnd, set, &others(args)?)),
    ("intersection_update", |set, _, args| update(BitAnd, set, &others(args)?).map(Value::from)),
    ("isdisjoint", |set, _, args| Ok(set.read().is_disjoint(&collect(&args.single("other")?)?).into())),
    ("issubset", |set, _, args| Ok(set.read().is_subset(&collect(&args.single("other")?)?).into())),
    ("issuperset", |set, _, args| Ok(set.read().is_superset(&collect(&args.single("other")?)?).into())),
    ("pop", pop),
    ("remove", remove),
    ("symmetric_difference", |set, _, args| derive(BitXor, set, &[args.single("other")?])),
    ("symmetric_difference_update", |set, _, args| update(BitXor, set, &[args.single("other")?]).map(Value::from)),
    ("union", |set, _, args| derive(BitOr, set, &others(args)?)),
    ("update", |set, _, args| update(BitOr, set, &others(args)?).map(Value::from)),
];

pub fn construct(_: &mut Thread, args: Args) -> Result<Set> {
    collect(&functions::elements(args)?.into()).map(Set::new)
}

fn collect(items: &Value) -> Result<ValueSet> {
    items.to_vec()?.into_iter().map(|item| item.check_hashable().map(|()| item)).collect()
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

fn pop(set: &Set, _: &mut Thread, args: Args) -> Result<Value> {
    args.finish()?;
    set.write()?.shift_remove_index(0).ok_or_else(|| error!("set is empty"))
}

fn remove(set: &Set, _: &mut Thread, args: Args) -> Result<Value> {
    let item = element(args)?;
    let removed = set.write()?.shift_remove(&item);
    removed.then_some(Value::None).ok_or_else(|| error!("element {item} not found in set"))
}

/// Applies `op` to `contents`, and returns false if sets have no such operator.
pub fn apply(op: BinaryOp, contents: &mut ValueSet, other: &ValueSet) -> bool {
    match op {
        BitOr => contents.extend(other.iter().cloned()),
        BitAnd => contents.retain(|item| other.contains(item)),
        Subtract => contents.retain(|item| !other.contains(item)),
        BitXor => *contents = contents.symmetric_difference(other).cloned().collect(),
        _ => return false,
    }
    true
}

pub fn update(op: BinaryOp, set: &Set, others: &[Value]) -> Result<()> {
    for other in others {
        let other = collect(other)?;
        apply(op, &mut *set.write()?, &other);
    }
    Ok(())
}

fn derive(op: BinaryOp, set: &Set, others: &[Value]) -> Result<Value> {
    let copy = Set::new(set.read().clone());
    update(op, &copy, others).map(|()| copy.into())
}
