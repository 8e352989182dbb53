//! `stable-status.txt` and `volatile-status.txt`, which `--stamp` reads.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use braze_core::{Artifact, ArtifactKind, Digest, Result, error, label, report};
use braze_graph::{Action, ActionKind};

use crate::build::Build;
use crate::{ContentKind, internal};

const STABLE: &str = "stable-status.txt";
const VOLATILE: &str = "volatile-status.txt";

/// Scripts read these files after any build that names a command, whether or not a target does.
pub fn write_if_only_asked_for(build: &Build) -> Result<()> {
    let is_planned = || build.plan.actions.iter().any(|action| matches!(action.kind, ActionKind::WorkspaceStatus));
    if build.options.workspace_status_command.is_none() || is_planned() {
        return Ok(());
    }
    write(
        build,
        &[STABLE, VOLATILE]
            .map(|file| Artifact::generated("bazel-out", file, ArtifactKind::File, label!("", "", "status"))),
    )
}

pub fn perform(build: &Build, action: &Action) -> Result<()> {
    let Some(&status) = action.inputs.any_element() else { return write(build, &action.outputs) };
    let place = build.layout.location(status.path());
    let text = std::fs::read_to_string(&place).map_err(|cause| braze_core::Error::io("read", &place, &cause))?;
    let is_volatile = status.basename() == VOLATILE;
    update(build, action.outputs[0], &as_header(&text, is_volatile), is_volatile)
}

/// The macros that linkstamps know.
fn as_header(status: &str, is_volatile: bool) -> String {
    let value = |key: &str| status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
    let define = |key: &str, default: &str| {
        format!("#define {key} \"{}\"\n", value(key).unwrap_or(default).replace('\\', "\\\\").replace('"', "\\\""))
    };
    if !is_volatile {
        return ["BUILD_EMBED_LABEL", "BUILD_HOST", "BUILD_USER"].map(|key| define(key, "")).concat();
    }
    let time: u64 = value("BUILD_TIMESTAMP").and_then(|time| time.parse().ok()).unwrap_or_default();
    format!("{}{}#define BUILD_TIMESTAMP {time}\n", define("BUILD_SCM_REVISION", "0"), define("BUILD_SCM_STATUS", ""))
}

fn write(build: &Build, outputs: &[Artifact]) -> Result<()> {
    let printed = build.options.workspace_status_command.as_ref().map(|command| run(build, command)).transpose()?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());
    let now = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|epoch| epoch.parse().ok()).unwrap_or(now);
    let mut stable = BTreeMap::from([
        ("BUILD_EMBED_LABEL", build.options.embed_label.clone()),
        ("BUILD_HOST", rustix::system::uname().nodename().to_string_lossy().into_owned()),
        ("BUILD_USER", std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string())),
    ]);
    let mut volatile = BTreeMap::from([("BUILD_TIMESTAMP", now.to_string()), ("FORMATTED_DATE", formatted_date(now))]);
    for line in printed.iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| !line.is_empty()) {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        let is_stable = key.starts_with("STABLE_") || stable.contains_key(key);
        if is_stable { &mut stable } else { &mut volatile }.insert(key, value.trim().to_owned());
    }
    for &output in outputs {
        let is_volatile = output.basename() == VOLATILE;
        let text: String = if is_volatile { &volatile } else { &stable }
            .iter()
            .map(|(key, value)| format!("{key} {value}\n"))
            .collect();
        update(build, output, &text, is_volatile)?;
    }
    Ok(())
}

fn update(build: &Build, output: Artifact, text: &str, is_volatile: bool) -> Result<()> {
    if !build.files.output(output, false).is_ok_and(|content| content.digest == Digest::of(text)) {
        internal::write(build, output, text.as_bytes())?;
    }
    if is_volatile {
        // By contract, a change to this file reruns nothing.
        build.files.define(output.path(), ContentKind::Executable, Digest::default());
    }
    Ok(())
}

fn run(build: &Build, command: &str) -> Result<String> {
    let mut shell = braze_process::Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(&build.layout.workspace).spare_servers().stop_with(build.stop);
    let output = shell.output().map_err(|cause| error!("cannot run --workspace_status_command: {cause}"))?;
    let status = output.status;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let complaints = stderr.trim_end();
    if !status.is_success() {
        let error =
            error!("{}", format!("--workspace_status_command failed: ({status}): {command}\n{complaints}").trim_end());
        return Err(error.with_hint("mend the command, or leave it out with --workspace_status_command="));
    }
    if !complaints.is_empty() {
        report::info(format_args!("From --workspace_status_command:\n{complaints}"));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Such as `2026 Dec 25 08 44 07 Fri`, in UTC.
fn formatted_date(seconds: u64) -> String {
    const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];
    const MONTHS: [&str; 12] = ["Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec", "Jan", "Feb"];
    // Years start in March here, which puts the leap day last, and the calendar repeats every 400 years.
    let days = seconds / 86_400;
    let (era, day_of_era) = ((days + 719_468) / 146_097, (days + 719_468) % 146_097);
    let year_of_era = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
    let month = (5 * day_of_year + 2) / 153;
    let (year, day) = (era * 400 + year_of_era + u64::from(month >= 10), day_of_year - (153 * month + 2) / 5 + 1);
    let (hour, minute, second) = (seconds / 3600 % 24, seconds / 60 % 60, seconds % 60);
    format!(
        "{year} {} {day:02} {hour:02} {minute:02} {second:02} {}",
        MONTHS[month as usize],
        WEEKDAYS[days as usize % 7]
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_are_written_as_bazel_writes_them() {
        assert_eq!(super::formatted_date(1_798_188_247), "2026 Dec 25 08 44 07 Fri");
        assert_eq!(super::formatted_date(951_782_400), "2000 Feb 29 00 00 00 Tue");
    }
}
