//! What a failure says for itself: the line to quote when none shows a known cause.

use crate::line::{excerpt, regex};

const QUOTE_BYTES: usize = 4096;

/// How surely a line is the reason for a failure.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Weight {
    /// Of these the last counts, as a script stops at what it cannot survive.
    Words,
    Complaint,
    /// Of these the first counts, as later ones follow from it.
    Error,
}

pub struct Account {
    weight: Weight,
    pub line: u64,
    pub text: String,
    /// The innermost frame of the traceback that it ends.
    pub frame: Option<String>,
}

impl Account {
    /// Takes the line if it is a better account than `best`.
    pub fn consider(best: &mut Option<Account>, line: u64, text: &str, frame: Option<&str>) {
        if best.as_ref().is_some_and(Account::is_error) || is_formality(text) {
            return;
        }
        let weight = weigh(text);
        if best.as_ref().is_none_or(|best| weight >= best.weight) {
            let text = excerpt(text, 0, QUOTE_BYTES).to_owned();
            *best = Some(Account { weight, line, text, frame: frame.map(str::to_owned) });
        }
    }

    /// Whether its words are those of a failure.
    pub fn is_complaint(&self) -> bool {
        self.weight >= Weight::Complaint
    }

    /// Whether it calls itself an error.
    pub fn is_error(&self) -> bool {
        self.weight == Weight::Error
    }
}

fn weigh(text: &str) -> Weight {
    let error = regex!(
        r"(?:^|: +|\] )(?i-u:(?:fatal )?error|fatal|panic)(?-u:\b)[A-Z0-9 ]*:",
        r"|^[A-Za-z_.]*(?:Error|Exception)(?::|$)",
        r"|^Exception in thread|^[A-Z][A-Za-z]+ (?:Error|ERROR)(?-u:\b)| panicked at |\([A-Za-z:]+Error\)$",
        r"|^[EF][0-9]{4} | F [^ ]+:[0-9]+\] ",
    );
    let complaint = regex!(
        r"(?i-u)\b(?:errors?|fatal|fail(?:ed|ure|s)?|cannot|can't|could ?not|couldn't|unable|denied|not found",
        r"|no such",
        r"|invalid|missing|unknown|unsupported|unexpected|segmentation fault|aborted|assertion)\b",
    );
    if error.is_match(text) {
        Weight::Error
    } else if complaint.is_match(text) {
        Weight::Complaint
    } else {
        Weight::Words
    }
}

/// Lines that only say that something else has failed, that introduce a message, or that are no error at all.
pub fn is_formality(text: &str) -> bool {
    let closing = regex!(
        r"compilation terminated|ld returned [0-9]+ exit|returned [0-9]+ exit status|linker command failed",
        r"|(?:errors?|warnings?) (?:generated|detected in)|^g?make(?:\[[0-9]+\])?: (?:\*\*\* \[|Leaving|Entering)",
        r"|^ninja: build stopped|CalledProcessError|non-zero exit status|aborting due to",
        r"|^Target [^ ]+ failed to build",
        r"|Build did NOT complete|Build failed\. Not running|command succeeded, but|Couldn't start the build",
        r"|[Aa]nalysis of target [^ ]+(?: \([^)]*\))? failed(?:; build aborted)?[.:]? *(?:[A-Za-z]+ failed)?\.?$",
        r"|[Bb]uilder for [^ ]+ failed|dependencies of derivation|For full logs|[Ll]ast [0-9]+ (?:log )?lines",
        r"|Process completed with exit code|A failure occurred in|Bad exit status|did not complete successfully",
        r"|subprocess-exited-with-error|[Ff]ailed building wheel|[Pp]ackage (?:[^ ]+ )?contains errors",
        r"|Loading failed",
        r"|[Ee]rror (?:evaluating WORKSPACE file|executing MODULE\.bazel file|loading package '?[^ ]*:? *$)",
        r"|[Cc]ould not load //external package|contains an error and its package is in error",
        r"|too many errors emitted|Error in child process|(?:Analysis|Build) failed[.!]?$",
        r"|bazel[^ ]* failed with exit",
        r"|errors encountered (?:resolving select|while analyzing)|[Tt]arget pattern parsing failed",
    );
    let opening = regex!(
        r"Traceback \(most recent|^File \x22|^(?:In file included )?from [^ ]+:[0-9]+|: In [a-z ]+ |^at [^ ]+\(",
        r"|error occurred during the fetch of repository [^ ]+$|^During handling of|^The above exception|^Use --",
        r"|^cd [^ ]+$|^[^ ]+ \.\.\. \(remaining [0-9]+ argument| in [A-Za-z0-9_]+ rule [^ ]+: *$",
        r"|(?i-u:\b(?:warning|note|remark))(?: [A-Z#0-9-]+)? ?:|^[^A-Za-z]*$",
        r"|^(?:Aspect|Target) [^ ]+ .*up-to-date",
    );
    closing.is_match(text) || opening.is_match(text)
}
