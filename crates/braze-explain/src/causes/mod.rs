//! The causes that `explain` knows. Each is one `Cause`, tested by its lines in `tests/messages.txt`.

mod cases;
mod compile;
mod gpu;
mod link;
mod loader;
mod machine;
mod matcher;
mod source;
mod unknown;
mod workspace;

pub use self::cases::{Case, Cases, Scope, distinct, list};
pub use self::link::debug_overflow_fixes;
pub use self::matcher::{Sighting, is_noise, recognise};
pub use self::unknown::unexplained;
use crate::finding::Fix;

/// When one line shows signs of the same rank, the cause that stands first here wins.
static CAUSES: &[&Cause] = &[
    &machine::DISK_FULL,
    &machine::OUT_OF_MEMORY,
    &workspace::CHECKSUM_MISMATCH,
    &workspace::PATCH_FAILED,
    &machine::SANDBOX_RESTRICTION,
    &gpu::HOST_COMPILER_MISMATCH,
    &gpu::UNSUPPORTED_ARCH,
    &link::MISSING_PIC,
    &link::DEBUG_OVERFLOW,
    &link::CODE_MODEL_OVERFLOW,
    &loader::GLIBCXX_VERSION,
    &loader::UNDEFINED_SYMBOL,
    &loader::LIBRARY_NOT_FOUND,
    &link::UNDEFINED_SYMBOL,
    &link::DUPLICATE_SYMBOL,
    &link::LIBRARY_NOT_FOUND,
    &source::PROTOBUF_MISMATCH,
    &compile::WARNING_AS_ERROR,
    &source::STANDARD_TOO_OLD,
    &source::MISSING_HEADER,
    &source::MISSING_STD_INCLUDE,
    &compile::UNDECLARED_INCLUSION,
    &compile::ASSEMBLER_TOO_OLD,
    &compile::UNSUPPORTED_FLAG,
    &compile::COMPILER_CRASH,
    &machine::PYTHON_MODULE_MISSING,
    &machine::PYTHON_NOT_FOUND,
    &machine::TOOLCHAIN_NOT_FOUND,
    &machine::TOOL_NOT_FOUND,
    &workspace::DOWNLOAD_FAILED,
    &gpu::TOOLKIT_NOT_FOUND,
    &workspace::UNKNOWN_REPOSITORY,
    &workspace::BAZEL_VERSION_MISMATCH,
    &workspace::VISIBILITY,
    &workspace::NO_SUCH_TARGET,
    &source::COMPILE_ERROR,
    &unknown::NOT_IN_LOG,
];

pub struct Cause {
    pub id: &'static str,
    pub role: Role,
    signs: &'static [Sign],
    pub advise: fn(&Cases) -> Advice,
}

/// How a cause relates to others in the same log.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// The machine ran out of something, which can make anything else fail.
    Machine,
    /// Shows when a program starts, which may be after the build.
    Loader,
    /// A compiler's or a linker's verdict on the code.
    Code,
    /// Scripts often go on after it, so it is beside the point if the code or the loader then fails.
    Survivable,
    /// Also shows as a consequence of any failure to fetch or load.
    Aftermath,
    Unknown,
}

/// How much a message says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Counts only when the log has nothing better.
    Hint,
    /// Any other message is better: it was pieced together from two lines, or often follows from another.
    Wrapped,
    /// Names a wide kind of failure.
    General,
    /// Narrows a general failure down, but is not the line that tells where.
    Summary,
    Specific,
    /// Explains the specific messages around it too.
    Decisive,
}

/// A message format. Patterns ignore case. A backtick stands for any quotes or none, and `NAME` for the word that the
/// message is about; a group called `it` marks a subject of another shape.
struct Sign {
    pattern: &'static str,
    rank: Rank,
    /// Whether it counts in a warning or a note.
    in_remarks: bool,
    only_in: Option<Place>,
    /// Lines that match this mean something else.
    unless: Option<&'static str>,
}

/// Where a line stands. A loose pattern is safe in the right place.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Compile,
    /// After the traceback of a repository rule or a macro, where a project says in its own words what it misses.
    StarlarkFailure,
}

const fn sign(rank: Rank, pattern: &'static str) -> Sign {
    Sign { pattern, rank, in_remarks: false, only_in: None, unless: None }
}

const fn specific(pattern: &'static str) -> Sign {
    sign(Rank::Specific, pattern)
}

impl Sign {
    const fn in_remarks(self) -> Sign {
        Sign { in_remarks: true, ..self }
    }

    const fn unless(self, pattern: &'static str) -> Sign {
        Sign { unless: Some(pattern), ..self }
    }

    const fn only_in(self, place: Place) -> Sign {
        Sign { only_in: Some(place), ..self }
    }
}

pub struct Advice {
    pub summary: String,
    pub fixes: Vec<Fix>,
    pub details: Vec<String>,
}

fn advice(summary: impl Into<String>, fixes: impl IntoIterator<Item = Fix>) -> Advice {
    Advice { summary: summary.into(), fixes: fixes.into_iter().collect(), details: Vec::new() }
}
