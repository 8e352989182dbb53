//! The HTTP client. ureq's own connectors cannot take our TLS set-up, and ask a proxy for a tunnel even to port 80.

use std::io::{Read, Write};
use std::sync::Arc;

use braze_core::Result;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::config::{Config, ConfigBuilder};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectProxyConnector, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, TcpConnector,
    Transport, TransportAdapter,
};
use ureq::{Agent, Error};

use super::{Tls, USER_AGENT};

/// A client that hands back every answer, redirects included, and uses a proxy only when a request names one.
pub fn agent(config: ConfigBuilder<AgentScope>, tls: &Tls) -> Result<Agent> {
    let config = config.http_status_as_error(false).max_redirects(0).proxy(None).user_agent(USER_AGENT).build();
    let connector = ForwardingProxy { direct: config.clone() }
        .chain(ConnectProxyConnector::default())
        .chain(TcpConnector::default())
        .chain(TlsConnector(Arc::new(tls.client_config()?)));
    Ok(Agent::with_parts(config, connector, DefaultResolver::default()))
}

/// Connects to the proxy of a plain `http` request, which the proxy is to forward (RFC 9112, section 3.2.2).
#[derive(Debug)]
struct ForwardingProxy {
    direct: Config,
}

impl Connector for ForwardingProxy {
    type Out = AbsoluteForm;

    fn connect(&self, details: &ConnectionDetails, _: Option<()>) -> Result<Option<Self::Out>, Error> {
        let (Some(proxy), Some(authority)) = (details.config.proxy(), details.uri.authority()) else { return Ok(None) };
        if details.needs_tls() {
            return Ok(None);
        }
        let to_proxy = (details.run_connector)(&ConnectionDetails {
            uri: proxy.uri(),
            addrs: details.resolver.resolve(proxy.uri(), &self.direct, details.timeout)?,
            config: &self.direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        })?;
        Ok(Some(AbsoluteForm { to_proxy, origin: format!("http://{authority}") }))
    }
}

/// Turns `GET /path` into `GET http://host/path`.
#[derive(Debug)]
struct AbsoluteForm {
    to_proxy: Box<dyn Transport>,
    origin: String,
}

impl Transport for AbsoluteForm {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.to_proxy.buffers()
    }

    fn transmit_output(&mut self, mut amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let output = self.to_proxy.buffers().output();
        if let Some(rest) = output[..amount].strip_prefix(b"GET ") {
            let request = [b"GET ", self.origin.as_bytes(), rest].concat();
            amount = request.len();
            let room = output.get_mut(..amount).ok_or_else(|| Error::BadUri("the request is too long".to_owned()))?;
            room.copy_from_slice(&request);
        }
        self.to_proxy.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.to_proxy.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.to_proxy.is_open()
    }
}

#[derive(Debug)]
struct TlsConnector(Arc<ClientConfig>);

impl<In: Transport> Connector<In> for TlsConnector {
    type Out = Either<In, Encrypted>;

    fn connect(&self, details: &ConnectionDetails, plain: Option<In>) -> Result<Option<Self::Out>, Error> {
        let plain = match plain {
            Some(plain) if details.needs_tls() => plain,
            other => return Ok(other.map(Either::A)),
        };
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(|cause| Error::BadUri(cause.to_string()))?;
        let mut connection = ClientConnection::new(self.0.clone(), name).map_err(std::io::Error::other)?;
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        connection.complete_io(&mut socket)?;
        let buffers = LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size());
        Ok(Some(Either::B(Encrypted { stream: Box::new(StreamOwned::new(connection, socket)), buffers })))
    }
}

struct Encrypted {
    stream: Box<StreamOwned<ClientConnection, TransportAdapter>>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Encrypted")
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
