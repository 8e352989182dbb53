//! The command `repair`.

use std::ffi::OsString;
use std::path::PathBuf;

use braze_core::{Result, bail, error};
use lexopt::{Arg, Parser};

use super::{Answer, Refusal, SlimmingOptions, directory, misuse, take_audit_option, usage, value};
use crate::audit::{Options, Tag};
use crate::wheel::Repair;

const HELP: &str = "\
Usage: braze repair [OPTION...] WHEEL...

Copies into a wheel the libraries that it takes from this machine, under names of their own, and gives it the best
manylinux tag. Prints the path of each new wheel. The same input gives the same bytes.

  -w, --wheel-dir=DIR    where the new wheels go (default: wheelhouse)
  --plat=TAG             the tag to give it, such as manylinux_2_28_x86_64; it is an error if the wheel needs more
  --exclude=PATTERN      libraries that the user or another wheel supplies, such as 'libcublas*'; repeatable
  --library-path=DIR     look for libraries there, as in LD_LIBRARY_PATH, which is also searched; repeatable
  --gfx=NAME,...         keep only the HIP code for these GPUs
  --sm=NAME,...          keep only the CUDA code for these GPUs
  --strip                remove the symbols and the debugging information
  --max-version, --waive, --root
                         as for 'braze audit'
";

struct Request {
    wheels: Vec<PathBuf>,
    repair: Repair,
}

pub fn repair(words: &[OsString]) -> Result<Answer, Refusal> {
    let Some(request) = parse(words).map_err(|error| usage("repair", error))? else { return Ok(Answer::good(HELP)) };
    let mut text = String::new();
    for wheel in &request.wheels {
        text += &format!("{}\n", request.repair.run(wheel)?.display());
    }
    Ok(Answer::good(text))
}

/// Returns nothing if help is wanted.
fn parse(words: &[OsString]) -> Result<Option<Request>> {
    let mut parser = Parser::from_args(words);
    let mut wheels = Vec::new();
    let mut output_directory = PathBuf::from("wheelhouse");
    let mut tag = None;
    let mut options = Options::default();
    let mut slimming = SlimmingOptions::default();
    while let Some(argument) = parser.next().map_err(misuse)? {
        match argument {
            Arg::Long("help") | Arg::Short('h') => return Ok(None),
            Arg::Long("wheel-dir") | Arg::Short('w') => output_directory = value(&mut parser, "wheel-dir")?.into(),
            Arg::Long("library-path") => options.library_path.push(directory(&mut parser, "library-path")?),
            Arg::Long("plat") => tag = platform(&value(&mut parser, "plat")?)?,
            Arg::Long(name) => {
                let name = name.to_owned();
                if !slimming.take(&name, &mut parser)? {
                    take_audit_option(&mut options, &name, &mut parser)?;
                }
            }
            Arg::Value(wheel) => wheels.push(wheel.into()),
            Arg::Short(_) => return Err(misuse(argument.unexpected())),
        }
    }
    if wheels.is_empty() {
        bail!("name a wheel to repair");
    }
    let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    options.library_path.extend(std::env::split_paths(&inherited).filter_map(|path| std::path::absolute(path).ok()));
    Ok(Some(Request { wheels, repair: Repair { output_directory, tag, options, slimming: slimming.finish()? } }))
}

fn platform(text: &str) -> Result<Option<Tag>> {
    if text == "auto" {
        return Ok(None);
    }
    Tag::parse(text).map(Some).ok_or_else(|| error!("--plat takes a tag such as manylinux_2_28_x86_64, not '{text}'"))
}
