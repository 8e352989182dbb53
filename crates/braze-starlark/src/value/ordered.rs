//! The hash table behind dicts and sets.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Slot;
use rustc_hash::FxBuildHasher;

use super::Value;

/// Keeps its entries in the order of insertion, and removes any of them in constant time, which `IndexMap` cannot.
///
/// A removed entry leaves a hole. The holes are closed when they outnumber the entries.
#[derive(Clone)]
pub struct OrderedMap<V> {
    entries: Vec<Option<Entry<V>>>,
    /// There are only holes before this.
    first: usize,
    /// Each entry's index in `entries`.
    indices: HashTable<usize>,
}

#[derive(Clone)]
struct Entry<V> {
    hash: u64,
    key: Value,
    value: V,
}

impl<V> Default for OrderedMap<V> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<V> OrderedMap<V> {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), first: 0, indices: HashTable::with_capacity(capacity) }
    }

    pub fn len(&self) -> usize {
        self.indices.len()
    }

    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Value, &V)> + Clone {
        self.entries[self.first..].iter().flatten().map(|entry| (&entry.key, &entry.value))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Value> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    /// For a loop that cannot borrow the map: the next key from `position` on, which is moved past it.
    pub(super) fn next_key(&self, position: &mut usize) -> Option<&Value> {
        let start = self.first.max(*position);
        let index = start + self.entries[start..].iter().position(Option::is_some)?;
        *position = index + 1;
        self.entries[index].as_ref().map(|entry| &entry.key)
    }

    pub fn get(&self, key: &Value) -> Option<&V> {
        let is_entry = |index: &usize| self.entries[*index].as_ref().is_some_and(|entry| entry.key == *key);
        let index = self.indices.find(FxBuildHasher.hash_one(key), is_entry)?;
        self.entries[*index].as_ref().map(|entry| &entry.value)
    }

    pub fn contains_key(&self, key: &Value) -> bool {
        self.get(key).is_some()
    }

    /// Returns the value that was there. An entry that was there keeps its key and its place.
    pub fn insert(&mut self, key: Value, value: V) -> Option<V> {
        let hash = FxBuildHasher.hash_one(&key);
        let is_entry = |index: &usize| self.entries[*index].as_ref().is_some_and(|entry| entry.key == key);
        let hash_of = |index: &usize| self.entries[*index].as_ref().map_or(0, |entry| entry.hash);
        match self.indices.entry(hash, is_entry, hash_of) {
            Slot::Occupied(slot) => {
                self.entries[*slot.get()].as_mut().map(|entry| std::mem::replace(&mut entry.value, value))
            }
            Slot::Vacant(slot) => {
                slot.insert(self.entries.len());
                self.entries.push(Some(Entry { hash, key, value }));
                None
            }
        }
    }

    pub fn remove(&mut self, key: &Value) -> Option<(Value, V)> {
        let is_entry = |index: &usize| self.entries[*index].as_ref().is_some_and(|entry| entry.key == *key);
        let (index, _) = self.indices.find_entry(FxBuildHasher.hash_one(key), is_entry).ok()?.remove();
        let removed = self.entries[index].take()?;
        while self.entries.get(self.first).is_some_and(Option::is_none) {
            self.first += 1;
        }
        if self.entries.len() > 2 * self.len() {
            self.retain(|_| true);
        }
        Some((removed.key, removed.value))
    }

    pub fn remove_first(&mut self) -> Option<(Value, V)> {
        let key = self.keys().next()?.clone();
        self.remove(&key)
    }

    /// Also closes the holes.
    pub fn retain(&mut self, is_kept: impl Fn(&Value) -> bool) {
        self.entries.retain(|entry| entry.as_ref().is_some_and(|entry| is_kept(&entry.key)));
        self.first = 0;
        self.indices = HashTable::with_capacity(self.entries.len());
        let hash_of = |index: &usize| self.entries[*index].as_ref().map_or(0, |entry| entry.hash);
        for index in 0..self.entries.len() {
            self.indices.insert_unique(hash_of(&index), index, hash_of);
        }
    }
}

impl<V> Extend<(Value, V)> for OrderedMap<V> {
    fn extend<I: IntoIterator<Item = (Value, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<V> FromIterator<(Value, V)> for OrderedMap<V> {
    fn from_iter<I: IntoIterator<Item = (Value, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut map = Self::with_capacity(entries.size_hint().0);
        map.extend(entries);
        map
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_changes_leave_what_a_list_of_pairs_would_hold() {
        for seed in braze_fuzz::seeds(100) {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut map = OrderedMap::default();
            let mut model: Vec<(i64, u32)> = Vec::new();
            for step in 0..300 {
                let key = random.i64(0..24);
                let place = model.iter().position(|(known, _)| *known == key);
                let (outcome, expected) = match (random.u8(..5), place) {
                    (0, _) => (map.remove_first().map(|it| it.1), (!model.is_empty()).then(|| model.remove(0).1)),
                    (1, _) => (map.remove(&key.into()).map(|it| it.1), place.map(|place| model.remove(place).1)),
                    (_, Some(place)) => {
                        (map.insert(key.into(), step), Some(std::mem::replace(&mut model[place].1, step)))
                    }
                    (_, None) => {
                        model.push((key, step));
                        (map.insert(key.into(), step), None)
                    }
                };
                assert_eq!(outcome, expected, "seed {seed}");
                let mut position = 0;
                let keys = std::iter::from_fn(|| map.next_key(&mut position));
                let held: Vec<_> = keys.map(|key| (key.as_int().unwrap(), *map.get(key).unwrap())).collect();
                assert_eq!((map.len(), held), (model.len(), model.clone()), "seed {seed}");
                assert!(map.entries.len() <= 2 * map.len(), "seed {seed}");
            }
        }
    }
}
