//! Finds the sign that a line shows.
//!
//! Compiling every pattern would take longer than reading most logs. So each is reduced to words of which a match
//! must hold one, and is compiled only when a line has such a word.

use std::cmp::Reverse;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use super::{CAUSES, Cause, Place, Rank, STARLARK_ERROR, Sign};
use crate::account::is_formality;
use crate::line::{excerpt, regex};

const MAX_SUBJECT_BYTES: usize = 2048;

/// A sign, seen in one line.
pub struct Sighting {
    pub cause: &'static Cause,
    pub sign: Option<&'static Sign>,
    pub rank: Rank,
    pub subject: Option<String>,
    pub position: usize,
}

impl Sighting {
    /// Whatever ends a Starlark traceback is an error, in any words.
    pub fn of_starlark_error(message: &str) -> Sighting {
        let subject = Some(excerpt(message, 0, MAX_SUBJECT_BYTES).to_owned());
        Sighting { cause: &STARLARK_ERROR, sign: None, rank: Rank::Fallback, subject, position: 0 }
    }
}

struct Entry {
    cause: &'static Cause,
    sign: &'static Sign,
    pattern: String,
    compiled: OnceLock<(Regex, Option<Regex>)>,
}

impl Entry {
    fn new(cause: &'static Cause, sign: &'static Sign) -> Entry {
        let pattern = sign.pattern.replace('`', r#"['"]*"#).replace("NAME", r#"(?P<it>[^'"\s]*[^'"\s:,;.)])"#);
        Entry { cause, sign, pattern, compiled: OnceLock::new() }
    }

    fn sighting(&self, line: &str) -> Option<Sighting> {
        let compile = |pattern: &str| {
            RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().expect("the sign is valid")
        };
        let (regex, unless) = self.compiled.get_or_init(|| (compile(&self.pattern), self.sign.unless.map(compile)));
        let found = regex.captures(line.as_bytes())?;
        if unless.as_ref().is_some_and(|unless| unless.is_match(line.as_bytes())) {
            return None;
        }
        let subject = found.name("it").map(|subject| String::from_utf8_lossy(subject.as_bytes()));
        let subject = subject.map(|subject| excerpt(subject.trim(), 0, MAX_SUBJECT_BYTES).to_owned());
        let position = found.get_match().start();
        Some(Sighting { cause: self.cause, sign: Some(self.sign), rank: self.sign.rank, subject, position })
    }
}

struct Matcher {
    /// The strongest first.
    entries: Vec<Entry>,
    words: AhoCorasick,
    entry_of_word: Vec<usize>,
}

static MATCHER: LazyLock<Matcher> = LazyLock::new(|| {
    let entries = CAUSES.iter().flat_map(|cause| cause.signs.iter().map(|sign| Entry::new(cause, sign)));
    let mut entries: Vec<Entry> = entries.collect();
    entries.sort_by_key(|entry| Reverse(entry.sign.rank));
    let (mut words, mut entry_of_word) = (Vec::new(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        let syntax = ParserBuilder::new().unicode(false).utf8(false).build().parse(&entry.pattern);
        words.extend(needed_words(&syntax.expect("the sign is valid")).expect("the sign has some fixed text"));
        entry_of_word.resize(words.len(), index);
    }
    let words = AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("the words are few and short");
    Matcher { entries, words, entry_of_word }
});

/// Words of which every match holds one. The longer they are, the fewer lines have them by chance.
fn needed_words(syntax: &Hir) -> Option<Vec<Vec<u8>>> {
    match syntax.kind() {
        HirKind::Literal(text) => Some(vec![text.0.to_vec()]),
        HirKind::Capture(group) => needed_words(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => needed_words(&repeated.sub),
        HirKind::Alternation(choices) => Some(choices.iter().map(needed_words).collect::<Option<Vec<_>>>()?.concat()),
        HirKind::Concat(parts) => parts.iter().filter_map(needed_words).max_by_key(|words| {
            let is_common = |word: &[u8]| word.trim_ascii().eq_ignore_ascii_case(b"error:");
            words.iter().map(|word| if is_common(word) { 2 } else { word.len() }).min()
        }),
        _ => None,
    }
}

/// Lines that quote source code, or that report something that their program survives.
pub fn is_noise(line: &str) -> bool {
    regex!(
        r"^(?:[0-9]* *\|(?: |$)|\+\+\+ \||fail\(",
        r"|# *(?:error|warning|include)|'?[a-z]+'? options: |Inherited '|\++ [a-z]|checking (?:for|whether|if) ",
        r"|-- [A-Z]",
        r"|(?:[0-9 :.-]+: )?[WI] [^ ]+:[0-9]+\] |[WI][0-9]{4} [0-9:.]+ |ERROR: ld\.so: object )",
    )
    .is_match(line)
}

pub fn recognise(line: &str, place: Place) -> Option<Sighting> {
    let words = MATCHER.words.find_overlapping_iter(line);
    let mut candidates: Vec<usize> = words.map(|word| MATCHER.entry_of_word[word.pattern().as_usize()]).collect();
    if candidates.is_empty() {
        return None;
    }
    candidates.sort_unstable();
    candidates.dedup();
    let severity = regex!(r"(?i-u)\b(?:warning|note|remark)(?: [A-Z#0-9-]+)? ?:|\berror[ :]|\bfatal\b").find(line);
    let is_remark = severity.is_some_and(|severity| !severity.as_str().starts_with(['e', 'E', 'f', 'F']));
    let entries = candidates.into_iter().map(|index| &MATCHER.entries[index]);
    let entries = entries.filter(|entry| entry.sign.only_in.is_none_or(|wanted| place.is_within(wanted)));
    let sighting =
        entries.filter(|entry| entry.sign.in_remarks || !is_remark).find_map(|entry| entry.sighting(line))?;
    (sighting.rank != Rank::Fallback || !is_formality(line)).then_some(sighting)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::line::with_plain_quotes;
    use crate::locale::in_english;

    #[test]
    fn every_sign_has_a_message_that_tests_it() {
        let messages: Vec<_> = include_str!("../../tests/messages.txt")
            .lines()
            .map(|line| in_english(&with_plain_quotes(line)).into_owned())
            .collect();
        let is_tested = |entry: &&Entry| messages.iter().any(|message| entry.sighting(message).is_some());
        let untested: Vec<_> =
            MATCHER.entries.iter().filter(|entry| !is_tested(entry)).map(|it| it.sign.pattern).collect();
        assert!(untested.is_empty(), "{untested:#?}");
    }
}
