//! The protocol's promise: every event but the first is announced before it comes, and every one announced does come.

use braze_core::report;
use braze_query::message::{Message, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::ids;
use super::sinks::Sinks;

/// Of printed text, one event holds about this much at most. Services refuse messages of a few megabytes.
const MOST_PRINTED_BYTES: usize = 512 << 10;

pub struct Event {
    pub id: Message,
    children: Vec<Message>,
    /// With the payload as its only field.
    body: Message,
}

/// A value of the protocol's `AbortReason`.
#[derive(Clone, Copy)]
pub struct Abort(u8, &'static str);

impl Abort {
    pub const INTERRUPTED: Self = Self(1, "USER_INTERRUPTED");
    pub const INTERNAL: Self = Self(4, "INTERNAL");
    pub const LOADING_FAILURE: Self = Self(5, "LOADING_FAILURE");
    pub const ANALYSIS_FAILURE: Self = Self(6, "ANALYSIS_FAILURE");
    pub const SKIPPED: Self = Self(7, "SKIPPED");
    pub const NO_BUILD: Self = Self(9, "NO_BUILD");
    pub const INCOMPLETE: Self = Self(10, "INCOMPLETE");
}

impl Event {
    pub fn new(id: Message, number: u32, kind: &'static str, payload: Message) -> Self {
        Self { id, children: Vec::new(), body: Message::new().with(number, kind, payload) }
    }

    pub fn announcing(self, children: impl IntoIterator<Item = Message>) -> Self {
        Self { children: children.into_iter().collect(), ..self }
    }

    /// Stands in for an event that will not come.
    pub fn aborted(id: Message, Abort(number, reason): Abort, description: &str) -> Self {
        let payload = Message::new().with(1, "reason", Value::Enum(number, reason));
        Self::new(id, 4, "aborted", payload.with_set(2, "description", report::mask_passwords(description)))
    }
}

/// An ID in the wire format.
type Key = Vec<u8>;

pub struct Ledger {
    /// `None` once the stream is closed.
    sinks: Option<Sinks>,
    sent: FxHashSet<Key>,
    /// Announced and not yet sent, each with how many events were sent before.
    expected: FxHashMap<Key, (usize, Message)>,
    progress_count: i32,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Ledger {
    pub fn new(sinks: Sinks) -> Self {
        let (sent, expected, stdout, stderr) = Default::default();
        Self { sinks: Some(sinks), sent, expected, progress_count: 0, stdout, stderr }
    }

    /// An event whose ID has been sent is dropped. One that nothing has announced gets a progress event that does.
    pub fn post(&mut self, event: Event) {
        let key = event.id.to_wire();
        if self.sent.contains(&key) {
            return;
        }
        if !self.sent.is_empty() && !self.expected.contains_key(&key) {
            self.progress(Some(event.id.clone()));
        }
        self.send(event);
    }

    pub fn print(&mut self, text: &[u8], is_stdout: bool) {
        for line in text.split_inclusive(|byte| *byte == b'\n').flat_map(|line| line.chunks(MOST_PRINTED_BYTES)) {
            if self.stdout.len() + self.stderr.len() + line.len() > MOST_PRINTED_BYTES {
                self.progress(None);
            }
            if is_stdout { &mut self.stdout } else { &mut self.stderr }.extend(line);
        }
    }

    pub fn pass_on_printed(&mut self) {
        if !self.stdout.is_empty() || !self.stderr.is_empty() {
            self.progress(None);
        }
    }

    /// Aborts all that is still expected, and sends `last`. Nothing is sent afterwards.
    pub fn close(&mut self, reason: Abort, description: &str, last: Event) -> Option<Sinks> {
        let last_progress = self.progress_event();
        self.send(last_progress);
        self.expected.remove(&last.id.to_wire());
        let mut missing: Vec<_> = self.expected.drain().map(|(key, (order, id))| (order, key, id)).collect();
        missing.sort_by(|left, right| (left.0, &left.1).cmp(&(right.0, &right.1)));
        for (_, _, id) in missing {
            self.send(Event::aborted(id, reason, description));
        }
        self.send(Event { body: last.body.with(20, "last_message", true), ..last });
        self.sinks.take()
    }

    /// Progress events form a chain, in which each announces the next.
    fn progress(&mut self, announced: Option<Message>) {
        let event = self.progress_event();
        self.progress_count += 1;
        self.send(event.announcing([ids::progress(self.progress_count)].into_iter().chain(announced)));
    }

    fn progress_event(&mut self) -> Event {
        let text = |bytes: &mut Vec<u8>| String::from_utf8_lossy(&std::mem::take(bytes)).into_owned();
        let payload =
            Message::new().with_set(1, "stdout", text(&mut self.stdout)).with_set(2, "stderr", text(&mut self.stderr));
        Event::new(ids::progress(self.progress_count), 3, "progress", payload)
    }

    fn send(&mut self, Event { id, children, body }: Event) {
        let key = id.to_wire();
        self.expected.remove(&key);
        self.sent.insert(key);
        for child in &children {
            let key = child.to_wire();
            if !self.sent.contains(&key) {
                self.expected.insert(key, (self.sent.len(), child.clone()));
            }
        }
        if let Some(sinks) = &mut self.sinks {
            sinks.write(&body.with(1, "id", id).with_all(2, "children", children));
        }
    }
}
