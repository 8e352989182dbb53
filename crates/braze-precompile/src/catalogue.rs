//! Every declaration of a build, each once. A thousand sources include much the same thirty thousand.

use std::sync::Arc;

use braze_core::Digest;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::declaration::Declaration;

/// A place in the [`Catalogue`]. It depends on which source was read first, so nothing may be decided by its size.
pub type Id = u32;

#[derive(Default)]
pub struct Catalogue(RwLock<Entries>);

#[derive(Default)]
struct Entries {
    ids: FxHashMap<Digest, Id>,
    declarations: Vec<Arc<Declaration>>,
}

impl Catalogue {
    pub(crate) fn add(&self, digest: Digest, describe: impl FnOnce() -> Declaration) -> Id {
        if let Some(&id) = self.0.read().ids.get(&digest) {
            return id;
        }
        let declaration = Arc::new(describe());
        let Entries { ids, declarations } = &mut *self.0.write();
        *ids.entry(digest).or_insert_with(|| {
            declarations.push(declaration);
            declarations.len() as Id - 1
        })
    }

    pub(crate) fn get(&self, ids: &[Id]) -> Vec<Arc<Declaration>> {
        let entries = self.0.read();
        ids.iter().map(|&id| entries.declarations[id as usize].clone()).collect()
    }
}
