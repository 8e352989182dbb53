//! Splits a log into lines, jumping with a vector search over those that cannot matter.

use std::io::{self, Read};
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::{memchr_iter, memchr2, memrchr2};

use crate::outline::Outline;

const BLOCK_BYTES: usize = 128 << 10;
/// A line longer than a block is read in pieces that overlap by this much, so that no message is cut in two.
const OVERLAP_BYTES: usize = 4 << 10;

/// Bazel's own messages.
const HEADINGS: [&str; 4] = ["INFO: ", "ERROR", "FAIL", "FATAL"];
/// Every message that needs no heading above it holds one of these. Each word added slows the search down.
const ALARMS: [&str; 13] = [
    "rror:",
    " error ",
    "Error",
    "fatal",
    "abruptly",
    "ndefined ",
    "not found",
    "No such",
    "annot ",
    "relocation ",
    "Killed",
    "ultiple def",
    "No space",
];

/// Which lines the reader wants next.
#[derive(Clone, Copy)]
pub enum Attention {
    EveryLine,
    Alarms,
    Headings,
}

/// `number` is that of the first line.
pub fn skim(mut log: impl Read, mut number: u64, outline: &mut Outline) -> io::Result<()> {
    let mut block = Vec::with_capacity(BLOCK_BYTES);
    loop {
        let room = BLOCK_BYTES - block.len();
        if log.by_ref().take(room as u64).read_to_end(&mut block)? < room {
            // Lone carriage returns redraw a line, unless they are the only line ends that a log has.
            if number == 1 && !block.contains(&b'\n') {
                block.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
            skim_block(&block, number, outline);
            return Ok(());
        }
        let (whole, done) = match memrchr2(b'\n', b'\r', &block) {
            Some(last) => (last + 1, last + 1),
            None => (block.len(), block.len() - OVERLAP_BYTES),
        };
        number = skim_block(&block[..whole], number, outline);
        block.drain(..done);
    }
}

/// Returns the number of the line after `block`.
fn skim_block(mut block: &[u8], mut number: u64, outline: &mut Outline) -> u64 {
    let newlines = |text: &[u8]| memchr_iter(b'\n', text).count() as u64;
    while let Some(start) = next_line(block, outline.attention()) {
        number += newlines(&block[..start]);
        block = &block[start..];
        let end = memchr2(b'\n', b'\r', block).unwrap_or(block.len());
        if end > 0 {
            outline.read_line(number, &block[..end]);
        }
        number += u64::from(block.get(end) == Some(&b'\n'));
        block = block.get(end + 1..).unwrap_or_default();
    }
    number + newlines(block)
}

fn next_line(block: &[u8], attention: Attention) -> Option<usize> {
    static HEADING: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(HEADINGS.iter()));
    static ALARM: LazyLock<AhoCorasick> = LazyLock::new(|| searcher(HEADINGS.iter().chain(&ALARMS)));
    let searcher = match attention {
        Attention::EveryLine => return (!block.is_empty()).then_some(0),
        Attention::Alarms => &ALARM,
        Attention::Headings => &HEADING,
    };
    // Of many actions that only printed warnings, the last one's heading is enough.
    let mut last_output = None;
    let other = searcher.find_iter(block).map(|word| word.start()).find(|start| {
        let is_output = block[*start..].starts_with(b"INFO: From ");
        last_output = is_output.then_some(*start).or(last_output);
        !is_output
    });
    Some(memrchr2(b'\n', b'\r', &block[..last_output.or(other)?]).map_or(0, |before| before + 1))
}

fn searcher<'a>(words: impl Iterator<Item = &'a &'static str>) -> AhoCorasick {
    // Only leftmost searches use the vector instructions.
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words).expect("the words are few and short")
}
