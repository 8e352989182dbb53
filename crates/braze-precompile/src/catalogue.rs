//! Every declaration of a build, each once. A thousand sources include much the same thirty thousand.

use std::sync::Arc;

use braze_core::Digest;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::declaration::Declaration;
use crate::unit::Passage;

/// A place in the [`Catalogue`]. It depends on which source was read first, so nothing may be decided by its size.
pub type Id = u32;

#[derive(Default)]
pub struct Catalogue {
    entries: RwLock<Entries>,
    /// By their text and all around it that bears on their meaning.
    passages: RwLock<FxHashMap<Digest, Arc<Passage>>>,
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
