//! Whether an action can do without running: by its last result, or by one that an earlier build has put away.

use braze_graph::Action;

use crate::earlier::Earlier;
use crate::headers::Headers;
use crate::journal::Cause;
use crate::key::Key;
use crate::records::Records;
use crate::state::{ActionRecord, Success};

#[derive(Clone, Copy)]
pub struct Reuse<'a> {
    pub records: Records<'a>,
    pub headers: &'a Headers<'a>,
    pub earlier: &'a Earlier<'a>,
    /// Whether a result of `--fast_compile` will do.
    pub accepts_shared: bool,
}

impl Reuse<'_> {
    /// Why the action must run, if it must.
    pub fn staleness(self, action: &Action, key: &Key, accepts_cached: bool) -> Option<Cause> {
        let Some(record) = self.records.last_run(action) else { return Some(Cause::New) };
        let Some(last) = &record.success else {
            return Some(if record.failed { Cause::Failed } else { Cause::Unsure });
        };
        let uncached = || (!accepts_cached).then_some(Cause::Uncached);
        let cause = self.difference(action, key, last).or_else(uncached);
        let cause = cause.or_else(|| (!self.records.has_outputs(action, last)).then_some(Cause::Outputs));
        if cause.is_none() && key.inputs.names != last.key.inputs.names {
            self.record_again(action, key, &record);
        }
        cause
    }

    /// Says whether the outputs are now those of an earlier run that fits `key`.
    pub fn go_back(self, action: &Action, key: &Key) -> bool {
        for entry in self.earlier.entries(action, key) {
            let Some(success) = entry.record.success.as_ref() else { continue };
            if self.difference(action, key, success).is_some() {
                continue;
            }
            self.put_away(action);
            let is_back = self.earlier.bring_back(action, &entry) && self.records.has_outputs(action, success);
            if is_back {
                self.record_again(action, key, &entry.record);
            }
            return is_back;
        }
        false
    }

    /// For an action whose outputs are about to be replaced.
    pub fn put_away(self, action: &Action) {
        if let Some(last) = self.records.last_run(action) {
            self.earlier.put_away(action, &last);
        }
    }

    fn difference(self, action: &Action, key: &Key, last: &Success) -> Option<Cause> {
        let has_same_recipe =
            key.recipe == last.key.recipe || self.accepts_shared && key.shared().recipe == last.key.recipe;
        let finds_same_inputs =
            || last.findable.is_some() && self.headers.findable(action, &last.discovered) == last.findable;
        if key.inputs.names != last.key.inputs.names && !finds_same_inputs() {
            Some(Cause::InputList)
        } else if !has_same_recipe {
            Some(Cause::Recipe)
        } else if key.environment != last.key.environment {
            Some(Cause::Environment)
        } else if key.tool != last.key.tool {
            Some(Cause::Tool)
        } else if key.inputs.contents != last.key.inputs.contents {
            Some(Cause::Inputs)
        } else if !self.records.has_discovered(action, last) {
            Some(if action.spawn().is_some() { Cause::Inputs } else { Cause::Outputs })
        } else {
            None
        }
    }

    /// Records it with today's list of inputs, so that the next build need not look through that list again.
    fn record_again(self, action: &Action, key: &Key, record: &ActionRecord) {
        let mut record = record.clone();
        if let Some(success) = &mut record.success {
            success.key.inputs.names = key.inputs.names;
            success.at_ns = self.records.state.started_ns;
        }
        self.records.add(action, &record);
    }
}
