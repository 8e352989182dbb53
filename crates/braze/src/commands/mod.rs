//! The table of commands, and the way from a command line to one of them.

mod build;
mod canonicalize;
mod clean;
mod compile_commands;
mod completion;
mod config;
mod dump;
mod elf;
mod explain;
mod fetch;
mod help;
mod info;
mod install;
mod modules;
mod query;
mod run;
mod runtime;
mod shutdown;
mod version;
mod why;

use std::ffi::OsString;

use braze_core::{did_you_mean, error, sibling_layout};
use braze_options::{Command, Environment, Invocation, command_position, flag};

pub use self::config::remember_configurations;
pub use self::why::write_explanations;
use crate::building::starlark_profile;
use crate::exit::{Failure, Outcome};
use crate::{command_log, events};

enum Run {
    /// Reads rc files, and flags from the table.
    Flags(Command, fn(&Invocation) -> Outcome),
    /// Reads its own arguments, and answers `--help` itself.
    Raw(&'static str, fn(&[OsString]) -> Outcome),
}

struct Entry {
    run: Run,
    /// What follows the flags.
    operands: &'static str,
    summary: &'static str,
}

const fn command(
    command: Command,
    run: fn(&Invocation) -> Outcome,
    operands: &'static str,
    summary: &'static str,
) -> Entry {
    Entry { run: Run::Flags(command, run), operands, summary }
}

const fn tool(name: &'static str, run: fn(&[OsString]) -> Outcome, summary: &'static str) -> Entry {
    Entry { run: Run::Raw(name, run), operands: "", summary }
}

/// In the order that `help` lists them.
const COMMANDS: &[Entry] = &[
    command(Command::Build, build::run, "TARGETS", "Builds targets"),
    command(Command::Test, build::run, "TARGETS", "Builds targets and runs the tests among them"),
    command(Command::Coverage, build::run, "TARGETS", "Runs tests, and reports which lines they reach"),
    command(Command::Run, run::run, "TARGET [-- ARGUMENTS]", "Builds a program and runs it"),
    command(Command::Why, why::run, "TARGETS", "Says what made a target's actions run"),
    command(Command::Install, install::run, "TARGETS", "Builds programs and libraries and copies them under a prefix"),
    command(Command::CompileCommands, compile_commands::run, "[TARGETS]", "Writes compile_commands.json for clangd"),
    command(Command::Query, query::run, "EXPRESSION", "Finds targets and how they depend on each other"),
    command(Command::Cquery, query::run, "EXPRESSION", "Does the same for targets as a build would configure them"),
    command(Command::Aquery, query::run, "EXPRESSION", "Shows the actions of targets, with their commands and files"),
    command(Command::Info, info::run, "[KEYS]", "Prints where the outputs are, and other facts for scripts"),
    command(
        Command::Config,
        config::run,
        "[CHECKSUM [CHECKSUM]]",
        "Lists, shows and compares the configurations that were analysed",
    ),
    command(Command::Dump, dump::run, "", "Prints the action cache or the built-in rules"),
    command(
        Command::CanonicalizeFlags,
        canonicalize::run,
        "-- FLAGS",
        "Prints flags in one spelling, without those that are overruled",
    ),
    command(Command::Clean, clean::run, "", "Removes what was built"),
    command(
        Command::Fetch,
        fetch::run,
        "[TARGET...]",
        "Fetches the repositories that targets need, or lists their archives",
    ),
    command(
        Command::Vendor,
        fetch::vendor,
        "DIR [TARGET...]",
        "Stores the downloads that targets need, for a build offline",
    ),
    command(Command::Sync, fetch::sync, "[--only=NAME]...", "Fetches the repositories of WORKSPACE again"),
    command(
        Command::Mod,
        modules::run,
        "graph | deps | explain | path | all_paths | show_repo | show_extension | dump_repo_mapping",
        "Shows the graph of modules",
    ),
    command(Command::Explain, explain::run, "[LOG | -]", "Says why the last build failed, or that of any Bazel log"),
    command(
        Command::Help,
        help::run,
        "[COMMAND | startup_options | target-syntax]",
        "Describes a command and its flags",
    ),
    command(Command::Version, version::run, "", "Prints braze's version, and that of the Bazel it behaves as"),
    command(Command::Shutdown, shutdown::run, "", "Has local repository rules run again; there is no server"),
    tool("audit", elf::audit, "Judges whether a bundle or a wheel works on another machine"),
    tool("repair", elf::repair, "Copies into a wheel the libraries that it needs, and tags it"),
    tool("slim", elf::slim, "Removes other GPUs' code and symbols from programs and libraries"),
    tool("lock", elf::lock, "Writes the lock file of packages that apt, conda and pip resolve"),
    tool("patchelf", elf::patchelf, "Shows and edits how programs and shared libraries are loaded"),
    tool("runtime", runtime::run, "Exports the rules of @braze for Bazel, and does their work"),
    tool("completion", completion::run, "Prints a script that completes commands and flags in bash, zsh or fish"),
];

impl Entry {
    fn name(&self) -> &'static str {
        match self.run {
            Run::Flags(command, _) => command.name(),
            Run::Raw(name, _) => name,
        }
    }

    fn named(name: &str) -> Outcome<&'static Self> {
        COMMANDS.iter().find(|entry| entry.name() == name).ok_or_else(|| {
            let hint = did_you_mean(name, COMMANDS.iter().map(Self::name));
            let hint = hint.unwrap_or_else(|| "'braze help' lists the commands".to_owned());
            Failure::usage(error!("Command '{name}' not found").with_hint(hint))
        })
    }
}

pub fn dispatch(arguments: &[OsString]) -> Outcome {
    let asks = |words: &[&str], arguments: &[OsString]| {
        let mut before_residue = arguments.iter().take_while(|word| *word != "--");
        before_residue.any(|word| words.iter().any(|asked| word == asked))
    };
    if crate::invoked_as("patchelf") {
        return run(Entry::named("patchelf")?, &[], arguments);
    }
    let (startup, rest) = arguments.split_at(command_position(arguments).unwrap_or(arguments.len()));
    let Some((name, arguments)) = rest.split_first() else {
        if asks(&["--version"], startup) {
            return run(Entry::named("version")?, &[], &["--gnu_format".into()]);
        }
        return run(Entry::named("help")?, if asks(HELP_FLAGS, startup) { &[] } else { startup }, &[]);
    };
    let entry = Entry::named(&name.to_string_lossy())?;
    if asks(HELP_FLAGS, startup)
        || matches!(entry.run, Run::Flags(..)) && asks(HELP_FLAGS, &arguments[..arguments.len().min(1)])
    {
        return run(Entry::named("help")?, &[], &rest[..1]);
    }
    run(entry, startup, arguments)
}

const HELP_FLAGS: &[&str] = &["--help", "-help", "-h"];

fn run(entry: &Entry, startup: &[OsString], arguments: &[OsString]) -> Outcome {
    match entry.run {
        Run::Raw(_, run) => run(arguments),
        Run::Flags(command, run) => {
            let (startup, arguments) = (as_text(startup)?, as_text(arguments)?);
            command_log::expect(command);
            let parsed =
                Environment::of_process().and_then(|here| Invocation::parse(&startup, command, &arguments, &here));
            let invocation = parsed.map_err(Failure::usage)?;
            if let Some(outcome) = events::serve_detached_upload(&invocation) {
                return outcome;
            }
            sibling_layout::choose(invocation.flags[flag::EXPERIMENTAL_SIBLING_REPOSITORY_LAYOUT]);
            command_log::open(&invocation);
            events::prepare(&invocation);
            starlark_profile::start(&invocation);
            if invocation.flags[flag::BATCH] {
                shutdown::end_server_life(&invocation)?;
            }
            let outcome = run(&invocation);
            starlark_profile::write(&invocation);
            let written = fetch::write_resolved_file(&invocation);
            outcome.and_then(|exit| written.map(|()| exit))
        }
    }
}

fn as_text(words: &[OsString]) -> Outcome<Vec<String>> {
    let refuse = |word: OsString| Failure::usage(error!("the argument '{}' is not UTF-8", word.display()));
    words.iter().map(|word| word.clone().into_string().map_err(refuse)).collect()
}
