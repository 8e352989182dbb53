//! This machine's own programs and libraries, judged by `readelf` and by the real loader.
//!
//! `BRAZE_SWEEP=all` takes every file, and not a sample.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use braze_elf::edit::{SearchPathKind, edit_file};
use braze_elf::loader::{Failure, Object, Process, System};
use walkdir::WalkDir;

const SAMPLE: usize = 25;
/// `readelf` takes seconds over each of the largest.
const LARGEST_IN_SAMPLE: u64 = 2 << 20;

/// The dynamically linked files for this machine's own architecture.
fn files() -> Vec<PathBuf> {
    let is_sample = std::env::var_os("BRAZE_SWEEP").is_none();
    let machine = Object::open("/bin/sh".as_ref()).unwrap().machine;
    let tops = ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec"].into_iter();
    let walks = tops.flat_map(|top| WalkDir::new(top).max_depth(if is_sample { 2 } else { 99 }).sort_by_file_name());
    let entries = walks.flatten().filter(|entry| entry.file_type().is_file());
    let entries = entries.filter(|entry| !is_sample || entry.metadata().is_ok_and(|it| it.len() < LARGEST_IN_SAMPLE));
    let is_linked = |path: &PathBuf| Object::open(path).is_ok_and(|it| it.machine == machine && !it.needed.is_empty());
    let files: Vec<_> = entries.map(|entry| entry.into_path()).filter(is_linked).collect();
    assert!(files.len() >= SAMPLE);
    let step = if is_sample { files.len() / SAMPLE } else { 1 };
    files.into_iter().step_by(step).collect()
}

fn sweep(check: impl Fn(&Path) -> Result<(), String>) {
    let files = files();
    let faults: Vec<_> =
        files.iter().filter_map(|file| Some(format!("{}: {}", file.display(), check(file).err()?))).collect();
    println!("{} files, {} disagree", files.len(), faults.len());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn agree<T: PartialEq + std::fmt::Debug>(ours: T, theirs: T) -> Result<(), String> {
    if ours == theirs { Ok(()) } else { Err(format!("{ours:?} is not {theirs:?}").chars().take(600).collect()) }
}

/// Standard output and standard error.
fn run(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap();
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn readelf(options: &[&str], file: &Path) -> [String; 2] {
    run(Command::new("readelf").arg("-W").args(options).arg(file))
}

/// The value of each entry of the dynamic table that has this tag.
fn values(table: &str, tag: &str) -> Vec<String> {
    let lines = table.lines().filter(|line| line.contains(&format!("({tag})")));
    lines.filter_map(|line| Some(line.split_once('[')?.1.strip_suffix(']')?.to_owned())).collect()
}

#[derive(Debug, Default, PartialEq)]
struct Verdict {
    libraries: BTreeSet<PathBuf>,
    missing: BTreeSet<String>,
    /// Empty while a library is missing.
    undefined: BTreeSet<String>,
}

/// The loader binds every symbol, and then stops without starting the file.
fn real_verdict(file: &Path) -> Verdict {
    let loader = Object::open("/bin/sh".as_ref()).unwrap().interpreter.unwrap();
    let settings = ["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"].map(|name| (name, "1"));
    let mut verdict = Verdict::default();
    for line in run(Command::new(loader).arg(file).current_dir("/").env_clear().envs(settings)).concat().lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            [name, "=>", "not", "found"] => _ = verdict.missing.insert(name.to_owned()),
            [_, "=>", path, _] | [path, _] if path.starts_with('/') => verdict.add_library(path.as_ref()),
            ["undefined", "symbol:", name, ..] => _ = verdict.undefined.insert(name.trim_end_matches(',').to_owned()),
            _ => {}
        }
    }
    verdict.undefined.retain(|_| verdict.missing.is_empty());
    verdict
}

impl Verdict {
    /// The loader itself is left out, as it lists itself only sometimes.
    fn add_library(&mut self, path: &Path) {
        if !path.file_name().and_then(OsStr::to_str).is_some_and(|name| name.starts_with("ld-")) {
            self.libraries.insert(path.canonicalize().unwrap());
        }
    }
}

#[test]
fn the_model_agrees_with_the_loader() {
    sweep(|file| {
        let system = System::host();
        let process = Process::start(&system, file).map_err(|error| error.to_string())?;
        let mut verdict = Verdict::default();
        process.files[1..].iter().for_each(|loaded| verdict.add_library(&loaded.path));
        for failure in process.failures() {
            match failure {
                Failure::MissingLibrary { name, .. } => _ = verdict.missing.insert(name),
                Failure::UndefinedSymbol { symbol, .. } => _ = verdict.undefined.insert(symbol.name),
                other => return Err(format!("{other:?}")),
            }
        }
        agree(verdict, real_verdict(file))
    });
}

#[test]
fn reading_and_editing_agree_with_readelf() {
    let folder = tempfile::tempdir().unwrap();
    let edited = folder.path().join("edited");
    sweep(|file| {
        let (object, [table, _]) = (Object::open(file).unwrap(), readelf(&["-d"], file));
        agree(&object.needed, &values(&table, "NEEDED"))?;
        agree(object.soname.clone(), values(&table, "SONAME").pop())?;
        let search_path = object.runpath.clone().or(object.rpath.clone());
        agree(search_path.clone(), values(&table, "RUNPATH").pop().or(values(&table, "RPATH").pop()))?;

        let origin = file.parent().unwrap().to_string_lossy();
        let old = search_path.unwrap_or_default().replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", &origin);
        let new = format!("/{}:{old}", "long".repeat(50)).trim_end_matches(':').to_owned();
        let (kind, tag) = if object.rpath.is_some() {
            (SearchPathKind::Rpath, "RPATH")
        } else {
            (SearchPathKind::Runpath, "RUNPATH")
        };
        let edit = edit_file(file, &edited, |editor| {
            (0..8).try_for_each(|_| editor.dynamic().map(|editor| editor.add_needed(object.needed[0].as_bytes())))?;
            editor.dynamic().map(|editor| editor.set_search_path(new.as_bytes(), kind))
        });
        edit.map_err(|error| error.to_string())?;

        let [table, _] = readelf(&["-d"], &edited);
        agree(values(&table, "NEEDED"), [vec![object.needed[0].clone(); 8], object.needed.clone()].concat())?;
        agree(values(&table, tag), vec![new])?;
        let unchanged = |file| {
            let [listing, complaints] = readelf(&["--dyn-syms", "--notes", "--version-info", "--histogram"], file);
            let lines = listing.lines().filter(|line| !line.contains(" Offset: ") && !line.contains("at file offset"));
            (complaints.lines().count() + readelf(&["-lS"], file)[1].len(), lines.collect::<String>())
        };
        agree(unchanged(&edited), unchanged(file))?;
        if object.needed.iter().any(|name| name.contains("ORIGIN")) {
            return Ok(()); // The copy lies elsewhere.
        }
        let (mut after, before) = (real_verdict(&edited), real_verdict(file));
        // A library that its own dependencies need finds the original beside the copy.
        after.libraries.remove(file);
        agree(after, before)
    });
}
