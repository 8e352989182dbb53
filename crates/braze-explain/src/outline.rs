//! Groups a log's lines into sections, each under one of Bazel's messages, and notes the signs of causes in them.

use std::collections::HashMap;
use std::mem;

use crate::causes::{self, Place, Rank, Sighting};
use crate::event::{self, Event};
use crate::finding::{FailedAction, Outcome};
use crate::line::{self, Quotes, capture, excerpt, regex};
use crate::section::{CONTEXT_BYTES, EVIDENCE_BYTES, Kind, Section};
use crate::setup::Setup;
use crate::skim::{self, Attention};
use crate::traceback::{self, Part};
use crate::{Failure, locale};

/// A short log is often an excerpt without headings, so its every line is read.
const CLOSELY_READ_BYTES: usize = 1 << 20;
/// How far a failure's output is read line by line, before only alarms count.
const CLOSELY_READ_LINES: usize = 400;
/// Past this many sightings a section has said what it has to say.
const SIGHTINGS_PER_SECTION: usize = 500;
/// Past this many kept or dropped sections the log is a flood of repeats, and is read ever more thinly.
const FLOOD_SECTIONS: usize = 1000;
const SECTIONS_PER_CAUSE: usize = 32;
/// No terminal wraps a line shorter than this.
const WRAP_COLUMNS: usize = 60;

/// The sections that may matter, in the log's order.
#[derive(Default)]
pub struct Log {
    pub sections: Vec<Section>,
    pub outcome: Outcome,
    pub setup: Setup,
    /// The epoch that began when a build last succeeded.
    pub success_epoch: Option<u64>,
    /// How many more failures of a cause there were than `sections` holds.
    pub dropped: HashMap<&'static str, usize>,
}

#[derive(Default)]
pub struct Outline {
    log: Log,
    current: Section,
    epoch: u64,
    /// The line at which the last build ended.
    build_start: u64,
    bytes_read: usize,
    notable_sections: usize,
    /// Whether the build tells of each failure, so that no line is a heading.
    is_told: bool,
    in_command: bool,
    in_fence: bool,
    fetching: Option<String>,
    /// The last epoch in which Starlark code called `fail()`.
    fail_epoch: Option<u64>,
    quotes: Quotes,
    /// The line before, if it said nothing and may have been wrapped.
    unfinished: Option<(u64, String)>,
}

impl Outline {
    pub fn attention(&self) -> Attention {
        let is_flood = self.notable_sections > FLOOD_SECTIONS;
        let is_notable = self.current.is_failure() || self.current.sightings > 0;
        if self.current.sightings >= if is_flood { 1 } else { SIGHTINGS_PER_SECTION } {
            Attention::Headings
        } else if self.bytes_read < CLOSELY_READ_BYTES
            || is_notable && !is_flood && self.current.lines < CLOSELY_READ_LINES
        {
            Attention::EveryLine
        } else {
            Attention::Alarms
        }
    }

    /// Text separated by a lone carriage return comes as several lines of the same number.
    pub fn read_line(&mut self, number: u64, raw: &[u8]) {
        self.bytes_read += raw.len();
        match line::embedded_output(raw) {
            Some(output) => output.split(|byte| *byte == b'\n').for_each(|inner| self.read_plain_line(number, inner)),
            None => self.read_plain_line(number, raw),
        }
    }

    pub fn add_failure(&mut self, failure: Failure) {
        let Failure { line, message, hint, action, output } = failure;
        // The further lines of a failed command's message only repeat the command.
        let is_command = action.as_ref().is_some_and(|action| action.status.is_some());
        let (heading, rest) = message.split_once('\n').unwrap_or((message, ""));
        self.is_told = true;
        self.fetching = None;
        self.epoch += 1;
        self.open(if action.is_some() { Kind::Action } else { Kind::Error }, true);
        if let Some(command) = action.as_ref().and_then(|action| action.command.as_ref()) {
            self.log.setup.read(command);
        }
        self.current.action = action;
        self.current.hint = hint.map(str::to_owned);
        self.read_heading(line, &line::printable(heading.as_bytes()));
        let rest = if is_command { "" } else { rest };
        for (text, first) in [(rest.as_bytes(), line + 1), (output, line + message.split('\n').count() as u64)] {
            skim::skim(text, first, self).expect("memory can be read");
        }
        self.open(Kind::Loose, true);
    }

    pub fn finish(mut self) -> Log {
        self.open(Kind::Loose, false);
        // Around a log that was pasted between fences stand a person's guesses.
        if self.log.sections.iter().any(|section| section.is_fenced) {
            self.log.sections.retain(|section| section.is_fenced || section.kind != Kind::Loose);
        }
        self.log
    }

    fn read_plain_line(&mut self, number: u64, raw: &[u8]) {
        let printable = line::printable(raw);
        let plain = line::without_spelled_colours(&printable);
        let text = line::unwrapped(&plain);
        if text.is_empty() {
            return;
        }
        self.current.lines += 1;
        self.log.setup.read(text);
        match event::classify(text) {
            Some(event) if !self.is_told && !self.belongs_to_action(event, text) => {
                self.read_event(event, number, text)
            }
            _ => self.read_output(number, text),
        }
    }

    /// Whether a line that looks like a heading is an action's output, or the rest of its wrapped heading.
    fn belongs_to_action(&self, event: Event, text: &str) -> bool {
        self.current.kind == Kind::Action
            && match event {
                Event::Error => !event::is_from_bazel(text),
                Event::ActionFailed => self.current.lines == 1 && !text.contains("ERROR: "),
                _ => false,
            }
    }

    fn read_event(&mut self, event: Event, number: u64, text: &str) {
        self.in_command = false;
        self.unfinished = None;
        match event {
            Event::Progress => {}
            Event::Fence => {
                self.in_fence = !self.in_fence;
                self.open(Kind::Loose, false);
            }
            Event::Remark => {
                self.open(Kind::Loose, true);
                // One mirror that is down means nothing, but the error may not repeat that a file was the wrong one.
                if text.contains("Checksum was") {
                    self.look_for_signs(number, text);
                }
            }
            Event::TargetBuilt => {
                self.open(Kind::Loose, true);
                if !self.log.sections.iter().any(|section| section.is_failure() && section.line > self.build_start) {
                    self.end_build(Outcome::Succeeded, number);
                }
            }
            Event::TestFailed => self.open(Kind::Test, true),
            Event::Output
                if self.current.kind == Kind::Test && text.contains("From Testing") && self.current.lines == 1 => {}
            Event::Output | Event::Milestone => {
                self.epoch += 1;
                self.open(if event == Event::Output { Kind::Output } else { Kind::Loose }, true);
            }
            Event::ActionFailed | Event::Error => {
                // Two headings in a row may share the output below them.
                self.open(if event == Event::Error { Kind::Error } else { Kind::Action }, self.current.lines > 1);
                if event == Event::ActionFailed {
                    self.current.action = Some(FailedAction::from_heading(&line::with_plain_quotes(text)));
                }
                self.read_heading(number, text);
            }
            Event::BuildFailed => {
                self.open(Kind::Loose, true);
                self.look_for_signs(number, text);
                self.end_build(Outcome::Failed, number);
            }
            Event::TestsFailed => self.end_build(Outcome::TestsFailed, number),
            Event::BuildSucceeded => self.end_build(Outcome::Succeeded, number),
        }
    }

    fn read_heading(&mut self, number: u64, text: &str) {
        self.current.line = number;
        self.current.heading = excerpt(text, 0, EVIDENCE_BYTES).to_owned();
        self.look_for_signs(number, text);
    }

    fn end_build(&mut self, outcome: Outcome, number: u64) {
        self.epoch += 1;
        self.open(Kind::Loose, true);
        if outcome != Outcome::Failed {
            // A failed action belongs to an earlier build, whose last lines are missing.
            let start = self.build_start;
            self.log
                .sections
                .retain(|section| section.line <= start || matches!(section.kind, Kind::Action | Kind::Test));
            self.log.success_epoch = Some(self.epoch);
        }
        self.log.outcome = outcome;
        self.build_start = number;
        self.fetching = None;
    }

    fn read_output(&mut self, number: u64, text: &str) {
        // The hints of git and others follow a command's failure.
        let is_own_error =
            self.current.is_failure() && self.current.action.as_ref().is_none_or(|it| it.status.is_none());
        if is_own_error && let Some(hint) = text.strip_prefix("hint: ") {
            self.current.hint.get_or_insert_with(|| excerpt(hint, 0, EVIDENCE_BYTES).to_owned());
            return;
        }
        if !self.is_told
            && let Some(action) = &mut self.current.action
        {
            let opens_command = text.starts_with("(cd ") || text.starts_with("(exec env");
            // Text that was filtered or cut may go straight from the command's middle to the errors.
            if opens_command || self.in_command && (text.ends_with('\\') || !regex!("[Ee]rror: ").is_match(text)) {
                self.in_command = action.read_command_line(text);
                return;
            }
            self.in_command = false;
            if regex!(r"^(?:# )?(?:Configuration|Execution platform):").is_match(text) {
                return;
            }
        }
        if text.starts_with("Target ") && text.ends_with(" failed to build") {
            self.current.precedes_failure = true;
            self.open(Kind::Loose, true);
        }
        self.current.add_context(text);
        self.look_for_signs(number, text);
    }

    fn look_for_signs(&mut self, number: u64, text: &str) {
        let plain = line::with_plain_quotes(text);
        let plain = locale::in_english(&plain);
        let unfinished = self.unfinished.take();
        let part = self.current.traceback.read(&plain);
        if self.quotes.is_source(&plain) || part == Part::Source || causes::is_noise(&plain) {
            return;
        }
        self.current.consider(number, text);
        let place = self.place(&plain, part);
        if place.is_within(Place::Loading) {
            if part != Part::Other {
                self.current.note(Sighting::of_starlark_error(traceback::message(&plain)), number, text);
            }
            self.note_repository(&plain);
        }
        if let Some(sighting) = causes::recognise(&plain, place) {
            self.current.note(sighting, number, text);
        } else if let Some((start, before)) = unfinished
            && let Some((sighting, joined)) = recognise_wrapped(&before, text, place)
        {
            self.current.note(sighting, start, &joined);
        } else if (WRAP_COLUMNS..CONTEXT_BYTES).contains(&text.len()) && self.bytes_read < CLOSELY_READ_BYTES {
            self.unfinished = Some((number, text.to_owned()));
        }
    }

    fn place(&mut self, text: &str, part: Part) -> Place {
        if let Some(action) = &self.current.action {
            // `Compiling`, or the `C++ compilation` of old versions.
            return if action.description.contains("ompil") { Place::Compile } else { Place::Action };
        }
        if matches!(self.current.kind, Kind::Output | Kind::Test) {
            return Place::Action;
        }
        // braze puts the message of a `fail()` on its first line, after the place.
        let is_raised_in_extension = text.starts_with("ERROR: ") && regex!(r"^ERROR: [^ ]+\.bzl:[0-9]").is_match(text);
        if part == Part::Fail || is_raised_in_extension {
            self.fail_epoch = Some(self.epoch);
            return Place::Fail;
        }
        if self.fail_epoch == Some(self.epoch) && !event::is_from_bazel(text) { Place::Fail } else { Place::Loading }
    }

    fn note_repository(&mut self, text: &str) {
        let fetched = regex!(
            r"fetch of repository '@*([^']+)'|rule //external:([^: ]+)|no such package '@+([^/'\[]+)//",
            r"|\] to [^ ]*/external/([^/ ]+)/",
        );
        if let Some(name) = capture(fetched, text) {
            self.fetching = Some(excerpt(name, 0, CONTEXT_BYTES).to_owned());
        }
        if self.current.repository.is_none() && self.current.kind == Kind::Error {
            self.current.repository = self.fetching.clone();
        }
    }

    /// Starts a section. `is_whole` says that a message of Bazel's has ended the one before.
    fn open(&mut self, kind: Kind, is_whole: bool) {
        let next = Section { kind, epoch: self.epoch, is_fenced: self.in_fence, ..Section::default() };
        let mut closed = mem::replace(&mut self.current, next);
        closed.is_whole = is_whole;
        if closed.is_failure() || closed.sightings > 0 || closed.has_error() {
            self.keep(closed);
        }
    }

    /// Keeps the first failures of each kind, and the last of the sections that can only explain a later failure.
    fn keep(&mut self, section: Section) {
        self.notable_sections += 1;
        let key = |section: &Section| (section.kind, section.strongest().map(|signal| signal.cause.id));
        let (kind, cause) = key(&section);
        let mut alike = self.log.sections.iter().enumerate().filter(|(_, kept)| key(kept) == (kind, cause));
        if let Some((oldest, _)) = alike.next()
            && alike.count() + 1 >= SECTIONS_PER_CAUSE
        {
            if section.is_failure() {
                if let (Kind::Action, Some(cause)) = (kind, cause) {
                    *self.log.dropped.entry(cause).or_default() += 1;
                }
                return;
            }
            self.log.sections.remove(oldest);
        }
        self.log.sections.push(section);
    }
}

/// Finds a message that a terminal or a mail program broke in two, within a word or at a space.
fn recognise_wrapped(before: &str, after: &str, place: Place) -> Option<(Sighting, String)> {
    ["", " "].into_iter().find_map(|gap| {
        let joined = format!("{before}{gap}{}", excerpt(after, 0, CONTEXT_BYTES));
        let sighting =
            causes::recognise(&line::with_plain_quotes(&joined), place).filter(|seen| seen.rank >= Rank::Specific)?;
        Some((Sighting { rank: Rank::Weak, ..sighting }, joined))
    })
}
