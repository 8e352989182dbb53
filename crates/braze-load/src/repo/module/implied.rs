//! The modules that Bazel's own tools depend on.
//!
//! braze needs none of them, but they take part in version selection, so a workspace may rely on the versions that they
//! bring. They are dropped if no registry has them, and register no toolchains unless something else depends on them.

use braze_core::{Dialect, Location, name};

use super::file::Dependency;
use super::{Key, Version};

/// From each release on: `NAME@VERSION`, with `?` if it only raises the version of a module that is there anyway.
const RELEASES: &[((u32, u32), &str)] = &[
    (
        (6, 0),
        "platforms@0.0.7 protobuf@3.19.6 rules_cc@0.0.9 rules_java@5.5.1 rules_license@0.0.3 rules_proto@4.0.0 \
              rules_python@0.4.0 zlib@1.2.13",
    ),
    (
        (7, 7),
        "apple_support@1.23.1 buildozer@7.1.2 platforms@0.0.9 protobuf@3.19.6 rules_cc@0.0.11 rules_java@7.6.5 \
              rules_license@0.0.3 rules_proto@4.0.0 rules_python@0.22.1 zlib@1.3.1.bcr.3",
    ),
    (
        (8, 7),
        "?apple_support@1.23.1 bazel_features@1.30.0 buildozer@7.1.2 platforms@0.0.11 protobuf@29.0 rules_cc@0.1.1 \
              rules_java@8.14.0 rules_license@1.0.0 rules_proto@7.0.2 rules_python@0.40.0 rules_shell@0.2.0 \
              zlib@1.3.1.bcr.5",
    ),
];

pub fn dependencies(dialect: Dialect) -> impl Iterator<Item = Dependency> {
    let release = RELEASES.iter().rfind(|((major, minor), _)| dialect.at_least(*major, *minor)).unwrap_or(&RELEASES[0]);
    release.1.split_whitespace().filter_map(|entry| entry.split_once('@')).map(|(module, version)| Dependency {
        key: Key { name: name(module.trim_start_matches('?')), version: Version(name(version)) },
        max_compatibility_level: None,
        repo_name: (!module.starts_with('?')).then(|| name(module)),
        location: Location::default(),
    })
}
