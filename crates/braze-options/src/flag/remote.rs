//! Shared caches and remote execution.

use std::time::Duration;

use crate::Commands;
use crate::table::define::*;
use crate::types::*;

implemented! {
    for Commands::EVERY, Anywhere {
        /// A PROGRAM, or HOST=PROGRAM, that gives the headers for downloads and remote servers
        CREDENTIAL_HELPER: Vec<String> = list("credential_helper").formerly(&["experimental_credential_helper"]);
        /// How long a helper's answer is used
        CREDENTIAL_HELPER_CACHE_DURATION: Duration = text("credential_helper_cache_duration")
            .default("30m")
            .formerly(&["experimental_credential_helper_cache_duration"]);
        /// How long a helper may take
        CREDENTIAL_HELPER_TIMEOUT: Duration =
            text("credential_helper_timeout").default("10s").formerly(&["experimental_credential_helper_timeout"]);
        /// The folder in which output bases share what they have unpacked; empty for none
        REPO_CONTENTS_CACHE: Option<String> = text("repo_contents_cache").formerly(&["repository_contents_cache"]);
        /// Removes from it what was not used for this long
        REPO_CONTENTS_CACHE_GC_MAX_AGE: Duration = text("repo_contents_cache_gc_max_age").default("14d");
    }

    for Commands::EVERY, Execution {
        /// A folder in which builds share their results
        DISK_CACHE: Option<String> = text("disk_cache");
        /// Removes entries of the disk cache that were not used for this long, such as 14d
        EXPERIMENTAL_DISK_CACHE_GC_MAX_AGE: Option<Duration> = text("experimental_disk_cache_gc_max_age");
        /// Keeps the disk cache below this size, such as 20G
        EXPERIMENTAL_DISK_CACHE_GC_MAX_SIZE: Option<Bytes> = text("experimental_disk_cache_gc_max_size");
        /// The size in bytes below which contents are not compressed
        EXPERIMENTAL_REMOTE_CACHE_COMPRESSION_THRESHOLD: i32 =
            int("experimental_remote_cache_compression_threshold", "100");
        /// Takes results from the remote cache
        REMOTE_ACCEPT_CACHED: bool = on("remote_accept_cached");
        /// The http(s):// or grpc(s):// address of a shared cache
        REMOTE_CACHE: Option<String> = text("remote_cache").formerly(&["remote_http_cache"]);
        /// Uploads results while the next actions run
        REMOTE_CACHE_ASYNC: bool = on("remote_cache_async").formerly(&["experimental_remote_cache_async"]);
        /// Compresses contents with zstd on their way to and from a gRPC server
        REMOTE_CACHE_COMPRESSION: bool =
            off("remote_cache_compression").formerly(&["experimental_remote_cache_compression"]);
        /// A NAME=VALUE header for the remote cache alone
        REMOTE_CACHE_HEADER: Vec<String> = list("remote_cache_header");
        /// A property for actions that have none
        REMOTE_DEFAULT_EXEC_PROPERTIES: Vec<Assignment> = list("remote_default_exec_properties");
        /// Which remote outputs come to this machine
        REMOTE_DOWNLOAD_OUTPUTS: Downloads =
            text("remote_download_outputs").default("all").formerly(&["experimental_remote_download_outputs"]);
        /// Also downloads the outputs whose paths match
        REMOTE_DOWNLOAD_REGEX: Vec<WholePattern> =
            list("remote_download_regex").formerly(&["experimental_remote_download_regex"]);
        /// A NAME=VALUE header for the executor alone
        REMOTE_EXEC_HEADER: Vec<String> = list("remote_exec_header");
        /// The priority of remote actions, in the server's terms
        REMOTE_EXECUTION_PRIORITY: i32 = int("remote_execution_priority", "0");
        /// The grpc(s):// address of a server that runs actions
        REMOTE_EXECUTOR: Option<String> = text("remote_executor");
        /// A NAME=VALUE header for the remote cache and the executor
        REMOTE_HEADER: Vec<String> = list("remote_header");
        /// The instance on a gRPC server
        REMOTE_INSTANCE_NAME: Option<String> = text("remote_instance_name");
        /// Runs actions here when the executor fails
        REMOTE_LOCAL_FALLBACK: bool = off("remote_local_fallback");
        /// Reaches gRPC servers through unix:PATH
        REMOTE_PROXY: Option<String> = text("remote_proxy").formerly(&["remote_cache_proxy"]);
        /// The priority of cached results, in the server's terms
        REMOTE_RESULT_CACHE_PRIORITY: i32 = int("remote_result_cache_priority", "0");
        /// How often a failed request is repeated
        REMOTE_RETRIES: i32 = int("remote_retries", "5").formerly(&["experimental_remote_retry_max_attempts"]);
        /// The longest pause between two tries
        REMOTE_RETRY_MAX_DELAY: Duration = text("remote_retry_max_delay").default("5s");
        /// How long a server may be silent
        REMOTE_TIMEOUT: Duration = text("remote_timeout").default("60s");
        /// Adds what ran here to the remote cache
        REMOTE_UPLOAD_LOCAL_RESULTS: bool = on("remote_upload_local_results");
        /// The name that a gRPC server's certificate must have
        TLS_AUTHORITY_OVERRIDE: Option<String> = text("tls_authority_override");
        /// A PEM file of the authorities that vouch for remote servers
        TLS_CERTIFICATE: Option<String> = text("tls_certificate");
        /// A PEM file of this client's certificate
        TLS_CLIENT_CERTIFICATE: Option<String> = text("tls_client_certificate");
        /// A PEM file of that certificate's key
        TLS_CLIENT_KEY: Option<String> = text("tls_client_key");
    }
}
