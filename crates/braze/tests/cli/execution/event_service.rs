//! `--bes_backend`, against a small server of the protocol on loopback.

use std::net::TcpListener;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use h2::server::SendResponse;
use http::{HeaderMap, Request, Response};
use parking_lot::Mutex;

use super::{assert_has, wait_until};
use crate::harness::Workspace;
use crate::wire::Wire;

const PROJECT: &str = "-- BUILD --\ngenrule(name = 'g', outs = ['g.txt'], cmd = 'touch $@')";
const ID: &str = "11111111-2222-3333-4444-555555555555";

#[derive(Default)]
struct Received {
    /// The field of each lifecycle event that says what it is.
    lifecycle: Vec<u64>,
    /// The `StreamRequest`s that were acknowledged.
    requests: Vec<Bytes>,
    headers: HeaderMap,
    /// The first stream breaks at this event.
    breaks_at: Option<u64>,
}

fn serve(received: &Arc<Mutex<Received>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flag = format!("--bes_backend=grpc://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let received = received.clone();
    let accept = async move {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((socket, _)) = listener.accept().await {
            let mut connection = h2::server::handshake(socket).await.unwrap();
            while let Some(Ok((request, respond))) = connection.accept().await {
                tokio::spawn(answer(request, respond, received.clone()));
            }
        }
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(accept));
    flag
}

async fn answer(request: Request<h2::RecvStream>, mut respond: SendResponse<Bytes>, received: Arc<Mutex<Received>>) {
    let (head, mut body) = request.into_parts();
    let mut answers = respond.send_response(Response::new(()), false).unwrap();
    let mut unread = BytesMut::new();
    while let Some(Ok(piece)) = body.data().await {
        body.flow_control().release_capacity(piece.len()).unwrap();
        unread.extend(piece);
        while unread.len() >= 5 && unread.len() >= 5 + (&unread[1..]).get_u32() as usize {
            let length = (&unread[1..]).get_u32() as usize;
            let message = unread.split_to(5 + length).freeze().slice(5..);
            let mut received = received.lock();
            received.headers = head.headers.clone();
            if head.uri.path().ends_with("/PublishLifecycleEvent") {
                received.lifecycle.push(Wire(&message).get(2).get(3).fields()[1].0);
                answers.send_data(Bytes::from_static(&[0; 5]), false).unwrap();
                continue;
            }
            let number = Wire(&message).get(4).number(2);
            if received.breaks_at.take_if(|at| *at == number).is_some() {
                return answers.send_reset(h2::Reason::INTERNAL_ERROR);
            }
            // As in a real service, an event whose acknowledgement was lost may come again.
            received.requests.truncate(number as usize - 1);
            received.requests.push(message);
            answers.send_data(vec![0, 0, 0, 0, 2, 0x10, u8::try_from(number).unwrap()].into(), false).unwrap();
        }
    }
    drop(answers.send_trailers(HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())])));
}

#[track_caller]
fn assert_is_whole(received: &Received, workspace: &Workspace) {
    let ordered: Vec<Wire> = received.requests.iter().map(|request| Wire(request).get(4)).collect();
    assert!(
        ordered.iter().zip(1..).all(|(event, number)| event.number(2) == number && event.get(1).get(6).text() == ID)
    );
    let (last, events) = ordered.split_last().unwrap();
    assert_eq!(last.get(3).get(59).number(1), 1, "the stream is not finished");
    let file = std::fs::read(workspace.path("../events.bin")).unwrap();
    assert!(
        events.iter().map(|event| event.get(3).get(60).get(2).0).eq(Wire::stream(&file).iter().map(|event| event.0))
    );
    assert_eq!(received.lifecycle, [53, 51, 52, 55]);
}

#[test]
fn the_service_gets_every_event_although_the_stream_breaks() {
    let received = Arc::new(Mutex::new(Received { breaks_at: Some(5), ..Received::default() }));
    let workspace = Workspace::new(PROJECT);
    let flags =
        format!("--invocation_id={ID} --build_event_binary_file=../events.bin --bes_results_url=http://localhost/i");
    let headers = "--bes_header=x-key=1 --remote_header=x-cache=2 --bes_keywords=nightly";
    let run = workspace.braze(&format!("build //:g {} {flags} {headers}", serve(&received))).ok();
    assert!(!run.stderr.contains("WARNING"), "{run}");
    assert_has(&run.stderr, &format!("INFO: Streaming build results to: http://localhost/i/{ID}\n"));
    let received = received.lock();
    assert_is_whole(&received, &workspace);
    assert!(received.headers["x-key"] == "1" && !received.headers.contains_key("x-cache"));
    let keywords: Vec<_> = Wire(&received.requests[0]).all(5).into_iter().map(Wire::text).collect();
    assert_eq!(keywords, ["command_name=build", "protocol_name=BEP", "user_keyword=nightly"]);
}

#[test]
fn an_upload_that_is_not_waited_for_still_ends() {
    let received = Arc::default();
    let workspace = Workspace::new(PROJECT);
    let flags = format!("--invocation_id={ID} --build_event_binary_file=../events.bin --bes_upload_mode=fully_async");
    workspace.braze(&format!("build //:g {} {flags}", serve(&received))).ok();
    wait_until(|| received.lock().lifecycle.len() == 4);
    assert_is_whole(&received.lock(), &workspace);
}

#[test]
fn a_service_that_is_dead_or_silent_costs_only_a_warning() {
    let workspace = Workspace::new(PROJECT);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    let build =
        |flags: &str| workspace.braze(&format!("build //:g --bes_backend=grpc://{address} {flags}")).ok().stderr;
    assert_has(&build("--bes_timeout=1s"), "hint: the build's own result stands");
    drop(silent);
    assert_has(
        &build("--build_event_upload_max_retries=1"),
        &format!("WARNING: Cannot send the build's events to grpc://{address}"),
    );
    assert!(workspace.path("bazel-bin/g.txt").exists());
}
