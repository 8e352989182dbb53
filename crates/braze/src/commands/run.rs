//! `run`: builds one program, and then becomes it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use braze_core::{Error, Result, error, report, shell};
use braze_graph::{Plan, Program};
use braze_options::{Invocation, Variable, flag};
use braze_remote::Identity;

use crate::building::{self, Built, Finished, settings};
use crate::exit::{Exit, Failure, Outcome};

/// They would lead the program to the runfiles of whatever started braze.
const UNSET: [&str; 5] =
    ["JAVA_RUNFILES", "RUNFILES_DIR", "RUNFILES_MANIFEST_FILE", "RUNFILES_MANIFEST_ONLY", "TEST_SRCDIR"];

struct Start {
    directory: PathBuf,
    /// On top of braze's own.
    environment: Vec<(String, String)>,
    /// Taken out of braze's own.
    unset: Vec<String>,
    words: Vec<String>,
}

pub fn run(invocation: &Invocation) -> Outcome {
    if invocation.targets.is_empty() {
        return Err(Failure::usage(
            error!("Must specify a target to run").with_hint("write braze run TARGET -- ARGUMENTS"),
        ));
    }
    let finished = building::build(invocation, |session| {
        let plan = session.plan()?;
        program_of(&plan).map_err(Failure::usage)?;
        Ok(plan)
    })?;
    let Finished { exit: Exit::Success, built: Some(built) } = finished else { return Ok(finished.exit) };
    let program = program_of(built.plan)?;
    let start = Start::of(invocation, &built, program)?;
    if let Some(path) = invocation.path_flag(flag::SCRIPT_PATH) {
        start.write_script(&built.plan.shell, &path)?;
        return Ok(Exit::Success);
    }
    if !invocation.flags[flag::RUN] || !invocation.flags[flag::BUILD] {
        return Ok(Exit::Success);
    }
    let executable = built.shown(&program.executable.path());
    let mut shown = vec![executable.as_str()];
    shown.extend(program.arguments.iter().map(|word| word.as_str()));
    shown.extend(invocation.residue.iter().map(String::as_str));
    report::info(format_args!("Running command line: {}", shell::join(shown)));
    // Nothing of braze runs after the program has taken its place.
    building::starlark_profile::write(invocation);
    if let failed @ (Exit::Environment | Exit::Interrupted) = crate::events::finish(Exit::Success) {
        return Ok(failed);
    }
    let mut command = std::process::Command::new(&start.words[0]);
    for name in &start.unset {
        command.env_remove(name);
    }
    let cause = command.args(&start.words[1..]).current_dir(&start.directory).envs(start.environment).exec();
    Err(Error::io("run", Path::new(&start.words[0]), &cause).into())
}

fn program_of(plan: &Plan) -> Result<&Program> {
    match &plan.targets[..] {
        [only] => only.program.as_ref().ok_or_else(|| error!("Cannot run target {}: Not executable", only.label)),
        [] => Err(error!("No targets found to run")),
        [first, second, ..] => {
            Err(error!("Only a single target can be run, but the pattern matches {}", plan.targets.len())
                .with_hint(format!("name one, such as {} or {}", first.label, second.label)))
        }
    }
}

impl Start {
    fn new(directory: PathBuf, environment: Vec<(String, String)>, words: Vec<String>) -> Self {
        Self { directory, environment, unset: UNSET.map(str::to_owned).into(), words }
    }

    fn of(invocation: &Invocation, built: &Built, program: &Program) -> Result<Self> {
        let Built { plan, layout, .. } = built;
        let mut start = match braze_exec::command_to_run_test(plan, &settings::test_options(invocation)).transpose()? {
            Some(test) => Self::new(layout.execution_root.clone(), test.environment, test.words),
            None => Self::of_program(invocation, built, program),
        };
        let places = [
            ("BUILD_WORKING_DIRECTORY", &invocation.working_directory),
            ("BUILD_WORKSPACE_DIRECTORY", &invocation.workspace_root),
        ];
        start.environment.extend(places.map(|(name, path)| (name.to_owned(), path.to_string_lossy().into_owned())));
        if invocation.dialect.at_least(8, 0) {
            let execution_root = layout.execution_root.to_string_lossy().into_owned();
            start.environment.push(("BUILD_EXECROOT".to_owned(), execution_root));
            start.environment.push(("BUILD_ID".to_owned(), Identity::of(&invocation.flags)?.invocation.clone()));
        }
        for variable in &invocation.flags[flag::RUN_ENV] {
            if let Variable::Unset(name) = variable {
                start.environment.retain(|(known, _)| known != name);
                start.unset.push(name.clone());
            }
        }
        start.environment.extend(settings::assignments(&invocation.flags[flag::RUN_ENV]));
        start.words.extend(invocation.residue.iter().cloned());
        Ok(start)
    }

    fn of_program(invocation: &Invocation, built: &Built, program: &Program) -> Self {
        let Built { plan, layout, .. } = built;
        let path_of = |program: &Program| layout.location(program.executable.path()).to_string_lossy().into_owned();
        let mut words = Vec::new();
        if let Some(under) = invocation.flags[flag::RUN_UNDER].as_deref() {
            let arguments = under.split_once(char::is_whitespace).map_or("", |(_, arguments)| arguments);
            let under = match &plan.run_under {
                Some(target) => format!("{} {arguments}", shell::quote(&path_of(target))),
                None => under.to_owned(),
            };
            words.extend([plan.shell.to_string(), "-c".into(), format!("{under} \"$@\""), "run".into()]);
        }
        words.push(path_of(program));
        words.extend(program.arguments.iter().map(ToString::to_string));
        let directory = match program.runfiles {
            Some(tree) if !invocation.flags[flag::RUN_IN_CWD] => layout.location(tree.path()).join(plan.workspace_name),
            _ => invocation.working_directory.clone(),
        };
        let variables = program.environment.resolve();
        let environment = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Self::new(directory, environment, words)
    }

    fn write_script(&self, interpreter: &str, path: &Path) -> Result<()> {
        let mut text =
            format!("#!{interpreter}\ncd {} && \\\n  exec env \\\n", shell::quote(&self.directory.to_string_lossy()));
        for name in &self.unset {
            text += &format!("    -u {} \\\n", shell::quote(name));
        }
        for (name, value) in &self.environment {
            text += &format!("    {}={} \\\n", shell::quote(name), shell::quote(value));
        }
        text += &format!("  {} \"$@\"\n", shell::join(&self.words));
        let written = fs::write(path, text).and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o755)));
        written.map_err(|cause| Error::io("write", path, &cause))
    }
}
