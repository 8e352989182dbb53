//! The server's action cache and its storage of contents: small ones in batches, large ones as streams.

use rustc_hash::FxHashMap;

use super::{Server, method, policy};
use crate::api::{self, ActionResult};
use crate::blob::{Blob, Key, Pieces};
use crate::fault::{Context, Fault, Kind, Result};
use crate::store::{Sink, Store};

/// What a digest and its framing add to a message.
const ENTRY_BYTES: u64 = 100;
const DIGESTS_PER_REQUEST: usize = 20_000;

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

fn resource(context: &Context, name: std::fmt::Arguments) -> String {
    let instance = &context.options.instance;
    if instance.is_empty() { name.to_string() } else { format!("{instance}/{name}") }
}

impl Server {
    fn read_batch(&self, context: &Context, keys: &[Key], batch: &[usize], sink: Sink) -> Result<()> {
        let request = digests(context, batch.iter().map(|index| keys[*index]));
        let call = self.channel.send(context, method!("ContentAddressableStorage/BatchReadBlobs"), &request)?;
        let mut contents = FxHashMap::default();
        for blob in call.only_answer::<api::BatchReadBlobsResponse>()?.responses {
            Fault::check(blob.status.as_ref())?;
            contents.insert(Key::parse(blob.digest.as_ref())?, blob.data);
        }
        batch.iter().try_for_each(|index| {
            let content = contents.get(&keys[*index]);
            sink(*index, &mut &content.ok_or_else(|| Kind::Missing.because("the server left out a content"))?[..])
        })
    }

    fn read_stream(&self, context: &Context, key: Key, index: usize, sink: Sink) -> Result<()> {
        let request = api::ReadRequest { resource_name: resource(context, format_args!("blobs/{key}")) };
        let mut call = self.channel.send(context, "google.bytestream.ByteStream/Read", &request)?;
        sink(index, &mut Pieces::new(|| Ok(call.receive::<api::ReadResponse>()?.map(|piece| piece.data))))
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
        let mut resource_name = resource(context, format_args!("uploads/{}/blobs/{}", uuid::Uuid::new_v4(), blob.key));
        let mut call = self.channel.open(context, "google.bytestream.ByteStream/Write")?;
        let (mut pieces, mut sent, size) = (blob.open()?, 0, blob.key.size as i64);
        while let Some(data) = pieces.next_piece()? {
            let write_offset = sent;
            sent += data.len() as i64;
            let resource_name = std::mem::take(&mut resource_name);
            let request = api::WriteRequest { resource_name, write_offset, finish_write: sent == size, data };
            // The server ends the call early when somebody else has sent the same content.
            if !call.send(&request, request.finish_write)? {
                break;
            }
        }
        // Some servers reset the stream once they have answered, so its end is not waited for.
        match call.receive::<api::WriteResponse>()? {
            Some(answer) if answer.committed_size == size => Ok(()),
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
        let (batches, large) = batches(keys.iter().map(|key| key.size), self.abilities(context)?.batch_bytes);
        batches.iter().try_for_each(|batch| context.retry(|| self.read_batch(context, keys, batch, sink)))?;
        large.into_iter().try_for_each(|index| context.retry(|| self.read_stream(context, keys[index], index, sink)))
    }

    fn put(&self, context: &Context, blobs: &[&Blob]) -> Result<()> {
        let (batches, large) = batches(blobs.iter().map(|blob| blob.key.size), self.abilities(context)?.batch_bytes);
        let entry = |index: &usize| {
            Ok(api::BlobToUpdate { digest: Some(blobs[*index].key.to_api()), data: blobs[*index].bytes()? })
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
