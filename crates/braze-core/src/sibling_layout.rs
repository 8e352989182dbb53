//! `--experimental_sibling_repository_layout`, which moves other repositories' files.
//!
//! | file of `@r//p` | by default | in the sibling layout |
//! | --- | --- | --- |
//! | source | `external/r/p/a` | `../r/p/a` |
//! | output | `bazel-out/k8-opt/bin/external/r/p/a` | `bazel-out/r/k8-opt/bin/p/a` |
//!
//! Labels and files are interned for the whole process, so the choice is the process's too.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Must be called before the first path is worked out.
pub fn choose(is_on: bool) {
    IS_ON.store(is_on, Ordering::Relaxed);
}

pub fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// The repository whose output root this is; `None` for the main one's, and in the default layout.
pub fn repository_of_root(root: &str) -> Option<&str> {
    if !is_on() {
        return None;
    }
    match root.split('/').collect::<Vec<_>>()[..] {
        ["bazel-out", repo, _, "bin" | "genfiles"] => Some(repo),
        _ => None,
    }
}
