//! The folder of one test run under `testlogs`.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use braze_core::{Error, Result, files};

use super::{TestRun, Verdict, coverage, undeclared, xml};
use crate::{Served, Status};

const ATTEMPTS: &str = "test_attempts";
const SPLIT_LOGS: &str = "test.raw_splitlogs";
const UNDECLARED_OUTPUTS: &str = "test.outputs";
const ANNOTATIONS: &str = "test.outputs_manifest";
/// A result passes through memory on its way into a cache, so one with a longer log is not shared.
const LONGEST_SHARED_LOG: u64 = 32 << 20;

pub struct Results<'a> {
    test: &'a TestRun<'a>,
    folder: PathBuf,
    scratch: PathBuf,
    /// It makes the log a script that shows itself.
    header: String,
}

impl<'a> Results<'a> {
    pub fn new(test: &'a TestRun<'a>, execution_root: &Path) -> Self {
        let label = test.action.owner.label;
        let rule = "-".repeat(77);
        let header = format!("exec ${{PAGER:-/usr/bin/less}} \"$0\" || exit 1\nExecuting tests from {label}\n{rule}\n");
        Self { test, folder: execution_root.join(&test.folder), scratch: execution_root.join(&test.scratch), header }
    }

    pub fn log(&self) -> PathBuf {
        self.folder.join("test.log")
    }

    pub fn has_acknowledged_shard(&self) -> bool {
        self.folder.join("test.shard").exists()
    }

    pub fn prepare(&self, is_first_attempt: bool) -> Result<()> {
        self.write(|| {
            fs::create_dir_all(self.folder.join(SPLIT_LOGS))?;
            files::remove(&self.scratch)?;
            if is_first_attempt {
                files::remove(&self.folder.join(ATTEMPTS))?;
            }
            fs::write(self.log(), &self.header)
        })
    }

    /// Under `--test_output=streamed`, copies what the test prints to standard output until `run` returns.
    pub fn while_streaming<T>(&self, run: impl FnOnce() -> T) -> T {
        const INTERVAL: Duration = Duration::from_millis(30);
        if !self.test.options.streamed {
            return run();
        }
        let (running, ended) = mpsc::channel::<()>();
        let follow = move || -> io::Result<()> {
            let mut log = self.open_past_header()?;
            loop {
                let is_over = ended.recv_timeout(INTERVAL) != Err(RecvTimeoutError::Timeout);
                io::copy(&mut log, &mut io::stdout())?;
                if is_over {
                    return io::stdout().flush();
                }
            }
        };
        std::thread::scope(|scope| {
            let follower = std::thread::Builder::new().spawn_scoped(scope, follow);
            let result = run();
            drop(running);
            if follower.is_err() {
                // With no thread to spare, the output comes at the end.
                drop(self.open_past_header().and_then(|mut log| io::copy(&mut log, &mut io::stdout())));
            }
            result
        })
    }

    /// Completes the log, and writes `test.xml` unless the test has.
    pub fn finish(&self, ran: &Served) -> Result<Verdict> {
        let left_early = self.folder.join("test.exited_prematurely").exists();
        let (verdict, remark) = match ran.status {
            Status::TimedOut => {
                (Verdict::TimedOut, format!("-- Test timed out after {} s --\n", self.test.timeout.as_secs()))
            }
            Status::Exited(0) if left_early => {
                (Verdict::Failed, "-- Test exited prematurely (TEST_PREMATURE_EXIT_FILE exists) --\n".into())
            }
            Status::Exited(0) => (Verdict::Passed, String::new()),
            Status::Exited(_) => (Verdict::Failed, String::new()),
            other => (Verdict::Failed, format!("-- Test ended by a signal: {other} --\n")),
        };
        self.write(|| {
            let mut log = File::options().append(true).open(self.log())?;
            log.write_all(&ran.printed)?;
            log.write_all(remark.as_bytes())?;
            let report = self.folder.join("test.xml");
            if !report.is_file() {
                files::remove(&report)?;
                xml::write(&report, &self.test.case_name, verdict, ran, &self.log())?;
            }
            Ok(verdict)
        })
    }

    /// Keeps a failed attempt's files, and gives the log's new place.
    pub fn put_aside(&self, attempt: usize) -> Result<PathBuf> {
        let kept = |extension| self.folder.join(format!("{ATTEMPTS}/attempt_{attempt}.{extension}"));
        self.write(|| {
            fs::create_dir_all(self.folder.join(ATTEMPTS))?;
            fs::rename(self.log(), kept("log"))?;
            fs::rename(self.folder.join("test.xml"), kept("xml"))?;
            Ok(kept("log"))
        })
    }

    pub fn printed_if_small(&self) -> Option<Vec<u8>> {
        let mut log = self.open_past_header().ok()?;
        if log.metadata().ok()?.len() > LONGEST_SHARED_LOG {
            return None;
        }
        let mut printed = Vec::new();
        log.read_to_end(&mut printed).ok()?;
        Some(printed)
    }

    /// Lists the undeclared outputs and packs them if asked. Removes raw coverage, and the folders that are empty.
    pub fn tidy(&self) -> Result<()> {
        let (outputs, annotations) = (self.folder.join(UNDECLARED_OUTPUTS), self.folder.join(ANNOTATIONS));
        self.write(|| {
            undeclared::join_annotations(&annotations)?;
            undeclared::write_manifest(&outputs, &annotations)?;
            if self.test.options.zips_outputs {
                undeclared::pack(&outputs)?;
            }
            files::remove(&self.folder.join(coverage::RAW_FOLDER))?;
            if self.test.coverage.is_none() {
                files::remove(&self.folder.join(coverage::COVERAGE_FILE))?;
            }
            Ok(())
        })?;
        for folder in [UNDECLARED_OUTPUTS, ANNOTATIONS, SPLIT_LOGS] {
            drop(fs::remove_dir(self.folder.join(folder)));
        }
        Ok(())
    }

    fn open_past_header(&self) -> io::Result<File> {
        let mut log = File::open(self.log())?;
        log.seek(SeekFrom::Start(self.header.len() as u64))?;
        Ok(log)
    }

    fn write<T>(&self, work: impl FnOnce() -> io::Result<T>) -> Result<T> {
        work().map_err(|cause| Error::io("write the test's results in", &self.folder, &cause))
    }
}
