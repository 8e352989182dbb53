//! Downloads, archives, patches and the repository cache, and the ways of reaching a server that remote caches share
//! with them. Nothing here knows Starlark.

pub mod archive;
mod checksum;
mod compression;
mod download;
pub mod net;
pub mod patch;
mod url;

pub use checksum::Checksum;
pub use download::{Downloader, Failure, FailureKind, Options, Patience, Request, Rewriter, on_fetch};
pub use net::basic_authorization;
pub use url::{Url, file_name as url_file_name, local_path, percent_decoded, without_login};
