//! Gathers runfiles from a rule's dependencies.

use braze_graph::Runfiles;

use super::RuleContext;
use crate::Target;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunfilesKind {
    Default,
    Data,
}

impl RunfilesKind {
    pub fn of(self, target: Target) -> &'static Runfiles {
        match self {
            Self::Default => &target.providers.default.default_runfiles,
            Self::Data => &target.providers.default.data_runfiles,
        }
    }
}

impl RuleContext {
    /// The files of the targets in `data`, and what those need.
    pub fn data_runfiles(&self) -> Runfiles {
        Runfiles::merge(self.deps("data").map(|dep| RunfilesKind::Data.of(dep))).with_files(self.file_set("data"))
    }

    /// [`RuleContext::data_runfiles`], and the runfiles of `srcs` and `deps`.
    pub fn collect_runfiles(&self, kind: RunfilesKind) -> Runfiles {
        let others = self.deps("srcs").chain(self.deps("deps")).map(|dep| kind.of(dep));
        Runfiles::merge(std::iter::once(&self.data_runfiles()).chain(others.map(|runfiles| -> &Runfiles { runfiles })))
    }
}
