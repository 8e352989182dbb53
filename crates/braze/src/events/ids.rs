//! The `BuildEventId`s of `build_event_stream.proto`, by which one event announces another.

use braze_core::{Artifact, Label, Name};
use braze_query::message::Message;

fn id(number: u32, kind: &'static str, details: Message) -> Message {
    Message::new().with(number, kind, details)
}

/// For the kinds of which a stream has one.
pub fn single(number: u32, kind: &'static str) -> Message {
    id(number, kind, Message::new())
}

pub fn progress(count: i32) -> Message {
    id(2, "progress", Message::new().with_set(1, "opaque_count", count))
}

pub fn command_line(label: &'static str) -> Message {
    id(18, "structured_command_line", Message::new().with(1, "command_line_label", label))
}

pub fn fetch(url: &str) -> Message {
    id(17, "fetch", Message::new().with(1, "url", url.to_owned()))
}

pub fn pattern(patterns: &[String]) -> Message {
    id(4, "pattern", Message::new().with_all(1, "pattern", patterns.iter().cloned()))
}

/// The inside of an ID. A source file has no configuration.
pub fn of_configuration(checksum: Option<Name>) -> Message {
    Message::new().with(1, "id", checksum.map_or("none", |checksum| checksum.as_str()))
}

pub fn configuration(checksum: Option<Name>) -> Message {
    id(15, "configuration", of_configuration(checksum))
}

/// The inside of an ID.
pub fn of_named_set(number: usize) -> Message {
    Message::new().with(1, "id", number.to_string())
}

pub fn named_set(number: usize) -> Message {
    id(13, "named_set", of_named_set(number))
}

fn labelled(label: Label) -> Message {
    Message::new().with(1, "label", label.to_string())
}

/// `aspect` is empty for the target itself.
pub fn configured(label: Label, aspect: &str) -> Message {
    id(16, "target_configured", labelled(label).with_set(2, "aspect", aspect.to_owned()))
}

pub fn action(output: Artifact, label: Label, checksum: Name) -> Message {
    let details = Message::new().with(1, "primary_output", output.to_string()).with(2, "label", label.to_string());
    id(6, "action_completed", details.with(3, "configuration", of_configuration(Some(checksum))))
}

/// A label in a configuration.
#[derive(Clone, Copy)]
pub struct Target {
    pub label: Label,
    pub checksum: Option<Name>,
}

impl Target {
    /// Each kind has the configuration in a field of its own number.
    fn details(self, number: u32) -> Message {
        labelled(self.label).with(number, "configuration", of_configuration(self.checksum))
    }

    pub fn completed(self, aspect: &str) -> Message {
        id(5, "target_completed", self.details(3).with_set(2, "aspect", aspect.to_owned()))
    }

    /// All three count from 0 here, and from 1 in the ID.
    pub fn test_result(self, run: u32, shard: u32, attempt: u32) -> Message {
        let details =
            self.details(5).with(2, "run", run + 1).with(3, "shard", shard + 1).with(4, "attempt", attempt + 1);
        id(8, "test_result", details)
    }

    pub fn test_summary(self) -> Message {
        id(7, "test_summary", self.details(2))
    }

    pub fn summary(self) -> Message {
        id(26, "target_summary", self.details(2))
    }
}
