//! The flags that braze implements. Each entry gives a handle, its type and, as its comment, the text of `braze help`.
//!
//! To implement another flag, move it here from `table/`, and read it as `flags[flag::NAME]`. Its stage decides who
//! may read it; see [`crate::Stage`]. Bazel's other flags are in `table/`, by what braze does about them.

/// Declares the handles of one file, and `GROUPS` with their entries in the table.
macro_rules! implemented {
    ($(
        for $commands:expr, $stage:ident {
            $($(#[doc = $help:literal])+ $handle:ident: $type:ty = $definition:expr;)*
        }
    )*) => {
        $($(
            $(#[doc = $help])+
            pub const $handle: crate::Handle<$type, crate::stage::$stage> = crate::Handle::of(&$definition);
        )*)*

        pub(super) const GROUPS: &[Group] = &[$(
            Group {
                commands: $commands,
                stage: crate::Stage::$stage,
                handling: crate::Handling::Implemented,
                flags: &[$($definition.typed::<$type>(concat!($($help),+)),)*],
            },
        )*];
    };
}

mod configuration;
mod events;
mod execution;
mod loading;
mod per_command;
mod remote;
mod rules_cc;

pub use self::configuration::*;
pub use self::events::*;
pub use self::execution::*;
pub use self::loading::*;
pub use self::per_command::*;
pub use self::remote::*;
pub use self::rules_cc::*;
use crate::table::define::Group;

pub(crate) const PARTS: [&[Group]; 7] = [
    configuration::GROUPS,
    rules_cc::GROUPS,
    loading::GROUPS,
    execution::GROUPS,
    remote::GROUPS,
    events::GROUPS,
    per_command::GROUPS,
];
