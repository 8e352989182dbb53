//! `--site_toolchain`: the variables by which module systems and packagers configure every other build tool.
//!
//! `CC` and `CXX` are not here: they are read where the compiler is detected.

use std::path::Path;

use braze_cc::Options;
use braze_core::{Name, Result, name, paths, shell};

use crate::config::with_variables;

/// The compiler reads these itself.
const SEARCH_PATHS: [&str; 5] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH"];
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
    let is_given = |key: &str| options.shell_environment.fixed.iter().any(|(fixed, _)| fixed == key);
    let set: Vec<(Name, Name)> =
        SEARCH_PATHS.iter().filter(|key| !is_given(key)).filter_map(|key| Some((name(key), name(&variable(key)?)))).collect();
    options.shell_environment = with_variables(&options.shell_environment, set);
    let of_headers = options.shell_environment.fixed.iter().filter(|(key, _)| SEARCH_PATHS[..3].contains(&key.as_str()));
    folders.extend(of_headers.flat_map(|(_, path)| path.split(':').map(str::to_owned)));

    // A compiler may report a system header under its real path.
    for folder in folders.iter().filter(|folder| folder.starts_with('/')) {
        let real = Path::new(folder).canonicalize().ok().map(|real| name(&real.to_string_lossy()));
        options.site_include_directories.extend(real.into_iter().chain([name(&paths::normalize(folder))]));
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
