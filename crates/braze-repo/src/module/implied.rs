//! The modules that Bazel's own tools depend on.
//!
//! braze needs none of them, but they take part in version selection, so a workspace may rely on the versions that they
//! bring. They are dropped if no registry has them, and register no toolchains unless something else depends on them.

use braze_core::{Dialect, Location, name};

use super::file::Dependency;
use super::lockfile::Lockfile;
use super::{Key, Version};

/// For Bazel 6.5, 7.7, 8.7 and 9.0: `NAME@VERSION`, with `?` if it only raises the version of a module that is there.
const RELEASES: [&str; 4] = [
    "platforms@0.0.7 protobuf@3.19.6 rules_cc@0.0.9 rules_java@5.5.1 rules_license@0.0.3 rules_proto@4.0.0 \
     rules_python@0.4.0 zlib@1.2.13",
    "apple_support@1.23.1 buildozer@7.1.2 platforms@0.0.9 protobuf@3.19.6 rules_cc@0.0.11 rules_java@7.6.5 \
     rules_license@0.0.3 rules_proto@4.0.0 rules_python@0.22.1 zlib@1.3.1.bcr.3",
    "?apple_support@1.23.1 bazel_features@1.30.0 buildozer@7.1.2 platforms@0.0.11 protobuf@29.0 rules_cc@0.1.1 \
     rules_java@8.14.0 rules_license@1.0.0 rules_proto@7.0.2 rules_python@0.40.0 rules_shell@0.2.0 zlib@1.3.1.bcr.5",
    "?abseil-cpp@20250814.1 apple_support@1.24.2 ?bazel_features@1.30.0 buildozer@8.2.1 platforms@1.0.0 protobuf@33.4 \
     ?rules_apple@4.1.0 rules_cc@0.2.14 rules_java@9.0.3 rules_license@1.0.0 rules_python@1.7.0 rules_shell@0.6.1 \
     ?rules_swift@3.1.2 zlib@1.3.1.bcr.5",
];

/// An earlier release of the same major version asked for less, which shows in the lock file that it wrote.
pub fn dependencies(dialect: Dialect, lockfile: &Lockfile) -> impl Iterator<Item = Dependency> {
    let release = RELEASES[(dialect.major.saturating_sub(6) as usize).min(RELEASES.len() - 1)];
    let is_earlier = dialect.minor < Dialect::of_major(dialect.major).minor;
    release.split_whitespace().filter_map(|entry| entry.split_once('@')).map(move |(written, version)| {
        let (module, version) = (name(written.trim_start_matches('?')), Version(name(version)));
        let locked = lockfile
            .versions_with("MODULE.bazel", module)
            .into_iter()
            .filter(|locked| is_earlier && *locked <= version)
            .max();
        Dependency {
            key: Key { name: module, version: locked.unwrap_or(version) },
            max_compatibility_level: None,
            repo_name: (!written.starts_with('?')).then_some(module),
            location: Location::default(),
        }
    })
}
