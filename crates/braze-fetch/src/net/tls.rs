//! Whom to trust and who we are, for every connection that braze makes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use braze_core::{Error, Result, error};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme, client};

#[derive(Default)]
pub struct Tls {
    /// In place of the system's authorities, which `SSL_CERT_FILE` and `SSL_CERT_DIR` can name.
    pub authorities: Option<PathBuf>,
    /// A certificate chain and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    pub fn client_config(&self) -> Result<ClientConfig> {
        #[expect(deprecated, reason = "the other provider takes minutes of C to build")]
        let provider = Arc::new(crypto::ring::default_provider());
        let trusted = match &self.authorities {
            Some(file) => OnceLock::from(Trusted::new(certificates(file)?)),
            None => OnceLock::new(),
        };
        let verifier = Arc::new(Verifier { trusted, algorithms: provider.signature_verification_algorithms });
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|cause| error!("cannot set up TLS: {cause}"))?;
        let builder = builder.dangerous().with_custom_certificate_verifier(verifier);
        let Some((chain, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let secret = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| lacks(key, "private key"))?;
        let config = builder.with_client_auth_cert(certificates(chain)?, secret);
        config.map_err(|cause| error!("cannot use {} with {}: {cause}", key.display(), chain.display()))
    }
}

/// A certificate that was refused will be refused again, unlike a connection that broke.
pub fn is_tls_failure(cause: &io::Error) -> bool {
    cause.get_ref().is_some_and(|inner| inner.is::<rustls::Error>())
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

#[derive(Debug)]
struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Trusted {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { certificates, roots }
    }
}

/// The usual checks, except that a server may also present a trusted certificate itself, as curl and Java allow.
/// `openssl req -x509` marks a self-signed one as an authority's, which the usual checks refuse from a server.
#[derive(Debug)]
struct Verifier {
    /// The system's are read at the first handshake, which most runs never make.
    trusted: OnceLock<Trusted>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let trusted = self.trusted.get_or_init(|| Trusted::new(rustls_native_certs::load_native_certs().certs));
        let is_trusted_itself = trusted.certificates.iter().any(|known| known == presented);
        let parsed = ParsedCertificate::try_from(presented)?;
        let algorithms = self.algorithms.all;
        match client::verify_server_cert_signed_by_trust_anchor(&parsed, &trusted.roots, intermediates, now, algorithms)
        {
            Err(refusal) if is_trusted_itself && only_lacks_a_chain(&refusal) => {}
            outcome => outcome?,
        }
        match client::verify_server_name(&parsed, name) {
            Err(refusal) if is_trusted_itself && lists_no_names(&refusal) && has_common_name(presented, name) => {}
            outcome => outcome?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// webpki comes to both of these only after it has checked the dates.
fn only_lacks_a_chain(refusal: &rustls::Error) -> bool {
    match refusal {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        rustls::Error::InvalidCertificate(CertificateError::Other(other)) => {
            matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
        }
        _ => false,
    }
}

fn lists_no_names(refusal: &rustls::Error) -> bool {
    let rustls::Error::InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. }) = refusal else {
        return false;
    };
    presented.is_empty()
}

/// Whether the subject has `CN=name`, which is all that `openssl req -x509` writes unless it is asked for more.
fn has_common_name(certificate: &CertificateDer, name: &ServerName) -> bool {
    const COMMON_NAME: &[u8] = &[0x06, 0x03, 0x55, 0x04, 0x03];
    const UTF8_STRING: u8 = 0x0c;
    let Ok(certificate) = webpki::EndEntityCert::try_from(certificate) else { return false };
    let name = name.to_str();
    let attribute = [COMMON_NAME, &[UTF8_STRING, name.len() as u8], name.as_bytes()].concat();
    certificate.subject().windows(attribute.len()).any(|window| window == attribute)
}
