//! From what an instrumented test has written to its `coverage.dat`.
//!
//! The test leaves raw data in a folder that is one of its outputs, wherever it runs. The compiler's own tools then
//! read that on this machine.

mod gcov;
mod lcov;
mod llvm;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use braze_core::{Error, NameSet, Result, error, files, name, paths};
use braze_graph::Coverage;
use walkdir::WalkDir;

pub use self::lcov::CoverageReport;
use crate::Job;

/// Beside the test's log.
pub const COVERAGE_FILE: &str = "coverage.dat";
pub const RAW_FOLDER: &str = "_coverage";
/// In the raw folder, for a test that makes its whole report itself.
const OWN_REPORT: &str = "own.lcov";
/// Instrumented code is slower. For short, moderate, long and eternal tests.
pub const TIMEOUTS: [Duration; 4] =
    [Duration::from_mins(5), Duration::from_mins(10), Duration::from_mins(20), Duration::from_mins(60)];

/// What tells a test where to write. `folder` is that of its log.
pub fn variables(coverage: &Coverage, folder: &str) -> Vec<(&'static str, String)> {
    let mut variables = vec![
        ("COVERAGE", "1".to_owned()),
        ("BULK_COVERAGE_RUN", "1".to_owned()),
        ("COVERAGE_MANIFEST", coverage.manifest.to_string()),
        ("COVERAGE_DIR", format!("{folder}/{RAW_FOLDER}")),
        ("COVERAGE_OUTPUT_FILE", format!("{folder}/{RAW_FOLDER}/{OWN_REPORT}")),
    ];
    variables.extend(coverage.environment.iter().map(|(name, value)| (name.as_str(), value.to_string())));
    variables
}

/// Writes `coverage.dat` in `folder`, for a test that has passed.
pub fn collect(coverage: &Coverage, job: &Job, folder: &Path) -> Result<()> {
    let raw = folder.join(RAW_FOLDER);
    let written: Vec<PathBuf> = WalkDir::new(&raw).into_iter().flatten().map(|entry| entry.into_path()).collect();
    let ending_in = |extension: &str| -> Vec<&Path> {
        let has_it = |path: &&Path| path.extension().is_some_and(|own| own == extension) && path.is_file();
        written.iter().map(PathBuf::as_path).filter(has_it).collect()
    };
    let scratch = tempfile::tempdir_in(folder).map_err(|cause| Error::io("write in", folder, &cause))?;
    let tools = Tools { job, scratch: scratch.path() };
    let mut report = CoverageReport::default();
    gcov::read(&tools, coverage, &ending_in("gcda"), &mut report)?;
    llvm::read(&tools, &ending_in("profraw"), &mut report)?;
    for file in [ending_in("dat"), ending_in("info")].concat() {
        report.add_file(file)?;
    }
    if report.is_empty() && raw.join(OWN_REPORT).is_file() {
        report.add_file(&raw.join(OWN_REPORT))?;
    }
    let text = of_wanted_sources(report, coverage, job.execution_root()).to_string();
    let path = folder.join(COVERAGE_FILE);
    files::remove(&path).and_then(|()| fs::write(&path, text)).map_err(|cause| Error::io("write", &path, &cause))
}

/// Leaves out the files that are not instrumented, and names the others by their paths under the execution root.
fn of_wanted_sources(report: CoverageReport, coverage: &Coverage, root: &Path) -> CoverageReport {
    let sources: NameSet = coverage.sources.to_vec().into_iter().map(|source| source.path()).collect();
    // A header under `_virtual_includes` is a link to its source, and some tools resolve the links in runfiles.
    let by_real_path: LazyCell<HashMap<PathBuf, _>, _> = LazyCell::new(|| {
        sources.iter().filter_map(|source| Some((root.join(source).canonicalize().ok()?, *source))).collect()
    });
    report.renamed(|reported| {
        let path = paths::normalize(reported.strip_prefix("/proc/self/cwd/").unwrap_or(reported));
        if sources.contains(&name(&path)) {
            return Some(path);
        }
        by_real_path.get(&root.join(path).canonicalize().ok()?).map(ToString::to_string)
    })
}

/// Runs the programs that the toolchain has named in the test's environment.
struct Tools<'a> {
    job: &'a Job<'a>,
    scratch: &'a Path,
}

impl Tools<'_> {
    fn named(&self, variable: &str) -> Option<&str> {
        self.job.command.variable(variable).filter(|path| !path.is_empty())
    }

    /// Gives what the program prints.
    fn run(&self, program: &str, arguments: &[&OsStr], directory: &Path) -> Result<Vec<u8>> {
        const HINT: &str = "the tool must be of the compiler's own version: name it with --repo_env=GCOV=, \
                            --repo_env=BAZEL_LLVM_COV= or --repo_env=BAZEL_LLVM_PROFDATA=, or in the toolchain's tool_paths";
        let root = self.job.execution_root();
        let mut command =
            braze_process::Command::new(if program.contains('/') { root.join(program) } else { program.into() });
        command.args(arguments).current_dir(directory).stop_with(self.job.stop);
        let failed = |why: String| error!("cannot read the test's coverage with {program}: {why}").with_hint(HINT);
        let output = command.output().map_err(|cause| failed(cause.to_string()))?;
        let complaints = String::from_utf8_lossy(output.stderr.trim_ascii());
        // gcov only warns of another compiler's files, and then reports that nothing ran.
        if !output.status.is_success() || complaints.contains(", prefer ") {
            return Err(failed(format!("({}) {complaints}", output.status)));
        }
        Ok(output.stdout)
    }
}
