//! The names by which a toolchain's features refer to kinds of actions.

pub const ASSEMBLE: &str = "assemble";
pub const PREPROCESS_ASSEMBLE: &str = "preprocess-assemble";
pub const C_COMPILE: &str = "c-compile";
pub const CPP_COMPILE: &str = "c++-compile";
pub const HEADER_PARSING: &str = "c++-header-parsing";
pub const MODULE_COMPILE: &str = "c++-module-compile";
pub const MODULE_CODEGEN: &str = "c++-module-codegen";
pub const LINKSTAMP_COMPILE: &str = "linkstamp-compile";
pub const LTO_BACKEND: &str = "lto-backend";
pub const LINK_EXECUTABLE: &str = "c++-link-executable";
pub const LINK_DYNAMIC_LIBRARY: &str = "c++-link-dynamic-library";
pub const LINK_NODEPS_DYNAMIC_LIBRARY: &str = "c++-link-nodeps-dynamic-library";
pub const LINK_STATIC_LIBRARY: &str = "c++-link-static-library";
pub const STRIP: &str = "strip";
pub const CC_FLAGS_MAKE_VARIABLE: &str = "cc-flags-make-variable";
pub const VALIDATE_STATIC_LIBRARY: &str = "validate-static-library";

pub(crate) const COMPILES: [&str; 9] = [
    ASSEMBLE,
    PREPROCESS_ASSEMBLE,
    C_COMPILE,
    CPP_COMPILE,
    HEADER_PARSING,
    MODULE_COMPILE,
    MODULE_CODEGEN,
    LINKSTAMP_COMPILE,
    LTO_BACKEND,
];
pub(crate) const LINKS: [&str; 3] = [LINK_EXECUTABLE, LINK_DYNAMIC_LIBRARY, LINK_NODEPS_DYNAMIC_LIBRARY];
/// Requested by every target, besides the compiles and links.
pub(crate) const OTHERS: [&str; 7] = [
    LINK_STATIC_LIBRARY,
    STRIP,
    CC_FLAGS_MAKE_VARIABLE,
    "clif-match",
    "lto-index-for-executable",
    "lto-index-for-dynamic-library",
    "lto-index-for-nodeps-dynamic-library",
];
