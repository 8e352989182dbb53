//! Why each action ran, for `braze why`. No build reads it, so it costs a no-op nothing and can never make one wrong.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use braze_core::{Digest, Name, NameMap, name};
use braze_graph::Action;
use braze_graph::codec::{Reader, Writer};
use parking_lot::Mutex;

use crate::Command;

const FILE: &str = "state/journal-1";
const MOST_FILES: usize = 20;
/// Of each command, this many bytes of words are kept to compare with the next.
const LONGEST_WORDS: usize = 2048;
const FLUSH_SIZE: usize = 16 << 10;
/// Past this size, all but the last two runs of each action are dropped.
const LARGEST: u64 = 128 << 20;
/// The oldest of those go too until this much is left, or every later build would write the file anew.
const SHORTENED: usize = 96 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    New,
    Failed,
    /// An input changed while it last ran.
    Unsure,
    InputList,
    Recipe,
    Environment,
    Tool,
    Inputs,
    Outputs,
    /// A test that is not to be cached.
    Uncached,
}

impl Cause {
    const ALL: [Self; 10] = [
        Self::New,
        Self::Failed,
        Self::Unsure,
        Self::InputList,
        Self::Recipe,
        Self::Environment,
        Self::Tool,
        Self::Inputs,
        Self::Outputs,
        Self::Uncached,
    ];
}

/// One run of one action.
#[derive(Clone, Debug)]
pub struct Entry {
    /// When its build started.
    pub build_ns: i64,
    pub label: String,
    pub description: String,
    pub outputs: Vec<String>,
    pub cause: Cause,
    /// The inputs that differed from its run before, up to a limit.
    pub changed: Vec<String>,
    /// Empty for an action that braze does itself. Words that name outputs or search paths are left out.
    pub words: Vec<String>,
    /// Each variable as its name, `=` and a digest, since values may be secrets.
    pub environment: Vec<String>,
}

impl Entry {
    fn write(&self, out: &mut Writer) {
        let mut record = Writer::default();
        record.number(self.build_ns as u64);
        record.count(self.cause as usize);
        record.blob(&self.label);
        record.blob(&self.description);
        for list in [&self.outputs, &self.changed, &self.words, &self.environment] {
            record.count(list.len());
            list.iter().for_each(|text| record.blob(text));
        }
        out.sealed(&record.bytes);
    }

    fn read(input: &mut Reader) -> Option<Self> {
        let record = &mut Reader::new(input.sealed()?);
        let text = |record: &mut Reader| record.text().map(String::from);
        Some(Self {
            build_ns: record.number()? as i64,
            cause: *Cause::ALL.get(record.count()?)?,
            label: text(record)?,
            description: text(record)?,
            outputs: record.list(text)?,
            changed: record.list(text)?,
            words: record.list(text)?,
            environment: record.list(text)?,
        })
    }
}

/// Marks the start of each write, so that reading can go on after a torn one.
const MARK: &[u8] = b"\n\xffruns\n";

/// Every run that is remembered, oldest first.
pub fn read(output_base: &Path) -> Vec<Entry> {
    let bytes = fs::read(output_base.join(FILE)).unwrap_or_default();
    let batches = memchr::memmem::find_iter(&bytes, MARK).map(|start| Reader::new(&bytes[start + MARK.len()..]));
    batches.flat_map(|mut batch| std::iter::from_fn(move || Entry::read(&mut batch))).collect()
}

pub(crate) struct Journal {
    output_base: PathBuf,
    build_ns: i64,
    unwritten: Mutex<Writer>,
}

impl Journal {
    pub fn new(output_base: &Path, build_ns: i64) -> Self {
        Self { output_base: output_base.to_owned(), build_ns, unwritten: Mutex::default() }
    }

    pub fn add(&self, action: &Action, cause: Cause, changed: &[Name], command: Option<&Command>) {
        let variable = |(name, value): &(String, String)| format!("{name}={}", &Digest::of(value).to_string()[..4]);
        let entry = Entry {
            build_ns: self.build_ns,
            label: action.owner.label.to_string(),
            description: action.describe(),
            outputs: action.outputs.iter().map(ToString::to_string).collect(),
            cause,
            changed: changed.iter().take(MOST_FILES).map(Name::to_string).collect(),
            words: command.map(telling_words).unwrap_or_default(),
            environment: command.iter().flat_map(|command| command.environment.iter().map(variable)).collect(),
        };
        let mut unwritten = self.unwritten.lock();
        entry.write(&mut unwritten);
        if unwritten.bytes.len() > FLUSH_SIZE {
            let batch = std::mem::take(&mut *unwritten);
            drop(unwritten);
            // Nothing but `braze why` would miss it.
            drop(self.append(&batch));
        }
    }

    pub fn flush(&self) {
        let batch = std::mem::take(&mut *self.unwritten.lock());
        if !batch.bytes.is_empty() && self.append(&batch).is_ok_and(|size| size > LARGEST) {
            drop(self.shorten());
        }
    }

    fn append(&self, batch: &Writer) -> io::Result<u64> {
        let mut file = File::options().create(true).append(true).open(self.output_base.join(FILE))?;
        file.write_all(&[MARK, &batch.bytes].concat())?;
        Ok(file.metadata()?.len())
    }

    fn shorten(&self) -> io::Result<()> {
        let mut runs = NameMap::<u32>::default();
        let mut kept = Vec::new();
        let mut size = 0;
        for entry in read(&self.output_base).iter().rev() {
            let count = runs.entry(name(entry.outputs.first().map_or("", String::as_str))).or_default();
            *count += 1;
            if *count > 2 {
                continue;
            }
            let mut record = Writer::default();
            entry.write(&mut record);
            size += record.bytes.len();
            if size > SHORTENED {
                break;
            }
            kept.push(record.bytes);
        }
        kept.reverse();
        fs::write(self.output_base.join(FILE), [MARK, &kept.concat()].concat())
    }
}

fn telling_words(command: &Command) -> Vec<String> {
    let is_bulk = |word: &&str| {
        !word.contains(' ') && (word.contains("bazel-out/") || word.contains("external/") || word.starts_with("-i"))
    };
    let mut room = LONGEST_WORDS;
    let fits = |word: &&str| room.checked_sub(word.len()).inspect(|left| room = *left).is_some();
    command.all_words().filter(|word| !is_bulk(word)).filter(fits).map(String::from).collect()
}
