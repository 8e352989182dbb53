//! Bzlmod: from MODULE.bazel files to a graph of modules, and the repositories that their extensions declare.

mod checks;
mod definition;
mod discovery;
mod extension;
mod file;
mod graph;
mod implied;
mod lockfile;
mod module_ctx;
mod names;
mod overrides;
mod registry;
mod selection;
mod show;
mod source;
mod stored_spec;
mod usage;
mod version;

pub(super) use self::definition::define_bzl_globals;
pub use self::definition::{ExtensionDef, TagClass};
pub(super) use self::extension::{ExtensionRun, Generated};
pub use self::graph::{Edge, Extension, Module, ModuleGraph};
pub(super) use self::names::host_cc_repo;
pub(super) use self::source::through_rule;
pub(super) use self::stored_spec::StoredSpec;
pub use self::version::{Key, Version};
