//! The command `audit`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use braze_core::{Result, bail, error};
use lexopt::{Arg, Parser};

use super::{Answer, Refusal, misuse, take_audit_option, usage, value};
use crate::audit::{self, Options, Report};
use crate::wheel::Wheel;

const HELP: &str = "\
Usage: braze audit [OPTION...] DIR|FILE|WHEEL [-- COMMAND...]

Judges whether a bundle of programs and libraries works on a machine that has only the base system: glibc,
libstdc++, libgcc and the GPU driver. For a wheel it also prints the best manylinux tag. Without --load, nothing is run.

  --entry=PATH            a file that users load or run, from DIR (default: those that nothing needs); repeatable
  --base=PATTERN          further libraries that every machine has; repeatable; also called --exclude
  --max-version=VERSION   the most that may be asked of the system, such as GLIBC_2.28 or x86-64-v2; repeatable
  --waive=KIND:NAME=WHY   accept the finding of that kind about this file, library or symbol; repeatable
  --root=DIR              take the base system from this directory, not from this machine
  --loaded-by=PROGRAM     the program that loads the libraries, and whose symbols they may use
  --format=tree|json
  --load                  then really load each entry in an empty root, and run COMMAND there from DIR

Exit code: 0 for a whole bundle, 1 for a broken one, 2 for bad usage or input that cannot be read.
";

struct Request {
    path: PathBuf,
    options: Options,
    wants_json: bool,
}

pub fn audit(words: &[OsString]) -> Result<Answer, Refusal> {
    let Some(request) = parse(words).map_err(|error| usage("audit", error))? else { return Ok(Answer::good(HELP)) };
    // The code 1 is a verdict, so input that cannot be judged must not get it.
    let report = judge(&request.path, &request.options).map_err(Refusal::Usage)?;
    let text = if request.wants_json {
        serde_json::to_string_pretty(&report).map_err(|cause| error!("{cause}"))? + "\n"
    } else {
        report.to_string()
    };
    Ok(Answer { text, is_good: report.whole })
}

fn judge(path: &Path, options: &Options) -> Result<Report> {
    if path.extension().is_some_and(|extension| extension == "whl") && !path.is_dir() {
        let wheel = Wheel::open(path)?;
        return wheel.audit(options, wheel.name.tags());
    }
    audit::audit(path, options)
}

/// Returns nothing if help is wanted.
fn parse(words: &[OsString]) -> Result<Option<Request>> {
    let mut parts = words.splitn(2, |word| word == "--");
    let mut parser = Parser::from_args(parts.next().unwrap_or_default());
    let command = parts.next().unwrap_or_default();
    let mut paths = Vec::new();
    let mut options = Options::default();
    let mut wants_json = false;
    while let Some(argument) = parser.next().map_err(misuse)? {
        match argument {
            Arg::Long("help") | Arg::Short('h') => return Ok(None),
            Arg::Long("load") => options.load = Some(command.to_vec()),
            Arg::Long("entry") => options.entries.push(value(&mut parser, "entry")?),
            Arg::Long("loaded-by") => options.loaded_by = Some(value(&mut parser, "loaded-by")?.into()),
            Arg::Long("format") => match value(&mut parser, "format")?.as_str() {
                format @ ("tree" | "text" | "json") => wants_json = format == "json",
                other => bail!("--format takes tree or json, not '{other}'"),
            },
            Arg::Long(name) => {
                let name = name.to_owned();
                take_audit_option(&mut options, &name, &mut parser)?;
            }
            Arg::Value(path) => paths.push(path),
            Arg::Short(_) => return Err(misuse(argument.unexpected())),
        }
    }
    if options.load.is_none() && !command.is_empty() {
        bail!("a command after '--' is run only with --load");
    }
    let [path] = &paths[..] else { bail!("name one directory or file to audit") };
    Ok(Some(Request { path: path.into(), options, wants_json }))
}
