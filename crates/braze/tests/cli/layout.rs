//! Rules about the project's own source.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use braze_options::Flag;

/// Data moves one way: a crate uses only those before it.
const CRATE_ORDER: &[&str] = &[
    "braze-fuzz",
    "braze-core",
    "braze-process",
    "braze-options",
    "braze-fetch",
    "braze-elf",
    "braze-bundle",
    "braze-explain",
    "braze-graph",
    "braze-cc",
    "braze-precompile",
    "braze-exec",
    "braze-remote",
    "braze-checks",
    "braze-starlark",
    "braze-load",
    "braze-repo",
    "braze-analysis",
    "braze-cc-rules",
    "braze-query",
    "braze-docs",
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

#[test]
fn every_flag_that_help_describes_is_read() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = walkdir::WalkDir::new(top.join("crates")).into_iter().map(Result::unwrap);
    let is_code = |path: &str| path.ends_with(".rs") && path.contains("/src/");
    let files = entries.filter(|entry| is_code(&entry.path().to_string_lossy()));
    let code: String = files.map(|file| fs::read_to_string(file.path()).unwrap()).collect();
    let handles = code.split("flag::").skip(1);
    let read: HashSet<&str> =
        handles.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next()).collect();
    let described = Flag::all().iter().filter(|flag| flag.help().is_some()).map(|flag| flag.name);
    let unread: Vec<_> =
        described.filter(|name| !read.contains(name.replace(':', "_").to_uppercase().as_str())).collect();
    assert_eq!(unread, [""; 0]);
}
