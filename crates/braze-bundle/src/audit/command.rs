//! The command `audit`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use super::{Options, audit};
use crate::names::split_version;

const HELP: &str = "\
Usage: braze audit [OPTION...] DIR|FILE [-- COMMAND...]

Judges whether a bundle of programs and libraries works on a machine that has only the base system: glibc,
libstdc++, libgcc and the GPU driver. Without --load, nothing is run.

  --entry=PATH           a file that users load or run, from DIR (default: those that nothing needs); repeatable
  --base=SONAME          a further library that every machine has; repeatable
  --max-version=VERSION  the newest version that may be asked of the system, such as GLIBC_2.28; repeatable
  --root=DIR             take the base system from this directory, not from this machine
  --loaded-by=PROGRAM    the program that loads the libraries, and whose symbols they may use
  --format=tree|json
  --load                 then really load each entry in an empty root, and run COMMAND there from DIR

Exit code: 0 for a whole bundle, 1 for a broken one, 2 for bad usage.
";

const BROKEN: u8 = 1;
const BAD_USAGE: u8 = 2;

#[derive(Default)]
struct Arguments {
    paths: Vec<PathBuf>,
    options: Options,
    wants_json: bool,
    wants_help: bool,
}

/// Runs the command and returns its exit code.
pub fn main(words: &[OsString], out: &mut dyn Write, err: &mut dyn Write) -> io::Result<u8> {
    let mut refuse = |message: &str, hint: Option<&str>| {
        writeln!(err, "ERROR: {message}")?;
        hint.map_or(Ok(()), |hint| writeln!(err, "  hint: {hint}")).map(|()| BAD_USAGE)
    };
    let usage = Some("'braze audit --help' lists the options");
    let arguments = match parse(words) {
        Ok(arguments) if arguments.wants_help => return write!(out, "{HELP}").map(|()| 0),
        Ok(arguments) => arguments,
        Err(message) => return refuse(&message, usage),
    };
    let [path] = &arguments.paths[..] else { return refuse("name one directory or file to audit", usage) };
    let report = match audit(path, &arguments.options) {
        Ok(report) => report,
        Err(error) => return refuse(&error.to_string(), error.fault.hint()),
    };
    if arguments.wants_json {
        serde_json::to_writer_pretty(&mut *out, &report)?;
        writeln!(out)?;
    } else {
        write!(out, "{report}")?;
    }
    Ok(if report.whole { 0 } else { BROKEN })
}

fn parse(words: &[OsString]) -> Result<Arguments, String> {
    let mut arguments = Arguments::default();
    let mut command = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("--") => command.extend(words.by_ref().cloned()),
            Some("--help" | "-h") => arguments.wants_help = true,
            Some("--load") => arguments.options.load = Some(Vec::new()),
            Some(option) if option.starts_with('-') => {
                let (name, joined) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
                let value = || joined.or_else(|| words.next()?.to_str()).filter(|value| !value.is_empty());
                arguments.take(name, value)?;
            }
            _ => arguments.paths.push(word.into()),
        }
    }
    match &mut arguments.options.load {
        Some(load) => *load = command,
        None if command.is_empty() => {}
        None => return Err("a command after '--' is run only with --load".to_owned()),
    }
    Ok(arguments)
}

impl Arguments {
    fn take<'a>(&mut self, name: &str, value: impl FnOnce() -> Option<&'a str>) -> Result<(), String> {
        let value = || value().map(str::to_owned).ok_or(format!("{name} needs a value"));
        match name {
            "--entry" => self.options.entries.push(value()?),
            "--base" => self.options.base.extend(value()?.split(',').map(str::to_owned)),
            "--loaded-by" => self.options.loaded_by = Some(value()?.into()),
            "--max-version" => match value()? {
                version if split_version(&version).is_some() => self.options.max_versions.push(version),
                other => return Err(format!("--max-version takes a version such as GLIBC_2.28, not '{other}'")),
            },
            "--root" => match PathBuf::from(value()?) {
                root if root.is_dir() => self.options.root = std::path::absolute(root).ok(),
                other => return Err(format!("--root: {} is not a directory", other.display())),
            },
            "--format" => match value()?.as_str() {
                format @ ("tree" | "text" | "json") => self.wants_json = format == "json",
                other => return Err(format!("--format takes tree or json, not '{other}'")),
            },
            _ => return Err(format!("unknown option {name}")),
        }
        Ok(())
    }
}
