//! A report as text: the tree first, and what is wrong last, where it stays on the screen.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::report::{Dependency, Finding, Kind, Place, Report, Severity};

impl Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for entry in &self.entries {
            let after = entry.after.as_ref().map(|first| format!(" (after {first})"));
            writeln!(f, "{}{}", Plain(&entry.path), after.unwrap_or_default())?;
            write_tree(f, &entry.needs, "")?;
        }
        heading(f, "Floors", !self.floors.is_empty())?;
        for floor in &self.floors {
            let bundled = if floor.bundled { " (met inside the bundle)" } else { "" };
            writeln!(f, "  {:<15} {}{bundled}", floor.version, Plain(&floor.file))?;
        }
        let libraries = self.files.iter().map(|file| (file.path.as_str(), &file.gpu_code));
        let code: Vec<_> =
            libraries.chain([("data files", &self.kernel_files)]).filter(|it| !it.1.is_empty()).collect();
        heading(f, "GPU code", !code.is_empty())?;
        code.iter().try_for_each(|(name, sizes)| writeln!(f, "  {}: {}", Plain(name), Plain(&sizes_text(sizes))))?;
        heading(f, "In an empty root", !self.runs.is_empty())?;
        for run in &self.runs {
            writeln!(f, "  {}: {}", Plain(&run.what), if run.passed { "ok" } else { "FAILED" })?;
            run.output.lines().try_for_each(|line| writeln!(f, "    {}", Plain(line)))?;
        }
        writeln!(f)?;
        for severity in [Severity::Note, Severity::Warning, Severity::Error] {
            f.write_str(&self.text_of(severity))?;
        }
        let count = |severity, noun| counted(self.findings.iter().filter(|it| it.severity == severity).count(), noun);
        let (errors, warnings) = (count(Severity::Error, "error"), count(Severity::Warning, "warning"));
        let verdict = if self.whole { "whole" } else { "BROKEN" };
        let noun = if self.tag.is_some() { "wheel" } else { "bundle" };
        if let Some(tag) = &self.tag {
            writeln!(f, "The best tag is {tag}.")?;
        }
        writeln!(f, "The {noun} is {verdict}: {}, {errors}, {warnings}.", counted(self.files.len(), "file"))
    }
}

impl Report {
    /// The findings of one severity. A fix that several in a row share is given once.
    pub fn text_of(&self, severity: Severity) -> String {
        let findings: Vec<_> = self.findings.iter().filter(|finding| finding.severity == severity).collect();
        let mut text = String::new();
        for alike in findings.chunk_by(|left, right| left.fix == right.fix && left.waived == right.waived) {
            text.extend(alike.iter().map(|finding| format!("{finding}\n")));
            text += &match &alike[0].waived {
                Some(reason) => format!("  waived: {}\n", Plain(reason)),
                None => format!("  fix: {}\n", Plain(&alike[0].fix)),
            };
        }
        text
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let severity = format!("{:?}", self.severity).to_uppercase();
        let source = self.source.as_ref().map(|source| format!(" (from {source})")).unwrap_or_default();
        write!(f, "{severity}: {}{}: {} [{}]", Plain(&self.file), Plain(&source), Plain(&self.summary), self.kind)
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

/// Text from a file, with nothing in it that a terminal would act on.
struct Plain<'a>(&'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0
            .chars()
            .try_for_each(|it| if it.is_control() { write!(f, "{}", it.escape_default()) } else { write!(f, "{it}") })
    }
}

fn heading(f: &mut Formatter, title: &str, is_wanted: bool) -> fmt::Result {
    if is_wanted { writeln!(f, "\n{title}") } else { Ok(()) }
}

fn write_tree(f: &mut Formatter, needs: &[Dependency], indent: &str) -> fmt::Result {
    let (base, others): (Vec<_>, Vec<_>) = needs.iter().partition(|need| need.place == Place::Base);
    for (position, need) in others.iter().enumerate() {
        let is_last = position + 1 == others.len() && base.is_empty();
        let (branch, below) = if is_last { ("└── ", "    ") } else { ("├── ", "│   ") };
        let remark = match (need.place, need.via) {
            (Place::Bundle, Some(via)) => via,
            (Place::Bundle, None) => "NOT FOUND by the loader",
            (Place::Host, _) => "FROM THIS MACHINE",
            _ => "MISSING",
        };
        writeln!(f, "{indent}{branch}{} [{remark}]", Plain(need.path.as_ref().unwrap_or(&need.name)))?;
        write_tree(f, &need.needs, &format!("{indent}{below}"))?;
    }
    let base: Vec<_> = base.iter().map(|need| need.name.as_str()).collect();
    if base.is_empty() { Ok(()) } else { writeln!(f, "{indent}└── {} [base]", Plain(&base.join(", "))) }
}

pub(crate) fn size_text(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

fn sizes_text(sizes: &BTreeMap<String, u64>) -> String {
    let each: Vec<_> = sizes.iter().map(|(gpu, &bytes)| format!("{gpu} {}", size_text(bytes))).collect();
    each.join(", ")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
