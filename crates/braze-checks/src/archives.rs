//! Finds archives in the wrong order or in a circle. GNU ld and gold read each archive once, and take only the members
//! that are needed so far.

use braze_core::Artifact;
use braze_elf::{Symbols, demangle};
use braze_explain::{Finding, Fix};

use crate::Build;
use crate::definitions::is_same_symbol;
use crate::link::{Inclusion, Link};

struct Input {
    file: Artifact,
    inclusion: Inclusion,
    symbols: Symbols,
}

/// A symbol that is used only after the linker has passed its definition by.
struct BackReference<'a> {
    symbol: &'a str,
    definer: usize,
    user: usize,
}

/// Rewrites the finding if the link does hold the symbol that it misses. Returns whether it did.
pub fn explain(finding: &mut Finding, build: &Build, link: &Link) -> bool {
    let mut inputs = Vec::new();
    for (file, inclusion) in link.static_inputs() {
        inputs.push(Input { file, inclusion, symbols: braze_elf::symbols(&build.locate(file)).unwrap_or_default() });
    }
    let references: Vec<_> = finding.subjects.iter().filter_map(|missing| back_reference(&inputs, missing)).collect();
    let Some(&BackReference { symbol, definer, user }) = references.first() else { return false };
    let is_circle = needs(&inputs, definer, user);
    let (definer, user) = (inputs[definer].file, inputs[user].file);
    let (early, late, name) = (definer.basename(), user.basename(), demangle(symbol));

    let host = if link.action.owner.is_tool { "host_" } else { "" };
    let flags = references.iter().map(|reference| format!("--{host}linkopt=-Wl,--undefined={}", reference.symbol));
    let ask_early =
        Fix::flags("Have the linker look for it from the start. The option can go in `linkopts` too.", flags);
    finding.details.clear();
    if is_circle {
        finding.summary =
            format!("`{early}` and `{late}` need each other, so `{name}` is wanted after its archive was read.");
        let group = "Put the archives between `-Wl,--start-group` and `-Wl,--end-group` in `linkopts`, import them \
                     with `alwayslink = True`, or link with lld, which needs no order.";
        finding.fixes = vec![ask_early, Fix::advice(group)];
    } else {
        finding.summary =
            format!("The link's order is wrong: `{early}` defines `{name}`, but comes before `{late}`, which uses it.");
        let reorder = if definer.is_source() && user.is_source() {
            format!(
                "List `{late}` before `{early}`, or make the target that has `{late}` depend on the one with `{early}`."
            )
        } else {
            format!("Add {} to the `deps` of {}, which puts it later in the link.", definer.owner(), user.owner())
        };
        finding.fixes = vec![Fix::advice(reorder), ask_early];
    }
    true
}

fn back_reference<'a>(inputs: &'a [Input], missing: &str) -> Option<BackReference<'a>> {
    let is_missing = is_same_symbol(missing);
    let symbol = inputs.iter().flat_map(|input| &input.symbols.undefined).find(|symbol| is_missing(symbol))?;
    let definer = inputs.iter().rposition(|input| input.symbols.defined.contains(symbol))?;
    let user = inputs.iter().rposition(|input| input.symbols.undefined.contains(symbol))?;
    (definer < user && inputs[definer].inclusion != Inclusion::Always).then_some(BackReference {
        symbol,
        definer,
        user,
    })
}

/// Whether the input at `first` needs the one at `last`, by itself or through those between them.
fn needs(inputs: &[Input], first: usize, last: usize) -> bool {
    let mut wanted = inputs[first].symbols.undefined.clone();
    for input in &inputs[first + 1..last] {
        if !wanted.is_disjoint(&input.symbols.defined) {
            wanted.extend(input.symbols.undefined.iter().cloned());
        }
    }
    !wanted.is_disjoint(&inputs[last].symbols.defined)
}
