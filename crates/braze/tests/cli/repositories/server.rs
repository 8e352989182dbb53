//! A file server on loopback that remembers its requests, and misbehaves when a path asks it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// With `keys`, a folder that holds `cert.pem` and `key.pem`, it speaks HTTPS.
    pub fn start(root: PathBuf, keys: Option<&Path>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http{}://{}", if keys.is_some() { "s" } else { "" }, listener.local_addr().unwrap());
        let (requests, tls) = (Arc::new(Mutex::new(Vec::new())), keys.map(tls_config));
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                match &tls {
                    Some(tls) => {
                        let connection = rustls::ServerConnection::new(tls.clone()).unwrap();
                        answer(rustls::StreamOwned::new(connection, stream), &root, &log);
                    }
                    None => answer(stream, &root, &log),
                }
            }
        });
        Self { url, requests }
    }

    /// The target of each request since the last call, followed by its `Authorization` if it had one.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn tls_config(keys: &Path) -> Arc<rustls::ServerConfig> {
    let certificate = CertificateDer::from_pem_file(keys.join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(keys.join("key.pem")).unwrap();
    #[expect(deprecated, reason = "it is the provider that braze is built with")]
    let builder = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap())
}

/// `/moved/X` redirects to `/X`, `/cut/X` sends half of it, `/stall/X` does so and waits, and `/busy/X` fails the first time.
/// As a proxy, it answers for any host.
fn answer(mut stream: impl Read + Write, root: &Path, log: &Mutex<Vec<String>>) {
    let head: Vec<String> =
        BufReader::new(&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let login = head.iter().find_map(|line| line.strip_prefix("authorization:")).unwrap_or_default();
    let is_first = !log.lock().unwrap().iter().any(|earlier| earlier == target);
    log.lock().unwrap().push(format!("{target}{login}"));
    let url = braze_fetch::Url::parse(target);
    let target = url.as_ref().map_or(target, |url| url.path());
    let (mode, path) = match target[1..].split_once('/') {
        Some((mode @ ("moved" | "cut" | "stall" | "busy"), path)) => (mode, path),
        _ => ("", &target[1..]),
    };
    let (status, body) = match (mode, std::fs::read(root.join(path))) {
        ("moved", _) => (format!("302 Found\r\nLocation: /{path}"), Vec::new()),
        ("busy", _) if is_first => ("503 Service Unavailable".to_owned(), Vec::new()),
        (_, Ok(contents)) => ("200 OK".to_owned(), contents),
        (_, Err(_)) => ("404 Not Found".to_owned(), Vec::new()),
    };
    let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    let sent = if matches!(mode, "cut" | "stall") { &body[..body.len() / 2] } else { &body };
    _ = stream.write_all(&[head.as_bytes(), sent].concat()).and_then(|()| stream.flush());
    if mode == "stall" {
        std::mem::forget(stream);
    }
}
