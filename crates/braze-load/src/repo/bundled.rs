//! The repositories that ship inside the binary: each is a folder of the top-level `bundled`.

use std::path::Path;
use std::sync::LazyLock;

use braze_core::{Digest, Error, Hasher, Label, Result, paths};

use super::disk;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

/// Repositories that every other can see without asking for them.
pub(super) const BUILT_IN: [&str; 3] = ["bazel_tools", "braze", "local_config_platform"];
/// Repositories that serve when the workspace has none of that name, or under `--offline` when its own is not at hand.
pub(super) const STAND_BYS: [&str; 2] = ["platforms", "rules_cc"];
/// The old and the new name of bazel-lib, whose stand-by serves only where it is declared.
const BAZEL_LIB: [&str; 2] = ["aspect_bazel_lib", "bazel_lib"];

/// The paths and contents of the files in one bundled folder.
pub fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |(path, contents)| Some((paths::strip_folder(path, folder)?, *contents)))
}

/// The folder that serves for a canonical name which nothing declares.
pub(super) fn folder_for(repo: &str) -> Option<&'static str> {
    let mut named_alike = BUILT_IN.into_iter().chain(STAND_BYS);
    if repo == "_builtins" { Some("builtins") } else { named_alike.find(|folder| *folder == repo) }
}

/// The folder that replaces a repository with which a rule set chooses between its own rules and the built-in ones.
/// braze always wants the latter.
pub(super) fn proxy_for(repo: &str) -> Option<&'static str> {
    match repo.rsplit(['+', '~']).next()? {
        "cc_compatibility_proxy" => Some("cc_compatibility_proxy"),
        "compatibility_proxy" if repo.starts_with("rules_java") => Some("java_compatibility_proxy"),
        _ => None,
    }
}

/// The folder that serves for a declared repository that is not at hand.
pub(super) fn stand_by_for(name: &str) -> Option<&'static str> {
    STAND_BYS
        .into_iter()
        .chain(["rules_shell"])
        .find(|folder| *folder == name)
        .or(BAZEL_LIB.contains(&name).then_some("bazel_lib"))
}

/// The file of `@braze` that takes the place of one of bazel-lib's, whose rule would download a program.
pub(super) fn replacement(module: &str, file: Label) -> Option<Label> {
    let replaced = [("lib", "copy_to_directory.bzl"), ("lib/private", "directory_path.bzl")];
    let is_replaced = BAZEL_LIB.contains(&module) && replaced.contains(&(&file.package, &file.name));
    is_replaced.then(|| Label::new("braze", "runtime", file.name))
}

/// Changes whenever any bundled file does.
pub(super) fn digest() -> Digest {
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
pub(super) fn unpack(folder: &str, destination: &Path, program: &Path) -> Result<()> {
    std::fs::create_dir_all(destination).map_err(|cause| Error::io("create", destination, &cause))?;
    for (path, contents) in files(folder) {
        disk::write(&destination.join(path), contents, contents.starts_with(b"#!"))?;
    }
    match folder {
        "bazel_tools" => {
            let contents = format!("HOST_CPU = \"{}\"\n", host_cpu());
            disk::write(&destination.join("tools/host_cpu.bzl"), contents.as_bytes(), false)
        }
        "braze" => disk::link(program, &destination.join("bin/braze")),
        _ => Ok(()),
    }
}

/// The name of this machine's processor in `@platforms//cpu`.
pub(super) fn host_cpu() -> &'static str {
    match std::env::consts::ARCH {
        "x86" => "x86_32",
        "powerpc64" if cfg!(target_endian = "little") => "ppc64le",
        "powerpc64" => "ppc",
        other => other,
    }
}
