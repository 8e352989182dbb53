//! Every declaration of a build, each once. A thousand sources include much the same thirty thousand.

use std::sync::Arc;

use braze_core::Digest;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::declaration::{Declaration, Symbol};

/// A place in the [`Catalogue`]. It depends on which source was read first, so nothing may be decided by its size.
pub type Id = u32;

#[derive(Default)]
pub struct Catalogue {
    entries: RwLock<Entries>,
    /// By their text and all around it that bears on their meaning.
    passages: RwLock<FxHashMap<Digest, Arc<Passage>>>,
}

/// What the text between two directives has come to, so that the next unit with the same text need not read it.
pub struct Passage {
    pub declarations: Vec<Sighting>,
    /// Those that are open at its end.
    pub scopes: Vec<Scope>,
    /// In bytes, without a last declaration that may go on.
    pub length: usize,
}

#[derive(Clone, Copy)]
pub struct Sighting {
    pub id: Id,
    pub digest: Digest,
    /// In bytes, weighted by the time that they take.
    pub size: usize,
}

/// A pair of braces around declarations.
#[derive(Clone)]
pub struct Scope {
    pub head: Vec<u8>,
    pub is_linkage: bool,
    /// What it adds to a qualified name: nothing if it is inline or anonymous.
    pub names: Vec<Symbol>,
}

#[derive(Default)]
struct Entries {
    ids: FxHashMap<Digest, Id>,
    declarations: Vec<Arc<Declaration>>,
}

impl Catalogue {
    pub(crate) fn add(&self, digest: Digest, describe: impl FnOnce() -> Declaration) -> Id {
        if let Some(&id) = self.entries.read().ids.get(&digest) {
            return id;
        }
        let declaration = Arc::new(describe());
        let Entries { ids, declarations } = &mut *self.entries.write();
        *ids.entry(digest).or_insert_with(|| {
            declarations.push(declaration);
            declarations.len() as Id - 1
        })
    }

    pub(crate) fn passage(&self, key: &Digest) -> Option<Arc<Passage>> {
        self.passages.read().get(key).cloned()
    }

    pub(crate) fn add_passage(&self, key: Digest, passage: Passage) {
        self.passages.write().insert(key, Arc::new(passage));
    }

    pub(crate) fn get(&self, ids: &[Id]) -> Vec<Arc<Declaration>> {
        let entries = self.entries.read();
        ids.iter().map(|&id| entries.declarations[id as usize].clone()).collect()
    }
}
