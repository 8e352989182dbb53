//! `dump`: the little of Bazel's inner state that has a counterpart here.

use std::fmt::Write;

use braze_core::error;
use braze_exec::State;
use braze_options::{Invocation, flag};

use crate::exit::{Failure, Outcome};
use crate::{building, stdout};

pub fn run(invocation: &Invocation) -> Outcome {
    let flags = &invocation.flags;
    if !flags[flag::ACTION_CACHE] && !flags[flag::RULE_CLASSES] {
        return Err(Failure::usage(
            error!("dump was not told what to print").with_hint("add --action_cache or --rule_classes"),
        ));
    }
    let mut text = String::new();
    if flags[flag::RULE_CLASSES] {
        for (name, class) in building::read_workspace(invocation, |analyzer| analyzer.loader.built_in_rules())?? {
            let attributes: Vec<&str> = class.attrs.iter().map(|attr| attr.name.as_str()).collect();
            _ = writeln!(text, "{name}({})", attributes.join(", "));
        }
    }
    if flags[flag::ACTION_CACHE] {
        let records = State::successes(&invocation.output_base);
        _ = writeln!(text, "Action cache ({} records):\n", records.len());
        for (number, (output, key)) in records.into_iter().enumerate() {
            _ = writeln!(text, "{number}, {output}:\n      actionKey = {key}\n");
        }
    }
    stdout::print(&text)
}
