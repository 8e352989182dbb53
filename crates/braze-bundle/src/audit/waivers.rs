//! Findings that the user knows of and accepts.

use braze_core::{Result, error};
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error as NameError;

use super::report::{Finding, Kind, Severity};

#[derive(Clone, Debug)]
pub struct Waiver {
    kind: Kind,
    /// A file of the bundle, or a library, symbol or version that the finding names.
    subject: String,
    reason: String,
}

impl Waiver {
    /// `key` is `KIND:SUBJECT`.
    pub fn new(key: &str, reason: &str) -> Result<Waiver> {
        let hint =
            "write the finding's kind, its file or one of its names, and why: 'missing-library:libx.so.1=never used'";
        let refuse = |problem: String| error!("the waiver '{key}' {problem}").with_hint(hint);
        let Some((kind, subject)) = key.split_once(':').filter(|(_, subject)| !subject.is_empty()) else {
            return Err(refuse("names no file, library or symbol".to_owned()));
        };
        let parsed = Kind::deserialize(kind.into_deserializer());
        let kind =
            parsed.map_err(|_: NameError| refuse(format!("starts with '{kind}', which is no kind of finding")))?;
        if reason.trim().is_empty() {
            return Err(refuse("gives no reason".to_owned()));
        }
        Ok(Waiver { kind, subject: subject.to_owned(), reason: reason.to_owned() })
    }

    fn concerns(&self, finding: &Finding) -> bool {
        self.kind == finding.kind && (finding.file == self.subject || finding.names.contains(&self.subject))
    }
}

/// Turns a finding into a note if its file is waived, or each of its names. A waiver without a finding gets a warning.
pub(super) fn apply(waivers: &[Waiver], findings: &mut Vec<Finding>) {
    let mut idle = Vec::new();
    for waiver in waivers.iter().filter(|waiver| !findings.iter().any(|finding| waiver.concerns(finding))) {
        let summary = format!("has a waiver for {}, but no such finding", waiver.kind);
        idle.push(Finding::new(Severity::Warning, Kind::IdleWaiver, &waiver.subject, summary).fix("remove the waiver"));
    }
    for finding in findings.iter_mut() {
        let own: Vec<_> = waivers.iter().filter(|waiver| waiver.concerns(finding)).collect();
        let is_waived = |subject: &String| own.iter().any(|waiver| waiver.subject == *subject);
        if let Some(first) = own.first()
            && (is_waived(&finding.file) || finding.names.iter().all(is_waived))
        {
            finding.severity = Severity::Note;
            finding.waived = Some(first.reason.clone());
        }
    }
    findings.append(&mut idle);
}
