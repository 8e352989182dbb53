//! Why an action failed.

use std::path::PathBuf;
use std::sync::Arc;

use braze_core::{Artifact, Error, Label, Name, error};
use braze_graph::Action;
use braze_process::Status;

use crate::Command;

pub struct Failure {
    /// `None` for a missing source that was asked for itself.
    pub action: Option<Arc<Action>>,
    pub reason: Reason,
    /// What the command printed, on both streams.
    pub output: Vec<u8>,
}

pub enum Reason {
    /// The command's own verdict.
    Command(Command, Status),
    /// A [`crate::Hook`] objected to the command. Its text is the failure's output.
    Refused(Command),
    MissingInput {
        file: Artifact,
        place: PathBuf,
    },
    MissingOutput(Artifact),
    /// A compile succeeded with headers that are neither its inputs nor the toolchain's. There is at least one.
    UndeclaredInclusions {
        rule: Label,
        source: &'static str,
        headers: Vec<Name>,
    },
    Other(Error),
}

impl From<Error> for Reason {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Reason {
    /// The command that failed or was refused, and what stands between the brackets of the failure's first line.
    pub fn command(&self) -> Option<(&Command, String)> {
        match self {
            Self::Command(command, status) => Some((command, status.to_string())),
            Self::Refused(command) => Some((command, "Check".to_owned())),
            _ => None,
        }
    }

    /// What braze has to say; `None` where the failure's output says it.
    pub fn error(&self) -> Option<Error> {
        Some(match self {
            Self::Command(..) | Self::Refused(_) => return None,
            Self::MissingInput { file, place } => error!("missing input file '{}'", file.owner())
                .with_hint(format!("create {}, or take it out of the rule that names it", place.display())),
            Self::MissingOutput(output) => error!("declared output '{}' was not created", output.root_relative())
                .with_hint(format!("the command must write {output}, relative to the folder that it starts in")),
            Self::UndeclaredInclusions { rule, source, headers } => undeclared_inclusions(*rule, source, headers),
            Self::Other(error) => error.clone(),
        })
    }
}

fn undeclared_inclusions(rule: Label, source: &str, headers: &[Name]) -> Error {
    let hint = if headers[0].starts_with('/') {
        "if the compiler has changed, run 'braze clean --expunge'; \
         else add the folder to the toolchain's cxx_builtin_include_directories"
    } else {
        "add each file to this rule's srcs or hdrs, or depend on the library that has it"
    };
    let listed: String = headers.iter().map(|path| format!("\n  '{path}'")).collect();
    error!(
        "undeclared inclusion(s) in rule '{rule}':\n\
         this rule is missing dependency declarations for the following files included by '{source}':{listed}"
    )
    .with_hint(hint)
}
