//! patchelf's command line.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use braze_core::text::decoder;

use crate::read::lossy;

pub(super) const HELP: &str = "\
Usage: patchelf OPTION... FILE...

Shows and edits how ELF programs and shared libraries are loaded. A value @FILE stands for that file's contents.

Show (always the file as it was before any edit):
  --print-interpreter
  --print-os-abi
  --print-soname
  --print-rpath
  --print-execstack
  --print-needed

Edit (applied in this order):
  --set-os-abi ABI                  sysv, linux, freebsd, ...
  --set-soname NAME
  --set-interpreter PATH
  --clear-execstack
  --set-execstack
  --remove-rpath
  --set-rpath PATHS
  --add-rpath PATHS                 append to the search path
  --shrink-rpath                    drop absolute directories that supply no needed library
  --remove-needed LIBRARY
  --replace-needed OLD NEW
  --add-needed LIBRARY              put first; several are sorted by name
  --rename-dynamic-symbols FILE     one pair 'old new' a line
  --clear-symbol-version SYMBOL     by its old name or its new one
  --no-default-lib                  do not search the system's directories
  --add-debug-tag

Control:
  --then                            apply the edits that follow after those so far, as a second run would
  --force-rpath                     write RPATH, not RUNPATH
  --allowed-rpath-prefixes PREFIXES with --shrink-rpath, also drop directories that start otherwise
  --output FILE                     leave the input as it is
  --page-size BYTES                 alignment of the appended segment
  --debug                           name each file as it is handled
  --no-sort                         accepted; headers are never reordered
  --no-clobber-old-sections         accepted; a moved table is never filled over
  --build-resolution-cache          accepted with a warning; NixOS's cache is not written
  --version
  --help
";

/// Each value of `EI_OSABI` that has a name, and its other spellings.
pub(super) const OS_ABIS: [(u8, &str, &[&str]); 12] = [
    (0, "System V", &["system-v", "sysv"]),
    (1, "HP-UX", &[]),
    (2, "NetBSD", &[]),
    (3, "Linux", &["gnu"]),
    (4, "GNU Hurd", &["gnu-hurd", "hurd"]),
    (6, "Solaris", &[]),
    (7, "AIX", &[]),
    (8, "IRIX", &[]),
    (9, "FreeBSD", &[]),
    (10, "Tru64", &[]),
    (12, "OpenBSD", &[]),
    (13, "OpenVMS", &[]),
];

/// What can be printed, in the order of printing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Query {
    Interpreter,
    OsAbi,
    Soname,
    Rpath,
    ExecStack,
    Needed,
}

#[derive(Default, PartialEq, Eq)]
pub(super) struct DynamicEdits {
    pub soname: Option<Vec<u8>>,
    pub remove_rpath: bool,
    pub set_rpath: Option<Vec<u8>>,
    pub add_rpath: Vec<Vec<u8>>,
    pub shrink_rpath: bool,
    pub remove_needed: BTreeSet<Vec<u8>>,
    pub replace_needed: BTreeMap<Vec<u8>, Vec<u8>>,
    pub add_needed: BTreeSet<Vec<u8>>,
    pub rename_symbols: BTreeMap<Vec<u8>, Vec<u8>>,
    pub clear_versions: BTreeSet<Vec<u8>>,
    pub no_default_lib: bool,
    pub add_debug_tag: bool,
}

#[derive(Default, PartialEq, Eq)]
pub(super) struct Edits {
    pub os_abi: Option<u8>,
    pub interpreter: Option<Vec<u8>>,
    pub executable_stack: Option<bool>,
    pub dynamic: DynamicEdits,
}

#[derive(Default)]
pub(super) struct Arguments {
    pub queries: BTreeSet<Query>,
    /// The groups of edits before each `--then`.
    pub earlier_edits: Vec<Edits>,
    pub edits: Edits,
    pub force_rpath: bool,
    pub allowed_prefixes: Vec<u8>,
    pub page_size: Option<u32>,
    pub output: Option<PathBuf>,
    pub wants_resolution_cache: bool,
    pub debug: bool,
    pub files: Vec<PathBuf>,
}

pub(super) enum Request {
    Help,
    Version,
    Run(Box<Arguments>),
}

pub(super) fn parse(words: &[OsString]) -> Result<Request, String> {
    let mut arguments = Arguments::default();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--help" | "-h") => return Ok(Request::Help),
            Some("--version") => return Ok(Request::Version),
            Some("--") => arguments.files.extend(words.by_ref().map(PathBuf::from)),
            Some(option) if option.starts_with("--") => {
                arguments.take(option, || resolve(words.next().ok_or(format!("{option} needs a value"))?))?;
            }
            _ => arguments.files.push(word.into()),
        }
    }
    if arguments.files.is_empty() {
        return Err("no file is named".to_owned());
    }
    if arguments.output.is_some() && arguments.files.len() > 1 {
        return Err("--output takes only one input file".to_owned());
    }
    Ok(Request::Run(Box::new(arguments)))
}

impl Arguments {
    fn take(&mut self, option: &str, mut value: impl FnMut() -> Result<Vec<u8>, String>) -> Result<(), String> {
        let dynamic = &mut self.edits.dynamic;
        match option {
            "--print-interpreter" => _ = self.queries.insert(Query::Interpreter),
            "--print-os-abi" => _ = self.queries.insert(Query::OsAbi),
            "--print-soname" => _ = self.queries.insert(Query::Soname),
            "--print-rpath" => _ = self.queries.insert(Query::Rpath),
            "--print-execstack" => _ = self.queries.insert(Query::ExecStack),
            "--print-needed" => _ = self.queries.insert(Query::Needed),
            "--set-os-abi" => self.edits.os_abi = Some(os_abi(&lossy(&value()?))?),
            "--set-interpreter" | "--interpreter" => self.edits.interpreter = Some(not_empty(option, value()?)?),
            "--clear-execstack" => self.edits.executable_stack = Some(false),
            "--set-execstack" => self.edits.executable_stack = Some(true),
            "--set-soname" => dynamic.soname = Some(not_empty(option, value()?)?),
            "--remove-rpath" => dynamic.remove_rpath = true,
            "--set-rpath" => dynamic.set_rpath = Some(value()?),
            "--add-rpath" => dynamic.add_rpath.push(value()?),
            "--shrink-rpath" => dynamic.shrink_rpath = true,
            "--remove-needed" => _ = dynamic.remove_needed.insert(value()?),
            "--replace-needed" => _ = dynamic.replace_needed.insert(value()?, not_empty(option, value()?)?),
            "--add-needed" => _ = dynamic.add_needed.insert(not_empty(option, value()?)?),
            "--rename-dynamic-symbols" => read_names(&path(value()?), &mut dynamic.rename_symbols)?,
            "--clear-symbol-version" => _ = dynamic.clear_versions.insert(value()?),
            "--no-default-lib" => dynamic.no_default_lib = true,
            "--add-debug-tag" => dynamic.add_debug_tag = true,
            "--then" => self.earlier_edits.push(std::mem::take(&mut self.edits)),
            "--force-rpath" => self.force_rpath = true,
            "--allowed-rpath-prefixes" => self.allowed_prefixes = value()?,
            "--output" => self.output = Some(path(not_empty(option, value()?)?)),
            "--page-size" => self.page_size = Some(page_size(&lossy(&value()?))?),
            "--build-resolution-cache" => self.wants_resolution_cache = true,
            "--debug" => self.debug = true,
            "--no-sort" | "--no-clobber-old-sections" => {}
            _ => return Err(unknown_option(option)),
        }
        Ok(())
    }
}

fn unknown_option(option: &str) -> String {
    let known = HELP.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    if let Some((name, value)) = option.split_once('=').filter(|(name, _)| known.clone().any(|known| known == *name)) {
        return format!("write '{name} {value}', with a space instead of '='");
    }
    match known.min_by_key(|known| strsim::levenshtein(known, option)) {
        Some(close) if strsim::levenshtein(close, option) <= 3 => {
            format!("unknown option {option}; did you mean {close}?")
        }
        _ => format!("unknown option {option}"),
    }
}

fn resolve(word: &OsStr) -> Result<Vec<u8>, String> {
    let Some(name) = word.as_bytes().strip_prefix(b"@") else { return Ok(word.as_bytes().to_vec()) };
    read_text(Path::new(OsStr::from_bytes(name)))
}

fn read_text(file: &Path) -> Result<Vec<u8>, String> {
    let mut text = Vec::new();
    let read = File::open(file).and_then(|opened| decoder(opened).read_to_end(&mut text));
    // patchelf's tests look for these words.
    read.map_err(|error| format!("getting info about '{}': {error}", file.display()))?;
    if text.contains(&0) { Err(format!("{} is not text: it holds a NUL byte", file.display())) } else { Ok(text) }
}

fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

fn not_empty(option: &str, value: Vec<u8>) -> Result<Vec<u8>, String> {
    if value.is_empty() { Err(format!("the value of {option} is empty")) } else { Ok(value) }
}

fn os_abi(name: &str) -> Result<u8, String> {
    let lower = name.trim().to_lowercase();
    let found = OS_ABIS.iter().find(|(_, name, others)| name.to_lowercase() == lower || others.contains(&&*lower));
    found.map(|&(abi, ..)| abi).ok_or_else(|| {
        format!("unknown OS ABI '{name}'; the known ones are {}", OS_ABIS.map(|(_, name, _)| name).join(", "))
    })
}

fn page_size(text: &str) -> Result<u32, String> {
    let size = text.parse().ok().filter(|&size: &u32| size.is_power_of_two() && (1 << 12..=1 << 30).contains(&size));
    size.ok_or(format!("--page-size takes a power of two from 4096 to 2^30, not '{text}'"))
}

fn read_names(file: &Path, names: &mut BTreeMap<Vec<u8>, Vec<u8>>) -> Result<(), String> {
    for (index, line) in read_text(file)?.split(|&byte| byte == b'\n').enumerate() {
        let words: Vec<_> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        let fault = match words[..] {
            [] => continue,
            [_, _] if line.contains(&b'@') => "a name cannot carry a version".to_owned(),
            [old, new] => match names.insert(old.to_vec(), new.to_vec()) {
                Some(_) => format!("'{}' is renamed twice", lossy(old)),
                None => continue,
            },
            _ => "expected two names, the old one and the new one".to_owned(),
        };
        return Err(format!("{}:{}: {fault}", file.display(), index + 1));
    }
    Ok(())
}
