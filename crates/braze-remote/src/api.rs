//! The messages of the Remote Execution API v2, ByteStream and Operations, with just the fields that braze uses.
//! Messages of one shape share a type.

use bytes::Bytes;

/// Declares each message as `Name { TAG => field: Type as (KIND), }`, where the kind is in `prost`'s words.
macro_rules! messages {
    ($($(#[$doc:meta])* $name:ident { $($tag:literal => $field:ident: $type:ty as ($($kind:tt)*),)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name {
            $(#[prost($($kind)*, tag = $tag)] pub $field: $type,)*
        }
    )*};
}
pub(crate) use messages;

/// In `CacheCapabilities::digest_functions`.
pub const SHA256: i32 = 1;
/// A compressor; 0 stands for none.
pub const ZSTD: i32 = 1;

messages! {
    Digest {
        1 => hash: String as (string),
        2 => size_bytes: i64 as (int64),
    }
    Action {
        1 => command_digest: Option<Digest> as (message, optional),
        2 => input_root_digest: Option<Digest> as (message, optional),
        6 => timeout: Option<Duration> as (message, optional),
        7 => do_not_cache: bool as (bool),
        9 => salt: Bytes as (bytes = "bytes"),
        10 => platform: Option<Platform> as (message, optional),
    }
    Command {
        1 => arguments: Vec<String> as (string, repeated),
        2 => environment_variables: Vec<Property> as (message, repeated),
        3 => output_files: Vec<String> as (string, repeated),
        4 => output_directories: Vec<String> as (string, repeated),
        5 => platform: Option<Platform> as (message, optional),
        6 => working_directory: String as (string),
        7 => output_paths: Vec<String> as (string, repeated),
    }
    Platform {
        1 => properties: Vec<Property> as (message, repeated),
    }
    /// Also `EnvironmentVariable` and `ToolDetails`.
    Property {
        1 => name: String as (string),
        2 => value: String as (string),
    }
    Directory {
        1 => files: Vec<FileNode> as (message, repeated),
        2 => directories: Vec<DirectoryNode> as (message, repeated),
        3 => symlinks: Vec<SymlinkNode> as (message, repeated),
    }
    /// Also `OutputFile`, whose name is a path.
    FileNode {
        1 => name: String as (string),
        2 => digest: Option<Digest> as (message, optional),
        4 => is_executable: bool as (bool),
    }
    DirectoryNode {
        1 => name: String as (string),
        2 => digest: Option<Digest> as (message, optional),
    }
    /// Also `OutputSymlink`, whose name is a path.
    SymlinkNode {
        1 => name: String as (string),
        2 => target: String as (string),
    }
    /// Its directories stay encoded, since they are named by the digests of exactly these bytes.
    Tree {
        1 => root: Bytes as (bytes = "bytes"),
        2 => children: Vec<Bytes> as (bytes = "bytes", repeated),
    }
    ActionResult {
        2 => output_files: Vec<FileNode> as (message, repeated),
        3 => output_directories: Vec<OutputDirectory> as (message, repeated),
        4 => exit_code: i32 as (int32),
        5 => stdout_raw: Bytes as (bytes = "bytes"),
        6 => stdout_digest: Option<Digest> as (message, optional),
        7 => stderr_raw: Bytes as (bytes = "bytes"),
        8 => stderr_digest: Option<Digest> as (message, optional),
        10 => output_file_symlinks: Vec<SymlinkNode> as (message, repeated),
        11 => output_directory_symlinks: Vec<SymlinkNode> as (message, repeated),
        12 => output_symlinks: Vec<SymlinkNode> as (message, repeated),
    }
    OutputDirectory {
        1 => path: String as (string),
        3 => tree_digest: Option<Digest> as (message, optional),
    }
    GetActionResultRequest {
        1 => instance_name: String as (string),
        2 => action_digest: Option<Digest> as (message, optional),
        3 => inline_stdout: bool as (bool),
        4 => inline_stderr: bool as (bool),
    }
    UpdateActionResultRequest {
        1 => instance_name: String as (string),
        2 => action_digest: Option<Digest> as (message, optional),
        3 => action_result: Option<ActionResult> as (message, optional),
        4 => results_cache_policy: Option<Policy> as (message, optional),
    }
    /// `FindMissingBlobsRequest` and its response.
    Digests {
        1 => instance_name: String as (string),
        2 => digests: Vec<Digest> as (message, repeated),
    }
    BatchReadBlobsRequest {
        1 => instance_name: String as (string),
        2 => digests: Vec<Digest> as (message, repeated),
        3 => acceptable_compressors: Vec<i32> as (int32, repeated),
    }
    BatchUpdateBlobsRequest {
        1 => instance_name: String as (string),
        2 => requests: Vec<BlobToUpdate> as (message, repeated),
    }
    BlobToUpdate {
        1 => digest: Option<Digest> as (message, optional),
        2 => data: Bytes as (bytes = "bytes"),
        3 => compressor: i32 as (int32),
    }
    BatchUpdateBlobsResponse {
        1 => responses: Vec<UpdatedBlob> as (message, repeated),
    }
    UpdatedBlob {
        1 => digest: Option<Digest> as (message, optional),
        2 => status: Option<Status> as (message, optional),
    }
    BatchReadBlobsResponse {
        1 => responses: Vec<ReadBlob> as (message, repeated),
    }
    ReadBlob {
        1 => digest: Option<Digest> as (message, optional),
        2 => data: Bytes as (bytes = "bytes"),
        3 => status: Option<Status> as (message, optional),
        4 => compressor: i32 as (int32),
    }
    ReadRequest {
        1 => resource_name: String as (string),
    }
    ReadResponse {
        10 => data: Bytes as (bytes = "bytes"),
    }
    WriteRequest {
        1 => resource_name: String as (string),
        2 => write_offset: i64 as (int64),
        3 => finish_write: bool as (bool),
        10 => data: Bytes as (bytes = "bytes"),
    }
    WriteResponse {
        1 => committed_size: i64 as (int64),
    }
    ExecuteRequest {
        1 => instance_name: String as (string),
        3 => skip_cache_lookup: bool as (bool),
        6 => action_digest: Option<Digest> as (message, optional),
        7 => execution_policy: Option<Policy> as (message, optional),
        8 => results_cache_policy: Option<Policy> as (message, optional),
    }
    /// `ExecutionPolicy` and `ResultsCachePolicy`.
    Policy {
        1 => priority: i32 as (int32),
    }
    WaitExecutionRequest {
        1 => name: String as (string),
    }
    Operation {
        1 => name: String as (string),
        3 => done: bool as (bool),
        4 => error: Option<Status> as (message, optional),
        5 => response: Option<Any> as (message, optional),
    }
    ExecuteResponse {
        1 => result: Option<ActionResult> as (message, optional),
        2 => cached_result: bool as (bool),
        3 => status: Option<Status> as (message, optional),
        5 => message: String as (string),
    }
    GetCapabilitiesRequest {
        1 => instance_name: String as (string),
    }
    ServerCapabilities {
        1 => cache_capabilities: Option<CacheCapabilities> as (message, optional),
        2 => execution_capabilities: Option<ExecutionCapabilities> as (message, optional),
        4 => low_api_version: Option<SemVer> as (message, optional),
        5 => high_api_version: Option<SemVer> as (message, optional),
    }
    CacheCapabilities {
        1 => digest_functions: Vec<i32> as (int32, repeated),
        2 => action_cache_update_capabilities: Option<UpdateCapabilities> as (message, optional),
        4 => max_batch_total_size_bytes: i64 as (int64),
        6 => supported_compressors: Vec<i32> as (int32, repeated),
        7 => supported_batch_update_compressors: Vec<i32> as (int32, repeated),
    }
    UpdateCapabilities {
        1 => update_enabled: bool as (bool),
    }
    ExecutionCapabilities {
        2 => exec_enabled: bool as (bool),
    }
    SemVer {
        1 => major: i32 as (int32),
        2 => minor: i32 as (int32),
    }
    RequestMetadata {
        1 => tool_details: Option<Property> as (message, optional),
        2 => action_id: String as (string),
        3 => tool_invocation_id: String as (string),
        4 => correlated_invocations_id: String as (string),
        5 => action_mnemonic: String as (string),
        6 => target_id: String as (string),
    }
    Status {
        1 => code: i32 as (int32),
        2 => message: String as (string),
        3 => details: Vec<Any> as (message, repeated),
    }
    RetryInfo {
        1 => retry_delay: Option<Duration> as (message, optional),
    }
    Any {
        1 => type_url: String as (string),
        2 => value: Bytes as (bytes = "bytes"),
    }
    Duration {
        1 => seconds: i64 as (int64),
        2 => nanos: i32 as (int32),
    }
}

impl From<std::time::Duration> for Duration {
    fn from(span: std::time::Duration) -> Self {
        Self { seconds: span.as_secs() as i64, nanos: span.subsec_nanos() as i32 }
    }
}
