//! Flags that stand for others.

use super::define::*;
use crate::Command::*;
use crate::{Commands, Handling, Stage};

pub const GROUPS: &[Group] = &[
    Group {
        commands: Commands::of(&[Clean]),
        stage: Stage::Execution,
        handling: Handling::Shorthand,
        flags: &[expands("expunge_async", &["--expunge", "--async"])],
    },
    Group {
        commands: Commands::of(&[Help]),
        stage: Stage::Execution,
        handling: Handling::Shorthand,
        flags: &[expands("long", &["--help_verbosity=long"]).short('l'), expands("short", &["--help_verbosity=short"])],
    },
    Group {
        commands: Commands::of(&[Query]),
        stage: Stage::Execution,
        handling: Handling::Shorthand,
        flags: &[
            expands("noorder_results", &["--order_output=no"]),
            expands("null", &["--line_terminator_null=true"]),
            expands("order_results", &["--order_output=auto"]),
        ],
    },
    Group {
        commands: Commands::EVERY,
        stage: Stage::Execution,
        handling: Handling::Shorthand,
        flags: &[
            expands("remote_download_all", &["--remote_download_outputs=all"]),
            expands("remote_download_minimal", &["--remote_download_outputs=minimal"])
                .formerly(&["experimental_remote_download_minimal"]),
            expands("remote_download_toplevel", &["--remote_download_outputs=toplevel"])
                .formerly(&["experimental_remote_download_toplevel"]),
        ],
    },
];
