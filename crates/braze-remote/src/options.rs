//! The flags of caches and remote execution, checked before the build starts.

use std::collections::BTreeMap;
use std::time::Duration;

use braze_core::{Result, bail, error, report};
use braze_fetch::net::{self, Credentials, Tls};
use braze_options::stage::Execution;
use braze_options::{Command, Downloads, FlagValues, Handle, Invocation, WholePattern, flag};
use http::HeaderMap;

use crate::disk::Disk;
use crate::endpoint::{Endpoint, socket_path};

#[derive(Default)]
pub struct Options {
    pub disk: Option<Disk>,
    pub cache: Option<Endpoint>,
    pub executor: Option<Endpoint>,
    pub instance: String,
    pub tls: Tls,
    /// The name that a gRPC server's certificate must have, in place of its host's.
    pub tls_server_name: Option<String>,
    pub credentials: Credentials,
    /// For an action whose platform has none.
    pub default_properties: BTreeMap<String, String>,
    pub execution_priority: i32,
    pub cache_priority: i32,
    /// The longest that a server may be silent.
    pub timeout: Duration,
    pub retries: u32,
    pub longest_pause: Duration,
    pub accept_cached: bool,
    pub upload_local_results: bool,
    pub local_fallback: bool,
    pub uploads_in_background: bool,
    /// The size from which contents are compressed; `None` if none are.
    pub compress_from: Option<u64>,
    /// What `bytestream://` addresses start with; `None` without a gRPC cache.
    pub address_prefix: Option<String>,
    pub downloads: Downloads,
    pub also_download: Vec<WholePattern>,
}

impl Options {
    /// `None` when the flags name no cache and no server.
    pub fn of(invocation: &Invocation) -> Result<Option<Self>> {
        let flags = &invocation.flags;
        let path = |handle| invocation.workspace_path_flag(handle);
        let is_in_reach = |endpoint: &Endpoint| is_in_reach(endpoint, flags);
        let executor = endpoint(flags, flag::REMOTE_EXECUTOR)?.filter(is_in_reach);
        let cache = endpoint(flags, flag::REMOTE_CACHE)?.filter(is_in_reach);
        if executor.is_none() && cache.is_none() && flags[flag::DISK_CACHE].is_none() {
            return Ok(None);
        }
        if executor.is_some() && executor.iter().chain(&cache).any(|endpoint| !endpoint.is_grpc) {
            return Err(error!("remote execution needs gRPC, for its cache too")
                .with_hint("start --remote_executor and --remote_cache with grpc:// or grpcs://"));
        }
        let max_bytes = flags[flag::EXPERIMENTAL_DISK_CACHE_GC_MAX_SIZE].map(|size| size.0);
        let max_age = flags[flag::EXPERIMENTAL_DISK_CACHE_GC_MAX_AGE];
        let cache_headers = headers(flags, &[flag::REMOTE_HEADER, flag::REMOTE_CACHE_HEADER])?;
        let executor_headers = headers(flags, &[flag::REMOTE_HEADER, flag::REMOTE_EXEC_HEADER])?;
        let cache = cache.or_else(|| executor.clone());
        let instance = flags[flag::REMOTE_INSTANCE_NAME].clone().unwrap_or_default();
        let address_prefix = cache.as_ref().filter(|cache| cache.is_grpc).map(|cache| {
            let usual = format!("{}/{instance}", cache.url().split_once("://").unwrap_or_default().1);
            flags[flag::REMOTE_BYTESTREAM_URI_PREFIX].clone().unwrap_or(usual).trim_end_matches('/').to_owned()
        });
        let threshold = flags[flag::EXPERIMENTAL_REMOTE_CACHE_COMPRESSION_THRESHOLD].max(0).unsigned_abs().into();
        let properties = flags[flag::REMOTE_DEFAULT_EXEC_PROPERTIES].iter().cloned();
        Ok(Some(Self {
            disk: path(flag::DISK_CACHE).map(|folder| Disk {
                folder,
                max_bytes: max_bytes.filter(|limit| *limit > 0),
                max_age: max_age.filter(|limit| !limit.is_zero()),
            }),
            cache: cache.map(|cache| cache.with_headers(cache_headers)),
            executor: executor.map(|executor| executor.with_headers(executor_headers)),
            instance,
            address_prefix,
            uploads_in_background: flags[flag::REMOTE_CACHE_ASYNC],
            compress_from: flags[flag::REMOTE_CACHE_COMPRESSION].then_some(threshold),
            default_properties: properties.map(|property| (property.name, property.value)).collect(),
            execution_priority: flags[flag::REMOTE_EXECUTION_PRIORITY],
            cache_priority: flags[flag::REMOTE_RESULT_CACHE_PRIORITY],
            timeout: Some(flags[flag::REMOTE_TIMEOUT]).filter(|it| !it.is_zero()).unwrap_or(Duration::MAX),
            retries: flags[flag::REMOTE_RETRIES].max(0).unsigned_abs(),
            accept_cached: flags[flag::REMOTE_ACCEPT_CACHED],
            upload_local_results: flags[flag::REMOTE_UPLOAD_LOCAL_RESULTS],
            local_fallback: flags[flag::REMOTE_LOCAL_FALLBACK],
            also_download: flags[flag::REMOTE_DOWNLOAD_REGEX].clone(),
            downloads: match flags[flag::REMOTE_DOWNLOAD_OUTPUTS] {
                // Other commands go on to use what they have built.
                Downloads::Minimal
                    if !matches!(invocation.command, Command::Build | Command::Test)
                        || flags[flag::COLLECT_CODE_COVERAGE] =>
                {
                    Downloads::TopLevel
                }
                asked => asked,
            },
            ..Self::of_connections(invocation)?
        }))
    }

    /// Only those that any server needs.
    pub fn of_connections(invocation: &Invocation) -> Result<Self> {
        let path = |handle| invocation.workspace_path_flag(handle);
        let identity = match (path(flag::TLS_CLIENT_CERTIFICATE), path(flag::TLS_CLIENT_KEY)) {
            (Some(chain), Some(key)) => Some((chain, key)),
            (None, None) => None,
            _ => bail!("--tls_client_certificate and --tls_client_key must be given together"),
        };
        Ok(Self {
            tls: Tls { authorities: path(flag::TLS_CERTIFICATE), identity },
            tls_server_name: invocation.flags[flag::TLS_AUTHORITY_OVERRIDE].clone(),
            credentials: Credentials::of(invocation, |name| std::env::var(name).ok()),
            longest_pause: invocation.flags[flag::REMOTE_RETRY_MAX_DELAY],
            ..Self::default()
        })
    }
}

/// Warns of a server that `--offline` cuts off.
pub fn is_in_reach(endpoint: &Endpoint, flags: &FlagValues) -> bool {
    let is_cut_off = flags[flag::OFFLINE] && !endpoint.is_on_this_machine();
    if is_cut_off {
        report::warning(format_args!("Not using {endpoint}, because of --offline"));
    }
    !is_cut_off
}

fn endpoint(flags: &FlagValues, handle: Handle<Option<String>, Execution>) -> Result<Option<Endpoint>> {
    let Some(text) = &flags[handle] else { return Ok(None) };
    let mut endpoint = Endpoint::parse(handle.name(), text)?;
    if let Some(proxy) = &flags[flag::REMOTE_PROXY] {
        let socket = socket_path(proxy).filter(|_| endpoint.is_grpc);
        endpoint.socket = Some(socket.ok_or_else(|| error!("--remote_proxy must be unix:PATH, and serves only gRPC"))?);
    }
    Ok(Some(endpoint))
}

pub fn headers(flags: &FlagValues, handles: &[Handle<Vec<String>, Execution>]) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for &handle in handles {
        for text in &flags[handle] {
            let parsed = text.split_once('=').and_then(|(name, value)| net::secret_header(name, value));
            let invalid =
                || error!("a --{} is not NAME=VALUE, or has characters that a header cannot hold", handle.name());
            let (name, value) = parsed.ok_or_else(invalid)?;
            headers.append(name, value);
        }
    }
    Ok(headers)
}
