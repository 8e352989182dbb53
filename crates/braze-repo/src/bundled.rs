//! The repositories that ship inside the binary: each is a folder of the top-level `bundled`.

use std::path::Path;
use std::sync::LazyLock;

use braze_core::{Digest, Hasher, Result, paths};
use braze_load::substitutes;

use crate::disk;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// Repositories that every other can see without asking for them.
pub(crate) const BUILT_IN: [&str; 3] = ["bazel_tools", "braze", "local_config_platform"];

/// The paths and contents of the files in one bundled folder.
pub fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |(path, contents)| Some((paths::strip_folder(path, folder)?, *contents)))
}

/// The folder that serves for a canonical name which nothing declares.
pub(crate) fn folder_for(repo: &str) -> Option<&'static str> {
    let mut named_alike = BUILT_IN.into_iter().chain(substitutes::undeclared_stand_bys());
    if repo == "_builtins" { Some("builtins") } else { named_alike.find(|folder| *folder == repo) }
}

/// Changes whenever any bundled file does.
pub(crate) fn digest() -> Digest {
    static DIGEST: LazyLock<Digest> = LazyLock::new(|| {
        let mut hasher = Hasher::default();
        for (path, contents) in FILES {
            hasher.field(path).field(contents);
        }
        hasher.finish()
    });
    *DIGEST
}

/// Writes the files of `folder` to `destination`. `program` is the running binary, which `@braze`'s rules call.
pub(crate) fn unpack(folder: &str, destination: &Path, program: &Path, output_base: &Path) -> Result<()> {
    disk::create_folder(destination)?;
    for (path, contents) in files(folder) {
        disk::write(&destination.join(path), contents, contents.starts_with(b"#!"))?;
    }
    match folder {
        "bazel_tools" => {
            let contents = format!("HOST_CPU = \"{}\"\n", host_cpu());
            disk::write(&destination.join("tools/host_cpu.bzl"), contents.as_bytes(), false)
        }
        "braze" => {
            // Packagers keep `external` as an archive, which must not name the place where braze is installed.
            let link = output_base.join("program");
            disk::remove(&link)?;
            disk::link(program, &link)?;
            disk::link(&link, &destination.join("bin/braze"))
        }
        _ => Ok(()),
    }
}

/// The name of this machine's processor in `@platforms//cpu`.
pub(crate) fn host_cpu() -> &'static str {
    match std::env::consts::ARCH {
        "x86" => "x86_32",
        "powerpc64" if cfg!(target_endian = "little") => "ppc64le",
        "powerpc64" => "ppc",
        other => other,
    }
}
