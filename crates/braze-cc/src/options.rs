//! What the command line says about C++, for one configuration.

use braze_core::{Artifact, Dialect, Label, Name, Result, error, name};
use braze_graph::Environment;
use regex::Regex;

use crate::files::FileKind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DynamicMode {
    /// As each target's `linkstatic` says.
    #[default]
    Default,
    Off,
    Fully,
}

#[derive(Default)]
pub struct Options {
    pub dialect: Dialect,
    /// `fastbuild`, `dbg` or `opt`.
    pub compilation_mode: Name,
    pub is_tool: bool,
    pub copts: Vec<Name>,
    /// The site's `CFLAGS` and `CXXFLAGS`, which go before all of the command line's flags.
    pub site_c_flags: Vec<Name>,
    pub site_cpp_flags: Vec<Name>,
    pub conlyopts: Vec<Name>,
    pub cxxopts: Vec<Name>,
    pub linkopts: Vec<Name>,
    pub stripopts: Vec<Name>,
    pub per_file_copts: Vec<PerFileOptions>,
    pub dynamic_mode: DynamicMode,
    pub force_pic: bool,
    pub strip: bool,
    /// Whether `--fission` names this compilation mode.
    pub fission: bool,
    pub start_end_lib: bool,
    /// Whether a shared library takes in every object of its static dependencies.
    pub legacy_whole_archive: bool,
    pub process_headers_in_dependencies: bool,
    pub stamp: bool,
    /// Whether warnings in other repositories stay warnings, whatever their flags say.
    pub allow_external_warnings: bool,
    /// Folders outside the workspace whose headers need no declaration, besides the toolchain's own.
    pub site_include_directories: Vec<Name>,
    pub shell_environment: Environment,
}

impl Options {
    /// Whether a link whose `stamp` is 1, 0 or -1 gets real build facts. A tool never does.
    pub fn stamps(&self, stamp: i64) -> bool {
        !self.is_tool && (stamp > 0 || (stamp < 0 && self.stamp))
    }

    /// The flags that the command line gives every source of this kind.
    pub(crate) fn flags_for(&self, kind: FileKind) -> Vec<Name> {
        [
            kind.choose(&self.site_c_flags, &self.site_cpp_flags),
            &self.copts,
            kind.choose(&self.conlyopts, &self.cxxopts),
        ]
        .concat()
    }
}

/// One `--per_file_copt=[+-]REGEX,...@FLAG,...`.
pub struct PerFileOptions {
    included: Vec<Regex>,
    excluded: Vec<Regex>,
    flags: Vec<Name>,
}

impl PerFileOptions {
    pub fn parse(text: &str) -> Result<Self> {
        let (filters, flags) = text.split_once('@').unwrap_or((text, ""));
        let flags = split_at_commas(flags).iter().map(|flag| name(flag.trim())).collect();
        let mut options = Self { included: Vec::new(), excluded: Vec::new(), flags };
        for filter in split_at_commas(filters) {
            let (list, pattern) = match filter.strip_prefix('-') {
                Some(pattern) => (&mut options.excluded, pattern),
                None => (&mut options.included, filter.strip_prefix('+').unwrap_or(&filter)),
            };
            list.push(Regex::new(pattern).map_err(|_| {
                error!("--per_file_copt={text}: '{pattern}' is not a regular expression that braze can use")
                    .with_hint("write patterns, an @ and flags, as in --per_file_copt=external/zlib/.*,-.*_test@-O2,-w")
            })?);
        }
        Ok(options)
    }

    /// The flags for `source`, which the target lists under `label`.
    pub(crate) fn flags_for(&self, source: Artifact, label: Label) -> &[Name] {
        if self.matches(&label.to_string()) || self.matches(&source.path()) { &self.flags } else { &[] }
    }

    fn matches(&self, text: &str) -> bool {
        let found = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(text));
        !found(&self.excluded) && (self.included.is_empty() || found(&self.included))
    }
}

/// A backslash keeps a comma. Empty pieces are dropped.
fn split_at_commas(text: &str) -> Vec<String> {
    let protected = text.replace("\\,", "\0");
    protected.split(',').filter(|piece| !piece.trim().is_empty()).map(|piece| piece.replace('\0', ",")).collect()
}
