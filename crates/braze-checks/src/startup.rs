//! Checks a program that was just linked against its shared libraries, as the loader would.

use std::env;

use braze_core::paths::file_name;
use braze_core::{Artifact, Name, name, paths, report};
use braze_elf::demangle;
use braze_elf::loader::{Failure, Process, System};
use braze_graph::{Action, ActionKind, Content};

use crate::link::Link;
use crate::{Build, script, words};

/// Fails if the build is sure to run the program and it cannot start. Otherwise a fault gets a warning.
pub fn check(build: &Build, link: &Link) -> Result<(), String> {
    if !may_lack_symbols(link) {
        return Ok(());
    }
    let program = link.output();
    let faults = faults(build, program, None);
    // With interface libraries, a link does not wait for the real ones, so these may be left from an older build.
    let outputs = || build.actions().flat_map(|action| &action.outputs);
    if faults.is_empty() || outputs().any(|output| output.extension() == "ifso") {
        return Ok(());
    }
    for (user, spawn) in build.actions().filter_map(|action| Some((action, action.spawn()?))) {
        let environment = spawn.environment.resolve();
        if environment.contains_key(&name("LD_PRELOAD")) || !must_run(build, user, program) {
            continue;
        }
        let faults = self::faults(build, program, environment.get(&name("LD_LIBRARY_PATH")).map(Name::as_str));
        let fatal = faults.iter().filter(|fault| fault.stops_start()).filter_map(loader_message);
        let lines: Vec<String> = fatal.map(|message| format!("{}: {message}", program.root_relative())).collect();
        if !lines.is_empty() {
            return Err(format!(
                "{} is about to run this program, which cannot start:\n{}",
                user.owner.label,
                lines.join("\n")
            ));
        }
    }
    if let Some(Failure::UndefinedSymbol { file, symbol }) = faults.iter().min_by_key(|fault| !fault.stops_start()) {
        let when = if symbol.is_lazy { "will die if it calls" } else { "cannot start without" };
        let (label, name) = (link.action.owner.label, demangle(&symbol.name));
        report::warning(format_args!("{label} {when} `{name}`, which {} uses and nothing defines.", file_name(file)));
    }
    Ok(())
}

/// A library may leave symbols to whatever loads it, and the linker has checked a program's own.
fn may_lack_symbols(link: &Link) -> bool {
    let is_unchecked = || link.has_option(&["unresolved-symbols", "warn-unresolved-symbols"]);
    !link.has_option(&["shared", "static", "r"]) && (!link.shared_libraries().is_empty() || is_unchecked())
}

/// A library that is missing here may be there when the program runs, so that is not a fault yet.
fn faults(build: &Build, program: Artifact, library_path: Option<&str>) -> Vec<Failure> {
    let mut system = System::host();
    system.working_directory = Some(build.execution_root.to_owned());
    system.library_path = library_path.into_iter().flat_map(env::split_paths).collect();
    let mut failures = Process::start(&system, &build.locate(program)).map(|it| it.failures()).unwrap_or_default();
    failures.retain(|failure| loader_message(failure).is_some());
    failures
}

fn loader_message(failure: &Failure) -> Option<String> {
    match failure {
        Failure::UndefinedSymbol { file, symbol } => {
            Some(format!("symbol lookup error: {}: undefined symbol: {}", file_name(file), symbol.name))
        }
        Failure::MissingVersion { file, version, library } => {
            Some(format!("{}: version `{version}' not found (required by {})", library.display(), file_name(file)))
        }
        _ => None,
    }
}

/// Having a program among its inputs is not enough: an action may only copy it, or survive its failure.
fn must_run(build: &Build, action: &Action, program: Artifact) -> bool {
    if action.mnemonic.starts_with("Cpp") {
        return false;
    }
    let program = program.path().as_str();
    let words = words(action).unwrap_or_default();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [first, ..] if first == program => true,
        [shell, ..] if !matches!(paths::basename(shell), "bash" | "sh") => false,
        [_, "-c", text, ..] => text.contains(program) && script::depends_on(text, program),
        [_, file, ..] => script_text(build, action, file).is_some_and(|text| script::depends_on(&text, program)),
        _ => false,
    }
}

/// A long command is written to a file by an action of its own.
fn script_text(build: &Build, action: &Action, path: &str) -> Option<String> {
    let file = action.inputs.to_vec().into_iter().find(|input| input.path() == path)?;
    match &build.producer(file)?.kind {
        ActionKind::Write { content: Content::Bytes(bytes), .. } => String::from_utf8(bytes.clone()).ok(),
        _ => None,
    }
}
