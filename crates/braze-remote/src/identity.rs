//! The IDs by which servers tell that their requests and the build's events belong together.

use std::sync::OnceLock;

use braze_core::{Result, error};
use braze_options::{FlagValues, flag};
use uuid::Uuid;

use crate::api;

pub struct Identity {
    pub invocation: String,
    /// Several invocations may share it.
    pub build: String,
}

impl Identity {
    /// The same for the whole process.
    pub fn of(flags: &FlagValues) -> Result<&'static Self> {
        static IDENTITY: OnceLock<Identity> = OnceLock::new();
        let named = flags[flag::INVOCATION_ID].clone().or_else(|| std::env::var("BAZEL_INTERNAL_INVOCATION_ID").ok());
        if let Some(text) = named.as_ref().filter(|text| Uuid::try_parse(text).is_err()) {
            let error = error!("'{text}' is not a UUID").with_hint("uuidgen makes one");
            return Err(flags.blame(flag::INVOCATION_ID, error));
        }
        let or_random = |given: Option<String>| given.unwrap_or_else(|| Uuid::new_v4().to_string());
        Ok(IDENTITY.get_or_init(|| Self {
            invocation: or_random(named),
            build: or_random(flags[flag::BUILD_REQUEST_ID].clone()),
        }))
    }

    /// What every request says of its sender.
    pub(crate) fn metadata(&self) -> api::RequestMetadata {
        api::RequestMetadata {
            tool_details: Some(api::Property { name: "braze".into(), value: env!("CARGO_PKG_VERSION").into() }),
            tool_invocation_id: self.invocation.clone(),
            correlated_invocations_id: self.build.clone(),
            ..Default::default()
        }
    }
}
