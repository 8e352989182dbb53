//! What the command line says about C++, for one configuration.

use braze_core::{Artifact, Dialect, Label, Name};
use braze_graph::Environment;
use braze_options::PerFileOptions;

use crate::files::FileKind;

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
    pub force_pic: bool,
    pub strip: bool,
    /// Whether `--fission` names this compilation mode.
    pub fission: bool,
    pub start_end_lib: bool,
    /// Whether a shared library takes in every object of its static dependencies.
    pub legacy_whole_archive: bool,
    /// Turns off both `legacy_whole_archive` and the feature of that name.
    pub remove_legacy_whole_archive: bool,
    pub process_headers_in_dependencies: bool,
    pub stamp: bool,
    /// The features that collecting coverage asks for.
    pub coverage_features: Vec<Name>,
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

    /// What `--per_file_copt` gives a source that its target lists under `label`.
    pub fn per_file_flags(&self, source: Artifact, label: Label) -> Vec<Name> {
        let mut flags = Vec::new();
        for per_file in &self.per_file_copts {
            if per_file.filter.takes(&label.to_string()) || per_file.filter.takes(&source.path()) {
                flags.extend(&per_file.options);
            }
        }
        flags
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
