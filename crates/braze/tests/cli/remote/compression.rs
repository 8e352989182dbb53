//! `--remote_cache_compression`, against a small cache on loopback, as the real server has no zstd.

use std::collections::{BTreeSet, HashMap};
use std::net::TcpListener;
use std::sync::Arc;

use braze_core::Digest;
use bytes::{Buf, Bytes};
use h2::server::SendResponse;
use http::{HeaderMap, Request, Response};
use parking_lot::Mutex;

use super::{PROJECT, build_and_check};
use crate::harness::Workspace;
use crate::wire::{Wire, bytes_field, number_field};

const ZSTD: u64 = 1;
const NOT_FOUND: u16 = 5;

#[derive(Default)]
struct Cache {
    contents: HashMap<String, Vec<u8>>,
    results: HashMap<String, Vec<u8>>,
    /// The methods that have carried compressed bytes.
    compressed: BTreeSet<String>,
}

impl Cache {
    fn put(&mut self, method: &str, data: &[u8], is_compressed: bool) {
        self.compressed.extend(is_compressed.then(|| method.to_owned()));
        let plain = if is_compressed { zstd::decode_all(data).unwrap() } else { data.to_vec() };
        self.contents.insert(Digest::of(&plain).to_string(), plain);
    }

    fn get(&mut self, method: &str, hash: &str, is_compressed: bool) -> Vec<u8> {
        self.compressed.extend(is_compressed.then(|| method.to_owned()));
        let plain = &self.contents[hash][..];
        if is_compressed { zstd::encode_all(plain, 1).unwrap() } else { plain.to_vec() }
    }

    /// The messages of the answer; `None` for what is not found.
    fn answer(&mut self, method: &str, requests: &[Wire]) -> Option<Vec<Vec<u8>>> {
        let request = requests[0];
        let resource = || request.get(1).text();
        let names_zstd = || resource().contains("compressed-blobs/zstd/");
        let fields = match method {
            "GetCapabilities" => {
                let may_update = bytes_field(2, &number_field(1, 1));
                let cache = [number_field(1, 1), may_update, number_field(6, ZSTD), number_field(7, ZSTD)];
                vec![bytes_field(1, &cache.concat())]
            }
            "GetActionResult" => vec![self.results.get(request.get(2).get(1).text())?.clone()],
            "UpdateActionResult" => {
                self.results.insert(request.get(2).get(1).text().to_owned(), request.get(3).0.to_vec());
                vec![request.get(3).0.to_vec()]
            }
            "FindMissingBlobs" => request.all(2).iter().map(|digest| bytes_field(2, digest.0)).collect(),
            "BatchUpdateBlobs" => {
                let store = |blob: Wire| {
                    self.put(method, blob.get(2).0, blob.number(3) == ZSTD);
                    bytes_field(1, &bytes_field(1, blob.get(1).0))
                };
                request.all(2).into_iter().map(store).collect()
            }
            "BatchReadBlobs" => {
                let takes_zstd = !request.all(3).is_empty();
                let load = |digest: Wire| {
                    let data = self.get(method, digest.get(1).text(), takes_zstd);
                    let blob = [bytes_field(1, digest.0), bytes_field(2, &data), number_field(4, takes_zstd.into())];
                    bytes_field(1, &blob.concat())
                };
                request.all(2).into_iter().map(load).collect()
            }
            "Write" => {
                let data: Vec<u8> = requests.iter().flat_map(|piece| piece.get(10).0).copied().collect();
                self.put(method, &data, names_zstd());
                vec![number_field(1, data.len() as u64)]
            }
            "Read" => {
                let data = self.get(method, resource().rsplit('/').nth(1).unwrap(), names_zstd());
                return Some(data.chunks(1 << 16).map(|piece| bytes_field(10, piece)).collect());
            }
            other => panic!("the cache has no method {other}"),
        };
        Some(vec![fields.concat()])
    }
}

async fn respond_to(request: Request<h2::RecvStream>, mut respond: SendResponse<Bytes>, cache: Arc<Mutex<Cache>>) {
    let (head, mut body) = request.into_parts();
    let mut received = Vec::new();
    while let Some(Ok(piece)) = body.data().await {
        body.flow_control().release_capacity(piece.len()).unwrap();
        received.extend(piece);
    }
    let (mut rest, mut requests) = (&received[..], Vec::new());
    while rest.split_off_first().is_some() {
        let length = rest.get_u32() as usize;
        requests.push(Wire(rest.split_off(..length).unwrap()));
    }
    let messages = cache.lock().answer(head.uri.path().rsplit('/').next().unwrap(), &requests);
    let status = if messages.is_some() { 0 } else { NOT_FOUND };
    let mut answers = respond.send_response(Response::new(()), false).unwrap();
    for message in messages.into_iter().flatten() {
        answers.send_data([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat().into(), false).unwrap();
    }
    drop(answers.send_trailers(HeaderMap::from_iter([("grpc-status".parse().unwrap(), status.into())])));
}

fn serve(cache: &Arc<Mutex<Cache>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--remote_cache=grpc://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let cache = cache.clone();
    let accept = async move {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((socket, _)) = listener.accept().await {
            let cache = cache.clone();
            tokio::spawn(async move {
                let mut connection = h2::server::handshake(socket).await.unwrap();
                while let Some(Ok((request, respond))) = connection.accept().await {
                    tokio::spawn(respond_to(request, respond, cache.clone()));
                }
            });
        }
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(accept));
    flag
}

#[test]
fn batches_and_streams_are_compressed_both_ways_and_serve_a_plain_build_too() {
    let cache = Arc::default();
    let flag = serve(&cache);
    let build = |flags: &str| {
        let (who, _) = build_and_check(&Workspace::new(PROJECT), &format!("{flag} {flags}"));
        format!("{who}: {:?}", std::mem::take(&mut cache.lock().compressed))
    };
    assert_eq!(build("--remote_cache_compression"), r#"5 here: {"BatchUpdateBlobs", "Write"}"#);
    assert_eq!(build("--remote_cache_compression"), r#"5 remote cache hit: {"BatchReadBlobs", "Read"}"#);
    assert_eq!(build(""), "5 remote cache hit: {}");
}
