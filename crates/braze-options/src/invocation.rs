//! One run of braze: its command, flags and targets, and the folders that it works in.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use braze_core::{Dialect, Digest, Error, Hasher, Result, bail, error, paths, report, text};

use crate::parser::{Parsed, Parser};
use crate::rc::{RcLine, RcReader};
use crate::stage::{Execution, Loading, Reads};
use crate::values::Setting;
use crate::{Command, Commands, Flag, FlagValues, Given, Handle, Handling, StarlarkFlag, flag, site, workspace};

const SYSTEM_RC: &str = "/etc/bazel.bazelrc";

/// What a command line is read against.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub working_directory: PathBuf,
    pub variables: HashMap<OsString, OsString>,
}

impl Environment {
    pub fn of_process() -> Result<Self> {
        let working_directory = std::env::current_dir()
            .map_err(|cause| error!("cannot find the working directory: {cause}").with_hint("cd to it again"))?;
        Ok(Self { working_directory, variables: std::env::vars_os().collect() })
    }

    pub fn workspace_root(&self) -> Result<&Path> {
        workspace::find_root(&self.working_directory)
    }

    /// What `--config` can name, as far as the usual rc files can be read.
    pub fn config_names(&self) -> BTreeSet<String> {
        let lines = self
            .workspace_root()
            .and_then(|root| read_rc_files(&FlagValues::new(workspace::dialect(root, self)?), root, self));
        lines.into_iter().flatten().filter_map(|line| line.config).collect()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.variable("HOME").map(Path::new)
    }

    fn resolve(&self, written: &str) -> PathBuf {
        resolve(written, &self.working_directory, self.home())
    }
}

/// Makes a path from a flag absolute. No shell has seen a `~` that follows `=` or stands in an rc file.
fn resolve(written: &str, base: &Path, home: Option<&Path>) -> PathBuf {
    let path = match (Path::new(written).strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(written),
    };
    path.to_str().map_or_else(|| path.clone(), |text| paths::normalize(text).into())
}

/// The command line and the rc files, as the stage `S` sees them.
#[derive(Clone, Debug)]
pub struct Invocation<S = Execution> {
    pub command: Command,
    /// The command's flags and the startup options.
    pub flags: FlagValues<S>,
    /// In order; the last of one label wins, unless its setting is repeatable.
    pub starlark_flags: Vec<StarlarkFlag>,
    /// The words that are not flags: target patterns, a query's expression, `info`'s keys.
    pub targets: Vec<String>,
    /// For `run`, the program's arguments.
    pub residue: Vec<String>,
    /// The working directory, for a command that needs no workspace and has none.
    pub workspace_root: PathBuf,
    pub working_directory: PathBuf,
    pub dialect: Dialect,
    pub output_base: PathBuf,
    pub output_user_root: PathBuf,
    /// Each use of a flag, the startup options first.
    pub given: Vec<Given>,
    /// Another command holds the output base, so nothing in it may be replaced.
    pub is_guest: bool,
    home: Option<PathBuf>,
}

/// Where the command stands among a program's arguments: after the startup options and their values.
pub fn command_position(arguments: &[impl AsRef<OsStr>]) -> Option<usize> {
    let mut position = 0;
    loop {
        let word = arguments.get(position)?.as_ref().to_string_lossy();
        if !word.starts_with('-') {
            return Some(position);
        }
        let takes_next = word.strip_prefix("--").and_then(Flag::find).is_some_and(Flag::takes_value);
        position += 1 + usize::from(takes_next);
    }
}

/// For `canonicalize-flags`: the uses that count among `words`, in order, with build settings last. No rc file is read.
pub fn canonical_flags(command: Command, words: &[String], dialect: Dialect) -> Result<Vec<Given>> {
    let mut parser = Parser::new(Some(command), &[]);
    parser.keeps_configs = true;
    let parsed = parser.parse(words, dialect, Path::new("%workspace%"))?;
    if let Some(word) = parsed.words.first() {
        return Err(error!("'{word}' is not a flag").with_hint("leave out the targets"));
    }
    let mut seen = BTreeSet::new();
    let mut counted = Vec::new();
    for given in parsed.given.into_iter().rev() {
        if Flag::find(&given.name).is_some_and(Flag::repeats) || seen.insert(given.name.clone()) {
            counted.push(given);
        }
    }
    counted.reverse();
    counted.sort_by_key(|given| Flag::find(&given.name).is_none());
    Ok(counted)
}

impl Invocation {
    /// Reads `braze STARTUP... COMMAND ARGUMENTS...` together with the rc files that it calls for.
    pub fn parse(
        startup: &[String],
        command: Command,
        arguments: &[String],
        environment: &Environment,
    ) -> Result<Self> {
        let working_directory = &environment.working_directory;
        let root = match workspace::find_root(working_directory) {
            Err(_) if !command.needs_workspace() => working_directory,
            root => root?,
        };
        let dialect = workspace::dialect(root, environment)?;
        let typed_startup = Parser::new(None, &[]).parse(startup, dialect, root)?.flags;
        let rc_lines = read_rc_files(&typed_startup, root, environment)?;
        let startup = Parser::new(None, &rc_lines).parse(startup, dialect, root)?;
        let Parsed { mut flags, mut starlark_flags, words: mut targets, given } =
            Parser::new(Some(command), &rc_lines).parse(arguments, dialect, root)?;
        flags.fill_from(startup.flags);
        if command == Command::Coverage {
            flags.set(flag::COLLECT_CODE_COVERAGE, true);
        }
        if command.has_result() {
            check_handling(&flags)?;
        }
        if flags[flag::SITE_TOOLCHAIN] {
            let names = site::variable_names(&flags[flag::SITE_VARIABLES], environment);
            flags.set(flag::SITE_VARIABLES, names);
        }
        if !Commands::BUILDING.contains(command) {
            starlark_flags.clear();
        }
        let residue = if command == Command::Run { targets.split_off(targets.len().min(1)) } else { Vec::new() };
        if let Some(file) = &flags[flag::TARGET_PATTERN_FILE] {
            targets = read_patterns(&environment.resolve(file), &targets)?;
        }

        let output_user_root = match &flags[flag::OUTPUT_USER_ROOT] {
            Some(chosen) => environment.resolve(chosen),
            None => workspace::default_output_user_root(environment),
        };
        let output_base = match &flags[flag::OUTPUT_BASE] {
            Some(chosen) => {
                workspace::apart_from_bazel(environment.resolve(chosen), !typed_startup.is_explicit(flag::OUTPUT_BASE))
            }
            None => workspace::default_output_base(&output_user_root, root),
        };
        Ok(Self {
            command,
            flags,
            starlark_flags,
            targets,
            residue,
            workspace_root: root.to_owned(),
            working_directory: working_directory.clone(),
            dialect,
            output_base,
            output_user_root,
            given: [startup.given, given].concat(),
            is_guest: false,
            home: environment.home().map(Path::to_owned),
        })
    }

    /// The flags that matter to analysis, as `aquery` would take them.
    pub fn analysis_words(&self) -> Vec<String> {
        let matters = |flag: &Flag| flag.stage != crate::Stage::Execution && flag.commands.contains(Command::Aquery);
        let is_wanted = |given: &&Given| given.name != "config" && Flag::find(&given.name).is_none_or(matters);
        self.given.iter().filter(is_wanted).map(Given::to_string).collect()
    }

    /// The same with another command's [`Self::analysis_words`], which overrule its own flags.
    pub fn with_analysis_words(&self, words: &[String]) -> Result<Self> {
        let Parsed { mut flags, starlark_flags, .. } =
            Parser::new(Some(self.command), &[]).parse(words, self.dialect, &self.workspace_root)?;
        flags.fill_from(self.flags.clone());
        Ok(Self { flags, starlark_flags, ..self.clone() })
    }

    /// The same without access to the flags of execution, which therefore cannot outdate a stored plan.
    pub fn for_analysis(&self) -> Invocation<Loading> {
        let this = self.clone();
        Invocation {
            command: this.command,
            flags: this.flags.for_analysis(),
            starlark_flags: this.starlark_flags,
            targets: this.targets,
            residue: Vec::new(),
            workspace_root: this.workspace_root,
            working_directory: this.working_directory,
            dialect: this.dialect,
            output_base: this.output_base,
            output_user_root: this.output_user_root,
            given: Vec::new(),
            is_guest: this.is_guest,
            home: this.home,
        }
    }
}

impl<S> Invocation<S> {
    /// A path from a flag, which starts at `base` unless it starts at `/` or `~`.
    pub fn resolve(&self, written: &str, base: &Path) -> PathBuf {
        resolve(written, base, self.home.as_deref())
    }

    /// The file or folder that a flag names, from the working directory; `None` if it is unset or empty.
    pub fn path_flag<Of>(&self, handle: Handle<Option<String>, Of>) -> Option<PathBuf>
    where
        S: Reads<Of>,
    {
        Some(self.resolve(self.flags[handle].as_ref()?, &self.working_directory))
    }

    /// The same for the flags whose paths Bazel takes from the workspace's root.
    pub fn workspace_path_flag<Of>(&self, handle: Handle<Option<String>, Of>) -> Option<PathBuf>
    where
        S: Reads<Of>,
    {
        Some(self.resolve(self.flags[handle].as_ref()?, &self.workspace_root))
    }

    /// The working directory below the workspace's root, which relative target patterns start from.
    pub fn relative_working_directory(&self) -> String {
        let below = self.working_directory.strip_prefix(&self.workspace_root);
        below.map_or_else(|_| String::new(), |below| below.to_string_lossy().into_owned())
    }
}

impl Invocation<Loading> {
    /// `braze query OPTIONS...` in the same workspace, without its rc files.
    pub fn query_with(&self, options: &[String]) -> Result<Invocation> {
        let parsed = Parser::new(Some(Command::Query), &[]).parse(options, self.dialect, &self.workspace_root)?;
        if let Some(word) = parsed.words.first() {
            bail!("'{word}' is not an option of query");
        }
        check_handling(&parsed.flags)?;
        Ok(Invocation {
            command: Command::Query,
            flags: parsed.flags,
            starlark_flags: Vec::new(),
            targets: Vec::new(),
            residue: Vec::new(),
            workspace_root: self.workspace_root.clone(),
            working_directory: self.workspace_root.clone(),
            dialect: self.dialect,
            output_base: self.output_base.clone(),
            output_user_root: self.output_user_root.clone(),
            given: Vec::new(),
            is_guest: self.is_guest,
            home: None,
        })
    }

    /// Everything here that can change what loading and analysis give.
    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        hasher.field(self.command.name()).digest(&self.flags.digest());
        for folder in [&self.workspace_root, &self.working_directory, &self.output_base] {
            hasher.field(folder.as_os_str().as_encoded_bytes());
        }
        // The home folder is what `~` in a flag stands for.
        hasher.field(format!("{:?}", (&self.starlark_flags, &self.targets, &self.home))).finish()
    }
}

/// Refuses or warns of the flags that braze lacks. Only final values count, so the command line can overrule an rc file.
fn check_handling(flags: &FlagValues) -> Result<()> {
    let mut skipped = Vec::new();
    let mut ignored = Vec::new();
    for Setting { flag, value, origin, .. } in flags.changed_settings() {
        flag.check_supported(value, flags.dialect()).map_err(|error| error.at_optional(*origin))?;
        match (flag.handling, origin) {
            _ if flag.is_as_default(value, flags.dialect()) => {}
            // Without the value, which may be an address with a login.
            (Handling::Skipped, _) => skipped.push(format!("--{}", flag.name)),
            (Handling::Ignored, None) => ignored.push(flag.spelled(value)),
            (Handling::Ignored, Some(origin)) => ignored.push(format!("{} ({origin})", flag.spelled(value))),
            _ => {}
        }
    }
    if !skipped.is_empty() {
        report::warning(format_args!("ignoring {}: not in braze, and not needed to build", skipped.join(", ")));
    }
    if !ignored.is_empty() {
        report::warning(format_args!(
            "ignoring {}: not in braze, so the result may differ from Bazel's",
            ignored.join(", ")
        ));
    }
    Ok(())
}

fn read_rc_files(startup: &FlagValues, root: &Path, environment: &Environment) -> Result<Vec<RcLine>> {
    if startup[flag::IGNORE_ALL_RC_FILES] {
        return Ok(Vec::new());
    }
    let mut reader = RcReader::new(root, &environment.working_directory, startup.dialect());
    let standard = [
        (flag::SYSTEM_RC, Some(PathBuf::from(SYSTEM_RC))),
        (flag::WORKSPACE_RC, Some(root.join(".bazelrc"))),
        (flag::HOME_RC, environment.home().map(|home| home.join(".bazelrc"))),
    ];
    for (switch, path) in standard {
        if let Some(path) = path
            && startup[switch]
        {
            reader.read(&path, false)?;
        }
    }
    let from_variable = environment.variable("BAZELRC").unwrap_or_default().to_string_lossy();
    let from_flags = startup[flag::BAZELRC].iter().map(String::as_str).take_while(|path| *path != "/dev/null");
    for path in from_variable.split_terminator(',').chain(from_flags) {
        reader.read(&environment.resolve(path), true)?;
    }
    Ok(reader.lines)
}

fn read_patterns(path: &Path, typed: &[String]) -> Result<Vec<String>> {
    if !typed.is_empty() {
        bail!("target patterns and --target_pattern_file cannot be given together");
    }
    let text = text::read_file(path).map_err(|cause| Error::io("read --target_pattern_file", path, &cause))?;
    let patterns = text.lines().map(|line| line.split('#').next().unwrap_or(line).trim());
    Ok(patterns.filter(|pattern| !pattern.is_empty()).map(str::to_owned).collect())
}
