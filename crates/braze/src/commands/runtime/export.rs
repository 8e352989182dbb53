//! `runtime export`: the repository `@braze` as a directory, for Bazel.

use std::fs;
use std::path::Path;

use braze_core::{Error, Result, error, report};
use braze_repo::bundled;

pub fn run(directory: &Path) -> Result<()> {
    if fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(
            error!("{} is not empty", directory.display()).with_hint("name a new directory, or remove this one")
        );
    }
    let write = || {
        for (path, contents) in bundled::files("braze") {
            let path = directory.join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, contents)?;
        }
        fs::create_dir_all(directory.join("bin"))?;
        fs::copy(std::env::current_exe()?, directory.join("bin/braze"))
    };
    write().map_err(|cause| Error::io("write", directory, &cause))?;
    report::info(format_args!(
        "Add to MODULE.bazel:\n  bazel_dep(name = \"braze\")\n  local_path_override(module_name = \"braze\", path = {directory:?})"
    ));
    Ok(())
}
