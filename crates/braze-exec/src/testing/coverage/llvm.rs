//! The profiles of `-fprofile-instr-generate`, which `llvm-profdata` and `llvm-cov` read.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use braze_core::Result;
use braze_core::paths::basename;

use super::{CoverageReport, Tools};

pub fn read(tools: &Tools, profiles: &[&Path], report: &mut CoverageReport) -> Result<()> {
    let objects = if profiles.is_empty() { Vec::new() } else { instrumented_programs(tools) };
    let Some((first, others)) = objects.split_first() else { return Ok(()) };
    // Bazel's manual has users name this tool as gcov.
    let as_gcov = tools.named("COVERAGE_GCOV_PATH").filter(|path| basename(path).starts_with("llvm-profdata"));
    let profdata = as_gcov.or(tools.named("LLVM_PROFDATA")).unwrap_or("llvm-profdata");
    let root = tools.job.execution_root();
    let merged = tools.scratch.join("merged.profdata");
    let mut merging = vec![OsStr::new("merge"), OsStr::new("-output"), merged.as_os_str()];
    merging.extend(profiles.iter().map(|profile| profile.as_os_str()));
    tools.run(profdata, &merging, root)?;

    let mut exporting = ["export", "-format=lcov", "-instr-profile"].map(OsStr::new).to_vec();
    exporting.extend([merged.as_os_str(), first.as_os_str()]);
    for object in others {
        exporting.extend([OsStr::new("-object"), object.as_os_str()]);
    }
    let exported = tools.run(tools.named("LLVM_COV").unwrap_or("llvm-cov"), &exporting, root)?;
    report.add_text(&String::from_utf8_lossy(&exported));
    Ok(())
}

/// The programs and shared libraries among the test's inputs that map counters to sources.
fn instrumented_programs(tools: &Tools) -> Vec<PathBuf> {
    let job = tools.job;
    let mut programs = Vec::new();
    for input in job.inputs.leaves(&job.action.inputs) {
        if input.is_source() || input.extension() == "o" {
            continue;
        }
        let path = job.execution_root().join(input.path());
        let mut start = [0; 4];
        let is_elf = File::open(&path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"\x7fELF";
        if is_elf && fs::read(&path).is_ok_and(|bytes| memchr::memmem::rfind(&bytes, b"__llvm_covmap\0").is_some()) {
            programs.extend(path.canonicalize());
        }
    }
    programs.sort_unstable();
    programs.dedup();
    programs
}
