//! The folder of each configuration under `bazel-out`.
//!
//! The command line's configuration gets a plain name, so that changing a flag reuses its outputs. Every other one is
//! named by how it differs from that.

use std::collections::BTreeSet;

use braze_core::{Digest, Hasher};
use braze_options::{Flag, flag};

use super::Options;

const SPELLED_OUT: [&str; 4] = [
    flag::CPU.name(),
    flag::CC_OUTPUT_DIRECTORY_TAG.name(),
    flag::COMPILATION_MODE.name(),
    flag::PLATFORM_SUFFIX.name(),
];

impl Options {
    pub(super) fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        hasher.digest(&self.flags.digest()).number(self.is_tool.into()).field(format!("{:?}", self.settings)).finish()
    }
}

/// `baseline` is what the command line gives targets or tools, whichever `options` are for.
pub(super) fn folder(options: &Options, baseline: Option<&Options>, uses_modules: bool) -> String {
    let flags = &options.flags;
    let parts = [
        flags[flag::CPU].as_str(),
        flags[flag::CC_OUTPUT_DIRECTORY_TAG].as_deref().unwrap_or_default(),
        flags[flag::COMPILATION_MODE].word(),
        flags[flag::PLATFORM_SUFFIX].as_deref().unwrap_or_default(),
        if options.is_tool { "exec" } else { "" },
    ];
    let plain = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    let differences = baseline.map(|baseline| differences(options, baseline)).unwrap_or_default();
    let hash = Digest::of(differences.join("\0")).to_string();
    match (options.is_tool, options.flags.dialect().major) {
        (true, ..=8) if differences.is_empty() => format!("{plain}-{}", host_suffix(options, uses_modules)),
        (true, ..=6) => format!("{plain}-{}", hash[..8].to_uppercase()),
        _ if differences.is_empty() => plain,
        _ => format!("{plain}-ST-{}", &hash[..12]),
    }
}

/// Bazel's own suffix for the tools of the host platform, which scripts and logs have come to spell out.
fn host_suffix(options: &Options, uses_modules: bool) -> String {
    let dialect = options.flags.dialect();
    let platform = match options.flags[flag::HOST_PLATFORM].as_deref().unwrap_or_default() {
        "@@bazel_tools//tools:host_platform" if !dialect.at_least(7, 2) => "@@local_config_platform//:host",
        "@@bazel_tools//tools:host_platform" if uses_modules || dialect.major > 7 => "@@platforms//host:host",
        "@@bazel_tools//tools:host_platform" => "@@internal_platforms_do_not_use//host:host",
        given => given,
    };
    if dialect.major < 7 {
        let text = platform.replacen("@@", "@", 1);
        let java_hash = text.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        return format!("{java_hash:X}");
    }
    let text = format!("//command_line_option:platforms=[{platform}]");
    let with_length = [&[text.len() as u8], text.as_bytes()].concat();
    format!("ST-{}", &Digest::of(with_length).to_string()[..12])
}

fn differences(options: &Options, baseline: &Options) -> Vec<String> {
    let changed = options.flags.changed().chain(baseline.flags.changed()).map(|(name, _)| name);
    let flags = changed.collect::<BTreeSet<_>>().into_iter().filter(|flag| !SPELLED_OUT.contains(flag));
    let flags =
        flags.filter_map(Flag::find).filter(|flag| options.flags.value_of(flag) != baseline.flags.value_of(flag));
    let settings = options.settings.keys().chain(baseline.settings.keys()).collect::<BTreeSet<_>>().into_iter();
    let settings = settings.filter(|label| options.settings.get(label) != baseline.settings.get(label));
    let flags = flags.map(|flag| format!("{}={:?}", flag.name, options.flags.value_of(flag)));
    flags.chain(settings.map(|label| format!("{label}={:?}", options.settings.get(label)))).collect()
}
