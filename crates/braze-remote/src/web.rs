//! A cache on any HTTP server that keeps what is PUT at `/ac/HASH` and `/cas/HASH`.
//!
//! Each request blocks on a thread of its own and its body crosses a channel, so a build that is ending need not wait
//! for a server that has stalled.

use std::io::Read;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use braze_fetch::net::{self, Tls};
use bytes::Bytes;
use http::{Method, Request};
use prost::Message;
use ureq::{Agent, SendBody};

use crate::api::ActionResult;
use crate::blob::{Blob, Key, PIECE_BYTES, Pieces};
use crate::endpoint::Endpoint;
use crate::fault::{Context, Fault, Kind, POLL, Result};
use crate::options::Options;
use crate::store::{MAX_MESSAGE_BYTES, Sink, Store};

const IDLE_CONNECTIONS: usize = 64;
/// An upload gets this long on top of the timeout.
const SLOWEST_BYTES_PER_SECOND: u64 = 100_000;

pub struct Web {
    endpoint: Endpoint,
    agent: Agent,
}

/// The pieces of an answer's body; `None` ends it.
type Answer = Result<Option<Bytes>>;

impl Web {
    pub fn new(endpoint: &Endpoint, options: &Options) -> braze_core::Result<Self> {
        let config = Agent::config_builder()
            .max_idle_connections(IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS);
        let unused = Tls::default();
        // No proxy is set: as in Bazel, the variables that name one are for downloads.
        let agent = net::agent(config, if endpoint.is_encrypted { &options.tls } else { &unused })?;
        Ok(Self { endpoint: endpoint.clone(), agent })
    }

    /// Makes one request and gives the body of its answer to `read`.
    fn request<T>(
        &self,
        context: &Context,
        (method, kind, key): (Method, &str, Key),
        body: Option<&Blob>,
        mut read: impl FnMut(&mut dyn Read) -> Result<T>,
    ) -> Result<T> {
        let url = format!("{}/{kind}/{}", self.endpoint.url(), key.digest);
        let size = body.map_or(0, |blob| blob.key.size);
        let patience = context.options.timeout.saturating_add(Duration::from_secs(size / SLOWEST_BYTES_PER_SECOND));
        context.retry(|| {
            let mut request =
                Request::builder().method(&method).uri(&url).body(()).map_err(|it| Kind::Refused.because(it))?;
            *request.headers_mut() = self.endpoint.headers(context)?;
            let (sender, answers) = mpsc::sync_channel(2);
            let (agent, body) = (self.agent.clone(), body.cloned());
            let exchange = move || {
                if let Err(fault) = exchange(&agent, request, body, &sender) {
                    let _ = sender.send(Err(fault));
                }
            };
            std::thread::Builder::new().spawn(exchange).map_err(|cause| Kind::Transient.because(cause))?;
            let outcome = read(&mut Pieces::new(|| receive(context, patience, &answers)));
            outcome.inspect_err(|fault| self.endpoint.note(context, fault))
        })
    }

    fn put_at(&self, context: &Context, kind: &str, key: Key, blob: &Blob) -> Result<()> {
        self.request(context, (Method::PUT, kind, key), Some(blob), whole).map(drop).map_err(Fault::missing_as_refused)
    }
}

fn receive(context: &Context, patience: Duration, answers: &Receiver<Answer>) -> Answer {
    context.wait(patience, || match answers.recv_timeout(POLL) {
        Err(RecvTimeoutError::Timeout) => None,
        answer => Some(answer.unwrap_or(Ok(None))),
    })
}

fn whole(body: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    body.take(MAX_MESSAGE_BYTES).read_to_end(&mut bytes).map_err(Fault::of_reader)?;
    Ok(bytes)
}

fn exchange(agent: &Agent, mut request: Request<()>, body: Option<Blob>, answers: &SyncSender<Answer>) -> Result<()> {
    let is_upload = body.is_some();
    let response = match body {
        Some(blob) => {
            let reader = blob.open()?;
            request.headers_mut().insert(http::header::CONTENT_LENGTH, blob.key.size.into());
            agent.run(request.map(|()| SendBody::from_owned_reader(reader)))
        }
        None => agent.run(request),
    };
    let response = response.map_err(|cause| match cause {
        ureq::Error::Io(cause) => Fault::of_connection(cause),
        _ => Kind::Transient.because(cause),
    })?;
    let status = response.status();
    let mut body = response.into_body().into_reader();
    if status != http::StatusCode::OK && !(is_upload && status.is_success()) {
        // A connection is kept only once its answer has been read.
        let _ = std::io::copy(&mut body.take(PIECE_BYTES), &mut std::io::sink());
        return Err(Fault::of_http(status));
    }
    loop {
        let mut piece = Vec::new();
        let count = body.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).map_err(Fault::of_reader)?;
        if count == 0 || answers.send(Ok(Some(piece.into()))).is_err() {
            return Ok(());
        }
    }
}

impl Store for Web {
    fn result(&self, context: &Context, action: Key) -> Result<ActionResult> {
        let bytes = self.request(context, (Method::GET, "ac", action), None, whole)?;
        if bytes.is_empty() {
            return Err(Kind::Corrupt.because(format_args!("the result of {action} is empty")));
        }
        Ok(ActionResult::decode(&*bytes)?)
    }

    fn set_result(&self, context: &Context, action: Key, result: &ActionResult) -> Result<()> {
        self.put_at(context, "ac", action, &Blob::of_message(result))
    }

    fn missing(&self, context: &Context, keys: &[Key]) -> Result<Vec<Key>> {
        let mut missing = Vec::new();
        for key in keys {
            match self.request(context, (Method::HEAD, "cas", *key), None, whole) {
                Ok(_) => {}
                // Not every server knows HEAD.
                Err(fault) if matches!(fault.kind, Kind::Missing | Kind::Refused) => missing.push(*key),
                Err(fault) => return Err(fault),
            }
        }
        Ok(missing)
    }

    fn get(&self, context: &Context, keys: &[Key], sink: Sink) -> Result<()> {
        for (index, key) in keys.iter().enumerate() {
            self.request(context, (Method::GET, "cas", *key), None, |body| sink(index, body))?;
        }
        Ok(())
    }

    fn put(&self, context: &Context, blobs: &[&Blob]) -> Result<()> {
        blobs.iter().try_for_each(|blob| self.put_at(context, "cas", blob.key, blob))
    }
}
