//! C and C++: a toolchain's feature language, and the compiles and links that it describes.
//!
//! A [`Builder`] declares actions for one target. Their command lines stay unexpanded until they are run or queried.

pub mod action_names;
mod builder;
mod category;
mod compile;
mod context;
mod debug;
pub mod features;
pub mod files;
mod helpers;
mod link;
mod options;
mod toolchain;

pub use builder::{Actions, Builder, Step};
pub use category::Category;
pub use compile::action::{Compile, CompileEach, DirectoryCompile, in_param_file};
pub use compile::{CompileRequest, CompileVariables, Source};
pub use context::{
    ByPic, CcInfo, CompilationContext, CompilationOutputs, Library, LinkerInput, LinkingContext, Linkstamp, ModuleMap,
    Shared, SharedObject, merge_linking_contexts,
};
pub use helpers::{SystemHeaders, helpers_of_driver};
pub use link::{
    LibraryRequest, LinkKind, LinkRequest, LinkVariables, LinkstampCompile, check_solib_link, solib_escape,
    solib_folder, solib_link, solib_name,
};
pub use options::Options;
pub use toolchain::{BuildInfo, Toolchain, ToolchainConfig, ToolchainFiles};
