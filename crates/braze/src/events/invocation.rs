//! The events about the command as a whole.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use braze_core::{Label, Name, paths, shell};
use braze_options::{Command, Given, Invocation, flag, without_secrets};
use braze_query::message::{Message, Value};
use braze_remote::Identity;

use super::ledger::Event;
use super::{Wanted, files, ids};
use crate::exit::Exit;

pub fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

pub fn opening(wanted: &Wanted, identity: &Identity) -> Vec<Event> {
    let invocation = &wanted.invocation;
    let given: Vec<Given> = invocation.given.iter().map(Given::without_secret).collect();
    let spelled = |is_startup: bool, only_typed: bool| -> Vec<String> {
        let chosen = given.iter().filter(|one| one.is_startup == is_startup && (one.is_typed || !only_typed));
        chosen.map(ToString::to_string).collect()
    };
    let options = Message::new()
        .with_all(1, "startup_options", spelled(true, false))
        .with_all(2, "explicit_startup_options", spelled(true, true))
        .with_all(3, "cmd_line", spelled(false, false))
        .with_all(4, "explicit_cmd_line", spelled(false, true))
        .with_some(6, "tool_tag", invocation.flags[flag::TOOL_TAG].clone());
    let metadata: BTreeMap<String, String> =
        invocation.flags[flag::BUILD_METADATA].iter().map(|entry| (entry.name.clone(), entry.value.clone())).collect();
    let metadata = Message::new().with_map(1, "metadata", metadata);
    let words = typed_words(invocation);
    let at_once = vec![
        Event::new(ids::single(24, "build_metadata"), 26, "build_metadata", metadata),
        Event::new(ids::single(11, "unstructured_command_line"), 12, "unstructured_command_line", words),
        Event::new(ids::single(12, "options_parsed"), 13, "options_parsed", options),
        command_line("original", invocation, given.iter().filter(|one| one.is_typed)),
        command_line("canonical", invocation, given.iter()),
        Event::new(ids::command_line("tool"), 22, "structured_command_line", Message::new()),
    ];

    let started = Message::new()
        .with(1, "uuid", identity.invocation.clone())
        .with(2, "start_time_millis", millis(wanted.started))
        .with(3, "build_tool_version", invocation.dialect.version.as_str())
        .with_set(4, "options_description", shell::join(spelled(false, false)))
        .with(5, "command", invocation.command.name())
        .with(6, "working_directory", invocation.working_directory.display().to_string())
        .with(7, "workspace_directory", invocation.workspace_root.display().to_string())
        .with(8, "server_pid", i64::from(std::process::id()))
        .with(9, "start_time", wanted.started);
    let mut children = vec![ids::progress(0)];
    children.extend(at_once.iter().map(|event| event.id.clone()));
    children.push(ids::single(14, "workspace_status"));
    if !matches!(invocation.command, Command::Query | Command::Cquery | Command::Aquery) {
        children.push(ids::pattern(&invocation.targets));
    }
    children.push(ids::single(9, "build_finished"));
    let mut events = vec![Event::new(ids::single(3, "started"), 5, "started", started).announcing(children)];
    events.extend(at_once);
    events
}

/// A download that no cache could answer.
pub fn fetch(url: &str, has_succeeded: bool) -> Event {
    Event::new(ids::fetch(url), 21, "fetch", Message::new().with_set(1, "success", has_succeeded))
}

pub fn convenience_links(links: &[(String, String)], workspace_name: Name) -> Event {
    const KIND: &str = "convenience_symlinks_identified";
    let created = |(path, target): &(String, String)| {
        let in_output_base = paths::normalize(&format!("execroot/{workspace_name}/{target}"));
        let link = Message::new().with(1, "path", path.clone()).with(2, "action", Value::Enum(1, "CREATE"));
        link.with(3, "target", in_output_base)
    };
    let payload = Message::new().with_all(1, "convenience_symlinks", links.iter().map(created));
    Event::new(ids::single(25, KIND), 27, KIND, payload)
}

/// From the command on, and without what `run` gives its program.
fn typed_words(invocation: &Invocation) -> Message {
    let mut words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    words.drain(..braze_options::command_position(&words).unwrap_or(0));
    for argument in invocation.residue.iter().rev() {
        if let Some(position) = words.iter().rposition(|word| word == argument) {
            words.remove(position);
        }
    }
    Message::new().with_all(1, "args", without_secrets(&words))
}

fn command_line<'a>(label: &'static str, invocation: &Invocation, given: impl Iterator<Item = &'a Given>) -> Event {
    let section = |name: &'static str| Message::new().with(1, "section_label", name);
    let chunks =
        |name, words: Vec<String>| section(name).with(2, "chunk_list", Message::new().with_all(1, "chunk", words));
    let options = |name, given: Vec<&Given>| {
        let option = |one: &Given| {
            let option =
                Message::new().with(1, "combined_form", one.to_string()).with(2, "option_name", one.name.clone());
            option.with_set(3, "option_value", one.value.clone())
        };
        section(name).with(3, "option_list", Message::new().with_all(1, "option", given.into_iter().map(option)))
    };
    let (startup, own) = given.partition(|one| one.is_startup);
    let sections = [
        chunks("executable", vec!["bazel".to_owned()]),
        options("startup options", startup),
        chunks("command", vec![invocation.command.to_string()]),
        options("command options", own),
        chunks("residual", invocation.targets.clone()),
    ];
    let payload = Message::new().with(1, "command_line_label", label).with_all(2, "sections", sections);
    Event::new(ids::command_line(label), 22, "structured_command_line", payload)
}

pub fn expansion(
    invocation: &Invocation,
    targets: impl Iterator<Item = Label>,
    suites: &[(Label, Vec<Label>)],
) -> Event {
    let suite = |(suite, tests): &(Label, Vec<Label>)| {
        let tests = tests.iter().map(Label::to_string);
        Message::new().with(1, "suite_label", suite.to_string()).with_all(2, "test_labels", tests)
    };
    let payload = Message::new().with_all(1, "test_suite_expansions", suites.iter().map(suite));
    Event::new(ids::pattern(&invocation.targets), 6, "expanded", payload)
        .announcing(targets.map(|label| ids::configured(label, "")))
}

/// From the texts of the status files.
pub fn workspace_status(texts: &[String]) -> Event {
    let entries: BTreeMap<&str, &str> =
        texts.iter().flat_map(|text| text.lines()).map(|line| line.split_once(' ').unwrap_or((line, ""))).collect();
    let item = |(key, value): (&str, &str)| {
        Message::new().with(1, "key", key.to_owned()).with_set(2, "value", braze_core::report::mask_passwords(value))
    };
    let payload = Message::new().with_all(1, "item", entries.into_iter().map(item));
    Event::new(ids::single(14, "workspace_status"), 16, "workspace_status", payload)
}

pub fn finished(exit: Exit, error: Option<&str>) -> Event {
    let name = match exit {
        Exit::Success => "SUCCESS",
        Exit::BuildFailed => "BUILD_FAILURE",
        Exit::Usage => "COMMAND_LINE_ERROR",
        Exit::TestsFailed => "TESTS_FAILED",
        Exit::NoTests => "NO_TESTS_FOUND",
        Exit::QueryFailed => "ANALYSIS_FAILURE",
        Exit::Interrupted => "INTERRUPTED",
        Exit::LockHeld => "LOCK_HELD_NOBLOCK_FOR_LOCK",
        Exit::Remote => "REMOTE_ERROR",
        Exit::Environment => "LOCAL_ENVIRONMENTAL_ERROR",
        Exit::Internal => "BLAZE_INTERNAL_ERROR",
    };
    let now = SystemTime::now();
    let detail = error.filter(|_| exit != Exit::Success).map(|text| Message::new().with(1, "message", text.to_owned()));
    let payload = Message::new()
        .with_set(1, "overall_success", exit == Exit::Success)
        .with(2, "finish_time_millis", millis(now))
        .with(3, "exit_code", Message::new().with(1, "name", name).with_set(2, "code", exit as i32))
        .with(5, "finish_time", now)
        .with_some(6, "failure_detail", detail);
    let children = [ids::single(20, "build_tool_logs"), ids::single(22, "build_metrics")];
    Event::new(ids::single(9, "build_finished"), 14, "finished", payload).announcing(children)
}

/// `of_build` has the fields that only a build can tell, the timing among them.
pub fn metrics(of_build: Option<Message>, wanted: &Wanted) -> Event {
    let timing = || Message::new().with(2, "wall_time_in_ms", wanted.clock.elapsed().as_millis() as i64);
    let payload = of_build.unwrap_or_else(|| Message::new().with(5, "timing_metrics", timing()));
    Event::new(ids::single(22, "build_metrics"), 24, "build_metrics", payload)
}

pub fn tool_logs(wanted: &Wanted) -> Event {
    let elapsed = format!("{:.6}", wanted.clock.elapsed().as_secs_f64());
    let mut logs = vec![Message::new().with(1, "name", "elapsed time").with(3, "contents", elapsed.into_bytes())];
    let invocation = &wanted.invocation;
    if let Some(path) = invocation.workspace_path_flag(flag::PROFILE).filter(|path| path.is_file()) {
        logs.push(files::local("command.profile.gz".to_owned(), &path));
    }
    for (name, path) in wanted.logs.lock().iter() {
        logs.push(files::local((*name).to_owned(), path));
    }
    Event::new(ids::single(20, "build_tool_logs"), 23, "build_tool_logs", Message::new().with_all(1, "log", logs))
}
