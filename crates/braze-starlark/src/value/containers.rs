//! Lists, tuples, dicts, sets and ranges.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use braze_core::Result;
use parking_lot::RwLockWriteGuard;

use super::Value;
use super::cell::{FreezeCell, Ref, drop_nested};
use super::ordered::OrderedMap;

/// The contents of a dict, in the order of insertion.
pub type ValueMap = OrderedMap<Value>;
/// The contents of a set, in the order of insertion.
pub type ValueSet = OrderedMap<()>;

macro_rules! mutable_container {
    ($(#[$doc:meta])* $name:ident, $contents:ty, $type_name:literal) => {
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub struct $name(Arc<FreezeCell<$contents>>);

        impl $name {
            pub fn new(contents: $contents) -> Self {
                $name(Arc::new(FreezeCell::new(contents)))
            }

            /// A container that is frozen from the start. What it holds must be frozen already.
            pub fn frozen(contents: $contents) -> Self {
                $name(Arc::new(FreezeCell::new_frozen(contents)))
            }

            pub fn read(&self) -> Ref<'_, $contents> {
                self.0.read()
            }

            /// Fails if the container is frozen or being iterated over. Do not read it until the guard is dropped.
            pub fn write(&self) -> Result<RwLockWriteGuard<'_, $contents>> {
                self.0.write($type_name)
            }

            pub fn len(&self) -> usize {
                self.read().len()
            }

            pub fn is_empty(&self) -> bool {
                self.read().is_empty()
            }

            pub fn is_frozen(&self) -> bool {
                self.0.is_frozen()
            }

            pub(crate) fn address(&self) -> usize {
                Arc::as_ptr(&self.0).addr()
            }

            pub(crate) fn freeze_shallow(&self) -> Option<&$contents> {
                self.0.freeze()
            }
        }
    };
}

mutable_container! {
    /// A Starlark list. Clones refer to the same list.
    List, Vec<Value>, "list"
}
mutable_container! {
    /// A Starlark dict. Clones refer to the same dict.
    Dict, ValueMap, "dict"
}
mutable_container! {
    /// A Starlark set. Clones refer to the same set.
    Set, ValueSet, "set"
}

impl List {
    /// Takes the elements without copying them if nothing else refers to the list.
    pub(crate) fn into_vec(mut self) -> Vec<Value> {
        match Arc::get_mut(&mut self.0) {
            Some(cell) => std::mem::take(cell.get_mut()),
            None => self.read().clone(),
        }
    }
}

impl Dict {
    pub fn get(&self, key: &Value) -> Option<Value> {
        self.read().get(key).cloned()
    }

    pub fn insert(&self, key: Value, value: Value) -> Result<()> {
        key.check_hashable()?;
        self.write()?.insert(key, value);
        Ok(())
    }
}

/// Remembers that an immutable container's contents were frozen, so that they are walked once.
#[derive(Default)]
pub(crate) struct FrozenMark(AtomicBool);

impl FrozenMark {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }

    /// Returns true if the mark was not set before.
    pub fn set(&self) -> bool {
        !self.is_set() && !self.0.swap(true, Ordering::AcqRel)
    }
}

/// A Starlark tuple.
#[derive(Clone)]
pub struct Tuple(Arc<TupleData>);

struct TupleData {
    items: Vec<Value>,
    frozen: FrozenMark,
}

impl Drop for TupleData {
    fn drop(&mut self) {
        drop_nested(&mut self.items);
    }
}

impl Tuple {
    pub fn new(items: Vec<Value>) -> Self {
        Tuple(Arc::new(TupleData { items, frozen: FrozenMark::default() }))
    }

    pub(crate) fn frozen_mark(&self) -> &FrozenMark {
        &self.0.frozen
    }
}

impl Deref for Tuple {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.0.items
    }
}

/// The result of `range()`.
#[derive(Clone, Copy)]
pub struct Range {
    pub start: i64,
    pub stop: i64,
    pub step: i64,
}

impl Range {
    pub(crate) fn len(&self) -> usize {
        let span = (self.stop - self.start) * self.step.signum();
        usize::try_from(span).map_or(0, |span| span.div_ceil(self.step.unsigned_abs() as usize))
    }

    pub(crate) fn at(&self, index: usize) -> i64 {
        self.start + self.step * index as i64
    }

    pub(crate) fn contains(&self, number: i64) -> bool {
        let Some(offset) = number.checked_sub(self.start).filter(|offset| *offset != i64::MIN) else { return false };
        offset % self.step == 0 && usize::try_from(offset / self.step).is_ok_and(|index| index < self.len())
    }

    /// Equal for ranges that hold the same numbers.
    pub(crate) fn canonical(&self) -> (usize, i64, i64) {
        match self.len() {
            0 => (0, 0, 0),
            1 => (1, self.start, 0),
            len => (len, self.start, self.step),
        }
    }
}

/// The elements of an iterable value. A list, dict or set cannot be changed while this exists.
pub struct Iter<'a> {
    source: Source<'a>,
    remaining: std::ops::Range<usize>,
}

pub(crate) enum Source<'a> {
    Slice(Ref<'a, [Value]>),
    /// With the position of the next key.
    Keys(Ref<'a, ValueMap>, usize),
    Set(Ref<'a, ValueSet>, usize),
    Range(Range),
    Owned(Vec<Value>),
}

impl<'a> From<Source<'a>> for Iter<'a> {
    fn from(source: Source<'a>) -> Self {
        let len = match &source {
            Source::Slice(items) => items.len(),
            Source::Keys(map, _) => map.len(),
            Source::Set(set, _) => set.len(),
            Source::Range(range) => range.len(),
            Source::Owned(items) => items.len(),
        };
        Iter { source, remaining: 0..len }
    }
}

impl Iterator for Iter<'_> {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        let index = self.remaining.next()?;
        Some(match &mut self.source {
            Source::Slice(items) => items[index].clone(),
            Source::Keys(map, position) => map.next_key(position)?.clone(),
            Source::Set(set, position) => set.next_key(position)?.clone(),
            Source::Range(range) => Value::Int(range.at(index)),
            Source::Owned(items) => std::mem::take(&mut items[index]),
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.remaining.size_hint()
    }
}

impl ExactSizeIterator for Iter<'_> {}
