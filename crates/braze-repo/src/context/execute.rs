//! Finding and running programs.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use braze_core::{Result, bail, pool, report};
use braze_options::flag;
use braze_process::{Command, Status};
use braze_starlark::{Args, Struct, Thread, Value, text};
use indexmap::IndexMap;

use super::Work;
use crate::disk;
use crate::record::Input;

const DEFAULT_TIMEOUT_SECONDS: u32 = 600;
const TIMED_OUT: i32 = 256;
/// What programs say when they cannot open a socket, or when pip has no index to ask.
const SIGNS_OF_NETWORK: [&str; 8] =
    ["://", "connect", "dial tcp", "download", "network", "no matching distribution", "resolution", "resolve"];

/// What `execute` returns.
#[derive(Default)]
struct Outcome {
    return_code: i32,
    stdout: String,
    stderr: String,
}

impl Work {
    pub fn which(self: &Arc<Self>, _: &mut Thread, args: Args) -> Result<Option<Value>> {
        let program: String = args.single("program")?;
        if program.is_empty() || program.contains(['/', '\\']) {
            bail!("which() takes the name of a program, without '/' or '\\', not '{program}'");
        }
        let search_path = self.repos.options.variable("PATH", &self.repos.observer).unwrap_or_default();
        for folder in search_path.split(':').filter(|folder| folder.starts_with('/')) {
            let candidate = Path::new(folder).join(program.trim());
            self.look_at(&candidate, Input::Kind)?;
            if candidate.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0) {
                return Ok(Some(self.path_value(candidate)));
            }
        }
        Ok(None)
    }

    pub fn execute(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        let words: Vec<Value> = args.required("arguments")?;
        let timeout = Duration::from_secs(args.or("timeout", DEFAULT_TIMEOUT_SECONDS)?.into());
        let timeout = timeout.mul_f64(self.repos.options.flags[flag::EXPERIMENTAL_SCALE_TIMEOUTS].0);
        let variables: IndexMap<String, Option<String>> = args.or_default("environment")?;
        let is_quiet = args.or("quiet", true)?;
        let directory = self.locate(&args.or("working_directory", Value::from(""))?)?;
        args.finish()?;

        let word = |value: &Value| match value {
            Value::Str(word) => Ok(OsString::from_vec(text::to_bytes(word).into_owned())),
            path => self.locate(path).map(OsString::from),
        };
        let words = words.iter().map(word).collect::<Result<Vec<_>>>()?;
        if words.is_empty() {
            bail!("execute() needs a program to run");
        }
        if self.supply.is_hollow {
            bail!("there are no sources to run a program on");
        }
        self.check_upstream()?;
        self.check_patches()?;
        self.complete_copy()?;
        disk::create_folder(&directory)?;
        let outcome = if self.unpack_in_place_of(&words, &directory)? {
            Outcome::default()
        } else {
            self.run(&words, &directory, &variables, timeout)?
        };

        let Outcome { return_code, stdout, stderr } = outcome;
        if !is_quiet && stdout.len() + stderr.len() > 0 {
            report::info(format_args!("From {}:\n{}", self.owner, [&*stdout, &*stderr].concat().trim_end()));
        }
        let fields = [("return_code", return_code.into()), ("stdout", stdout.into()), ("stderr", stderr.into())];
        Ok(Struct::new(fields).into())
    }

    fn run(
        &self,
        words: &[OsString],
        directory: &Path,
        variables: &IndexMap<String, Option<String>>,
        timeout: Duration,
    ) -> Result<Outcome> {
        let options = &self.repos.options;
        let program = &words[0];
        let mut command = Command::new(program);
        command.args(&words[1..]).current_dir(directory).timeout(timeout).offline(options.offline).standard_umask();
        for (name, value) in options.variables.iter().chain(variables) {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let output = match pool::blocking(|| command.output_keeping_servers()) {
            Ok(output) => output,
            Err(cause) => {
                let stderr = format!("cannot run {}: {cause}\n", program.display());
                return Ok(Outcome { return_code: 1, stderr, ..Outcome::default() });
            }
        };
        let stdout = text::from_bytes(&output.stdout).into_owned();
        let outcome = match (output.status, output.status.code()) {
            (_, Some(return_code)) => {
                Outcome { return_code, stdout, stderr: text::from_bytes(&output.stderr).into_owned() }
            }
            (Status::TimedOut, None) => Outcome { return_code: TIMED_OUT, stdout, stderr: "Timed out".to_owned() },
            // A rule that took this for the program's answer would be recorded as good.
            (_, None) => bail!("interrupted"),
        };
        let is_cut_off = options.offline && outcome.return_code != 0 && may_have_wanted_network(words, &outcome);
        let name = Path::new(program).file_name().unwrap_or(program);
        *self.cut_off_program.lock() = is_cut_off.then(|| name.to_owned());
        Ok(outcome)
    }
}

/// The kernel does not say whether a program tried to open a socket, so this goes by its words, or by its silence.
fn may_have_wanted_network(words: &[OsString], outcome: &Outcome) -> bool {
    let said = [&*outcome.stdout, &*outcome.stderr].concat().to_lowercase();
    let names_url = words.iter().any(|word| word.to_string_lossy().contains("://"));
    names_url || said.trim().is_empty() || SIGNS_OF_NETWORK.iter().any(|sign| said.contains(sign))
}
