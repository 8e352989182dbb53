//! Flags that stand for others.

use super::define::*;
use crate::Command::*;
use crate::{Commands, Handling, Stage};

pub const GROUPS: &[Group] = &[
    group(Commands::of(&[Clean]), Stage::Execution, Handling::Shorthand)
        .of(&[expands("expunge_async", &["--expunge", "--async"])]),
    group(Commands::of(&[Help]), Stage::Execution, Handling::Shorthand)
        .of(&[expands("long", &["--help_verbosity=long"]).short('l'), expands("short", &["--help_verbosity=short"])]),
    group(Commands::of(&[Query]), Stage::Execution, Handling::Shorthand).of(&[
        expands("noorder_results", &["--order_output=no"]),
        expands("null", &["--line_terminator_null=true"]),
        expands("order_results", &["--order_output=auto"]),
    ]),
    group(Commands::EVERY, Stage::Execution, Handling::Shorthand).of(&[
        expands("remote_download_all", &["--remote_download_outputs=all"]),
        expands("remote_download_minimal", &["--remote_download_outputs=minimal"])
            .formerly(&["experimental_remote_download_minimal"]),
        expands("remote_download_toplevel", &["--remote_download_outputs=toplevel"])
            .formerly(&["experimental_remote_download_toplevel"]),
    ]),
];
