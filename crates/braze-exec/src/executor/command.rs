//! A command's turn: its checks, its outputs, and the inputs that turned out to matter.

use std::fs;

use braze_core::{Artifact, Error, Name, NameSet, name};
use braze_options::FastCompile;
use rustc_hash::FxHashMap;

use super::{Executor, Outcome, Task};
use crate::fast::{Shortcut, said_by};
use crate::headers::lists_too_little;
use crate::machine::Ran;
use crate::state::coarse_now_ns;
use crate::{Content, Event, Job, Reason};

impl Executor<'_> {
    /// After a failure the outputs stay as the command left them, since one may be the log that says why.
    pub(super) fn run_command(&self, task: &mut Task, job: Job) -> Result<(), Outcome> {
        let Job { action, command, .. } = &job;
        let refused = |objection: String| Outcome::Failed(Reason::Refused(command.clone()), objection.into());
        job.clear_outputs()?;
        if self.options.keeps_param_files {
            job.write_param_files()
                .map_err(|cause| Error::io("write a params file in", job.execution_root(), &cause))?;
        }
        if let Some(hook) = self.hook {
            hook.before(action).map_err(refused)?;
        }
        let started_ns = task.shortcut.as_ref().map_or_else(coarse_now_ns, Shortcut::started_ns);
        let ran = self.attempt(task, &job)?;
        let result = self.take_result(&job, &ran);
        self.events.on(Event::Spawned(&job, &ran.served));
        let discovered = match result {
            Ok(discovered) => discovered,
            Err(reason) => return Err(Outcome::Failed(reason, ran.served.printed)),
        };
        if !ran.served.printed.is_empty() {
            self.events.on(Event::Output(action, &ran.served.printed));
        }
        if let Some(hook) = self.hook {
            hook.after(action).map_err(refused)?;
        }
        // The toolchain's headers are first looked at now, which would miss an edit during the compile.
        let is_settled = |path: &Name| !path.starts_with('/') || job.inputs.files.is_older_than(*path, started_ns);
        let key = if task.is_shared { task.key.shared() } else { task.key };
        let mut success = self.records.success(action, key, discovered);
        if let Some(success) =
            success.as_mut().filter(|_| job.spawn.header_scan.is_some() && !lists_too_little(command))
        {
            success.findable = self.reuse.headers.findable(action, &success.discovered);
        }
        task.record.success = success.filter(|success| success.discovered.iter().all(is_settled));
        self.events.on(Event::Ran(action, ran.served.runner));
        self.share(task, &job, &ran.served.printed);
        if self.options.fast_compile != FastCompile::Off {
            task.said = Some(said_by(&ran));
        }
        Ok(())
    }

    /// Adopts the outputs. Gives the inputs whose contents matter although the key leaves them out.
    fn take_result(&self, job: &Job, ran: &Ran) -> Result<Vec<Name>, Reason> {
        if !ran.served.status.is_success() {
            return Err(Reason::Command(job.command.clone(), ran.served.status));
        }
        let away: FxHashMap<Artifact, Content> = ran.served.away.iter().copied().collect();
        for &output in job.outputs {
            match away.get(&output) {
                Some(content) => job.inputs.files.define(output.path(), *content),
                None => self.outputs.adopt(output)?,
            }
        }
        if let Some(scan) = &job.spawn.header_scan {
            return self.reuse.headers.read_by(job.action, scan, &job.command, &ran.root);
        }
        match job.spawn.unused_inputs_list {
            Some(list) => Ok(self.used_inputs(job, list)?),
            None => Ok(Vec::new()),
        }
    }

    fn used_inputs(&self, job: &Job, unused_list: Artifact) -> Result<Vec<Name>, Error> {
        let path = self.outputs.place(unused_list);
        let text = fs::read(&path).map_err(|cause| Error::io("read the list of unused inputs", &path, &cause))?;
        let unused: NameSet = String::from_utf8_lossy(&text).lines().map(|line| name(line.trim())).collect();
        let inputs = job.action.inputs.to_vec().into_iter().chain(job.inputs.leaves(&job.action.inputs));
        Ok(inputs.map(Artifact::path).filter(|input| !unused.contains(input)).collect())
    }
}
