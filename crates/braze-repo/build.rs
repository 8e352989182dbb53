//! Lists the files of the top-level `bundled` folder for `include_bytes!`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn collect(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => collect(&path, files)?,
            path => files.push(path),
        }
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).unwrap_or_default());
    let root = folder("CARGO_MANIFEST_DIR").join("../../bundled").canonicalize()?;
    println!("cargo::rerun-if-changed={}", root.display());
    let mut files = Vec::new();
    collect(&root, &mut files)?;
    files.sort();
    let entry = |file: &PathBuf| format!("({:?}, include_bytes!({file:?})),", file.strip_prefix(&root).unwrap_or(file));
    fs::write(folder("OUT_DIR").join("bundled.rs"), format!("&[{}]", files.iter().map(entry).collect::<String>()))
}
