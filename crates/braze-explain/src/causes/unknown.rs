//! Failures that the log does not explain. These get no guess, only a way to learn more.

use super::{Cases, Cause, Rank, Role, advice, sign, specific};
use crate::finding::Fix;
use crate::line::regex;
use crate::outline::{Log, Section, Signal};

pub static NOT_IN_LOG: Cause = Cause {
    id: "cause-not-in-log",
    role: Role::Unknown,
    signs: &[
        specific(r"exceeds maximum size of --experimental_ui_max_stdouterr_bytes"),
        sign(Rank::Hint, r"error occurred during the fetch of repo|^Error in \w+: |no such package|fetching \w+ rule"),
        sign(
            Rank::Hint,
            r"Build did NOT complete|^Target \S+ failed to build|ld returned \d+ exit|linker command failed",
        ),
        sign(
            Rank::Hint,
            r"builder for \S+ failed|For full logs, run|A failure occurred in build\(\)|errors? generated\.$",
        ),
        sign(
            Rank::Hint,
            r"bazel.*returned non-zero exit status|Process completed with exit code [1-9]|did not complete successfully",
        ),
    ],
    advise: |cases| advice(summary(cases), fixes(cases)),
};

/// Stands in for the signal that `section` lacks.
pub fn unexplained(section: &Section, log: &Log) -> Signal {
    let hint = section.strongest().filter(|_| section.heading.is_empty());
    let (line, evidence) = hint.map_or((section.line, &section.heading), |hint| (hint.line, &hint.evidence));
    let said = section.last_words.as_ref().map(|(line, words)| format!("{words} (line {line})"));
    // A wrapper's last words may say where the rest of the log is.
    let hints = section.signals.iter().chain(log.sections.iter().flat_map(|section| &section.signals));
    let hints = hints.filter(|hint| hint.cause.role == Role::Unknown && hint.rank == Rank::Hint);
    let context = hints.flat_map(|hint| [&hint.evidence].into_iter().chain(&hint.context)).cloned().collect();
    Signal {
        cause: &NOT_IN_LOG,
        rank: Rank::Hint,
        line,
        evidence: evidence.clone(),
        subjects: Vec::from_iter(said),
        context,
    }
}

fn summary(cases: &Cases) -> String {
    let failed = match &cases.first().action {
        Some(action) => {
            let status = action.status.as_ref().map(|status| format!(" ({status})")).unwrap_or_default();
            format!("`{}` failed{status}", action.description)
        }
        None if cases.first().repository.is_some() => format!("Fetching {} failed", cases.repository()),
        None => "The build failed".to_owned(),
    };
    let own_words = cases.first().signal.subjects.first().map(String::as_str);
    match own_words.or_else(|| cases.find(regex!(r"^Error in [a-z_]+: (.+)"))) {
        _ if cases.mentions("exceeds maximum size") => format!("{failed}, and its output was too large to be shown."),
        Some(words) => format!("{failed}, with no message that names a known cause. It ends with: {words}"),
        None => format!("{failed}, and the log does not say why."),
    }
}

fn fixes(cases: &Cases) -> Vec<Fix> {
    if cases.mentions("exceeds maximum size") {
        let show = Fix::flags("Build again with room for it.", ["--experimental_ui_max_stdouterr_bytes=1073741819"]);
        let file = cases.find(regex!(r"std(?:err|out) \(([^)]+)\)"));
        let read = file.map(|file| Fix::advice(format!("If `{file}` is still there, run `braze explain` on it.")));
        return [show].into_iter().chain(read).collect();
    }
    let derivation = cases.find(regex!(r"(/nix/store/[^ ']+\.drv)"));
    let nix = derivation.map(|path| Fix::advice(format!("Get the whole log: `nix log {path} | braze explain -`.")));
    let text = "Build again and keep all that it prints, unfiltered (`2>&1 | tee build.log`). The cause is usually just \
                below the first `ERROR:` line.";
    let in_starlark = cases.find(regex!(r"^(Error in [a-z_]+): ")).map(|_| {
        Fix::advice("That message is the project's own. The last frame of the traceback shows what it checked.")
    });
    nix.into_iter().chain(in_starlark).chain([Fix::flags(text, ["--verbose_failures"])]).collect()
}
