//! Whom to trust and who we are, for both of the libraries that connect.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::{Error, Result, error};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::fault::{Fault, Kind};

#[derive(Default)]
pub struct Tls {
    /// In place of the system's authorities.
    pub authorities: Option<PathBuf>,
    /// A certificate chain and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
    /// The name that a gRPC server's certificate must have, in place of its host's.
    pub server_name: Option<String>,
}

impl Tls {
    pub fn for_grpc(&self) -> Result<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots()?);
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|cause| error!("cannot set up TLS: {cause}"))?.with_root_certificates(roots);
        let mut config = match &self.identity {
            None => builder.with_no_client_auth(),
            Some((chain, key)) => {
                let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| lacks(key, "private key"))?;
                let config = builder.with_client_auth_cert(certificates(chain)?, secret);
                config.map_err(|cause| error!("cannot use {} with {}: {cause}", key.display(), chain.display()))?
            }
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        Ok(config)
    }

    pub fn for_http(&self) -> Result<TlsConfig> {
        let convert = |all: Vec<CertificateDer>| -> Vec<_> {
            all.iter().map(|it| Certificate::from_der(it).to_owned()).collect()
        };
        let mut config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
        if let Some((chain, key)) = &self.identity {
            // Reports a key that does not fit, which the HTTP library would only find when it connects.
            self.for_grpc()?;
            let secret = PrivateKey::from_pem(&read(key)?).map_err(|_| lacks(key, "private key"))?;
            config = config.client_cert(Some(ClientCert::new_with_certs(&convert(certificates(chain)?), secret)));
        }
        Ok(config.root_certs(RootCerts::new_with_certs(&convert(self.roots()?))).build())
    }

    fn roots(&self) -> Result<Vec<CertificateDer<'static>>> {
        self.authorities.as_deref().map_or_else(|| Ok(rustls_native_certs::load_native_certs().certs), certificates)
    }
}

/// A certificate that was refused will be refused again.
pub fn fault_of_connection(cause: io::Error) -> Fault {
    match cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>()) {
        true => Kind::Refused.because(format_args!("TLS: {cause}")),
        false => Fault::of_reader(cause),
    }
}

#[expect(deprecated, reason = "the other provider takes minutes of C to build")]
fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| Error::io("read", path, &cause))
}

fn lacks(path: &Path, what: &str) -> Error {
    error!("{} holds no {what}", path.display()).with_hint("it must be in PEM form, and not encrypted")
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(path)?).collect();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| lacks(path, "certificate"))
}
