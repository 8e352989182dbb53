//! Warns, while objects are still being compiled, of a link whose debug information is on course to overflow.

use braze_core::{Artifact, report};
use braze_graph::Action;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::Build;
use crate::debug_overflow::{COPIED_SECTIONS, HARMLESS_BYTES, Piece, REACH, Weights, file_size, gibibytes};
use crate::link::{Link, is_archive, is_object};

/// A forecast from less than this says more about the order of compiles than about the link.
const LEAST_KNOWN_BYTES: u64 = REACH / 4;

#[derive(Default)]
pub struct Forecast(Mutex<State>);

#[derive(Default)]
struct State {
    /// Objects are opened in batches, and only once they are large enough to matter.
    unread: Vec<Artifact>,
    unread_bytes: u64,
    read: FxHashMap<Artifact, Piece>,
    /// The output of each link that keeps debug information, with its objects.
    links: Option<Vec<(Artifact, Vec<Artifact>)>>,
    has_warned: bool,
}

impl Forecast {
    pub fn add(&self, build: &Build, compile: &Action) {
        let Some(object) = compile.outputs.iter().copied().find(|output| is_object(*output)) else { return };
        let size = file_size(build, object);
        let state = &mut *self.0.lock();
        state.unread.push(object);
        state.unread_bytes += size;
        if state.has_warned || state.unread_bytes < HARMLESS_BYTES {
            return;
        }
        state.unread_bytes = 0;
        state.read.extend(state.unread.drain(..).filter_map(|file| Some((file, Piece::read(build, file)?))));
        let links = state.links.get_or_insert_with(|| unstripped_links(build));
        if let Some(warning) = links.iter().find_map(|(output, objects)| warning(build, *output, objects, &state.read))
        {
            state.has_warned = true;
            report::warning(warning);
        }
    }
}

fn unstripped_links(build: &Build) -> Vec<(Artifact, Vec<Artifact>)> {
    let members = |file: Artifact| match build.producer(file) {
        Some(archiving) if is_archive(file) => archiving.inputs.to_vec(),
        _ => vec![file],
    };
    let objects = |link: &Link| {
        link.action.inputs.to_vec().into_iter().flat_map(members).filter(|file| is_object(*file)).collect()
    };
    let links = build.actions().filter_map(Link::of).filter(|link| !link.strips_debug_info());
    links.map(|link| (link.output(), objects(&link))).collect()
}

fn warning(build: &Build, output: Artifact, objects: &[Artifact], read: &FxHashMap<Artifact, Piece>) -> Option<String> {
    let known: Vec<&Piece> = objects.iter().filter_map(|object| read.get(object)).collect();
    let weights = Weights::of(known.iter().copied(), &COPIED_SECTIONS);
    if weights.total < LEAST_KNOWN_BYTES {
        return None;
    }
    let expected = weights.total / known.len() as u64 * objects.len() as u64;
    let compile = build.producer(known[0].file)?;
    if expected < REACH || crate::words(compile)?.iter().any(|word| word == "-gdwarf64") {
        return None;
    }
    let flags = weights.fixes(compile.owner.is_tool).into_iter().take(2).flat_map(|fix| fix.flags);
    Some(format!(
        "The link of {} is likely to overflow: {} of its {} objects already hold {} of {}, and 32-bit DWARF ends at \
         4 GiB. {} To be safe, build with {}.",
        output.root_relative(),
        known.len(),
        objects.len(),
        gibibytes(weights.total),
        weights.section,
        weights.heaviest(),
        flags.collect::<Vec<_>>().join(" or "),
    ))
}
