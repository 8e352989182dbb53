//! Shared caches and remote execution.

use super::define::*;
use crate::{Commands, Stage};

pub const GROUPS: &[Group] = &[Group {
    commands: Commands::EVERY,
    stage: Stage::Execution,
    flags: &[
        list("credential_helper")
            .formerly(&["experimental_credential_helper"])
            .does("[HOST=]PROGRAM that gives the headers for a remote cache or executor"),
        text("credential_helper_cache_duration")
            .default("30m")
            .formerly(&["experimental_credential_helper_cache_duration"])
            .does("How long a helper's answer is used"),
        text("credential_helper_timeout")
            .default("10s")
            .formerly(&["experimental_credential_helper_timeout"])
            .does("How long a helper may take"),
        text("disk_cache").does("A folder in which builds share their results"),
        text("experimental_disk_cache_gc_max_age")
            .does("Removes entries of the disk cache that were not used for this long, such as 14d"),
        text("experimental_disk_cache_gc_max_size").does("Keeps the disk cache below this size, such as 20G"),
        text("google_credentials").formerly(&["auth_credentials"]).skipped(),
        off("google_default_credentials").formerly(&["auth_enabled"]).skipped(),
        on("remote_accept_cached").does("Takes results from the remote cache"),
        text("remote_cache")
            .formerly(&["remote_http_cache"])
            .does("The http(s):// or grpc(s):// address of a shared cache"),
        list("remote_cache_header").does("A NAME=VALUE header for the remote cache alone"),
        pairs("remote_default_exec_properties").does("A property for actions that have none"),
        choice("remote_download_outputs", &["all", "toplevel", "minimal"])
            .formerly(&["experimental_remote_download_outputs"])
            .does("Which remote outputs come to this machine"),
        list("remote_download_regex")
            .formerly(&["experimental_remote_download_regex"])
            .does("Also downloads the outputs whose paths match"),
        list("remote_exec_header").does("A NAME=VALUE header for the executor alone"),
        int("remote_execution_priority", "0").does("The priority of remote actions, in the server's terms"),
        text("remote_executor").does("The grpc(s):// address of a server that runs actions"),
        list("remote_header").does("A NAME=VALUE header for the remote cache and the executor"),
        text("remote_instance_name").does("The instance on a gRPC server"),
        off("remote_local_fallback").does("Runs actions here when the executor fails"),
        text("remote_proxy").formerly(&["remote_cache_proxy"]).does("Reaches gRPC servers through unix:PATH"),
        int("remote_result_cache_priority", "0").does("The priority of cached results, in the server's terms"),
        int("remote_retries", "5")
            .formerly(&["experimental_remote_retry_max_attempts"])
            .does("How often a failed request is repeated"),
        text("remote_retry_max_delay").default("5s").does("The longest pause between two tries"),
        text("remote_timeout").default("60s").does("How long a server may be silent"),
        on("remote_upload_local_results").does("Adds what ran here to the remote cache"),
        text("tls_authority_override").does("The name that a gRPC server's certificate must have"),
        text("tls_certificate").does("A PEM file of the authorities that vouch for remote servers"),
        text("tls_client_certificate").does("A PEM file of this client's certificate"),
        text("tls_client_key").does("A PEM file of that certificate's key"),
    ],
}];
