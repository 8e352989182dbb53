//! A plan on disk, with the observations that it was derived from.
//!
//! A fresh plan goes through the same bytes before it runs. So every build tests the encoding, each command line is
//! expanded once, and no action's key depends on where its plan came from.

mod commands;
mod fields;
mod stream;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::{Observation, Stamp};
use braze_core::{Digest, Hasher, pool};

use self::stream::{Decoder, Encoder, Stored};
use crate::codec::{Reader, Writer};
use crate::{Expand, Plan};

const HEADER: &[u8] = b"braze snapshot 1\n";
/// How many command lines' plans an output base keeps.
const MOST_KEPT: usize = 24;
const OBSERVATIONS_PER_TASK: usize = 512;

/// A plan as bytes.
pub struct Frozen {
    /// Never freed: the thawed plan reads its words from here.
    bytes: &'static [u8],
    /// Words that are not known yet, and so cannot be stored.
    live: Vec<Arc<dyn Expand>>,
}

impl Frozen {
    pub fn of(plan: &Plan) -> Self {
        let mut encoder = Encoder::default();
        plan.put(&mut encoder);
        let mut all = Writer::default();
        let live = commands::encode(&encoder.commands, &mut all);
        all.bytes.extend(encoder.out.bytes);
        Self { bytes: all.bytes.leak(), live }
    }

    pub fn thaw(&self) -> Option<Plan> {
        let mut input = Reader::new(self.bytes);
        let commands = commands::decode(&mut input, &self.live)?;
        Plan::get(&mut Decoder::new(input, commands))
    }
}

/// The place of one command line's plan.
pub struct Snapshot {
    path: PathBuf,
    /// Of the running program, since another build of braze may analyse differently.
    writer: Digest,
}

impl Snapshot {
    /// `key` covers all that analysis reads but does not observe: the command, its flags and its targets.
    pub fn at(folder: &Path, key: &Digest) -> Self {
        let program = fs::metadata("/proc/self/exe").map(|metadata| Stamp::of(&metadata));
        let writer = Hasher::default().field(env!("CARGO_PKG_VERSION")).field(format!("{:?}", program.ok())).finish();
        Self { path: folder.join(&key.to_string()[..32]), writer }
    }

    /// The stored plan, if it is whole and all that it was derived from is still so.
    pub fn load(&self) -> Option<Plan> {
        let bytes = fs::read(&self.path).ok()?.leak();
        let mut input = Reader::new(bytes.strip_prefix(HEADER)?);
        (input.digest()? == self.writer).then_some(())?;
        let observations = Vec::<Observation>::get(&mut Decoder::new(Reader::new(input.sealed()?), Vec::new()))?;
        let holds =
            pool::map_chunks(&observations, OBSERVATIONS_PER_TASK, |some| some.iter().all(Observation::still_holds));
        holds.into_iter().all(|holds| holds).then_some(())?;
        Frozen { bytes: input.sealed()?, live: Vec::new() }.thaw()
    }

    pub fn save(&self, plan: &Frozen, observations: &Vec<Observation>) -> io::Result<()> {
        let Some(folder) = self.path.parent().filter(|_| plan.live.is_empty()) else { return Ok(()) };
        let mut facts = Encoder::default();
        observations.put(&mut facts);
        let mut out = Writer { bytes: HEADER.to_vec() };
        out.digest(&self.writer);
        out.sealed(&facts.out.bytes);
        out.sealed(plan.bytes);
        fs::create_dir_all(folder)?;
        let temporary = folder.join("new");
        let written = File::create(&temporary).and_then(|mut file| file.write_all(&out.bytes));
        written.inspect_err(|_| drop(fs::remove_file(&temporary)))?;
        fs::rename(temporary, &self.path)?;
        forget_oldest(folder)
    }
}

fn forget_oldest(folder: &Path) -> io::Result<()> {
    let dated =
        fs::read_dir(folder)?.flatten().filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path())));
    let mut files: Vec<_> = dated.collect();
    files.sort_unstable();
    files.iter().rev().skip(MOST_KEPT).try_for_each(|(_, path)| fs::remove_file(path))
}
