//! The events about actions: those that failed, or all that ran, and their sum.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use braze_core::{Name, files, report};
use braze_exec::{Failure, Reason, Runner, Status, Summary};
use braze_graph::{Action, Plan};
use braze_query::message::{Message, Value};

use super::files::Namer;
use super::invocation::millis;
use super::ledger::Event;
use super::{Wanted, ids};

/// Under the execution root: what actions have printed, which events name as files.
pub const PRINTED: &str = "bazel-out/_tmp/actions";

pub fn id(action: &Action) -> Message {
    ids::action(action.outputs[0], action.owner.label, action.owner.configuration_checksum)
}

pub fn describe_failure(failure: &Failure) -> String {
    let text = match (failure.reason.command(), failure.reason.error()) {
        (Some((_, status)), _) => format!("({status})"),
        (_, error) => error.map(|error| error.message().to_owned()).unwrap_or_default(),
    };
    let subject = failure.action.as_ref().map(|action| format!("{} failed: ", action.describe()));
    report::mask_passwords(&(subject.unwrap_or_default() + &text))
}

pub fn failure_detail(failure: &Failure) -> Message {
    let detail = Message::new().with(1, "message", describe_failure(failure));
    let Reason::Command(_, status) = failure.reason else { return detail };
    let code = if status == Status::TimedOut { Value::Enum(2, "TIMEOUT") } else { Value::Enum(1, "NON_ZERO_EXIT") };
    let spawn = Message::new().with(1, "code", code).with_set(3, "spawn_exit_code", status.code().unwrap_or(0));
    detail.with(123, "spawn", spawn)
}

pub fn failed(action: &Action, failure: &Failure, namer: Namer) -> Event {
    let words = failure.reason.command().map(|(command, _)| &command.words[..]).unwrap_or_default();
    let payload = payload(action, words, &failure.output, namer);
    // Bazel has the exit code of the build here, and the command's own in the detail.
    let payload = payload.with(2, "exit_code", 1).with(11, "failure_detail", failure_detail(failure));
    Event::new(id(action), 7, "action", payload)
}

pub fn succeeded(action: &Action, words: &[String], printed: &[u8], wall: Duration, namer: Namer) -> Event {
    let now = SystemTime::now();
    let payload = payload(action, words, printed, namer)
        .with(1, "success", true)
        .with(6, "primary_output", namer.output(action.outputs[0]))
        .with(12, "start_time", now - wall)
        .with(13, "end_time", now);
    Event::new(id(action), 7, "action", payload)
}

fn payload(action: &Action, words: &[String], printed: &[u8], namer: Namer) -> Message {
    let mut log = None;
    if !printed.is_empty() {
        let name = braze_core::Digest::of(action.outputs[0].path().as_str()).to_string();
        let path = namer.layout.execution_root.join(PRINTED).join(format!("stderr-{name:.16}"));
        if files::write_atomically(&path, |file| std::io::Write::write_all(file, printed)).is_ok() {
            log = Some(namer.log("stderr".to_owned(), &path));
        }
    }
    Message::new()
        .with_some(4, "stderr", log)
        .with(5, "label", action.owner.label.to_string())
        .with(7, "configuration", ids::of_configuration(Some(action.owner.configuration_checksum)))
        .with(8, "type", action.mnemonic.as_str())
        .with_all(9, "command_line", words.iter().map(|word| report::mask_passwords(word)))
}

/// `BuildMetrics`. Execution began at `planned`.
pub fn metrics(plan: &Plan, summary: &Summary, wanted: &Wanted, planned: Instant) -> Message {
    let at = |instant: Instant| millis(wanted.started + instant.duration_since(wanted.clock));
    let mut by_mnemonic: BTreeMap<Name, Vec<(Instant, Instant)>> = BTreeMap::new();
    for span in summary.spans.iter().filter(|span| span.runner.is_some()) {
        by_mnemonic.entry(span.action.mnemonic).or_default().push((span.start, span.start + span.wall));
    }
    let action_data = by_mnemonic.into_iter().map(|(mnemonic, spans)| {
        Message::new()
            .with(1, "mnemonic", mnemonic.as_str())
            .with(2, "actions_executed", spans.len() as i64)
            .with_some(3, "first_started_ms", spans.iter().map(|(start, _)| at(*start)).min())
            .with_some(4, "last_ended_ms", spans.iter().map(|(_, end)| at(*end)).max())
    });
    let total: usize = summary.processes.values().sum();
    let counted = |name: String, count: usize| Message::new().with(1, "name", name).with_set(2, "count", count as u32);
    let runners = summary.processes.iter().map(|(runner, count)| {
        let kind = match runner {
            Runner::Internal | Runner::EarlierResult => "",
            Runner::DiskCache | Runner::RemoteCache | Runner::Remote => "Remote",
            _ => "Local",
        };
        counted(runner.to_string(), *count).with_set(3, "exec_kind", kind)
    });
    let cache = Message::new().with_set(3, "hits", summary.up_to_date as u32).with_set(4, "misses", total as u32);
    let actions = Message::new()
        .with_set(1, "actions_created", plan.actions.len() as i64)
        .with_set(2, "actions_executed", total as i64)
        .with_all(4, "action_data", action_data)
        .with_set(5, "remote_cache_hits", summary.processes.get(&Runner::RemoteCache).map_or(0, |count| *count as i64))
        .with_all(6, "runner_count", [counted("total".to_owned(), total)].into_iter().chain(runners))
        .with(7, "action_cache_statistics", cache);
    let cpu = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    let timing = Message::new()
        .with_set(1, "cpu_time_in_ms", cpu.tv_sec * 1000 + cpu.tv_nsec / 1_000_000)
        .with_set(2, "wall_time_in_ms", wanted.clock.elapsed().as_millis() as i64)
        .with_set(3, "analysis_phase_time_in_ms", planned.duration_since(wanted.clock).as_millis() as i64)
        .with_set(4, "execution_phase_time_in_ms", planned.elapsed().as_millis() as i64);
    Message::new()
        .with(1, "action_summary", actions)
        .with(3, "target_metrics", Message::new().with_set(2, "targets_configured", plan.targets_configured as i64))
        .with(4, "package_metrics", Message::new().with_set(1, "packages_loaded", plan.packages_loaded as i64))
        .with(5, "timing_metrics", timing)
}
