//! The flags of caches and remote execution, checked before the build starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use braze_core::{Result, bail, error, report};
use braze_options::{Command, FlagValues, Invocation};
use http::HeaderMap;
use regex::Regex;

use crate::credentials::{self, Helper};
use crate::endpoint::{Endpoint, socket_path};
use crate::tls::Tls;

#[derive(Clone)]
pub struct DiskOptions {
    pub folder: PathBuf,
    pub max_bytes: Option<u64>,
    pub max_age: Option<Duration>,
}

/// Which outputs of a cached or remote action come to this machine, beyond those that are needed here.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Downloads {
    #[default]
    All,
    TopLevel,
    Minimal,
}

#[derive(Default)]
pub struct Options {
    pub workspace: PathBuf,
    pub disk: Option<DiskOptions>,
    pub cache: Option<Endpoint>,
    pub executor: Option<Endpoint>,
    pub instance: String,
    pub tls: Tls,
    pub cache_headers: HeaderMap,
    pub executor_headers: HeaderMap,
    pub helpers: Vec<Helper>,
    pub helper_timeout: Duration,
    pub credentials_last: Duration,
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
    pub downloads: Downloads,
    pub also_download: Vec<Regex>,
}

impl Options {
    /// `None` when the flags name no cache and no server.
    pub fn of(invocation: &Invocation) -> Result<Option<Self>> {
        let (flags, workspace) = (&invocation.flags, &invocation.workspace_root);
        let given = |name| flags.text(name).filter(|text| !text.is_empty());
        let path = |name| given(name).map(|text| resolve(text, workspace));
        let endpoint = |name| given(name).map(|text| endpoint(name, text, given("remote_proxy"))).transpose();
        let is_in_reach = |endpoint: &Endpoint| {
            let is_cut_off = flags.bool("offline") && !endpoint.is_on_this_machine();
            if is_cut_off {
                report::warning(format_args!("Not using {endpoint}, because of --offline"));
            }
            !is_cut_off
        };
        let executor = endpoint("remote_executor")?.filter(is_in_reach);
        let cache = endpoint("remote_cache")?.filter(is_in_reach);
        if executor.is_none() && cache.is_none() && given("disk_cache").is_none() {
            return Ok(None);
        }
        if executor.is_some() && executor.iter().chain(&cache).any(|endpoint| !endpoint.is_grpc) {
            return Err(error!("remote execution needs gRPC, for its cache too")
                .with_hint("start --remote_executor and --remote_cache with grpc:// or grpcs://"));
        }
        let identity = match (path("tls_client_certificate"), path("tls_client_key")) {
            (Some(chain), Some(key)) => Some((chain, key)),
            (None, None) => None,
            _ => bail!("--tls_client_certificate and --tls_client_key must be given together"),
        };
        let (max_bytes, max_age) = (
            size(flags, "experimental_disk_cache_gc_max_size")?,
            duration(flags, "experimental_disk_cache_gc_max_age")?,
        );
        let number = |name| i32::try_from(flags.int(name)).map_err(|_| error!("--{name} is out of range"));
        let property = |pair: &String| pair.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        let pattern = |text: &String| {
            Regex::new(&format!("^(?:{text})$"))
                .map_err(|cause| error!("While parsing option --remote_download_regex: {cause}"))
        };
        Ok(Some(Self {
            workspace: workspace.clone(),
            disk: path("disk_cache").map(|folder| DiskOptions {
                folder,
                max_bytes: Some(max_bytes).filter(|limit| *limit > 0),
                max_age: Some(max_age).filter(|limit| !limit.is_zero()),
            }),
            cache: cache.or_else(|| executor.clone()),
            executor,
            instance: given("remote_instance_name").unwrap_or_default().to_owned(),
            tls: Tls {
                authorities: path("tls_certificate"),
                identity,
                server_name: given("tls_authority_override").map(str::to_owned),
            },
            cache_headers: headers(flags, "remote_cache_header")?,
            executor_headers: headers(flags, "remote_exec_header")?,
            helpers: flags.list("credential_helper").iter().map(|text| helper(text, workspace)).collect(),
            helper_timeout: duration(flags, "credential_helper_timeout")?,
            credentials_last: duration(flags, "credential_helper_cache_duration")?,
            default_properties: flags.list("remote_default_exec_properties").iter().filter_map(property).collect(),
            execution_priority: number("remote_execution_priority")?,
            cache_priority: number("remote_result_cache_priority")?,
            timeout: Some(duration(flags, "remote_timeout")?).filter(|it| !it.is_zero()).unwrap_or(Duration::MAX),
            retries: number("remote_retries")?.max(0).unsigned_abs(),
            longest_pause: duration(flags, "remote_retry_max_delay")?,
            accept_cached: flags.bool("remote_accept_cached"),
            upload_local_results: flags.bool("remote_upload_local_results"),
            local_fallback: flags.bool("remote_local_fallback"),
            also_download: flags.list("remote_download_regex").iter().map(pattern).collect::<Result<_>>()?,
            downloads: match flags.text("remote_download_outputs") {
                // Other commands go on to use what they have built.
                Some("minimal") if matches!(invocation.command, Command::Build | Command::Test) => Downloads::Minimal,
                Some("minimal" | "toplevel") => Downloads::TopLevel,
                _ => Downloads::All,
            },
        }))
    }
}

fn endpoint(flag: &str, text: &str, proxy: Option<&str>) -> Result<Endpoint> {
    let mut endpoint = Endpoint::parse(flag, text)?;
    if let Some(proxy) = proxy {
        let socket = socket_path(proxy).filter(|_| endpoint.is_grpc);
        endpoint.socket = Some(socket.ok_or_else(|| error!("--remote_proxy must be unix:PATH, and serves only gRPC"))?);
    }
    Ok(endpoint)
}

/// As in Bazel, a relative path starts at the workspace's root.
fn resolve(text: &str, workspace: &Path) -> PathBuf {
    match (text.strip_prefix("~/"), std::env::var_os("HOME")) {
        (Some(rest), Some(home)) => Path::new(&home).join(rest),
        _ => workspace.join(text.strip_prefix("%workspace%/").unwrap_or(text)),
    }
}

fn helper(text: &str, workspace: &Path) -> Helper {
    let (scope, program) = text.split_once('=').unwrap_or(("", text));
    let program = if program.contains('/') { resolve(program, workspace) } else { program.into() };
    Helper { scope: scope.to_ascii_lowercase(), program }
}

/// Those of `--remote_header`, then those of `own`.
fn headers(flags: &FlagValues, own: &str) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for flag in ["remote_header", own] {
        for text in flags.list(flag) {
            let parsed = text.split_once('=').and_then(|(name, value)| credentials::header(name, value));
            let invalid = || error!("a --{flag} is not NAME=VALUE, or has characters that a header cannot hold");
            let (name, value) = parsed.ok_or_else(invalid)?;
            headers.append(name, value);
        }
    }
    Ok(headers)
}

/// A whole number and one of `units`.
fn quantity(flags: &FlagValues, name: &str, units: &[(&str, u64)], example: &str) -> Result<u64> {
    let text = flags.text(name).unwrap_or("0");
    let (digits, unit) = text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len()));
    let scale = units.iter().find(|(known, _)| known.eq_ignore_ascii_case(unit)).map(|(_, scale)| *scale);
    let value = scale.and_then(|scale| digits.parse::<u64>().ok()?.checked_mul(scale));
    value.ok_or_else(|| {
        error!("While parsing option --{name}={text}: it is not a whole number and a unit, such as {example}")
    })
}

fn duration(flags: &FlagValues, name: &str) -> Result<Duration> {
    let units = [("ms", 1), ("", 1000), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
    quantity(flags, name, &units, "90s").map(Duration::from_millis)
}

fn size(flags: &FlagValues, name: &str) -> Result<u64> {
    quantity(flags, name, &[("", 1), ("K", 1 << 10), ("M", 1 << 20), ("G", 1 << 30), ("T", 1 << 40)], "20G")
}
