//! The data that GPU libraries read at run time, and the variables that tell them where it is.

use std::collections::BTreeMap;

use braze_core::paths;

use crate::manifest::BUNDLE;

/// A directory that a library cannot work without.
pub(crate) struct LibraryData {
    pub library_stem: &'static str,
    pub what: &'static str,
    /// Where the library looks by itself, from its own directory.
    pub default_place: &'static str,
    pub variable: &'static str,
}

pub(crate) const LIBRARY_DATA: [LibraryData; 3] = [
    LibraryData {
        library_stem: "librocblas",
        what: "its Tensile kernels",
        default_place: "rocblas/library",
        variable: "ROCBLAS_TENSILE_LIBPATH",
    },
    LibraryData {
        library_stem: "libhipblaslt",
        what: "its Tensile kernels",
        default_place: "hipblaslt/library",
        variable: "HIPBLASLT_TENSILE_LIBPATH",
    },
    LibraryData {
        library_stem: "libMIOpen",
        what: "its tuning databases",
        default_place: "../share/miopen/db",
        variable: "MIOPEN_SYSTEM_DB_PATH",
    },
];

impl LibraryData {
    /// The directory that holds this data, given the paths of a bundle's files.
    pub fn find<'a>(&self, files: &[&'a str]) -> Option<&'a str> {
        // Debian puts a version between the last two parts of the directory's path.
        let parent = paths::basename(paths::dirname(self.default_place));
        let leaf = format!("/{}/", paths::basename(self.default_place));
        files.iter().find_map(|file| {
            let parents = &file[..file.rfind(&leaf)?];
            let has_parent = parents.rsplit('/').take(2).any(|name| name == parent);
            has_parent.then(|| &file[..parents.len() + leaf.len() - 1])
        })
    }
}

/// The variables that lead libraries to the data among `files`.
pub(crate) fn variables(files: &[&str]) -> BTreeMap<String, String> {
    let in_bundle = |path: &str| format!("{BUNDLE}/{path}").trim_end_matches('/').to_owned();
    let above = |directory: &str| files.iter().find_map(|file| Some(in_bundle(&file[..file.find(directory)?])));
    let operations = files.iter().find(|file| file.ends_with("/hipblasltExtOpLibrary.dat"));
    let others = [
        ("HIPBLASLT_EXT_OP_LIBRARY_PATH", operations.map(|file| in_bundle(file))),
        ("ROCM_PATH", above("amdgcn/bitcode/")),
        ("XLA_FLAGS", above("nvvm/libdevice/").map(|directory| format!("--xla_gpu_cuda_data_dir={directory}"))),
    ];
    let libraries = LIBRARY_DATA.iter().map(|data| (data.variable, data.find(files).map(in_bundle)));
    libraries.chain(others).filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}
