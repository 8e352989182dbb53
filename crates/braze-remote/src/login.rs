//! The headers that go with every request to one server.

use braze_fetch::Url;
use http::HeaderMap;

use crate::endpoint::Endpoint;
use crate::fault::{Context, Fault, Kind, Result};

pub struct Login {
    url: Url,
    /// From flags.
    given: HeaderMap,
}

impl Login {
    pub fn new(endpoint: &Endpoint, given: &HeaderMap) -> Self {
        Self { url: endpoint.login_url.clone(), given: given.clone() }
    }

    pub fn headers(&self, context: &Context) -> Result<HeaderMap> {
        let mut headers = self.given.clone();
        let added = context.options.credentials.add_to(&mut headers, &self.url);
        context.go_on()?;
        added.map(|()| headers).map_err(|error| Kind::Refused.because(error))
    }

    /// Forgets credentials that the server no longer takes.
    pub fn note(&self, context: &Context, fault: &Fault) {
        if fault.kind == Kind::Unauthenticated {
            context.options.credentials.forget(&self.url);
        }
    }
}
