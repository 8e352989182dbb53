//! Reaching a server: TLS, proxies and credentials.

mod agent;
mod credentials;
mod helper;
mod netrc;
mod tls;

pub use agent::agent;
pub use credentials::{Credentials, basic_authorization, secret_header};
pub use tls::{Tls, is_tls_failure};

pub const USER_AGENT: &str = concat!("braze/", env!("CARGO_PKG_VERSION"));
