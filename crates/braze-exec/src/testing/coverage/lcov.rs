//! Coverage as LCOV's tracefiles hold it. Adding a report adds its counts.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use braze_core::{Error, Result};

#[derive(Default)]
pub struct CoverageReport {
    sources: BTreeMap<String, Source>,
}

#[derive(Default)]
pub struct Source {
    functions: BTreeMap<String, Function>,
    lines: BTreeMap<u32, u64>,
    /// `None` for a branch whose condition was never reached.
    branches: BTreeMap<Branch, Option<u64>>,
}

#[derive(Default)]
struct Function {
    line: u32,
    calls: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    line: u32,
    block: String,
    /// Puts the names that are numbers in their order.
    name_length: usize,
    name: String,
}

impl Source {
    /// A `line` of 0 is unknown.
    pub fn add_function(&mut self, name: &str, line: u32, calls: u64) {
        let function = self.functions.entry(name.to_owned()).or_default();
        function.line = function.line.max(line);
        function.calls = function.calls.saturating_add(calls);
    }

    pub fn add_line(&mut self, line: u32, count: u64) {
        let total = self.lines.entry(line).or_default();
        *total = total.saturating_add(count);
    }

    pub fn add_branch(&mut self, line: u32, block: &str, name: &str, taken: Option<u64>) {
        let branch = Branch { line, block: block.to_owned(), name_length: name.len(), name: name.to_owned() };
        let total = self.branches.entry(branch).or_default();
        if let Some(taken) = taken {
            *total = Some(total.unwrap_or(0).saturating_add(taken));
        }
    }

    /// `None` for a record that is malformed, or that only sums up others.
    fn add_record(&mut self, kind: &str, fields: &str) -> Option<()> {
        let (first, rest) = fields.split_once(',')?;
        match kind {
            "FN" => {
                // LCOV 2 puts the last line before the name.
                let after_end = rest.split_once(',').filter(|(end, _)| end.parse::<u32>().is_ok());
                self.add_function(after_end.map_or(rest, |(_, name)| name), first.parse().ok()?, 0);
            }
            "FNDA" => self.add_function(rest, 0, first.parse().ok()?),
            "DA" => self.add_line(first.parse().ok()?, rest.split(',').next()?.parse().ok()?),
            "BRDA" => {
                let (block, rest) = rest.split_once(',')?;
                let (name, taken) = rest.rsplit_once(',')?;
                self.add_branch(first.parse().ok()?, block, name, taken.parse().ok());
            }
            _ => return None,
        }
        Some(())
    }

    fn add(&mut self, other: Self) {
        for (name, function) in other.functions {
            self.add_function(&name, function.line, function.calls);
        }
        for (line, count) in other.lines {
            self.add_line(line, count);
        }
        for (branch, taken) in other.branches {
            self.add_branch(branch.line, &branch.block, &branch.name, taken);
        }
    }
}

impl CoverageReport {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// It is listed from now on, even without counts.
    pub fn source(&mut self, path: &str) -> &mut Source {
        self.sources.entry(path.to_owned()).or_default()
    }

    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let text = braze_core::text::read_file(path).map_err(|cause| Error::io("read", path, &cause))?;
        self.add_text(&text);
        Ok(())
    }

    /// Lines that it does not know are passed over, since a test may leave any data in a `.dat` file.
    pub fn add_text(&mut self, text: &str) {
        let mut current: Option<&mut Source> = None;
        for line in text.lines() {
            match (line.split_once(':'), &mut current) {
                (Some(("SF", path)), _) => current = Some(self.source(path)),
                (Some((kind, fields)), Some(source)) => _ = source.add_record(kind, fields),
                _ if line == "end_of_record" => current = None,
                _ => {}
            }
        }
    }

    /// Leaves out the sources that get no name, and joins those that get the same.
    pub(super) fn renamed(self, rename: impl Fn(&str) -> Option<String>) -> Self {
        let mut renamed = Self::default();
        for (path, source) in self.sources {
            if let Some(path) = rename(&path) {
                renamed.source(&path).add(source);
            }
        }
        renamed
    }
}

impl fmt::Display for CoverageReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (path, Source { functions, lines, branches }) in &self.sources {
            writeln!(f, "SF:{path}")?;
            for (name, function) in functions {
                writeln!(f, "FN:{},{name}", function.line)?;
            }
            for (name, function) in functions {
                writeln!(f, "FNDA:{},{name}", function.calls)?;
            }
            let called = functions.values().filter(|function| function.calls > 0).count();
            writeln!(f, "FNF:{}\nFNH:{called}", functions.len())?;
            for (Branch { line, block, name, .. }, taken) in branches {
                writeln!(f, "BRDA:{line},{block},{name},{}", taken.map_or("-".to_owned(), |count| count.to_string()))?;
            }
            if !branches.is_empty() {
                let taken = branches.values().filter(|taken| **taken > Some(0)).count();
                writeln!(f, "BRF:{}\nBRH:{taken}", branches.len())?;
            }
            for (line, count) in lines {
                writeln!(f, "DA:{line},{count}")?;
            }
            let reached = lines.values().filter(|count| **count > 0).count();
            writeln!(f, "LH:{reached}\nLF:{}\nend_of_record", lines.len())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_add_up_whichever_version_of_lcov_wrote_them() {
        let mut report = CoverageReport::default();
        report.add_text(
            "TN:\r\nSF:a.c\r\nFN:1,f\r\nFNDA:2,f\r\nBRDA:2,0,0,-\r\nBRDA:2,0,1,-\r\nDA:2,0\r\nend_of_record\r\n",
        );
        report.add_text("SF:a.c\nFN:1,4,f\nFNDA:1,f\nBRDA:2,0,0,3\nDA:2,3,checksum\nDA:x,1\nend_of_record\nDA:9,9\n");
        let sum = "SF:a.c\nFN:1,f\nFNDA:3,f\nFNF:1\nFNH:1\nBRDA:2,0,0,3\nBRDA:2,0,1,-\nBRF:2\nBRH:1\n\
                   DA:2,3\nLH:1\nLF:1\nend_of_record\n";
        assert_eq!(report.to_string(), sum);
    }
}
