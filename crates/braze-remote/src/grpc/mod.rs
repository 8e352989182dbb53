//! A server of the Remote Execution API v2.

mod channel;
mod execution;
mod storage;

use std::sync::Once;

use braze_core::report;
use parking_lot::Mutex;

pub use self::channel::{Call, Channel};
use crate::api;
use crate::endpoint::Endpoint;
use crate::fault::{Context, Kind, Result};
use crate::options::Options;

/// The path of a method of the API.
macro_rules! method {
    ($name:literal) => {
        concat!("build.bazel.remote.execution.v2.", $name)
    };
}
use method;

/// gRPC's usual limit on a message is 4 MiB.
const BATCH_BYTES: u64 = 3 << 20;

pub struct Server {
    channel: Channel,
    abilities: Mutex<Option<Abilities>>,
}

#[derive(Clone, Copy)]
struct Abilities {
    batch_bytes: u64,
    takes_results: bool,
    executes: bool,
    /// The size from which contents are compressed; `None` if none are.
    compress_from: Option<u64>,
    takes_compressed_batches: bool,
}

impl Server {
    pub fn new(endpoint: &Endpoint, options: &Options) -> braze_core::Result<Self> {
        Ok(Self { channel: Channel::new(endpoint, options)?, abilities: Mutex::default() })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.channel.endpoint
    }

    fn abilities(&self, context: &Context) -> Result<Abilities> {
        if let Some(known) = *self.abilities.lock() {
            return Ok(known);
        }
        let abilities = self.ask_for_abilities(context)?;
        Ok(*self.abilities.lock().insert(abilities))
    }

    fn ask_for_abilities(&self, context: &Context) -> Result<Abilities> {
        let request = api::GetCapabilitiesRequest { instance_name: context.options.instance.clone() };
        let offer: api::ServerCapabilities =
            self.channel.ask(context, method!("Capabilities/GetCapabilities"), &request)?;
        let (low, high) = (offer.low_api_version.unwrap_or_default(), offer.high_api_version);
        if low.major > 2 || high.is_some_and(|high| high.major < 2) {
            return Err(Kind::Refused.because("it does not speak version 2 of the Remote Execution API"));
        }
        let cache = offer.cache_capabilities.unwrap_or_default();
        if !cache.digest_functions.is_empty() && !cache.digest_functions.contains(&api::SHA256) {
            return Err(Kind::Refused.because("it does not take SHA-256 digests"));
        }
        let limit = u64::try_from(cache.max_batch_total_size_bytes).ok().filter(|limit| *limit > 0);
        let has_zstd = cache.supported_compressors.contains(&api::ZSTD);
        if context.options.compress_from.is_some() && !has_zstd {
            static WARNING: Once = Once::new();
            let endpoint = self.endpoint();
            WARNING.call_once(|| {
                report::warning(format_args!("{endpoint} does not offer zstd, so nothing is compressed"))
            });
        }
        Ok(Abilities {
            compress_from: context.options.compress_from.filter(|_| has_zstd),
            takes_compressed_batches: cache.supported_batch_update_compressors.contains(&api::ZSTD),
            batch_bytes: limit.map_or(BATCH_BYTES, |limit| limit.min(BATCH_BYTES)),
            takes_results: cache.action_cache_update_capabilities.is_none_or(|update| update.update_enabled),
            executes: offer.execution_capabilities.is_some_and(|execution| execution.exec_enabled),
        })
    }
}

fn policy(priority: i32) -> Option<api::Policy> {
    (priority != 0).then_some(api::Policy { priority })
}
