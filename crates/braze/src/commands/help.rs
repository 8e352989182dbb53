//! `help`, written from the tables of commands and flags.

use braze_core::{Dialect, error};
use braze_options::{Commands, Flag, Handling, Invocation, Kind, Stage};

use super::{COMMANDS, Entry, Run};
use crate::exit::{Failure, Outcome};
use crate::stdout;

const TARGET_SYNTAX: &str = "\
Target patterns:
  //pkg:name        one target
  //pkg             the target named like its package: //pkg:pkg
  //pkg:all         the rules of a package
  //pkg:*           its rules and files
  //pkg/...         the rules of a package and of all below it
  @repo//pkg:name   the same forms, in another repository
  :name, sub/...    the same forms, from the working directory
  -//pkg/...        takes away from the patterns before it; put '--' before the first pattern

In build and test, wildcards leave out targets tagged 'manual'.
";

const HEADINGS: [(&[Stage], &str); 3] = [
    (&[Stage::Loading], "Targets and repositories"),
    (&[Stage::Configuration], "The build configuration"),
    (&[Stage::Execution, Stage::Anywhere], "Running and reporting"),
];

pub fn run(invocation: &Invocation) -> Outcome {
    let dialect = invocation.dialect;
    let topic = match invocation.targets.as_slice() {
        [] => return stdout::print(&overview()),
        [topic] => topic.as_str(),
        _ => return Err(Failure::usage(error!("help takes one topic").with_hint("'braze help' lists them"))),
    };
    match topic {
        "target-syntax" => stdout::print(TARGET_SYNTAX),
        "info-keys" => stdout::print(&super::info::keys().map(|key| format!("{key}\n")).collect::<String>()),
        "startup_options" => stdout::print(&section(
            "Startup options, which go before the command",
            flags_of(Commands::STARTUP),
            dialect,
        )),
        name => match (Entry::named(name), Flag::find(name)) {
            (Err(_), Some(flag)) => stdout::print(&format!("{}\n    {}\n", synopsis(flag, dialect), handling(flag))),
            (entry, _) => describe(entry?, dialect),
        },
    }
}

fn overview() -> String {
    let commands: String = COMMANDS.iter().map(|entry| format!("  {:<20}{}\n", entry.name(), entry.summary)).collect();
    format!(
        "braze builds and tests Bazel workspaces.\n\n\
         Usage: braze [STARTUP_OPTIONS] COMMAND [FLAGS] [ARGUMENTS]\n\n\
         Commands:\n{commands}\n\
         More: braze help COMMAND, braze help FLAG_NAME, braze help startup_options, braze help target-syntax\n"
    )
}

fn describe(entry: &Entry, dialect: Dialect) -> Outcome {
    let command = match entry.run {
        Run::Flags(command, _) => command,
        Run::Raw(_, run) => return run(&["--help".into()]),
    };
    let usage = format!("Usage: braze {command} [FLAGS] {}", entry.operands);
    let mut text = format!("{}\n\n{}.\n", usage.trim_end(), entry.summary);
    let flags = || flags_of(Commands::of(&[command]));
    let is_own = |flag: &&Flag| !flag.commands.covers(Commands::BUILDING);
    let mut sections = vec![section(&format!("Flags of {command}"), flags().filter(is_own), dialect)];
    if command.has_result() {
        let shared =
            |stages: &'static [Stage]| flags().filter(move |flag| !is_own(flag) && stages.contains(&flag.stage));
        sections.extend(HEADINGS.map(|(stages, heading)| section(heading, shared(stages), dialect)));
        sections.push("'braze help FLAG_NAME' says what becomes of each of Bazel's other flags.\n".to_owned());
    }
    for section in sections.iter().filter(|section| !section.is_empty()) {
        text.extend(["\n", section]);
    }
    stdout::print(&text)
}

fn handling(flag: &Flag) -> String {
    match (flag.handling, flag.kind) {
        (Handling::Shorthand, Kind::Expansion(words)) => format!("Stands for {}", words.join(" ")),
        (Handling::Implemented | Handling::Shorthand, _) => flag.help().unwrap_or_default().to_owned(),
        (Handling::Harmless(reason), _) => format!("Has no effect in braze, and needs none: {reason}"),
        (Handling::Skipped, _) => "Asks for a service or a side output that braze lacks; the build is the same".into(),
        (Handling::Ignored, _) => "Not implemented: braze warns when it is set, and builds as without it".into(),
        (Handling::Refused, _) => "Not implemented: braze stops when it is set, since the result would be wrong".into(),
    }
}

/// The flags that braze acts on.
pub fn flags_of(place: Commands) -> impl Iterator<Item = &'static Flag> {
    Flag::all().iter().filter(move |flag| flag.help().is_some() && flag.commands.overlaps(place))
}

fn section(heading: &str, flags: impl Iterator<Item = &'static Flag>, dialect: Dialect) -> String {
    let mut flags: Vec<_> = flags.collect();
    flags.sort_by_key(|flag| flag.name);
    let describe = |flag: &&Flag| format!("  {}\n      {}\n", synopsis(flag, dialect), flag.help().unwrap_or_default());
    if flags.is_empty() {
        String::new()
    } else {
        format!("{heading}:\n{}", flags.iter().map(describe).collect::<String>())
    }
}

fn synopsis(flag: &Flag, dialect: Dialect) -> String {
    let name = flag.name;
    let mut text = match flag.kind {
        Kind::Switch([]) => format!("--[no]{name}"),
        Kind::Switch(words) => format!("--[no]{name}[={}]", words.join("|")),
        Kind::Expansion(_) => format!("--{name}"),
        Kind::Choice(words) => format!("--{name}={}", words.join("|")),
        Kind::Int => format!("--{name}=NUMBER"),
        Kind::Label => format!("--{name}=LABEL"),
        Kind::Assignment => format!("--{name}=NAME=VALUE"),
        Kind::Text => format!("--{name}=VALUE"),
    };
    if flag.splits_at_commas() {
        text.push_str(",...");
    }
    text.extend(flag.abbreviation.map(|letter| format!(", -{letter}")));
    text.extend(flag.default_text(dialect).filter(|text| !text.is_empty()).map(|text| format!(" (default: {text})")));
    text.extend(flag.repeats().then_some(" (repeatable)"));
    text
}
