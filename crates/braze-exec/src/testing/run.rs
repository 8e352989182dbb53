//! The attempts of one test run, and their logs.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use braze_core::{Artifact, Error, error};

use super::{TestRun, TestRunResult, Verdict, xml};
use crate::local::{Ran, View};
use crate::spawn::{Setback, Task};
use crate::state::ActionRecord;
use crate::{Job, Status, Strategy, outputs, tree};

const ATTEMPTS_FOLDER: &str = "test_attempts";

impl TestRun<'_> {
    pub fn run(&self, task: &mut Task, job: Job, slot: usize, record: &mut ActionRecord) -> Result<(), Setback> {
        let outputs = self.possible_outputs();
        let mut job = Job { outputs: &outputs, timeout: Some(self.timeout), log: Some(self.log()), ..job };
        let build = job.build;
        let folder = job.execution_root().join(&self.folder);
        let unwritable = |cause| Error::io("write the test's results in", &folder, &cause);
        let mut attempts = Vec::new();
        let mut is_cached;
        let verdict = loop {
            let ran = self.attempt(task, &job, slot, &folder, attempts.is_empty())?;
            task.account(&job, &ran, record)?;
            is_cached = ran.served.runner.ends_with("cache hit");
            let verdict = self.finish(&job, &ran, &folder).map_err(unwritable)?;
            if verdict == Verdict::Passed || attempts.len() + 1 >= self.attempts as usize {
                attempts.push((ran.served.wall, folder.join("test.log")));
                break if verdict == Verdict::Passed && attempts.len() > 1 { Verdict::Flaky } else { verdict };
            }
            attempts.push((ran.served.wall, put_aside(&folder, attempts.len() + 1).map_err(unwritable)?));
            build.tally.lock().count(ran.served.runner);
            job.accepts_cached = false;
        };
        record.failed = verdict > Verdict::Flaky;
        if !record.failed {
            if self.is_sharded && self.options.check_sharding && !folder.join("test.shard").exists() {
                let hint = "remove shard_count, or use a test framework that supports sharding";
                return Err(error!("the test is sharded, but did not touch TEST_SHARD_STATUS_FILE")
                    .with_hint(hint)
                    .into());
            }
            self.action
                .outputs
                .iter()
                .try_for_each(|&output| outputs::adopt(job.execution_root(), &build.files, output))?;
            record.success = build.success(&self.action, task.key, Vec::new());
        }
        let shared_log = build.backend.and_then(|_| fs::read(folder.join("test.log")).ok()).unwrap_or_default();
        task.conclude(&job, shared_log.get(self.header().len()..).unwrap_or_default(), record);
        if self.options.zips_outputs {
            super::archive::pack(&folder.join("test.outputs")).map_err(unwritable)?;
        }
        // Most tests leave these empty.
        for unused in outputs
            .iter()
            .filter(|output| output.is_tree())
            .map(|output| output.basename())
            .chain(["test.raw_splitlogs"])
        {
            drop(fs::remove_dir(folder.join(unused)));
        }
        build.tests.report(build, task.node, TestRunResult { is_cached, ..self.result(verdict, attempts) });
        if record.failed && self.options.stop_at_first_failure {
            build.stop.request();
        }
        Ok(())
    }

    /// It makes the log a script that shows itself.
    fn header(&self) -> String {
        let rule = "-".repeat(77);
        format!(
            "exec ${{PAGER:-/usr/bin/less}} \"$0\" || exit 1\nExecuting tests from {}\n{rule}\n",
            self.action.owner.label
        )
    }

    fn attempt(&self, task: &mut Task, job: &Job, slot: usize, folder: &Path, is_first: bool) -> Result<Ran, Setback> {
        let build = job.build;
        let (log, scratch) = (folder.join("test.log"), job.execution_root().join(&self.scratch));
        build.folders.clear(&[self.log()])?;
        let prepare = || {
            fs::create_dir_all(folder.join("test.raw_splitlogs"))?;
            [Some(&scratch), is_first.then_some(&folder.join(ATTEMPTS_FOLDER))]
                .into_iter()
                .flatten()
                .try_for_each(|path| tree::remove(path))?;
            fs::write(&log, self.header())
        };
        prepare().map_err(|cause| Error::io("prepare", folder, &cause))?;
        build.folders.clear(job.outputs)?;
        if let Some(ran) = task.ask_backend(job)? {
            return Ok(ran);
        }
        let strategy = build.machine.strategy(job);
        let run = || {
            build.machine.run(
                job,
                strategy,
                if strategy == Strategy::Local { View::Everything } else { View::DeclaredInputs },
                slot,
            )
        };
        Ok(if self.options.streamed { while_following(&log, self.header().len(), run) } else { run() }?)
    }

    /// Completes the log, and writes `test.xml` unless the test has.
    fn finish(&self, job: &Job, ran: &Ran, folder: &Path) -> io::Result<Verdict> {
        let left_early = folder.join("test.exited_prematurely").exists();
        let (verdict, remark) = match ran.status() {
            Status::TimedOut => {
                (Verdict::TimedOut, format!("-- Test timed out after {} s --\n", self.timeout.as_secs()))
            }
            Status::Exited(0) if left_early => {
                (Verdict::Failed, "-- Test exited prematurely (TEST_PREMATURE_EXIT_FILE exists) --\n".into())
            }
            Status::Exited(0) => (Verdict::Passed, String::new()),
            Status::Exited(_) => (Verdict::Failed, String::new()),
            other => (Verdict::Failed, format!("-- Test ended by a signal: {other} --\n")),
        };
        let log = job.execution_root().join(self.log().path());
        File::options().append(true).open(&log)?.write_all(&[&ran.served.printed, remark.as_bytes()].concat())?;
        let report: Artifact = self.action.outputs[1];
        let report = job.execution_root().join(report.path());
        if !report.exists() {
            xml::write(&report, &self.case_name, verdict, &ran.served, &log)?;
        }
        Ok(verdict)
    }
}

/// Keeps a failed attempt's files, and gives the log's new place.
fn put_aside(folder: &Path, attempt: usize) -> io::Result<PathBuf> {
    let kept = |extension| folder.join(format!("{ATTEMPTS_FOLDER}/attempt_{attempt}.{extension}"));
    fs::create_dir_all(folder.join(ATTEMPTS_FOLDER))?;
    ["log", "xml"]
        .into_iter()
        .try_for_each(|extension| fs::rename(folder.join("test").with_extension(extension), kept(extension)))?;
    Ok(kept("log"))
}

/// Copies what is added to `log` past `start` to standard output until `run` returns.
fn while_following<T>(log: &Path, start: usize, run: impl FnOnce() -> T) -> T {
    const INTERVAL: Duration = Duration::from_millis(30);
    let (running, ended) = mpsc::channel::<()>();
    let follow = move || {
        let mut log = File::open(log)?;
        log.seek(io::SeekFrom::Start(start as u64))?;
        loop {
            let is_over = ended.recv_timeout(INTERVAL) != Err(mpsc::RecvTimeoutError::Timeout);
            io::copy(&mut log, &mut io::stdout())?;
            if is_over {
                return io::stdout().flush();
            }
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(follow);
        let _running = running;
        run()
    })
}
