//! What a file is to the C++ rules, by its name.

use braze_core::{Artifact, Name, name};

use crate::action_names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FileKind {
    C,
    Cpp,
    Assembly,
    PreprocessedAssembly,
    Header,
    Object,
    Archive,
    AlwayslinkArchive,
    SharedLibrary,
    InterfaceLibrary,
    LinkerScript,
    Other,
}

impl FileKind {
    pub fn of(file: Artifact) -> Self {
        Self::of_name(file.basename())
    }

    pub fn of_name(name: &str) -> Self {
        match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "c" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "C" | "cu" | "cl" => Self::Cpp,
            "s" | "asm" => Self::Assembly,
            "S" => Self::PreprocessedAssembly,
            "h" | "hh" | "hpp" | "ipp" | "hxx" | "h++" | "inc" | "inl" | "tlh" | "tli" | "H" | "tcc" => Self::Header,
            "o" | "obj" => Self::Object,
            "a" | "lib" | "rlib" => Self::Archive,
            "lo" => Self::AlwayslinkArchive,
            "so" | "dylib" | "dll" | "pyd" | "wasm" => Self::SharedLibrary,
            "ifso" | "tbd" => Self::InterfaceLibrary,
            "ld" | "lds" | "ldscript" => Self::LinkerScript,
            _ if has_version(name) => Self::SharedLibrary,
            _ => Self::Other,
        }
    }

    pub fn is_compiled(self) -> bool {
        matches!(self, Self::C | Self::Cpp | Self::Assembly | Self::PreprocessedAssembly)
    }

    /// Whether it is the output of a compiler or a linker.
    pub fn is_binary(self) -> bool {
        !self.is_compiled() && !matches!(self, Self::Header | Self::LinkerScript | Self::Other)
    }

    /// The toolchain's action that compiles it, or that checks a header.
    pub fn compile_action(self) -> Option<Name> {
        match self {
            Self::C => Some(name!(action_names::C_COMPILE)),
            Self::Cpp => Some(name!(action_names::CPP_COMPILE)),
            Self::Assembly => Some(name!(action_names::ASSEMBLE)),
            Self::PreprocessedAssembly => Some(name!(action_names::PREPROCESS_ASSEMBLE)),
            Self::Header => Some(name!(action_names::HEADER_PARSING)),
            _ => None,
        }
    }

    /// Picks the flags for C or those for C++; assembly gets neither.
    pub(crate) fn choose<'a, T>(self, c: &'a [T], cpp: &'a [T]) -> &'a [T] {
        match self {
            Self::C => c,
            Self::Cpp | Self::Header => cpp,
            _ => &[],
        }
    }
}

/// Whether it ends like `.so.1` or `.so.2.1rc_1`.
fn has_version(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_digit()) && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let ends_in_version = |marker| name.rsplit_once(marker).is_some_and(|(_, version)| version.split('.').all(is_part));
    [".so.", ".dylib."].into_iter().any(ends_in_version)
}

pub fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map_or(path, |(stem, _)| stem)
}

/// What the archives and the shared object of one library have in common: their path without any extension.
pub fn library_identifier(file: Artifact) -> &'static str {
    let path = file.root_relative();
    let without_marker = [".pic.a", ".nopic.a", ".pic.lo"].iter().find_map(|suffix| path.strip_suffix(suffix));
    without_marker.unwrap_or_else(|| without_extension(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_numeric_suffix_is_a_version() {
        let is_shared = |name| FileKind::of_name(name) == FileKind::SharedLibrary;
        assert!(["a.so", "liba.so.1", "liba.so.2.14.1rc_0"].into_iter().all(is_shared));
        assert!(!["a.so.", "liba.so.debug", "liba.so.1.", "a.sox"].into_iter().any(is_shared));
    }
}
