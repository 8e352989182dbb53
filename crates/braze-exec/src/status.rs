//! `stable-status.txt` and `volatile-status.txt`, which `--stamp` reads.

use std::collections::BTreeMap;

use braze_core::{Artifact, ArtifactKind, Digest, Error, Result, error, label, report};
use braze_graph::{Action, ActionKind, Plan};
use braze_process::Stop;
use jiff::Timestamp;

use crate::outputs::Outputs;
use crate::state::{Content, Files};
use crate::{Event, Layout, Listener, Options};

const STABLE: &str = "stable-status.txt";
const VOLATILE: &str = "volatile-status.txt";

pub struct WorkspaceStatus<'a> {
    pub layout: &'a Layout,
    pub options: &'a Options,
    pub files: &'a Files<'a>,
    pub outputs: &'a Outputs<'a>,
    pub stop: &'a Stop,
    pub events: &'a dyn Listener,
}

impl WorkspaceStatus<'_> {
    /// Scripts read these files after any build that names a command, whether or not a target does.
    pub fn write_if_only_asked_for(&self, plan: &Plan) -> Result<()> {
        let is_planned = || plan.actions.iter().any(|action| matches!(action.kind, ActionKind::WorkspaceStatus));
        if (self.options.workspace_status_command.is_none() && !self.options.writes_status) || is_planned() {
            return Ok(());
        }
        let file = |name| Artifact::generated("bazel-out", name, ArtifactKind::File, label!("", "", "status"));
        self.write(&[file(STABLE), file(VOLATILE)])
    }

    pub fn perform(&self, action: &Action) -> Result<()> {
        let Some(&status) = action.inputs.any_element() else { return self.write(&action.outputs) };
        let place = self.layout.location(status.path());
        let text = std::fs::read_to_string(&place).map_err(|cause| Error::io("read", &place, &cause))?;
        let is_volatile = status.basename() == VOLATILE;
        self.update(action.outputs[0], &as_header(&text, is_volatile), is_volatile)
    }

    fn write(&self, outputs: &[Artifact]) -> Result<()> {
        let printed = match &self.options.workspace_status_command {
            Some(command) => self.run(command)?,
            None => String::new(),
        };
        let fixed_time = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|epoch| epoch.parse().ok());
        let now = fixed_time.and_then(|epoch| Timestamp::from_second(epoch).ok()).unwrap_or_else(Timestamp::now);
        let user = std::env::var("USER").unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string());
        let mut stable = BTreeMap::from([
            ("BUILD_EMBED_LABEL", self.options.embed_label.clone()),
            ("BUILD_HOST", rustix::system::uname().nodename().to_string_lossy().into_owned()),
            ("BUILD_USER", user),
        ]);
        let mut volatile = BTreeMap::from([
            ("BUILD_TIMESTAMP", now.as_second().to_string()),
            ("FORMATTED_DATE", now.strftime("%Y %b %d %H %M %S %a").to_string()),
        ]);
        for line in printed.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (key, value) = line.split_once(' ').unwrap_or((line, ""));
            let is_stable = key.starts_with("STABLE_") || stable.contains_key(key);
            let keys = if is_stable { &mut stable } else { &mut volatile };
            keys.insert(key, value.trim().to_owned());
        }
        for &output in outputs {
            let is_volatile = output.basename() == VOLATILE;
            let keys = if is_volatile { &volatile } else { &stable };
            let text: String = keys.iter().map(|(key, value)| format!("{key} {value}\n")).collect();
            self.update(output, &text, is_volatile)?;
        }
        self.events.on(Event::Stamped);
        Ok(())
    }

    fn update(&self, output: Artifact, text: &str, is_volatile: bool) -> Result<()> {
        if !self.files.output(output, false).is_ok_and(|content| content.digest == Digest::of(text)) {
            self.outputs.write(output, text.as_bytes())?;
        }
        if is_volatile {
            self.files.define(output.path(), Content::VOLATILE);
        }
        Ok(())
    }

    fn run(&self, command: &str) -> Result<String> {
        let mut shell = braze_process::Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(&self.layout.workspace).spare_servers().stop_with(self.stop);
        let output = shell.output().map_err(|cause| error!("cannot run --workspace_status_command: {cause}"))?;
        let complaints = String::from_utf8_lossy(output.stderr.trim_ascii_end());
        if !output.status.is_success() {
            let message = format!("--workspace_status_command failed: ({}): {command}\n{complaints}", output.status);
            let hint = "mend the command, or leave it out with --workspace_status_command=";
            return Err(Error::new(message.trim_end()).with_hint(hint));
        }
        if !complaints.is_empty() {
            report::info(format_args!("From --workspace_status_command:\n{complaints}"));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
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
