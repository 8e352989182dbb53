//! The kinds of output whose names a toolchain may change.

use braze_core::{Result, bail};

/// The name that `artifact_name_pattern` knows a kind by, and its usual prefix and extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Category {
    pub(crate) key: &'static str,
    pub(crate) prefix: &'static str,
    pub(crate) extension: &'static str,
}

impl Category {
    pub const ALWAYSLINK_STATIC_LIBRARY: Self = Self::library("alwayslink_static_library", ".lo");
    pub const DYNAMIC_LIBRARY: Self = Self::library("dynamic_library", ".so");
    pub const EXECUTABLE: Self = Self::file("executable", "");
    pub const INCLUDED_FILE_LIST: Self = Self::file("included_file_list", ".d");
    pub const OBJECT_FILE: Self = Self::file("object_file", ".o");
    pub const PIC_FILE: Self = Self::file("pic_file", ".pic");
    pub const PROCESSED_HEADER: Self = Self::file("processed_header", ".processed");
    pub const STATIC_LIBRARY: Self = Self::library("static_library", ".a");

    const ALL: [Self; 22] = [
        Self::ALWAYSLINK_STATIC_LIBRARY,
        Self::DYNAMIC_LIBRARY,
        Self::EXECUTABLE,
        Self::INCLUDED_FILE_LIST,
        Self::OBJECT_FILE,
        Self::PIC_FILE,
        Self::PROCESSED_HEADER,
        Self::STATIC_LIBRARY,
        Self::file("clif_output_proto", ".opb"),
        Self::file("coverage_data_file", ".gcno"),
        Self::file("cpp_module", ".pcm"),
        Self::file("cpp_modules_ddi", ".ddi"),
        Self::file("cpp_modules_info", ".CXXModules.json"),
        Self::file("cpp_modules_modmap", ".modmap"),
        Self::file("cpp_modules_modmap_input", ".modmap.input"),
        Self::file("generated_assembly", ".s"),
        Self::file("generated_header", ".h"),
        Self::file("pic_object_file", ".pic.o"),
        Self::file("preprocessed_c_source", ".i"),
        Self::file("preprocessed_cpp_source", ".ii"),
        Self::file("serialized_diagnostics_file", ".dia"),
        Self::library("interface_library", ".ifso"),
    ];

    const fn file(key: &'static str, extension: &'static str) -> Self {
        Self { key, prefix: "", extension }
    }

    const fn library(key: &'static str, extension: &'static str) -> Self {
        Self { key, prefix: "lib", extension }
    }

    /// Toolchains write a category's name in lower case, and rules in upper case.
    pub fn named(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|category| category.key.eq_ignore_ascii_case(name)) {
            Some(category) => Ok(category),
            None => bail!("Artifact category {name} not recognized"),
        }
    }
}
