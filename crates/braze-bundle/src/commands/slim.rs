//! The command `slim`.

use std::ffi::OsString;
use std::path::PathBuf;

use braze_core::{Error, Result, bail};
use braze_elf::InFile;
use braze_elf::edit::edit_file;
use braze_elf::loader::Object;
use lexopt::{Arg, Parser};

use super::{Answer, Refusal, SlimmingOptions, misuse, usage, value};
use crate::audit::size_text;
use crate::slim::Slimming;

const HELP: &str = "\
Usage: braze slim [OPTION...] FILE...

Makes programs and shared libraries smaller, in place. A file is replaced whole or left as it was.

  --gfx=NAME,...  keep only the HIP code for these GPUs, such as gfx1030 or gfx90a:xnack-
  --sm=NAME,...   keep only the CUDA code for these GPUs, such as sm_90; compute_90 keeps PTX for it
  --strip         remove the symbols and the debugging information
  --output=FILE   write the result there, and leave the one input as it is
";

struct Request {
    files: Vec<PathBuf>,
    output: Option<PathBuf>,
    slimming: Slimming,
}

pub fn slim(words: &[OsString]) -> Result<Answer, Refusal> {
    let Some(request) = parse(words).map_err(|error| usage("slim", error))? else { return Ok(Answer::good(HELP)) };
    Ok(Answer::good(request.run()?))
}

impl Request {
    fn run(&self) -> Result<String> {
        let mut inputs = Vec::new();
        for path in &self.files {
            inputs.push((path.display().to_string(), Object::open(path).in_file(path)?));
        }
        self.slimming.check(inputs.iter().map(|(name, object)| (name.as_str(), object)))?;
        let sizes: Vec<_> = inputs.into_iter().map(|(_, object)| object.elf().bytes.len() as u64).collect();
        let mut text = String::new();
        for (input, old_size) in self.files.iter().zip(sizes) {
            let output = self.output.as_ref().unwrap_or(input);
            edit_file(input, output, |editor| self.slimming.apply(editor))?;
            let new_size = output.metadata().map_err(|cause| Error::io("read", output, &cause))?.len();
            text += &format!("{}: {} -> {}\n", output.display(), size_text(old_size), size_text(new_size));
        }
        Ok(text)
    }
}

/// Returns nothing if help is wanted.
fn parse(words: &[OsString]) -> Result<Option<Request>> {
    let mut parser = Parser::from_args(words);
    let mut files = Vec::new();
    let mut output = None;
    let mut slimming = SlimmingOptions::default();
    while let Some(argument) = parser.next().map_err(misuse)? {
        match argument {
            Arg::Long("help") | Arg::Short('h') => return Ok(None),
            Arg::Long("output") => output = Some(value(&mut parser, "output")?.into()),
            Arg::Long(name) => {
                let name = name.to_owned();
                if !slimming.take(&name, &mut parser)? {
                    bail!("unknown option --{name}");
                }
            }
            Arg::Value(file) => files.push(file.into()),
            Arg::Short(_) => return Err(misuse(argument.unexpected())),
        }
    }
    let slimming = slimming.finish()?;
    if files.is_empty() || slimming.is_idle() {
        bail!("name a file, and what to leave out with --gfx, --sm or --strip");
    }
    if output.is_some() && files.len() > 1 {
        bail!("--output takes only one input file");
    }
    Ok(Some(Request { files, output, slimming }))
}
