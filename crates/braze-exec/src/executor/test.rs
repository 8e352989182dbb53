//! A test's turn: its attempts, whose failure is a result rather than an error.

use braze_core::error;

use super::{Executor, Outcome, Task};
use crate::testing::{Results, TestRun, coverage};
use crate::{Attempt, Event, Job, TestRunResult, Verdict};

impl Executor<'_> {
    pub(super) fn run_test(&self, task: &mut Task, test: &TestRun, job: Job) -> Result<(), Outcome> {
        let outputs = test.possible_outputs();
        let mut job = Job { outputs: &outputs, timeout: Some(test.timeout), log: Some(test.log()), ..job };
        let results = Results::new(test, job.execution_root());
        let mut attempts = Vec::new();
        let (mut verdict, runner) = loop {
            self.outputs.clear(&test.action.outputs)?;
            results.prepare(attempts.is_empty())?;
            job.clear_outputs()?;
            let ran = results.while_streaming(|| self.attempt(task, &job))?.served;
            let verdict = results.finish(&ran)?;
            self.events.on(Event::Spawned(&job, &ran));
            self.events.on(Event::Ran(job.action, ran.runner));
            let attempt = |log| Attempt { wall: ran.wall, log, status: ran.status, runner: Some(ran.runner) };
            if verdict == Verdict::Passed || attempts.len() + 1 >= test.attempts as usize {
                attempts.push(attempt(results.log()));
                break (verdict, ran.runner);
            }
            attempts.push(attempt(results.put_aside(attempts.len() + 1)?));
            job.accepts_cached = false;
        };
        if verdict == Verdict::Passed {
            self.remember_pass(task, test, &job, &results)?;
            if attempts.len() > 1 {
                verdict = Verdict::Flaky;
            }
        }
        // As in Bazel, a flaky test runs again too.
        if verdict != Verdict::Passed {
            task.record.success = None;
            task.record.failed = true;
        }
        results.tidy()?;
        self.events
            .on(Event::Tested(&TestRunResult { is_cached: runner.is_cache(), ..test.result(verdict, attempts) }));
        if verdict > Verdict::Flaky && test.options.stop_at_first_failure {
            self.stop.request();
        }
        Ok(())
    }

    fn remember_pass(&self, task: &mut Task, test: &TestRun, job: &Job, results: &Results) -> Result<(), Outcome> {
        if test.is_sharded && test.options.check_sharding && !results.has_acknowledged_shard() {
            let hint = "remove shard_count, or use a test framework that supports sharding";
            return Err(error!("the test is sharded, but did not touch TEST_SHARD_STATUS_FILE").with_hint(hint).into());
        }
        if let Some(wanted) = &test.coverage {
            coverage::collect(wanted, job, &job.execution_root().join(&test.folder))?;
        }
        for &output in &test.action.outputs {
            self.outputs.adopt(output)?;
        }
        task.record.success = self.records.success(&test.action, task.key, Vec::new());
        if self.backend.is_some()
            && let Some(printed) = results.printed_if_small()
        {
            self.share(task, job, &printed);
        }
        Ok(())
    }
}
