//! Packages, .bzl files and the definitions of rules.
//!
//! A [`Loader`] evaluates .bzl and BUILD files on demand and gives [`Package`]s of [`Target`]s. It knows how rules,
//! aspects and transitions are defined, but runs none of them and knows no configuration.

mod attr;
mod autoload;
mod build;
mod bzl;
mod class;
mod define;
mod environment;
mod external;
mod glob;
mod listing;
mod loader;
mod locate;
mod package;
mod pattern;
mod prelude;
pub mod substitutes;

pub use attr::{
    AllowedFiles, Attr, AttrKind, AttrValue, DefaultSource, LabelContext, ProviderKey, RequiredProviders, Selector,
    default_condition,
};
pub use build::MacroClass;
pub use build::stand_in::declare_stubbed_target;
pub use bzl::runs_top_level_of_bzl;
pub use class::{
    AspectClass, Attrs, BuildSetting, Cfg, ExecGroup, ExportedName, Implementation, ImplicitOutputs, Propagation,
    RuleClass, Setting, SettingId, Subrule, ToolchainRequirement, TransitionBody, TransitionDef,
};
pub use define::{declared_attrs, toolchain_requirement};
pub use external::{Binding, Declared, ExternalRepos, StandInRule};
pub use loader::{Builtins, CallSubrule, LoadOptions, Loader};
pub use package::{
    EnvironmentGroup, Output, Package, PackageDefaults, PackageGroup, PackageSpec, Rule, Target, TargetKind, Visibility,
};
pub use pattern::{Match, Matches, TargetPattern};
