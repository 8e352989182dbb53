//! Tells causes from their consequences and from noise, and folds repeats.

use crate::causes::{self, Case, Cases, Rank, Role};
use crate::finding::{FailedAction, Finding, Outcome, Report};
use crate::line::regex;
use crate::outline::Log;
use crate::section::{Kind, Section, Signal};

pub fn report(log: Log) -> Report {
    let mut cases = explained_failures(&log);
    if cases.is_empty() {
        cases = headless_cases(&log);
    }
    drop_consequences(&mut cases, &log);
    cases.extend(unexplained_failures(&log, &cases));
    let mut groups: Vec<Vec<Case>> = Vec::new();
    for case in cases {
        match groups.iter_mut().find(|group| group[0].signal.cause.id == case.signal.cause.id) {
            Some(group) => group.push(case),
            None => groups.push(vec![case]),
        }
    }
    // A full disk or exhausted memory breaks whatever runs beside it, in any order.
    groups.sort_by_key(|group| match group[0].signal.cause.role {
        Role::Machine => 0,
        Role::Unknown => 2,
        _ => 1,
    });
    let findings = groups.into_iter().map(|group| finding(group, &log)).collect();
    Report { findings, outcome: log.outcome }
}

fn conclusive(section: &Section) -> Option<&Signal> {
    section.strongest().filter(|signal| signal.rank > Rank::Hint)
}

fn recognised(section: &Section) -> Option<&Signal> {
    section.strongest().filter(|signal| signal.rank > Rank::Fallback)
}

fn case(log: &Log, failure: &Section, signal: &Signal) -> Case {
    // Bazel repeats a failure in its summary, at times with more of the command.
    let is_same = |other: &&FailedAction| {
        failure.action.as_ref().is_some_and(|own| own.description == other.description && own.target == other.target)
    };
    let repeats = log.sections.iter().filter_map(|section| section.action.as_ref()).filter(is_same);
    let action = repeats.min_by_key(|action| action.command.is_none()).cloned();
    let repository = action.as_ref().map_or(&failure.repository, |action| &action.repository).clone();
    Case { signal: signal.clone(), action, repository, hint: failure.hint.clone() }
}

/// Failures whose cause stands under their heading or, failing that, next to it.
fn explained_failures(log: &Log) -> Vec<Case> {
    let mut cases = Vec::new();
    for (index, failure) in log.sections.iter().enumerate().filter(|(_, section)| section.is_failure()) {
        let is_new = |signal: &&Signal| cases.iter().all(|known: &Case| known.signal.line != signal.line);
        let is_repeat = || failure.action.is_some() && cases.iter().any(|known: &Case| known.is_about(failure));
        let neighbours = log.sections[..index].iter().rev().chain(&log.sections[index..]);
        let mut neighbours =
            neighbours.filter(|other| other.epoch == failure.epoch && matches!(other.kind, Kind::Loose | Kind::Output));
        let own = conclusive(failure);
        // What a loading error leaves behind is no better than the message just before it, and a repository rule may
        // fail because of what a program has just printed.
        let is_weak = own.is_none_or(|signal| {
            signal.cause.role == Role::Aftermath || signal.rank == Rank::Fallback && failure.repository.is_some()
        });
        let borrowed = (is_weak && !is_repeat()).then(|| neighbours.find_map(recognised).filter(is_new)).flatten();
        if let Some(signal) = borrowed.or(own) {
            cases.push(case(log, failure, signal));
        }
    }
    cases
}

/// What an excerpt shows when it holds none of Bazel's own errors.
fn headless_cases(log: &Log) -> Vec<Case> {
    if log.sections.iter().any(|section| section.kind == Kind::Action) {
        return Vec::new();
    }
    let last_epoch = log.sections.iter().rfind(|section| section.kind != Kind::Output).map(|section| section.epoch);
    let is_credible = |section: &Section, signal: &Signal| match section.kind {
        // Without a failure after it, this is what an action printed before it succeeded.
        Kind::Output => last_epoch == Some(section.epoch) || !section.is_whole && signal.evidence.contains("error"),
        // A test may print anything, but not in place of the loader.
        Kind::Test => signal.cause.role == Role::Loader && log.outcome != Outcome::Succeeded,
        // After a good build, only a program that it made can still fail for a reason of ours.
        _ if log.success_epoch.is_some_and(|epoch| epoch == section.epoch) => signal.cause.role == Role::Loader,
        _ => true,
    };
    let signals = log.sections.iter().filter_map(|section| Some((section, conclusive(section)?)));
    let mut credible: Vec<_> = signals.filter(|(section, signal)| is_credible(section, signal)).collect();
    let latest = credible.last().map(|(section, _)| section.epoch);
    credible.retain(|(section, _)| Some(section.epoch) == latest);
    credible.into_iter().map(|(section, signal)| case(log, section, signal)).collect()
}

/// Once a repository or a package has failed to load, all that it defined is reported missing.
fn drop_consequences(cases: &mut Vec<Case>, log: &Log) {
    // What a wrapper missed before Bazel's first error did not stop it from starting Bazel.
    let first_failure = log.sections.iter().find(|section| section.is_failure()).map_or(0, |section| section.line);
    let was_survived = |case: &Case| case.signal.cause.role == Role::Survivable && case.signal.line < first_failure;
    if cases.iter().any(|case| !was_survived(case) && case.signal.cause.role != Role::Aftermath) {
        cases.retain(|case| !was_survived(case) || case.action.is_some());
    }
    // A wildcard pattern skips a loop of links and goes on.
    let is_loop = |case: &Case| case.signal.evidence.to_lowercase().contains("infinite symlink expansion");
    let was_skipped = log.sections.iter().any(|section| section.heading.contains("skipping: Infinite symlink"));
    if was_skipped && !cases.iter().all(is_loop) {
        cases.retain(|case| !is_loop(case));
    }
    let is_loading = |case: &Case| case.action.is_none();
    let is_aftermath = |case: &Case| is_loading(case) && case.signal.cause.role == Role::Aftermath;
    // Bazel repeats a loading error in other words for each target that needed the file.
    let is_vague = |case: &Case| is_loading(case) && case.signal.rank == Rank::Fallback;
    if let Some(first) = cases.iter().find(|case| is_loading(case)).map(|case| case.signal.line) {
        cases.retain(|case| !is_vague(case) || case.signal.line == first);
    }
    let root = cases.iter().find(|case| is_loading(case) && !is_aftermath(case));
    let root = root.or_else(|| cases.iter().find(|case| is_aftermath(case))).map(|case| case.signal.cause.id);
    cases.retain(|case| !is_aftermath(case) || Some(case.signal.cause.id) == root);
    let best = cases.iter().filter(|case| is_loading(case)).map(|case| case.signal.rank).max();
    let needed = best.map_or(Rank::Hint, |best| best.min(Rank::Summary));
    cases.retain(|case| !is_loading(case) || case.signal.rank >= needed || is_aftermath(case));
}

/// Failures that are left over. Beside an explained one, only an action that surely failed by itself counts.
fn unexplained_failures(log: &Log, explained: &[Case]) -> Vec<Case> {
    let unknown = |section: &Section| {
        let signal = section.strongest().filter(|signal| signal.cause.role != Role::Unknown);
        case(log, section, &signal.cloned().unwrap_or_else(|| causes::unexplained(section, log)))
    };
    let actions = log.sections.iter().filter(|section| section.kind == Kind::Action && conclusive(section).is_none());
    if !explained.is_empty() {
        let has_exited = |action: &FailedAction| action.status.as_ref().is_some_and(|how| how.starts_with("Exit"));
        let stands_alone = |section: &&Section| {
            section.is_whole
                // Bazel's summary repeats a failure under the name of what needed it, with no colon after the place.
                && !regex!(r"^[^ ]+ [^ ]+:[0-9]+:[0-9]+ ").is_match(&section.heading)
                && section.action.as_ref().is_some_and(has_exited)
                && explained.iter().all(|case| case.action.is_some() && !case.is_about(section))
        };
        return actions.filter(stands_alone).map(unknown).collect();
    }
    let actions: Vec<Case> = actions.map(unknown).collect();
    if !actions.is_empty() {
        return actions;
    }
    let is_candidate = |section: &&Section| {
        log.success_epoch != Some(section.epoch) && !matches!(section.kind, Kind::Output | Kind::Test)
    };
    let candidates = || log.sections.iter().filter(is_candidate);
    let is_hinted = |section: &&Section| section.strongest().is_some_and(|it| it.cause.role == Role::Unknown);
    let section = candidates()
        .find(|section| section.is_failure() && section.has_error())
        .or_else(|| candidates().rfind(|section| section.has_error()))
        .or_else(|| candidates().find(|section| section.is_failure()))
        .or_else(|| candidates().find(is_hinted));
    section.map(unknown).into_iter().collect()
}

fn finding(cases: Vec<Case>, log: &Log) -> Finding {
    let cases = Cases { all: cases, setup: log.setup.clone() };
    let Case { signal, action, .. } = cases.first();
    let advice = cases.advice();
    let mut details = advice.details;
    let names = cases.actions().map(|action| action.target.as_ref().unwrap_or(&action.description).clone());
    let others = causes::distinct(names).split_off(usize::from(action.is_some()));
    if !others.is_empty() {
        let dropped = log.dropped.get(signal.cause.id).map(|count| format!(" (and {count} later failures)"));
        details.push(format!("Failed for the same reason: {}{}.", causes::list(&others), dropped.unwrap_or_default()));
    }
    Finding {
        cause: signal.cause.id.to_owned(),
        line: signal.line,
        evidence: signal.evidence.clone(),
        target: action.as_ref().and_then(|action| action.target.clone()),
        summary: advice.summary,
        fixes: advice.fixes,
        subjects: cases.subjects(),
        details,
        action: action.clone(),
        adds_to_message: adds_to_message(cases.first()),
    }
}

/// An error of braze's own has said it all, unless it has no hint and only relays what a project's script said.
fn adds_to_message(case: &Case) -> bool {
    const RELAYED: [&str; 4] = ["gpu-toolkit-not-found", "python-module-missing", "python-not-found", "tool-not-found"];
    let cause = case.signal.cause;
    case.hint.is_none() && cause.role != Role::Unknown && (case.action.is_some() || RELAYED.contains(&cause.id))
}
