//! Failures with no known cause. These get no guess: their own error if they have one, else a way to learn more.

use super::advice::quoted;
use super::{Advice, Cases, Cause, Rank, Role, advice, sign, specific};
use crate::account::Account;
use crate::finding::Fix;
use crate::line::regex;
use crate::outline::Log;
use crate::section::{Kind, Section, Signal};

pub static NOT_IN_LOG: Cause = Cause {
    id: "cause-not-in-log",
    role: Role::Unknown,
    signs: &[
        specific(r"exceeds maximum size of --experimental_ui_max_stdouterr_bytes"),
        sign(Rank::Hint, r"error occurred during the fetch of repo|no such package|fetching \w+ rule"),
        sign(Rank::Hint, r"Build did NOT complete|^Target \S+ failed to build|errors? generated\.$"),
        sign(Rank::Hint, r"Build log location: "),
        sign(Rank::Hint, r"ld returned \d+ exit|linker command failed"),
        sign(Rank::Hint, r"builder for \S+ failed|For full logs, run|A failure occurred in build\(\)"),
        sign(Rank::Hint, r"bazel.*returned non-zero exit status|Process completed with exit code [1-9]"),
    ],
    advise: |cases| match cases.subject() {
        Some(error) => repeat_error(cases, error),
        None => ask_for_output(cases),
    },
};

/// Stands in for the signal that `section` lacks. Its subject is the failure's own error.
pub fn unexplained(section: &Section, log: &Log) -> Signal {
    let mut signal = Signal {
        cause: &NOT_IN_LOG,
        sign: None,
        rank: Rank::Hint,
        line: section.line,
        evidence: section.heading.clone(),
        subjects: Vec::new(),
        context: Vec::new(),
        frame: None,
    };
    if let Some(account) = account_of(section, log) {
        signal.line = account.line;
        signal.evidence = account.text.clone();
        signal.subjects.push(account.text.trim_start_matches("ERROR: ").to_owned());
        signal.frame = account.frame.clone();
        return signal;
    }
    if let Some(hint) = section.strongest().filter(|_| section.heading.is_empty()) {
        signal.line = hint.line;
        signal.evidence = hint.evidence.clone();
    }
    // A wrapper's last words may say where the rest of the log is.
    let signals = log.sections.iter().flat_map(|section| &section.signals);
    for hint in signals.filter(|hint| hint.cause.role == Role::Unknown) {
        signal.context.push(hint.evidence.clone());
        signal.context.extend(hint.context.iter().cloned());
    }
    signal
}

fn account_of<'a>(section: &'a Section, log: &'a Log) -> Option<&'a Account> {
    // Old versions print an action's output above its failure, and an excerpt may have only the summary's heading.
    let is_own_output = |other: &&Section| {
        other.epoch == section.epoch
            && (other.kind == Kind::Output || other.kind == Kind::Loose && other.precedes_failure)
    };
    let above = log.sections.iter().filter(is_own_output).find(|other| other.has_error());
    let own = Some(section).filter(|section| section.is_failure() || section.has_error());
    above.or(own)?.account.as_ref()
}

fn what_failed(cases: &Cases) -> String {
    match &cases.first().action {
        // Old versions start with the error itself.
        Some(action) if action.description.contains(" not ") => "An action failed".to_owned(),
        Some(action) => {
            let status = action.status.as_ref().map(|status| format!(" ({status})")).unwrap_or_default();
            format!("`{}` failed{status}", action.description)
        }
        None if cases.first().repository.is_some() => format!("Fetching {} failed", cases.repository()),
        None => "The build failed".to_owned(),
    }
}

fn repeat_error(cases: &Cases, error: &str) -> Advice {
    let next = if regex!("was not created|not all outputs were created").is_match(error) {
        "Make the command write each output that the rule declares, under that very name."
    } else if regex!("(?:Syntax|Attribute|Type|Import|Name|NoMethod)Error").is_match(error) {
        "Correct the script there. If it is not yours, it was written for another version of its interpreter or of a \
         package: use those that the project names."
    } else if regex!("(?i)segmentation fault|aborted").is_match(error) {
        "A program that the build runs has crashed. Run it in a debugger, with the command that `--subcommands` shows. \
         Flags or libraries that do not match are the usual reason."
    } else if cases.first().action.is_some() {
        "That is the command's own message: correct what it names. If the command works by hand, it lacks a variable \
         (`--action_env`) or an input that the rule must declare."
    } else {
        "Correct what that message names. Later errors probably follow from it."
    };
    let fixes = cases.requested_variable().into_iter().chain([Fix::advice(next)]);
    // An error of Bazel's own names the action too.
    let failed = cases.actions().next().map(|action| format!("{} failed: ", action.description));
    let error = failed.and_then(|failed| error.split_once(&failed)).map_or(error, |(_, reason)| reason);
    advice(format!("{}: {}", what_failed(cases), quoted(error)), fixes)
}

fn ask_for_output(cases: &Cases) -> Advice {
    let failed = what_failed(cases);
    if cases.mentions("exceeds maximum size") {
        let show = Fix::flags("Build again with room for it.", ["--experimental_ui_max_stdouterr_bytes=1073741819"]);
        let file = cases.find(regex!(r"std(?:err|out) \(([^)]+)\)"));
        let read = file.map(|file| Fix::advice(format!("If `{file}` is still there, run `braze explain` on it.")));
        return advice(format!("{failed}, and its output was too large to be shown."), [show].into_iter().chain(read));
    }
    let mut fixes = Vec::new();
    if let Some(path) = cases.find(regex!(r"(/nix/store/[^ ']+\.drv)")) {
        fixes.push(Fix::advice(format!("Get the whole log: `nix log {path} | braze explain -`.")));
    }
    if let Some(path) = cases.find(regex!(r"Build log location: ([^ ]+)")) {
        fixes.push(Fix::flags(format!("Keep the nested build's own log, and read it: `{path}`."), ["--sandbox_debug"]));
    }
    if cases.mentions("Analysis failed") || cases.mentions("its package is in error") {
        let text = "Bazel prints an error of loading or analysis only once. Run `shutdown`, build again without \
                    `--keep_going`, and read the first `ERROR:` line.";
        fixes.push(Fix::advice(text));
    }
    if cases.actions().any(|action| action.status.as_deref() == Some("Exit 127")) {
        let text = "With that status, a program of the command or one of its libraries was not found. See which, and \
                    install it or pass your `PATH` with `--action_env`.";
        fixes.push(Fix::flags(text, ["--verbose_failures"]));
    }
    let text = "Build again and keep all that it prints, unfiltered (`2>&1 | tee build.log`). The cause is usually \
                just below the first `ERROR:` line.";
    fixes.push(Fix::flags(text, ["--verbose_failures"]));
    advice(format!("{failed}, and the log does not say why."), fixes)
}
