//! What can be wrong with a file.

use std::io;
use std::path::{Path, PathBuf};

/// A fault in a named file.
#[derive(Debug, thiserror::Error)]
#[error("{}: {fault}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub fault: Fault,
}

/// Why a file cannot be read or edited.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("not an ELF file ({0})")]
    NotElf(&'static str),
    #[error("truncated: it has {size} bytes, but {part} ends at byte {end}")]
    Truncated { part: &'static str, end: u64, size: u64 },
    #[error("damaged ELF file: {0}")]
    Damaged(&'static str),
    #[error("{0}")]
    Refused(String),
}

impl Fault {
    pub(crate) fn statically_linked() -> Fault {
        Fault::Refused("it has no dynamic table: it is statically linked, or not linked at all".to_owned())
    }

    pub(crate) fn no_interpreter() -> Fault {
        Fault::Refused("it has no interpreter: it is a library, or statically linked".to_owned())
    }

    /// What to try next, where that is not plain from the message.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Fault::Truncated { .. } | Fault::Damaged(_) => Some("download, unpack or build the file again"),
            Fault::Io(_) | Fault::NotElf(_) | Fault::Refused(_) => None,
        }
    }
}

impl From<Error> for braze_core::Error {
    fn from(error: Error) -> Self {
        Self::new(error.to_string()).with_optional_hint(error.fault.hint().map(str::to_owned))
    }
}

/// Names the file that a fault was found in.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<Fault>> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|fault| Error { path: path.to_owned(), fault: fault.into() })
    }
}
