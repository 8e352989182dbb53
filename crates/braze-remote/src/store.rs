//! What a folder, an HTTP server and a gRPC server have in common as caches.

use std::io::Read;

use bytes::Bytes;

use crate::api::ActionResult;
use crate::blob::{Blob, Key};
use crate::fault::{Context, Kind, Result};

/// Gets the content of the key at an index, unverified. After a broken transfer it gets it again from the start.
pub type Sink<'a> = &'a mut dyn FnMut(usize, &mut dyn Read) -> Result<()>;

/// The most that is read into memory: a result, a listing of a directory, or what a command printed.
pub const MAX_MESSAGE_BYTES: u64 = 256 << 20;

pub trait Store: Send + Sync {
    fn result(&self, context: &Context, action: Key) -> Result<ActionResult>;

    fn set_result(&self, context: &Context, action: Key, result: &ActionResult) -> Result<()>;

    /// Those of `keys` that it lacks.
    fn missing(&self, context: &Context, keys: &[Key]) -> Result<Vec<Key>>;

    fn get(&self, context: &Context, keys: &[Key], sink: Sink) -> Result<()>;

    fn put(&self, context: &Context, blobs: &[&Blob]) -> Result<()>;

    /// Whether an action, its command and the listings of its output trees must be there before its result.
    fn wants_requests(&self) -> bool {
        false
    }

    fn put_missing(&self, context: &Context, blobs: &[&Blob]) -> Result<()> {
        let keys: Vec<Key> = blobs.iter().map(|blob| blob.key).filter(|key| key.size > 0).collect();
        let mut missing: rustc_hash::FxHashSet<Key> = self.missing(context, &keys)?.into_iter().collect();
        self.put(context, &blobs.iter().copied().filter(|blob| missing.remove(&blob.key)).collect::<Vec<_>>())
    }

    /// One content, verified.
    fn bytes(&self, context: &Context, key: Key) -> Result<Bytes> {
        if key.size > MAX_MESSAGE_BYTES {
            return Err(Kind::Corrupt.because(format_args!("{key} is too large to be held in memory")));
        }
        let mut bytes = Bytes::new();
        if key.size > 0 {
            self.get(context, &[key], &mut |_, source| {
                bytes = key.verify(source).into_bytes()?;
                Ok(())
            })?;
        }
        Ok(bytes)
    }
}
