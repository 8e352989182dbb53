//! A workspace's `tools/bazel`, which Bazel's launchers run in its place.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use braze_core::Error;
use braze_options::Environment;

use crate::exit::{Failure, Outcome};

/// Bazelisk's own guard against a wrapper that calls `bazel` again.
const SKIP: &str = "BAZELISK_SKIP_WRAPPER";

/// Becomes the wrapper, if braze was started as `bazel` and there is one. Else it returns.
pub fn hand_over(arguments: &[OsString]) -> Outcome<()> {
    if !crate::invoked_as("bazel") || std::env::var_os(SKIP).is_some_and(|value| !value.is_empty()) {
        return Ok(());
    }
    // Outside a workspace, the command says what is wrong.
    let Ok(wrapper) = Environment::of_process().and_then(|here| Ok(here.workspace_root()?.join("tools/bazel"))) else {
        return Ok(());
    };
    if !wrapper.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0) {
        return Ok(());
    }
    let cause =
        std::process::Command::new(&wrapper).args(arguments).env("BAZEL_REAL", own_path()).env(SKIP, "true").exec();
    let error = Error::io("run", &wrapper, &cause).with_hint(format!("mend it, or set {SKIP}=true to go without"));
    Err(Failure::environment(error))
}

/// Under the name `bazel` if that can be found, so that `--version` answers as it would have.
fn own_path() -> PathBuf {
    let real = std::env::current_exe().unwrap_or_default();
    let typed = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|folder| folder.join("bazel"));
    let link = [typed].into_iter().chain(on_path).find(|link| link.canonicalize().is_ok_and(|found| found == real));
    link.and_then(|link| std::path::absolute(link).ok()).unwrap_or(real)
}
