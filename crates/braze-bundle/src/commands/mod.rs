//! The commands `audit`, `repair`, `slim` and `lock`, which read their own arguments.

mod audit;
mod lock;
mod repair;
mod slim;

use braze_core::{Error, Result, bail, error};
use lexopt::{Parser, ValueExt};

pub use self::audit::audit;
pub use self::lock::lock;
pub use self::repair::repair;
pub use self::slim::slim;
use crate::audit::{Options, Waiver, is_limit};
use crate::gpu::Gpus;
use crate::slim::Slimming;

/// What a command prints when it has done its work.
pub struct Answer {
    pub text: String,
    /// False for a verdict against what it has judged.
    pub is_good: bool,
}

impl Answer {
    fn good(text: impl Into<String>) -> Answer {
        Answer { text: text.into(), is_good: true }
    }
}

pub enum Refusal {
    Usage(Error),
    Failed(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::Failed(error)
    }
}

fn misuse(cause: lexopt::Error) -> Error {
    match cause {
        lexopt::Error::UnexpectedOption(option) => error!("unknown option {option}"),
        other => error!("{other}"),
    }
}

/// Refuses the command line of `command`.
fn usage(command: &str, error: Error) -> Refusal {
    let hint = error.hint().map_or(format!("'braze {command} --help' lists the options"), str::to_owned);
    Refusal::Usage(error.with_hint(hint))
}

/// The value of the option `--name`.
fn value(parser: &mut Parser, name: &str) -> Result<String> {
    match parser.value() {
        Ok(value) if !value.is_empty() => value.string().map_err(misuse),
        _ => bail!("--{name} needs a value"),
    }
}

fn values(parser: &mut Parser, name: &str) -> Result<Vec<String>> {
    Ok(value(parser, name)?.split(',').map(str::to_owned).collect())
}

/// Reads an option that `audit` and `repair` share. Any other is unknown.
fn take_audit_option(options: &mut Options, name: &str, parser: &mut Parser) -> Result<()> {
    match name {
        "base" | "exclude" => options.base.extend(values(parser, name)?),
        "max-version" => match value(parser, name)? {
            limit if is_limit(&limit) => options.max_versions.push(limit),
            other => bail!("--max-version takes a version such as GLIBC_2.28, not '{other}'"),
        },
        "waive" => {
            let text = value(parser, name)?;
            let (key, reason) = text.split_once('=').unwrap_or((&text, ""));
            options.waivers.push(Waiver::new(key, reason)?);
        }
        "root" => options.root = Some(directory(parser, name)?),
        _ => bail!("unknown option --{name}"),
    }
    Ok(())
}

fn directory(parser: &mut Parser, name: &str) -> Result<std::path::PathBuf> {
    let given = value(parser, name)?;
    let path = std::path::absolute(&given).ok().filter(|path| path.is_dir());
    path.ok_or_else(|| error!("--{name}: {given} is not a directory"))
}

/// The options that `slim` and `repair` share.
#[derive(Default)]
struct SlimmingOptions {
    gfx: Option<Vec<String>>,
    sm: Option<Vec<String>>,
    strip: bool,
}

impl SlimmingOptions {
    /// Returns whether the option is one of these.
    fn take(&mut self, name: &str, parser: &mut Parser) -> Result<bool> {
        match name {
            "gfx" => self.gfx.get_or_insert_default().extend(values(parser, name)?),
            "sm" => self.sm.get_or_insert_default().extend(values(parser, name)?),
            "strip" => self.strip = true,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish(self) -> Result<Slimming> {
        let [gfx, sm] = [self.gfx, self.sm].map(|words| words.unwrap_or_else(|| vec!["all".to_owned()]));
        Ok(Slimming { gpus: Gpus::new(&gfx, &sm)?, strip: self.strip })
    }
}
