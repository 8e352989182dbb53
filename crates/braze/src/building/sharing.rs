//! What `--fast_compile` came to, for the closing lines and the report.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use braze_core::report;
use braze_exec::{Sharing, Summary, Unshared};

use super::counted;

const MOST_REASONS: usize = 3;

/// Why compiles ran plainly, the commonest reason first, each with its sources.
pub fn reasons(summary: &Summary) -> Vec<(String, Vec<&'static str>)> {
    let mut reasons: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (action, sharing) in &summary.compiles {
        if let Sharing::Plain(reason) = sharing {
            let sources = reasons.entry(reason.to_string()).or_default();
            sources.extend(action.inputs.any_element().map(|source| source.root_relative()));
        }
    }
    let mut reasons: Vec<_> = reasons.into_iter().collect();
    reasons.sort_by_key(|(_, sources)| Reverse(sources.len()));
    reasons
}

/// `None` if no C++ compile ran here under the flag.
pub fn sentence(summary: &Summary) -> Option<String> {
    if summary.compiles.is_empty() {
        return None;
    }
    let mut headers = BTreeSet::new();
    let mut shared = 0;
    let mut objects = 0;
    let mut equal = 0;
    let mut unequal = 0;
    for (_, sharing) in &summary.compiles {
        match sharing {
            Sharing::Header { header, is_verified } => {
                headers.insert(header);
                shared += 1;
                equal += usize::from(*is_verified);
            }
            Sharing::Object => objects += 1,
            Sharing::Plain(reason) => unequal += usize::from(matches!(reason, Unshared::Unequal(_))),
        }
    }
    let plain = summary.compiles.len() - shared - objects;
    let mut parts = Vec::new();
    if shared > 0 {
        parts.push(format!("{shared} shared {}", counted(headers.len(), "precompiled header")));
    }
    if objects > 0 {
        parts.push(format!("{objects} for tools took the target's object"));
    }
    if plain > 0 {
        parts.push(format!("{plain} ran plainly"));
    }
    let mut sentence = format!("Of {}, {}.", counted(summary.compiles.len(), "C++ compile"), parts.join(", "));
    if equal + unequal > 0 {
        sentence += &format!(" Of {} verified, {equal} gave the plain command's code.", equal + unequal);
    }
    Some(sentence)
}

pub fn print(summary: &Summary) {
    let Some(mut text) = sentence(summary) else { return };
    let reasons = reasons(summary);
    for (reason, sources) in reasons.iter().take(MOST_REASONS) {
        let more = if sources.len() > 1 { format!(" and {} more", sources.len() - 1) } else { String::new() };
        text += &format!("\n  {}{more}: {reason}", sources.first().unwrap_or(&""));
    }
    if reasons.len() > MOST_REASONS {
        text += &format!("\n  --report=FILE lists {}", counted(reasons.len() - MOST_REASONS, "other reason"));
    }
    report::info(format_args!("--fast_compile: {text}"));
}
