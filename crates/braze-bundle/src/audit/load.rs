//! `--load`: lets the real loader judge the bundle, in a root that holds only it and the base system.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_elf::loader::{Object, Process, Via};
use braze_elf::{Error, Fault, InFile};
use braze_process::{Command, Isolation, Status};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::bundle::{Member, settled};
use super::empty_root::{self, EmptyRoot};
use super::entries::Setting;
use super::report::{Entry, Finding, Kind, Run, Severity};
use crate::base::is_driver;
use crate::manifest::BUNDLE;

/// Where the bundle appears. As it is not where it was made, this also shows that it can be moved.
const BUNDLE_INSIDE: &str = "/bundle";
/// Where this program appears: it is the one that calls `dlopen`.
const SELF_INSIDE: &str = "/braze";

/// A command to run in the empty root.
struct Attempt<'a> {
    what: String,
    command: Command<'a>,
    /// Present if the loader only binds, and runs nothing: the symbols that it may find undefined.
    excused: Option<&'a BTreeSet<String>>,
}

impl Setting<'_> {
    /// Loads each entry, and then runs `command` unless it is empty. `members` are the files that the entries load.
    pub fn try_loading(&self, members: &[Member], entries: &[Entry], command: &[OsString]) -> Result<Vec<Run>, Error> {
        let path = &self.bundle.root;
        let own = Object::open(&std::env::current_exe().in_file(path)?).in_file(path)?;
        let root = self.furnish(members, &own).in_file(path)?;
        let isolation = root.isolation().in_file(path)?;
        let mut attempts: Vec<_> = entries.iter().filter_map(|entry| self.attempt_to_load(entry, &own)).collect();
        if let Some((program, arguments)) = command.split_first() {
            let what = format!("running {}", command.join(" ".as_ref()).display());
            let mut command = self.command(&self.inside("").join(program));
            command.args(arguments);
            attempts.push(Attempt { what, command, excused: None });
        }
        Ok(attempts.into_iter().map(|attempt| try_out(attempt, &isolation)).collect())
    }

    /// Where a file appears, given its name in findings. A single file's relatives may lie above its directory.
    fn inside(&self, name: &str) -> PathBuf {
        let outside = self.bundle.root.join(name);
        let top = if self.bundle.is_directory { &self.bundle.root } else { Path::new("/") };
        Path::new(BUNDLE_INSIDE).join(outside.strip_prefix(top).unwrap_or(&outside))
    }

    fn furnish(&self, members: &[Member], own: &Object) -> Result<EmptyRoot, Fault> {
        let mut root = EmptyRoot::new()?;
        if self.bundle.is_directory {
            root.add(&self.bundle.root, Path::new(BUNDLE_INSIDE))?;
        } else {
            members.iter().try_for_each(|member| root.add(&member.path, &self.inside(&member.name)))?;
        }
        root.add(&std::env::current_exe()?, Path::new(SELF_INSIDE))?;
        let libc = self.add_base(&mut root, members, own)?;
        if let Some(program) = &self.options.loaded_by {
            let process = Process::start(self.system, program).map_err(|error| error.fault)?;
            for file in &process.files {
                let is_of_system = file.via == Via::System;
                let inside =
                    if is_of_system { libc.with_file_name(file_name(&file.path)) } else { settled(&file.path) };
                root.add(&file.path, &inside)?;
            }
        }
        Ok(root)
    }

    /// Puts the base libraries beside libc, where the loader finds them without a cache. Returns libc's path.
    fn add_base(&self, root: &mut EmptyRoot, members: &[Member], own: &Object) -> Result<PathBuf, Fault> {
        if let Some(foreign) = members.iter().find(|member| member.object.machine != own.machine) {
            let machine = foreign.object.machine.name();
            return Err(Fault::Refused(format!("{} is for {machine}, so this machine cannot load it", foreign.name)));
        }
        let no_libc = || Fault::Refused("the base system has no libc.so.6".to_owned());
        let (libc_path, libc) = self.system.library("libc.so.6", own.machine).ok_or_else(no_libc)?;
        for interpreter in libc.interpreter.iter().chain(&own.interpreter).map(Path::new) {
            root.add(&self.system.locate(interpreter), interpreter)?;
        }
        let driver = self.system.cached_names().filter(|name| is_driver(name));
        let needed = members.iter().flat_map(|member| &member.object.needed).filter(|name| self.base.contains(name));
        let mut pending: Vec<String> =
            self.base.names().chain(driver).chain(needed.map(String::as_str)).map(str::to_owned).collect();
        let mut done = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if let Some((path, library)) = self.system.library(&name, own.machine)
                && done.insert(name.clone())
            {
                root.add(&self.system.locate(&path), &libc_path.with_file_name(&name))?;
                pending.extend(library.needed.iter().cloned());
            }
        }
        Ok(libc_path)
    }

    /// Loads the entry and binds all its symbols. A program is not run, and a static one needs nothing.
    fn attempt_to_load<'a>(&self, entry: &'a Entry, own: &Object) -> Option<Attempt<'a>> {
        let Setting { bundle, system, options, .. } = self;
        let open = |name: &str| system.open(&bundle.root.join(name)).ok();
        let traced = |mut command: Command<'a>| {
            command.env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_WARN", "1").env("LD_BIND_NOW", "1");
            Attempt { what: entry.path.clone(), command, excused: Some(&entry.supplied) }
        };
        let object = open(&entry.path)?;
        if object.is_program() {
            return object.interpreter.is_some().then(|| traced(self.command(&self.inside(&entry.path))));
        }
        let (programs, libraries): (Vec<_>, Vec<_>) =
            entry.after.iter().chain([&entry.path]).partition(|name| open(name).is_some_and(|it| it.is_program()));
        let libraries: Vec<_> = libraries.into_iter().map(|name| self.inside(name).into_os_string()).collect();
        let named = options.loaded_by.as_ref().and_then(|program| program.canonicalize().ok());
        if let Some(program) = programs.first().map(|name| self.inside(name)).or(named) {
            let mut command = self.command(&program);
            command.env("LD_PRELOAD", libraries.join(":".as_ref()));
            return Some(traced(command));
        }
        if entry.supplied.is_empty() && self.can_start(own) {
            let mut command = self.command(Path::new(SELF_INSIDE));
            command.args(["runtime", "dlopen"]).args(libraries);
            return Some(Attempt { what: entry.path.clone(), command, excused: None });
        }
        let (library, earlier) = libraries.split_last()?;
        let mut command = self.command(own.interpreter.as_ref()?.as_ref());
        command.args([library]).env("LD_PRELOAD", earlier.join(":".as_ref()));
        Some(traced(command))
    }

    /// Whether the base system is new enough for this program. That of `--root` may not be.
    fn can_start(&self, own: &Object) -> bool {
        let library = |name: &str| self.system.library(name, own.machine).map(|(_, library)| library);
        let mut versions = own.wanted_versions.iter().filter(|version| !version.is_weak);
        versions.all(|version| library(&version.library).is_some_and(|library| library.satisfies(&version.name)))
    }

    fn command<'a>(&self, program: &Path) -> Command<'a> {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.inside(""));
        for (name, value) in &self.bundle.manifest.environment {
            command.env(name, value.replace(BUNDLE, BUNDLE_INSIDE));
        }
        if let Some(value) = std::env::var_os("BRAZE_SHIM_TRACE") {
            command.env("BRAZE_SHIM_TRACE", value);
        }
        command
    }
}

fn try_out<'a>(attempt: Attempt<'a>, isolation: &'a Isolation) -> Run {
    let Attempt { what, mut command, excused } = attempt;
    let (status, mut output) = match empty_root::run(command.isolation(Some(isolation))) {
        Ok(ended) => ended,
        Err(error) => return Run { what, passed: false, output: format!("cannot start: {error}") },
    };
    if let Some(excused) = excused {
        let faults = output.lines().map(str::trim).filter(|line| is_fault(line, excused));
        output = faults.map(|line| format!("{line}\n")).collect();
    }
    let passed = status.is_success() && (excused.is_none() || output.is_empty());
    if !passed && (output.is_empty() || !matches!(status, Status::Exited(_))) {
        output += &status.to_string();
    }
    Run { what, passed, output }
}

/// The error of a run that has failed.
pub(super) fn failure(run: &Run) -> Finding {
    let summary = format!("fails in an empty root: {}", run.output.lines().last().unwrap_or_default().trim());
    let fix = "mend the errors above; if there are none, see what it may open at run time";
    Finding::new(Severity::Error, Kind::LoadFailed, &run.what, summary).fix(fix)
}

/// The loader lists every library, with its address, and exits with 0 whatever it finds.
fn is_fault(line: &str, excused: &BTreeSet<String>) -> bool {
    if let Some(rest) = line.strip_prefix("undefined symbol: ") {
        return !excused.contains(rest.split(['\t', ',']).next().unwrap_or_default());
    }
    let is_listing = (line.ends_with(')') && line.contains(" (0x")) || line == "statically linked";
    !is_listing && !line.contains("no version information")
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
