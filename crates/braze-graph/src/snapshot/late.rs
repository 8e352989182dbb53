//! Words that depend on the files in a generated directory.
//!
//! Only analysis can work them out, since it may take a Starlark function. So each result is added to the snapshot
//! together with the listings that it came from, and analysis is repeated only when no result has today's listings.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use braze_core::{Artifact, Digest, Result};
use parking_lot::Mutex;

use super::stream;
use crate::codec::{Reader, Writer};
use crate::command_line::digest_of_words;
use crate::{Expand, Trees};

/// With more results than this for each place, on average, the snapshot is made afresh.
const MOST_RESULTS: usize = 8;

/// Each directory that was looked at, with a digest of its files' names if it was built; then the words.
type Expansion = (Vec<(Artifact, Option<Digest>)>, Vec<String>);
type Originals = Result<Vec<Arc<dyn Expand>>>;

struct Shared {
    snapshot: Option<PathBuf>,
    originals: LazyLock<Originals, Box<dyn FnOnce() -> Originals + Send>>,
}

pub struct LateWords {
    index: usize,
    known: Mutex<Vec<Expansion>>,
    shared: Arc<Shared>,
}

impl LateWords {
    /// Stands in for `count` parts. `results` is the end of the snapshot.
    pub fn stand_ins(
        snapshot: Option<PathBuf>,
        count: usize,
        mut results: Reader,
        originals: impl FnOnce() -> Originals + Send + 'static,
    ) -> Option<Vec<Arc<dyn Expand>>> {
        let mut known = vec![Vec::new(); count];
        for _ in 0..MOST_RESULTS * count {
            let Some((index, expansion)) = results.sealed().and_then(stream::from_bytes::<(usize, Expansion)>) else {
                break;
            };
            known.get_mut(index)?.push(expansion);
        }
        let shared = Arc::new(Shared { snapshot, originals: LazyLock::new(Box::new(originals)) });
        let part = |(index, known)| {
            Arc::new(Self { index, known: Mutex::new(known), shared: shared.clone() }) as Arc<dyn Expand>
        };
        results.rest.is_empty().then(|| known.into_iter().enumerate().map(part).collect())
    }
}

impl Expand for LateWords {
    fn expand(&self, trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        let mut known = self.known.lock();
        let holds =
            |(tree, digest): &(Artifact, Option<Digest>)| listing_digest(trees.files(*tree).as_deref()) == *digest;
        if let Some((_, stored)) = known.iter().rfind(|(listings, _)| listings.iter().all(holds)) {
            words.extend_from_slice(stored);
            return Ok(());
        }
        let (watched, mut new) = (Watched { trees, listings: RefCell::default() }, Vec::new());
        self.shared.originals.as_ref().map_err(Clone::clone)?[self.index].expand(&watched, &mut new)?;
        words.extend_from_slice(&new);
        let result = (self.index, (watched.listings.into_inner(), new));
        if let Some(path) = &self.shared.snapshot {
            let mut record = Writer::default();
            record.sealed(&stream::to_bytes(&result));
            // Losing it costs an analysis.
            drop(File::options().append(true).open(path).and_then(|mut file| file.write_all(&record.bytes)));
        }
        known.push(result.1);
        Ok(())
    }

    fn reads_trees(&self) -> bool {
        true
    }
}

fn listing_digest(files: Option<&[Artifact]>) -> Option<Digest> {
    Some(digest_of_words(files?.iter().map(|file| file.path().as_str())))
}

struct Watched<'a> {
    trees: &'a dyn Trees,
    listings: RefCell<Vec<(Artifact, Option<Digest>)>>,
}

impl Trees for Watched<'_> {
    fn files(&self, tree: Artifact) -> Option<Vec<Artifact>> {
        let files = self.trees.files(tree);
        self.listings.borrow_mut().push((tree, listing_digest(files.as_deref())));
        files
    }
}
