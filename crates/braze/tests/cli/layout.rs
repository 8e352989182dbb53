//! Rules about the project's own source.

use std::fs;
use std::path::Path;

/// Data moves one way: a crate uses only those before it.
const CRATE_ORDER: &[&str] = &[
    "braze-core",
    "braze-options",
    "braze-fetch",
    "braze-elf",
    "braze-explain",
    "braze-graph",
    "braze-cc",
    "braze-exec",
    "braze-remote",
    "braze-starlark",
    "braze-load",
    "braze-analysis",
    "braze-query",
    "braze",
];

#[test]
fn a_crate_uses_only_earlier_crates() {
    let rank = |name: &str| CRATE_ORDER.iter().position(|known| *known == name).expect(name);
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap() {
        let folder = folder.unwrap();
        let user = folder.file_name().into_string().unwrap();
        let manifest = fs::read_to_string(folder.path().join("Cargo.toml")).unwrap();
        let keys = manifest.lines().filter_map(|line| line.split(['.', ' ']).next());
        for used in keys.filter(|key| key.starts_with("braze")) {
            assert!(rank(used) < rank(&user), "{user} may not use {used}");
        }
    }
}
