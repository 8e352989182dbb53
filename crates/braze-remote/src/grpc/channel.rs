//! gRPC calls over HTTP/2, for threads that block. One thread in the background moves the bytes of all connections.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use braze_fetch::net::USER_AGENT;
use braze_fetch::percent_decoded;
use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::{HeaderMap, Request, StatusCode};
use parking_lot::Mutex;
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tokio::runtime::{self, Handle};
use tokio::task::JoinHandle;
use tokio_rustls::TlsConnector;

use crate::api;
use crate::endpoint::Endpoint;
use crate::fault::{Context, Fault, Kind, POLL, Result};
use crate::options::Options;
use crate::store::MAX_MESSAGE_BYTES;

/// Servers commonly allow 100, and make further calls wait.
const CALLS_PER_CONNECTION: usize = 100;
const STREAM_WINDOW_BYTES: u32 = 4 << 20;
const CONNECTION_WINDOW_BYTES: u32 = 32 << 20;
/// Before each message: whether it is compressed, and its length.
const PREFIX_BYTES: usize = 5;

/// Started by the first call, so a build with nothing to do never pays for it.
static RUNTIME: LazyLock<Result<Handle>> = LazyLock::new(|| {
    let failed = |cause| Kind::Local.because(format_args!("cannot start the network's thread: {cause}"));
    let runtime = runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .name("network".into())
        .spawn(move || runtime.block_on(pending::<()>()))
        .map_err(failed)?;
    Ok(handle)
});

fn wait<T>(context: &Context, future: impl Future<Output = Result<T>>) -> Result<T> {
    wait_for(context.options.timeout, context, future)
}

fn wait_for<T>(patience: Duration, context: &Context, future: impl Future<Output = Result<T>>) -> Result<T> {
    let (runtime, mut future) = (RUNTIME.as_ref().map_err(Fault::clone)?, pin!(future));
    context.wait(patience, || runtime.block_on(async { tokio::time::timeout(POLL, &mut future).await.ok() }))
}

impl From<h2::Error> for Fault {
    fn from(cause: h2::Error) -> Self {
        Kind::Transient.because(format_args!("the connection broke: {cause}"))
    }
}

struct Connection {
    requests: SendRequest<Bytes>,
    driver: JoinHandle<Result<(), h2::Error>>,
}

pub struct Channel {
    pub endpoint: Endpoint,
    tls: Option<(TlsConnector, rustls::pki_types::ServerName<'static>)>,
    /// Each call holds a reference to its own.
    connections: Mutex<Vec<Arc<Connection>>>,
    /// Callers that find no room wait for the one that is connecting.
    turn: tokio::sync::Mutex<()>,
}

impl Channel {
    pub fn new(endpoint: &Endpoint, options: &Options) -> braze_core::Result<Self> {
        let mut tls = None;
        if endpoint.is_encrypted {
            let name = options.tls_server_name.as_deref().unwrap_or(endpoint.address().0).to_owned();
            let name =
                name.clone().try_into().map_err(|_| braze_core::error!("'{name}' is not the name of a server"))?;
            let mut config = options.tls.client_config()?;
            config.alpn_protocols = vec![b"h2".to_vec()];
            tls = Some((Arc::new(config).into(), name));
        }
        Ok(Self { endpoint: endpoint.clone(), tls, connections: Mutex::default(), turn: Default::default() })
    }

    /// One request and its answer, tried again if need be.
    pub fn ask<Answer: Message + Default>(
        &self,
        context: &Context,
        method: &str,
        request: &impl Message,
    ) -> Result<Answer> {
        context.retry(|| self.send(context, method, request)?.only_answer())
    }

    /// A call with one request.
    pub fn send<'a>(&'a self, context: &'a Context, method: &str, request: &impl Message) -> Result<Call<'a>> {
        let mut call = self.open(context, method)?;
        call.send(request, true)?;
        Ok(call)
    }

    pub fn open<'a>(&'a self, context: &'a Context, method: &str) -> Result<Call<'a>> {
        let request = Request::post(format!("{}/{method}", self.endpoint.url()))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .header("user-agent", USER_AGENT)
            .header(
                "build.bazel.remote.execution.v2.requestmetadata-bin",
                STANDARD_NO_PAD.encode(context.metadata.encode_to_vec()),
            );
        let mut request = request.body(()).map_err(|cause| Kind::Refused.because(cause))?;
        request.headers_mut().extend(self.endpoint.headers(context)?);
        let connection = wait(context, self.connection())?;
        let opened =
            wait(context, async { Ok(connection.requests.clone().ready().await?.send_request(request, false)?) });
        let (response, requests) = opened.inspect_err(|_| self.retire(&connection))?;
        Ok(Call { channel: self, context, connection, requests, response, body: None, unread: BytesMut::new() })
    }

    /// Its calls go on, but it gets no more.
    fn retire(&self, connection: &Arc<Connection>) {
        self.connections.lock().retain(|known| !Arc::ptr_eq(known, connection));
    }

    async fn connection(&self) -> Result<Arc<Connection>> {
        let _turn = self.turn.lock().await;
        self.connections.lock().retain(|connection| !connection.driver.is_finished());
        let has_room = |it: &&Arc<Connection>| {
            Arc::strong_count(it) <= CALLS_PER_CONNECTION.min(it.requests.current_max_send_streams()).max(1)
        };
        if let Some(connection) = self.connections.lock().iter().find(has_room) {
            return Ok(connection.clone());
        }
        let connection = Arc::new(match &self.endpoint.socket {
            Some(socket) => self.secure(UnixStream::connect(socket).await.map_err(Fault::of_connection)?).await?,
            None => {
                let stream = TcpStream::connect(self.endpoint.address()).await.map_err(Fault::of_connection)?;
                stream.set_nodelay(true).map_err(Fault::of_connection)?;
                self.secure(stream).await?
            }
        });
        self.connections.lock().push(connection.clone());
        Ok(connection)
    }

    async fn secure(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Connection> {
        let Some((connector, name)) = &self.tls else { return handshake(stream).await };
        handshake(connector.connect(name.clone(), stream).await.map_err(Fault::of_connection)?).await
    }
}

async fn handshake(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Result<Connection> {
    let mut builder = h2::client::Builder::new();
    builder.initial_window_size(STREAM_WINDOW_BYTES).initial_connection_window_size(CONNECTION_WINDOW_BYTES);
    let (requests, driver) = builder.enable_push(false).handshake(stream).await?;
    Ok(Connection { requests, driver: tokio::spawn(driver) })
}

/// Dropping it cancels the call.
pub struct Call<'a> {
    channel: &'a Channel,
    context: &'a Context<'a>,
    connection: Arc<Connection>,
    requests: SendStream<Bytes>,
    response: ResponseFuture,
    body: Option<RecvStream>,
    unread: BytesMut,
}

impl Call<'_> {
    /// Gives `false` if the server no longer listens; its answer says why.
    pub fn send(&mut self, request: &impl Message, is_last: bool) -> Result<bool> {
        let mut framed = Vec::with_capacity(PREFIX_BYTES + request.encoded_len());
        framed.put_u8(0);
        framed.put_u32(request.encoded_len() as u32);
        request.encode_raw(&mut framed);
        let mut unsent = Bytes::from(framed);
        while !unsent.is_empty() {
            self.requests.reserve_capacity(unsent.len());
            let room = match self.requests.capacity() {
                0 => wait(self.context, async { Ok(poll_fn(|waker| self.requests.poll_capacity(waker)).await) })?,
                room => Some(Ok(room)),
            };
            let Some(Ok(room)) = room else { return Ok(false) };
            let piece = unsent.split_to(room.min(unsent.len()));
            if self.requests.send_data(piece, is_last && unsent.is_empty()).is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The next answer, or `None` at a good end. It may be asked again after it has timed out.
    pub fn receive<Answer: Message + Default>(&mut self) -> Result<Option<Answer>> {
        let message = self.next_message(self.context.options.timeout).inspect_err(|fault| {
            self.channel.endpoint.note(self.context, fault);
            // A connection may have died without a sign.
            if fault.kind == Kind::Silent {
                self.channel.retire(&self.connection);
            }
        })?;
        Ok(message.map(Answer::decode).transpose()?)
    }

    /// The next answer, if one comes at once.
    pub fn receive_if_there<Answer: Message + Default>(&mut self) -> Result<Option<Answer>> {
        match self.next_message(Duration::ZERO) {
            Err(fault) if fault.kind == Kind::Silent => Ok(None),
            message => Ok(message?.map(Answer::decode).transpose()?),
        }
    }

    pub fn only_answer<Answer: Message + Default>(mut self) -> Result<Answer> {
        match self.receive()? {
            Some(answer) if self.receive::<Answer>()?.is_none() => Ok(answer),
            _ => Err(Kind::Transient.because("the server did not give exactly one answer")),
        }
    }

    fn next_message(&mut self, patience: Duration) -> Result<Option<Bytes>> {
        let body = match &mut self.body {
            Some(body) => body,
            unopened => {
                let (head, body) =
                    wait_for(patience, self.context, async { Ok((&mut self.response).await?) })?.into_parts();
                let body = unopened.insert(body);
                // A call that fails at once has its status in the headers.
                if head.headers.contains_key("grpc-status") {
                    return check_status(&head.headers).map(|()| None);
                }
                if head.status != StatusCode::OK {
                    return Err(Fault::of_http(head.status).missing_as_refused());
                }
                body
            }
        };
        loop {
            if let Some(&[is_compressed, ref length @ ..]) = self.unread.first_chunk::<PREFIX_BYTES>() {
                let length = u32::from_be_bytes(*length) as usize;
                if is_compressed != 0 || length as u64 > MAX_MESSAGE_BYTES {
                    return Err(Kind::Refused.because("the server's answer is not gRPC"));
                }
                if self.unread.len() >= PREFIX_BYTES + length {
                    self.unread.advance(PREFIX_BYTES);
                    return Ok(Some(self.unread.split_to(length).freeze()));
                }
            }
            let Some(piece) = wait_for(patience, self.context, async { Ok(body.data().await.transpose()?) })? else {
                let trailers = wait_for(patience, self.context, async { Ok(body.trailers().await?) })?;
                return check_status(&trailers.unwrap_or_default()).map(|()| None);
            };
            body.flow_control().release_capacity(piece.len())?;
            self.unread.extend_from_slice(&piece);
        }
    }
}

fn check_status(headers: &HeaderMap) -> Result<()> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let code = text("grpc-status").and_then(|code| code.parse().ok());
    let code = code.ok_or_else(|| Kind::Transient.because("the server's answer ended without a status"))?;
    let details = text("grpc-status-details-bin").and_then(|it| STANDARD_NO_PAD.decode(it.trim_end_matches('=')).ok());
    let details = details.and_then(|bytes| api::Status::decode(&*bytes).ok()).unwrap_or_default().details;
    Fault::check(Some(&api::Status {
        code,
        message: percent_decoded(text("grpc-message").unwrap_or_default()),
        details,
    }))
}
