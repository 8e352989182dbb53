//! Where the workspace is, which Bazel it was written for, and where its outputs go.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use braze_core::{Dialect, Digest, Error, Location, Result, error, text};

use crate::Environment;

const ROOT_MARKERS: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"];
const VERSION_VARIABLE: &str = "USE_BAZEL_VERSION";

pub fn find_root(working_directory: &Path) -> Result<&Path> {
    let is_root = |folder: &&Path| ROOT_MARKERS.iter().any(|marker| folder.join(marker).is_file());
    working_directory.ancestors().find(is_root).ok_or_else(|| {
        error!("{} is not in a workspace", working_directory.display())
            .with_hint("go to a folder at or below one with a MODULE.bazel or WORKSPACE file, or create that file")
    })
}

/// Looks where Bazelisk does: the environment, the workspace's `.bazeliskrc`, the user's, then `.bazelversion`.
pub fn dialect(root: &Path, environment: &Environment) -> Result<Dialect> {
    if let Some(version) = environment.variable(VERSION_VARIABLE) {
        return Dialect::parse(&version.to_string_lossy()).map_err(|error| error.context(VERSION_VARIABLE));
    }
    let assignment = format!("{VERSION_VARIABLE}=");
    let mut files = vec![(root.join(".bazeliskrc"), assignment.as_str())];
    // HOME may be a folder that this user cannot enter, as after `su`.
    if let Some(own) = environment.home().map(|home| home.join(".bazeliskrc")).filter(|path| path.exists()) {
        files.push((own, &assignment));
    }
    files.push((root.join(".bazelversion"), ""));
    for (path, prefix) in files {
        let text = match text::read_file(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
            result => result.map_err(|cause| Error::io("read", &path, &cause))?,
        };
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let versions: Vec<&str> = lines.filter_map(|line| line.strip_prefix(prefix)).collect();
        // A wrapper such as `vendor/5.0.1` may stand first, with Bazel's own version on the next line.
        if let Some(version) = versions.iter().find(|version| !version.contains('/')).or(versions.first()) {
            return Dialect::parse(version).map_err(|error| error.at(Location::whole_file(&path)));
        }
    }
    Ok(Dialect::default())
}

pub fn default_output_user_root(environment: &Environment) -> PathBuf {
    let folder = |name| environment.variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = folder("TEST_TMPDIR").or_else(|| folder("XDG_CACHE_HOME"));
    match cache.or_else(|| Some(folder("HOME")?.join(".cache"))) {
        Some(cache) => cache.join("braze"),
        None => std::env::temp_dir().join(format!("braze-{}", rustix::process::getuid().as_raw())),
    }
}

/// Bazel names its own by another hash, so the two can share an output user root.
pub fn default_output_base(output_user_root: &Path, root: &Path) -> PathBuf {
    output_user_root.join(&Digest::of(root.as_os_str().as_encoded_bytes()).to_string()[..32])
}

/// Steps into a subfolder of an output base that Bazel uses too, so that neither damages the other's outputs.
pub fn apart_from_bazel(output_base: PathBuf, named_in_rc_file: bool) -> PathBuf {
    let bazel_was_here = output_base.join("install").is_symlink() || output_base.join("server").is_dir();
    if named_in_rc_file || bazel_was_here { output_base.join("braze") } else { output_base }
}
