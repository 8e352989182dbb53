//! The counters of `--coverage`, which GCC's `gcov` or Clang's `llvm-cov gcov` reads.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::symlink;
use std::path::Path;

use braze_core::{Error, NameSet, Result, name, paths};
use braze_graph::Coverage;
use serde::Deserialize;

use super::{CoverageReport, Tools};

pub fn read(tools: &Tools, coverage: &Coverage, counters: &[&Path], report: &mut CoverageReport) -> Result<()> {
    let metadata: NameSet = coverage.metadata.to_vec().into_iter().map(|file| file.path()).collect();
    let program = tools.named("COVERAGE_GCOV_PATH").unwrap_or("gcov");
    let mut arguments = ["-i", "-b", "unit.gcda"].map(OsStr::new).to_vec();
    if paths::basename(program).starts_with("llvm-cov") {
        arguments.insert(0, OsStr::new("gcov"));
    }
    for (index, counter) in counters.iter().enumerate() {
        // It lies at its object's own path, below the raw folder.
        let path = counter.with_extension("gcno").to_string_lossy().into_owned();
        let mut candidates = path.match_indices("bazel-out/").map(|(start, _)| name(&path[start..]));
        let Some(notes) = candidates.find(|notes| metadata.contains(notes)) else { continue };
        // The tools name their results after the sources, which clash between objects.
        let folder = tools.scratch.join(index.to_string());
        let unusable = |cause| Error::io("read the coverage in", &folder, &cause);
        fs::create_dir(&folder).map_err(unusable)?;
        symlink(counter, folder.join("unit.gcda")).map_err(unusable)?;
        symlink(tools.job.execution_root().join(notes), folder.join("unit.gcno")).map_err(unusable)?;
        tools.run(program, &arguments, &folder)?;
        read_results(&folder, report).map_err(unusable)?;
    }
    Ok(())
}

fn read_results(folder: &Path, report: &mut CoverageReport) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match path.extension().and_then(OsStr::to_str) {
            Some("gz") => {
                let unpacked = BufReader::new(flate2::read::GzDecoder::new(File::open(path)?));
                add_json(serde_json::from_reader(unpacked)?, report);
            }
            Some("gcov") => add_text(&String::from_utf8_lossy(&fs::read(path)?), report),
            _ => {}
        }
    }
    Ok(())
}

/// What GCC writes since version 9.
#[derive(Deserialize)]
struct Unit {
    files: Vec<UnitFile>,
}

#[derive(Deserialize)]
struct UnitFile {
    file: String,
    functions: Vec<Function>,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    start_line: u32,
    execution_count: i64,
}

#[derive(Deserialize)]
struct Line {
    line_number: u32,
    count: i64,
    branches: Vec<Branch>,
}

#[derive(Deserialize)]
struct Branch {
    count: i64,
}

fn add_json(unit: Unit, report: &mut CoverageReport) {
    // Threads that race for a counter can leave it negative.
    let times = |count: i64| u64::try_from(count).unwrap_or(0);
    for file in unit.files {
        let source = report.source(&file.file);
        for function in file.functions {
            source.add_function(&function.name, function.start_line, times(function.execution_count));
        }
        for line in file.lines {
            source.add_line(line.line_number, times(line.count));
            for (index, branch) in line.branches.iter().enumerate() {
                let taken = (line.count > 0).then(|| times(branch.count));
                source.add_branch(line.line_number, "0", &index.to_string(), taken);
            }
        }
    }
}

/// The intermediate format of LLVM and of older GCCs: lines of `KIND:FIELD,FIELD`.
fn add_text(text: &str, report: &mut CoverageReport) {
    let mut file = "";
    let mut branches_of_line = 0;
    for (kind, rest) in text.lines().filter_map(|line| line.split_once(':')) {
        let fields: Vec<&str> = rest.split(',').collect();
        let line = fields[0].parse().unwrap_or(0);
        match (kind, &fields[..]) {
            ("file", _) => file = rest,
            ("function", [_, .., count, name]) => {
                report.source(file).add_function(name, line, count.parse().unwrap_or(0))
            }
            ("lcount", [_, count, ..]) => {
                report.source(file).add_line(line, count.parse().unwrap_or(0));
                branches_of_line = 0;
            }
            ("branch", [_, state]) => {
                let taken = (*state != "notexec").then_some(u64::from(*state == "taken"));
                report.source(file).add_branch(line, "0", &branches_of_line.to_string(), taken);
                branches_of_line += 1;
            }
            _ => {}
        }
    }
}
