//! A workspace in a temporary folder, and runs of braze in it that no setting of this machine reaches.

use std::fmt;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use tempfile::TempDir;

pub const BRAZE: &str = env!("CARGO_BIN_EXE_braze");

/// The folder holds `workspace`, `home` and `base`, the output base.
pub struct Workspace {
    _folder: TempDir,
    top: PathBuf,
}

impl Workspace {
    /// Makes the files of `fixture`, and an empty MODULE.bazel unless it has that or a WORKSPACE.
    /// The home rc file turns `--offline` on; a test with a server on loopback passes `--nooffline`.
    pub fn new(fixture: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Self { top: folder.path().canonicalize().unwrap(), _folder: folder };
        fs::create_dir(workspace.path("")).unwrap();
        workspace.write("../home/.bazelrc", "common --offline --noshow_progress\n");
        workspace.add(fixture);
        if !["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"].iter().any(|marker| workspace.path(marker).exists()) {
            workspace.write("MODULE.bazel", "");
        }
        workspace
    }

    /// Writes several files. A line `-- PATH --` starts each, and its indentation is taken off the lines below.
    pub fn add(&self, fixture: &str) {
        let mut files: Vec<(&str, String)> = Vec::new();
        let mut indentation = "";
        for line in fixture.trim_end().lines() {
            if let Some(path) = line.trim().strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --")) {
                indentation = &line[..line.len() - line.trim_start().len()];
                files.push((path, String::new()));
            } else if let Some((_, text)) = files.last_mut() {
                text.extend([line.strip_prefix(indentation).unwrap_or(line), "\n"]);
            } else {
                assert!(line.trim().is_empty(), "a fixture starts with '-- PATH --', not '{line}'");
            }
        }
        files.iter().for_each(|(path, text)| self.write(path, text));
    }

    /// A file that starts with `#!` is made executable.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &contents).unwrap();
        if contents.as_ref().starts_with(b"#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|cause| panic!("cannot read {path}: {cause}"))
    }

    /// From the workspace's root; `../NAME` is beside it.
    pub fn path(&self, relative: &str) -> PathBuf {
        braze_core::paths::normalize(&format!("{}/workspace/{relative}", self.top.display())).into()
    }

    /// Runs braze with the words of `line`, split as a shell would.
    pub fn braze(&self, line: &str) -> Run {
        self.run(&mut self.command(line))
    }

    /// The command of [`Workspace::braze`], for a test to change before it calls [`Workspace::run`].
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BRAZE);
        command.arg("--nosystem_rc").arg(format!("--output_base={}", self.path("../base").display()));
        command.args(braze_core::shell::split(line).unwrap());
        command
    }

    /// Any program, in the workspace and with the environment that braze gets.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).stdin(Stdio::null()).env_clear();
        command.env("HOME", self.path("../home")).env("PATH", "/usr/local/bin:/usr/bin:/bin").env("USER", "tester");
        command
    }

    pub fn run(&self, command: &mut Command) -> Run {
        let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
        let (stdout, stderr) = (self.filter(&output.stdout), self.filter(&output.stderr));
        assert!(!stderr.contains("ERROR: internal error"), "{stderr}");
        Run { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// Replaces what differs from run to run.
    fn filter(&self, bytes: &[u8]) -> String {
        static SECONDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\d+\.\d+ ?s\b").unwrap());
        let mut text = String::from_utf8_lossy(bytes).into_owned();
        for (folder, stand_in) in [("", "[WORKSPACE]"), ("../base", "[BASE]"), ("..", "[TEMP]")] {
            text = text.replace(&*self.path(folder).to_string_lossy(), stand_in);
        }
        SECONDS.replace_all(&text, "[TIME]").into_owned()
    }
}

/// What a run printed, filtered. It displays as one text, for `insta::assert_snapshot!`.
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    /// Holds that the run succeeded.
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self}");
        self
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "exit {}", self.code)?;
        for (name, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "-- {name} --\n{text}")?;
            }
        }
        Ok(())
    }
}
