//! `--site_toolchain`: the variables by which module systems and packagers configure every other build tool.
//!
//! `CC` and `CXX` choose the tools of `@local_config_cc`; the rest apply to any toolchain.

use braze_cc::Options;
use braze_core::{Result, name, paths, shell};

/// Every action inherits these.
pub(crate) const VARIABLES: [&str; 12] = [
    "CC",
    "CFLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CPPFLAGS",
    "CXX",
    "CXXFLAGS",
    "C_INCLUDE_PATH",
    "LDFLAGS",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "PATH",
];
const HEADER_PATHS: [&str; 5] =
    ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SPACK_INCLUDE_DIRS", "SPACK_STORE_INCLUDE_DIRS"];
/// Flags that a compiler wrapper adds by itself. A toolchain that is not braze's own knows nothing of them.
const WRAPPER_FLAGS: [&str; 4] = ["NIX_CFLAGS_COMPILE", "SPACK_CPPFLAGS", "SPACK_CFLAGS", "SPACK_CXXFLAGS"];
const INCLUDE_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// The site's flags go first, so that the command line and the targets can override them.
pub(super) fn apply(options: &mut Options, variable: &dyn Fn(&str) -> Option<String>) -> Result<()> {
    let mut folders = Vec::new();
    for (source, flags) in [
        ("CPPFLAGS", &mut options.copts),
        ("CFLAGS", &mut options.site_c_flags),
        ("CXXFLAGS", &mut options.site_cpp_flags),
        ("LDFLAGS", &mut options.linkopts),
    ] {
        let words = shell::split(&variable(source).unwrap_or_default()).map_err(|error| error.context(source))?;
        folders.extend(included_folders(&words));
        flags.splice(..0, words.iter().map(|word| name(word)));
    }
    for key in WRAPPER_FLAGS {
        let words: Vec<String> = variable(key).unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        folders.extend(included_folders(&words));
    }
    for key in HEADER_PATHS {
        let given = options.shell_environment.fixed.iter().find(|(fixed, _)| fixed == key);
        let path = given.map(|(_, path)| path.to_string()).or_else(|| variable(key)).unwrap_or_default();
        folders.extend(path.split(':').map(str::to_owned));
    }

    for folder in folders.iter().filter(|folder| folder.starts_with('/')) {
        options.site_include_directories.push(name(&paths::normalize(folder)));
    }
    Ok(())
}

fn included_folders(words: &[String]) -> Vec<String> {
    let folder = |(index, word): (usize, &String)| {
        let joined = INCLUDE_FLAGS.iter().find_map(|flag| word.strip_prefix(flag))?;
        if joined.is_empty() { words.get(index + 1).cloned() } else { Some(joined.to_owned()) }
    };
    words.iter().enumerate().filter_map(folder).collect()
}
