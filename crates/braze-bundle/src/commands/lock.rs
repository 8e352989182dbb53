//! The command `lock`.

use std::ffi::OsString;

use braze_core::{Result, bail};
use lexopt::{Arg, Parser, ValueExt};

use super::{Answer, Refusal, misuse, usage, value, values};
use crate::lock::Locking;

const HELP: &str = "\
Usage: braze lock [OPTION...] apt:PACKAGE|conda:SPEC|pip:REQUIREMENT...

Writes the lock file of locked_packages: the named packages and all that they depend on. apt, conda and pip do the
resolving, with this machine's settings, and nothing is installed.

  --output=FILE      the lock file (default: packages.lock.json)
  --exclude=PATTERN  leave out the packages of these names; repeatable
  --download=DIR     also have the files downloaded there, for a build offline
  --conda=PROGRAM    the program that resolves conda's packages (default: micromamba)
  --channel=NAME     a conda channel (default: conda-forge); repeatable
  --python=PROGRAM   the Python whose pip is asked, and that the wheels are for (default: python3)
";

pub fn lock(words: &[OsString]) -> Result<Answer, Refusal> {
    let Some(locking) = parse(words).map_err(|error| usage("lock", error))? else { return Ok(Answer::good(HELP)) };
    let entries = locking.run()?;
    Ok(Answer::good(entries.iter().map(|entry| format!("{} {}\n", entry.name, entry.version)).collect::<String>()))
}

/// Returns nothing if help is wanted.
fn parse(words: &[OsString]) -> Result<Option<Locking>> {
    let mut parser = Parser::from_args(words);
    let mut locking = Locking::default();
    while let Some(argument) = parser.next().map_err(misuse)? {
        match argument {
            Arg::Long("help") | Arg::Short('h') => return Ok(None),
            Arg::Long("output") => locking.output = value(&mut parser, "output")?.into(),
            Arg::Long("exclude") => locking.excluded.extend(values(&mut parser, "exclude")?),
            Arg::Long("download") => locking.downloads = Some(value(&mut parser, "download")?.into()),
            Arg::Long("conda") => locking.conda.program = value(&mut parser, "conda")?,
            Arg::Long("channel") => locking.conda.channels.push(value(&mut parser, "channel")?),
            Arg::Long("python") => locking.pip.python = value(&mut parser, "python")?,
            Arg::Value(word) => {
                let word = word.string().map_err(misuse)?;
                // A name must not pass for an option of the resolver's.
                match word.split_once(':').filter(|(_, name)| !name.is_empty() && !name.starts_with('-')) {
                    Some(("apt", name)) => locking.apt.names.push(name.to_owned()),
                    Some(("conda", name)) => locking.conda.specs.push(name.to_owned()),
                    Some(("pip", name)) => locking.pip.requirements.push(name.to_owned()),
                    _ => bail!("'{word}' is not apt:PACKAGE, conda:SPEC or pip:REQUIREMENT"),
                }
            }
            _ => return Err(misuse(argument.unexpected())),
        }
    }
    if locking.resolvers().is_empty() {
        bail!("name the packages to lock, such as apt:librocrand1");
    }
    Ok(Some(locking))
}
