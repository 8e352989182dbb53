//! The server's action cache and its storage of contents: small ones in batches, large ones as streams.

use std::io::Read;

use rustc_hash::FxHashMap;

use super::{Abilities, Server, method, policy};
use crate::api::{self, ActionResult};
use crate::blob::{Blob, Key, PIECE_BYTES, Pieces};
use crate::fault::{Context, Fault, Kind, Result};
use crate::store::{Sink, Store};

/// What a digest and its framing add to a message.
const ENTRY_BYTES: u64 = 100;
const DIGESTS_PER_REQUEST: usize = 20_000;
/// A server need not compress batches, so with compression a content of this size goes as a stream.
const COMPRESSED_STREAM_BYTES: u64 = 64 << 10;
/// zstd's fastest, which keeps up with a network.
const LEVEL: i32 = 1;

impl Abilities {
    fn compresses(self, key: Key) -> bool {
        self.compress_from.is_some_and(|least| key.size >= least)
    }

    /// The indices of the keys that go in each batch, and of those that go as streams.
    fn sort(self, keys: impl Iterator<Item = Key>) -> (Vec<Vec<usize>>, Vec<usize>) {
        let size =
            |key: Key| if self.compresses(key) && key.size >= COMPRESSED_STREAM_BYTES { u64::MAX } else { key.size };
        batches(keys.map(size), self.batch_bytes)
    }
}

fn blob_path(key: Key, is_compressed: bool) -> String {
    if is_compressed { format!("compressed-blobs/zstd/{key}") } else { format!("blobs/{key}") }
}

fn decompressed<'a>(source: impl Read + 'a) -> Result<impl Read + 'a> {
    zstd::Decoder::new(source).map_err(Fault::of_reader)
}

/// Sorts the indices of `sizes` into batches of at most `limit` bytes, and those that fit none.
fn batches(sizes: impl Iterator<Item = u64>, limit: u64) -> (Vec<Vec<usize>>, Vec<usize>) {
    let (mut batches, mut large, mut room) = (Vec::<Vec<usize>>::new(), Vec::new(), 0);
    for (index, size) in sizes.map(|size| size.saturating_add(ENTRY_BYTES)).enumerate() {
        match batches.last_mut() {
            _ if size > limit => large.push(index),
            Some(batch) if size <= room => {
                batch.push(index);
                room -= size;
            }
            _ => {
                batches.push(vec![index]);
                room = limit - size;
            }
        }
    }
    (batches, large)
}

fn digests(context: &Context, keys: impl Iterator<Item = Key>) -> api::Digests {
    api::Digests { instance_name: context.options.instance.clone(), digests: keys.map(Key::to_api).collect() }
}

fn resource(context: &Context, name: &str) -> String {
    let instance = &context.options.instance;
    if instance.is_empty() { name.to_owned() } else { format!("{instance}/{name}") }
}

impl Server {
    fn read_batch(&self, context: &Context, keys: &[Key], batch: &[usize], sink: Sink) -> Result<()> {
        let api::Digests { instance_name, digests } = digests(context, batch.iter().map(|index| keys[*index]));
        let acceptable_compressors = Vec::from_iter(self.abilities(context)?.compress_from.map(|_| api::ZSTD));
        let request = api::BatchReadBlobsRequest { instance_name, digests, acceptable_compressors };
        let call = self.channel.send(context, method!("ContentAddressableStorage/BatchReadBlobs"), &request)?;
        let mut contents = FxHashMap::default();
        for blob in call.only_answer::<api::BatchReadBlobsResponse>()?.responses {
            Fault::check(blob.status.as_ref())?;
            contents.insert(Key::parse(blob.digest.as_ref())?, blob);
        }
        batch.iter().try_for_each(|index| {
            let content = contents.get(&keys[*index]);
            let blob = content.ok_or_else(|| Kind::Missing.because("the server left out a content"))?;
            match blob.compressor {
                api::ZSTD => sink(*index, &mut decompressed(&blob.data[..])?),
                _ => sink(*index, &mut &blob.data[..]),
            }
        })
    }

    fn read_stream(&self, context: &Context, key: Key, index: usize, sink: Sink) -> Result<()> {
        let is_compressed = self.abilities(context)?.compresses(key);
        let request = api::ReadRequest { resource_name: resource(context, &blob_path(key, is_compressed)) };
        let mut call = self.channel.send(context, "google.bytestream.ByteStream/Read", &request)?;
        let mut pieces = Pieces::new(|| Ok(call.receive::<api::ReadResponse>()?.map(|piece| piece.data)));
        if is_compressed { sink(index, &mut decompressed(pieces)?) } else { sink(index, &mut pieces) }
    }

    fn write_batch(&self, context: &Context, blobs: impl Iterator<Item = Result<api::BlobToUpdate>>) -> Result<()> {
        let requests = blobs.collect::<Result<_>>()?;
        let request = api::BatchUpdateBlobsRequest { instance_name: context.options.instance.clone(), requests };
        context.retry(|| {
            let call = self.channel.send(context, method!("ContentAddressableStorage/BatchUpdateBlobs"), &request)?;
            let answer: api::BatchUpdateBlobsResponse = call.only_answer()?;
            answer.responses.iter().try_for_each(|blob| Fault::check(blob.status.as_ref()))
        })
    }

    fn write_stream(&self, context: &Context, blob: &Blob) -> Result<()> {
        let is_compressed = self.abilities(context)?.compresses(blob.key);
        let path = blob_path(blob.key, is_compressed);
        let mut resource_name = resource(context, &format!("uploads/{}/{path}", uuid::Uuid::new_v4()));
        let mut call = self.channel.open(context, "google.bytestream.ByteStream/Write")?;
        let mut source: Box<dyn Read> = Box::new(blob.open()?);
        if is_compressed {
            source = Box::new(zstd::stream::read::Encoder::new(source, LEVEL).map_err(Fault::of_reader)?);
        }
        let mut next_piece = || -> Result<Vec<u8>> {
            let mut piece = Vec::with_capacity(PIECE_BYTES as usize);
            source.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).map_err(Fault::of_reader)?;
            Ok(piece)
        };
        let mut sent = 0;
        let mut piece = next_piece()?;
        while !piece.is_empty() {
            let data = bytes::Bytes::from(std::mem::replace(&mut piece, next_piece()?));
            let write_offset = sent;
            sent += data.len() as i64;
            let resource_name = std::mem::take(&mut resource_name);
            let request = api::WriteRequest { resource_name, write_offset, finish_write: piece.is_empty(), data };
            // The server ends the call early when somebody else has sent the same content.
            if !call.send(&request, request.finish_write)? {
                break;
            }
        }
        // Some servers reset the stream once they have answered, so its end is not waited for.
        match call.receive::<api::WriteResponse>()? {
            Some(answer) if answer.committed_size == blob.key.size as i64 => Ok(()),
            // -1 says that the server had it already.
            Some(answer) if is_compressed && [sent, -1].contains(&answer.committed_size) => Ok(()),
            _ => Err(Kind::Transient.because(format_args!("the server did not keep all of {}", blob.key))),
        }
    }
}

impl Store for Server {
    fn result(&self, context: &Context, action: Key) -> Result<ActionResult> {
        self.abilities(context)?;
        let request = api::GetActionResultRequest {
            instance_name: context.options.instance.clone(),
            action_digest: Some(action.to_api()),
            inline_stdout: true,
            inline_stderr: true,
        };
        self.channel.ask(context, method!("ActionCache/GetActionResult"), &request)
    }

    fn set_result(&self, context: &Context, action: Key, result: &ActionResult) -> Result<()> {
        if !self.abilities(context)?.takes_results {
            return Err(Kind::Refused.because("it takes no results from this client"));
        }
        let request = api::UpdateActionResultRequest {
            instance_name: context.options.instance.clone(),
            action_digest: Some(action.to_api()),
            action_result: Some(result.clone()),
            results_cache_policy: policy(context.options.cache_priority),
        };
        self.channel.ask::<ActionResult>(context, method!("ActionCache/UpdateActionResult"), &request).map(drop)
    }

    fn wants_requests(&self) -> bool {
        true
    }

    fn missing(&self, context: &Context, keys: &[Key]) -> Result<Vec<Key>> {
        let mut missing = Vec::new();
        for keys in keys.chunks(DIGESTS_PER_REQUEST) {
            let request = digests(context, keys.iter().copied());
            let answer: api::Digests =
                self.channel.ask(context, method!("ContentAddressableStorage/FindMissingBlobs"), &request)?;
            missing.extend(answer.digests);
        }
        missing.iter().map(|digest| Key::parse(Some(digest))).collect()
    }

    fn get(&self, context: &Context, keys: &[Key], sink: Sink) -> Result<()> {
        let (batches, large) = self.abilities(context)?.sort(keys.iter().copied());
        batches.iter().try_for_each(|batch| context.retry(|| self.read_batch(context, keys, batch, sink)))?;
        large.into_iter().try_for_each(|index| context.retry(|| self.read_stream(context, keys[index], index, sink)))
    }

    fn put(&self, context: &Context, blobs: &[&Blob]) -> Result<()> {
        let abilities = self.abilities(context)?;
        let (batches, large) = abilities.sort(blobs.iter().map(|blob| blob.key));
        let entry = |index: &usize| {
            let blob = blobs[*index];
            let mut entry = api::BlobToUpdate { digest: Some(blob.key.to_api()), data: blob.bytes()?, compressor: 0 };
            if abilities.takes_compressed_batches && abilities.compresses(blob.key) {
                let packed = zstd::bulk::compress(&entry.data, LEVEL).map_err(Fault::of_reader)?;
                if packed.len() < entry.data.len() {
                    entry = api::BlobToUpdate { data: packed.into(), compressor: api::ZSTD, ..entry };
                }
            }
            Ok(entry)
        };
        batches.iter().try_for_each(|batch| self.write_batch(context, batch.iter().map(entry)))?;
        large.into_iter().try_for_each(|index| context.retry(|| self.write_stream(context, blobs[index])))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_batch_passes_the_limit() {
        let sizes = [400, 400, 1, 901, 900, u64::MAX];
        assert_eq!(super::batches(sizes.into_iter(), 1000), (vec![vec![0, 1], vec![2], vec![4]], vec![3, 5]));
    }
}
