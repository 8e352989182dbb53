//! `--load`: lets the real loader judge the bundle, in a root that holds only it and the base system.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use braze_elf::loader::{Object, System};
use braze_elf::{Error, Fault, InFile};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::bundle::{Bundle, Member};
use super::empty_root::EmptyRoot;
use super::report::{Entry, Finding, Kind, Run, Severity};
use crate::base::{Base, is_driver};
use crate::manifest::BUNDLE;

/// Where the bundle appears. As it is not where it was made, this also shows that it can be moved.
const BUNDLE_INSIDE: &str = "/bundle";
/// Where this program appears: it is the one that calls `dlopen`.
const SELF_INSIDE: &str = "/braze";

pub(super) struct Trial<'a> {
    pub bundle: &'a Bundle,
    pub members: &'a [Member],
    pub base: &'a Base,
    pub system: &'a System,
}

impl Trial<'_> {
    pub fn run(&self, entries: &[Entry], command: &[OsString], findings: &mut Vec<Finding>) -> Result<Vec<Run>, Error> {
        let root = self.furnish().in_file(&self.bundle.root)?;
        let mut commands: Vec<_> =
            entries.iter().filter_map(|entry| Some((entry.path.clone(), self.loader_of(entry)?))).collect();
        if let Some((program, arguments)) = command.split_first() {
            let mut own = self.command(&self.inside("").join(program));
            own.args(arguments);
            commands.push((format!("running {}", command.join(" ".as_ref()).display()), own));
        }
        let mut runs = Vec::new();
        for (what, command) in commands {
            let run = self.try_out(&root, what, command).in_file(&self.bundle.root)?;
            if !run.passed {
                let summary =
                    format!("fails in an empty root: {}", run.output.lines().last().unwrap_or_default().trim());
                let fix = "mend the errors above; if there are none, see what it may open at run time";
                findings.push(Finding::new(Severity::Error, Kind::LoadFailed, &run.what, summary).fix(fix));
            }
            runs.push(run);
        }
        Ok(runs)
    }

    /// Where a file appears, given its name in findings. A single file's relatives may lie above its directory.
    fn inside(&self, name: &str) -> PathBuf {
        let outside = self.bundle.root.join(name);
        let top = if self.bundle.is_directory { &self.bundle.root } else { Path::new("/") };
        Path::new(BUNDLE_INSIDE).join(outside.strip_prefix(top).unwrap_or(&outside))
    }

    fn furnish(&self) -> Result<EmptyRoot, Fault> {
        let mut root = EmptyRoot::new()?;
        if self.bundle.is_directory {
            root.add(&self.bundle.root, Path::new(BUNDLE_INSIDE))?;
        } else {
            self.members.iter().try_for_each(|member| root.add(&member.path, &self.inside(&member.name)))?;
        }
        let own_path = std::env::current_exe()?;
        root.add(&own_path, Path::new(SELF_INSIDE))?;
        self.add_base(&mut root, &Object::open(&own_path)?)?;
        Ok(root)
    }

    /// Puts the base libraries beside libc, where the loader finds them without a cache.
    fn add_base(&self, root: &mut EmptyRoot, own: &Object) -> Result<(), Fault> {
        if let Some(foreign) = self.members.iter().find(|member| member.object.machine != own.machine) {
            let machine = foreign.object.machine.name();
            return Err(Fault::Refused(format!("{} is for {machine}, so this machine cannot load it", foreign.name)));
        }
        let no_libc = || Fault::Refused("the base system has no libc.so.6".to_owned());
        let (libc_path, libc) = self.system.library("libc.so.6", own.machine).ok_or_else(no_libc)?;
        for interpreter in libc.interpreter.iter().chain(&own.interpreter).map(Path::new) {
            root.add(&self.system.locate(interpreter), interpreter)?;
        }
        let driver = self.system.cached_names().filter(|name| is_driver(name));
        let needed =
            self.members.iter().flat_map(|member| &member.object.needed).filter(|name| self.base.contains(name));
        let mut pending: Vec<String> =
            self.base.names().chain(driver).chain(needed.map(String::as_str)).map(str::to_owned).collect();
        let mut done = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some((path, library)) = self.system.library(&name, own.machine).filter(|_| done.insert(name.clone()))
            {
                root.add(&self.system.locate(&path), &libc_path.with_file_name(&name))?;
                pending.extend(library.needed.iter().cloned());
            }
        }
        Ok(())
    }

    /// A command that loads the entry and binds all its symbols. A program is not run, and a static one needs nothing.
    fn loader_of(&self, entry: &Entry) -> Option<Command> {
        let object = self.system.open(&self.bundle.root.join(&entry.path)).ok()?;
        if object.is_program() {
            let mut command = self.command(&self.inside(&entry.path));
            command.envs(["LD_TRACE_LOADED_OBJECTS", "LD_WARN", "LD_BIND_NOW"].map(|name| (name, "1")));
            return object.interpreter.is_some().then_some(command);
        }
        let mut command = self.command(Path::new(SELF_INSIDE));
        command.args(["runtime", "dlopen"]).args(entry.after.iter().chain([&entry.path]).map(|name| self.inside(name)));
        Some(command)
    }

    fn command(&self, program: &Path) -> Command {
        let variables = self.bundle.manifest.environment.iter();
        let mut command = Command::new(program);
        command.env_clear().envs(variables.map(|(name, value)| (name, value.replace(BUNDLE, BUNDLE_INSIDE))));
        command.envs(std::env::vars_os().filter(|(name, _)| name == "BRAZE_SHIM_TRACE")).stdin(Stdio::null());
        command
    }

    fn try_out(&self, root: &EmptyRoot, what: String, mut command: Command) -> Result<Run, Fault> {
        let only_traces = command.get_envs().any(|(name, _)| name == "LD_TRACE_LOADED_OBJECTS");
        let (mut reader, writer) = io::pipe()?;
        root.confine(command.stdout(writer.try_clone()?).stderr(writer), &self.inside(""))?;
        let child = command.spawn();
        drop(command);
        let mut child = match child {
            Ok(child) => child,
            Err(error) if self.can_enter(root)? => {
                return Ok(Run { what, passed: false, output: format!("cannot start: {error}") });
            }
            Err(error) => {
                return Err(Fault::Refused(format!(
                    "--load needs user namespaces, which this system refuses: {error}"
                )));
            }
        };
        let mut output = Vec::new();
        reader.read_to_end(&mut output)?;
        let (status, mut output) = (child.wait()?, String::from_utf8_lossy(&output).into_owned());
        if only_traces {
            // The loader lists every library, with its address, and exits with 0 whatever it finds.
            let is_fault = |line: &&str| !line.ends_with(')') || !line.contains(" (0x");
            let faults = output.lines().filter(is_fault).filter(|line| !line.contains("no version information"));
            output = faults.map(|line| format!("{}\n", line.trim())).collect();
        }
        let passed = status.success() && (!only_traces || output.is_empty());
        if !passed && (output.is_empty() || status.code().is_none()) {
            output += &status.to_string();
        }
        Ok(Run { what, passed, output })
    }

    fn can_enter(&self, root: &EmptyRoot) -> io::Result<bool> {
        let mut command = self.command(Path::new(SELF_INSIDE));
        root.confine(command.args(["runtime", "dlopen"]).stderr(Stdio::null()), Path::new("/"))?;
        Ok(command.status().is_ok())
    }
}

/// Loads each library in turn, for good. This is what `--load` runs inside the root.
#[allow(unsafe_code)]
pub fn dlopen_all(paths: &[OsString]) -> Result<(), String> {
    paths.iter().try_for_each(|path| {
        // SAFETY: a library's initialisers can do anything. Running them is what was asked for, in a process
        // that does nothing else.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
        library
            .map(std::mem::forget)
            .map_err(|error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string))
    })
}
