//! Command lines in a snapshot. Each run of words has its digest beside it, so a no-op never reads the words.
//!
//! Neighbouring actions have most words in common. So lines are stored in batches, each with its own dictionary,
//! which also lets every batch be expanded on a core of its own.

use std::sync::Arc;

use braze_core::{Digest, Name, Result, error, pool};
use rustc_hash::FxHashMap;

use crate::codec::{Reader, Writer};
use crate::command_line::digest_of_words;
use crate::{CommandLine, Expand, NoTrees, ParamFile, ParamFormat, Part, Trees};

const BATCH: usize = 128;
/// In the order of their declaration.
const FORMATS: [ParamFormat; 4] =
    [ParamFormat::Multiline, ParamFormat::Shell, ParamFormat::Gcc, ParamFormat::FlagPerLine];

const END: usize = 0;
const WORD: usize = 1;
const WORDS: usize = 2;
const PARAM_FILE: usize = 3;
const LATE: usize = 4;

#[derive(Default)]
struct Batch {
    dictionary: Writer,
    offsets: FxHashMap<String, usize>,
    lines: Writer,
    late: Vec<Arc<dyn Expand>>,
}

/// Gives the parts that could not be expanded, in order.
pub fn encode(lines: &[CommandLine], out: &mut Writer) -> Vec<Arc<dyn Expand>> {
    let batches = pool::map_chunks(lines, BATCH, |lines| {
        let mut batch = Batch::default();
        lines.iter().for_each(|line| batch.add_line(line));
        (batch.dictionary, batch.lines, batch.late)
    });
    out.count(batches.len());
    let mut all_late = Vec::new();
    for (dictionary, lines, late) in batches {
        out.blob(dictionary.bytes);
        out.blob(lines.bytes);
        all_late.extend(late);
    }
    all_late
}

impl Batch {
    fn add_line(&mut self, line: &CommandLine) {
        let (mut words, mut is_start) = (Vec::new(), true);
        for part in &line.parts {
            match part {
                Part::Word(word) => words.push(word.to_string()),
                Part::Words(shared) => words.extend(shared.iter().map(Name::to_string)),
                Part::Deferred(deferred) => {
                    let known = words.len();
                    // An error belongs to the action, and is met again when that runs.
                    if deferred.reads_trees() || deferred.expand(&NoTrees, &mut words).is_err() {
                        words.truncate(known);
                        self.add_words(&mut words, &mut is_start);
                        self.lines.count(LATE);
                        self.late.push(deferred.clone());
                    }
                }
                Part::ParamFile(file) => {
                    self.add_words(&mut words, &mut is_start);
                    self.lines.count(PARAM_FILE);
                    self.lines.count(file.format as usize);
                    self.lines.blob(file.flag.as_str());
                    self.lines.count(file.inline_up_to.map_or(0, |limit| limit + 1));
                    self.add_line(&file.words);
                }
            }
        }
        self.add_words(&mut words, &mut is_start);
        self.lines.count(END);
    }

    /// A line's first word stays apart, because execution looks at the program of every action.
    fn add_words(&mut self, words: &mut Vec<String>, is_start: &mut bool) {
        if std::mem::take(is_start) && !words.is_empty() {
            self.lines.count(WORD);
            self.lines.blob(words.remove(0));
        }
        if words.is_empty() {
            return;
        }
        self.lines.count(WORDS);
        self.lines.digest(&digest_of_words(words.iter()));
        let mut offsets = Writer::default();
        for word in words.drain(..) {
            offsets.count(*self.offsets.entry(word).or_insert_with_key(|word| {
                let offset = self.dictionary.bytes.len();
                self.dictionary.blob(word);
                offset
            }));
        }
        self.lines.blob(offsets.bytes);
    }
}

pub fn decode(input: &mut Reader<'static>, late: &[Arc<dyn Expand>]) -> Option<Vec<CommandLine>> {
    let (mut lines, mut late) = (Vec::new(), late.iter().cloned());
    for _ in 0..input.count()? {
        let (dictionary, mut batch) = (input.blob()?, Reader::new(input.blob()?));
        while !batch.rest.is_empty() {
            lines.push(read_line(&mut batch, dictionary, &mut late)?);
        }
    }
    Some(lines)
}

fn read_line(
    input: &mut Reader<'static>,
    dictionary: &'static [u8],
    late: &mut impl Iterator<Item = Arc<dyn Expand>>,
) -> Option<CommandLine> {
    let mut parts = Vec::with_capacity(2);
    loop {
        parts.push(match input.count()? {
            END => return Some(CommandLine { parts }),
            WORD => Part::Word(input.text()?.into()),
            WORDS => {
                Part::Deferred(Arc::new(StoredWords { digest: input.digest()?, offsets: input.blob()?, dictionary }))
            }
            PARAM_FILE => Part::ParamFile(Box::new(ParamFile {
                format: *FORMATS.get(input.count()?)?,
                flag: input.text()?.into(),
                inline_up_to: input.count()?.checked_sub(1),
                words: read_line(input, dictionary, late)?,
            })),
            LATE => Part::Deferred(late.next()?),
            _ => return None,
        });
    }
}

struct StoredWords {
    digest: Digest,
    offsets: &'static [u8],
    dictionary: &'static [u8],
}

impl Expand for StoredWords {
    fn expand(&self, _trees: &dyn Trees, words: &mut Vec<String>) -> Result<()> {
        let mut offsets = Reader::new(self.offsets);
        while !offsets.rest.is_empty() {
            let word = offsets.count().and_then(|offset| Reader::new(self.dictionary.get(offset..)?).text());
            words.push(word.ok_or_else(|| error!("the stored plan is damaged").with_hint("run 'braze clean'"))?.into());
        }
        Ok(())
    }

    fn known_digest(&self) -> Option<Digest> {
        Some(self.digest)
    }
}
