//! The causes that `explain` knows. Each is one `Cause`, tested by its lines in `tests/messages.txt`.

mod advice;
mod analysis;
mod cases;
mod compile;
mod fetch;
mod gpu;
mod launch;
mod link;
mod loader;
mod loading;
mod machine;
mod matcher;
mod programs;
mod python;
mod sign;
mod source;
mod standard;
mod unknown;
mod versions;

use self::advice::{Advice, advice};
pub use self::cases::{Case, Cases, Scope, code_list, distinct, list};
pub use self::link::debug_overflow_fixes;
pub use self::loading::STARLARK_ERROR;
pub use self::matcher::{Sighting, is_noise, recognise};
pub use self::sign::{Place, Rank, Sign};
use self::sign::{decisive, general, sign, specific};
pub use self::source::source_name;
pub use self::unknown::unexplained;

/// When one line shows signs of the same rank, the cause that stands first here wins.
static CAUSES: &[&Cause] = &[
    &machine::DISK_FULL,
    &machine::OUT_OF_MEMORY,
    &machine::RESOURCE_LIMIT,
    &fetch::CHECKSUM_MISMATCH,
    &fetch::PATCH_FAILED,
    &programs::COMPILER_WRAPPER,
    &machine::SANDBOX_RESTRICTION,
    &machine::ARGUMENT_LIST_TOO_LONG,
    &machine::WRONG_ARCHITECTURE,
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
    &compile::UNDECLARED_INCLUSION,
    &compile::WARNING_AS_ERROR,
    &standard::TOO_OLD,
    &source::MISSING_HEADER,
    &standard::MISSING_INCLUDE,
    &compile::ASSEMBLER_TOO_OLD,
    &compile::UNSUPPORTED_FLAG,
    &compile::COMPILER_CRASH,
    &machine::ILLEGAL_INSTRUCTION,
    &versions::PINNED_VERSION_UNAVAILABLE,
    &python::MODULE_MISSING,
    &python::NOT_FOUND,
    &programs::TOOLCHAIN_NOT_FOUND,
    &programs::TOOL_NOT_FOUND,
    &programs::LINE_ENDINGS,
    &fetch::MODULE_NOT_FOUND,
    &launch::REMOTE_SERVICE_FAILED,
    &fetch::DOWNLOAD_FAILED,
    &fetch::EXTRACT_FAILED,
    &loading::UNKNOWN_REPOSITORY,
    &launch::BAD_COMMAND_LINE,
    &versions::BAZEL_MISMATCH,
    &versions::DEPENDENCY_MISMATCH,
    &loading::PROJECT_CHECK_FAILED,
    &gpu::TOOLKIT_NOT_FOUND,
    &analysis::VISIBILITY,
    &analysis::SELECT_MISMATCH,
    &analysis::DEPENDENCY_CYCLE,
    &analysis::INCOMPATIBLE_TARGET,
    &loading::INVALID_LABEL,
    &loading::NO_SUCH_TARGET,
    &analysis::INVALID_ATTRIBUTE,
    &launch::SERVER_FAILED,
    &machine::PERMISSION_DENIED,
    &loading::STARLARK_ERROR,
    &source::COMPILE_ERROR,
    &unknown::NOT_IN_LOG,
];

pub struct Cause {
    pub id: &'static str,
    pub role: Role,
    signs: &'static [Sign],
    advise: fn(&Cases) -> Advice,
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
