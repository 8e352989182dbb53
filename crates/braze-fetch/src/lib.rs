//! Downloads, archives, patches and the repository cache. Nothing here knows Starlark.

pub mod archive;
mod cache;
mod checksum;
mod download;
mod http;
mod netrc;
pub mod patch;
mod rewrite;
mod url;

pub use checksum::Checksum;
pub use download::{Downloader, Failure, FailureKind, NOT_TRIED, Options, Request, Variables};
pub use http::{basic_authorization, netrc_authorization};
pub use rewrite::Rewriter;
pub use url::{file_name as url_file_name, local_path};
