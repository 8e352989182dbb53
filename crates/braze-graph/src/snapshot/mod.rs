//! A plan on disk, with the observations that it was derived from.
//!
//! A fresh plan goes through the same bytes before it runs. So every build tests the encoding, each command line is
//! expanded once, and no action's key depends on where its plan came from.

mod commands;
mod fields;
mod late;
mod stream;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use braze_core::observed::{FlagDigests, Observation, Stamp};
use braze_core::{Digest, Hasher, Result, error, pool, report};

use self::late::LateWords;
use self::stream::{Decoder, Encoder, Stored};
use crate::codec::{Reader, Writer};
use crate::{Expand, NoTrees, Plan};

const HEADER: &[u8] = b"braze snapshot 1\n";
/// How many command lines' plans an output base keeps.
const MOST_KEPT: usize = 24;
const OBSERVATIONS_PER_TASK: usize = 512;

/// A plan as bytes, but for the words that are not known before the build.
struct Frozen {
    commands: Vec<u8>,
    rest: Vec<u8>,
    late: Vec<Arc<dyn Expand>>,
}

impl Frozen {
    fn of(plan: &Plan) -> Self {
        let (mut encoder, mut commands) = (Encoder::default(), Writer::default());
        plan.put(&mut encoder);
        let late = commands::encode(&encoder.commands, &mut commands);
        Self { commands: commands.bytes, rest: encoder.out.bytes, late }
    }
}

/// The plan goes on reading its words from `commands`.
fn thaw(commands: &'static [u8], rest: &[u8], late: &[Arc<dyn Expand>]) -> Option<Plan> {
    Plan::get(&mut Decoder::new(Reader::new(rest), commands::decode(&mut Reader::new(commands), late)?))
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
    ///
    /// `analyse` is called during the build, and only if a command lists a generated directory whose files are new.
    pub fn load(&self, flags: FlagDigests, analyse: impl FnOnce() -> Result<Plan> + Send + 'static) -> Option<Plan> {
        let bytes = fs::read(&self.path).ok()?.leak();
        let mut input = Reader::new(bytes.strip_prefix(HEADER)?);
        if input.digest()? != self.writer {
            return None;
        }
        let (observations, late_count): (Vec<Observation>, usize) = stream::from_bytes(input.sealed()?)?;
        if !all_hold(&observations, &flags) {
            return None;
        }
        let (commands, rest) = (input.sealed()?, input.sealed()?);
        let late = LateWords::stand_ins(Some(self.path.clone()), late_count, input, move || {
            let again = Frozen::of(&analyse()?);
            if again.commands != commands || !all_hold(&observations, &flags) {
                return Err(error!("the workspace changed during the build").with_hint("build again"));
            }
            Ok(again.late)
        })?;
        thaw(commands, rest, &late)
    }

    /// Gives the plan as a later [`Snapshot::load`] would. Without observations nothing is written.
    pub fn store(&self, plan: &Plan, observations: Option<Vec<Observation>>) -> Option<Plan> {
        let frozen = Frozen::of(plan);
        let written = observations.map(|observations| self.write(&frozen, observations));
        if let Some(Err(cause)) = &written {
            report::warning(format_args!("cannot store the plan, so the next build will analyse again: {cause}"));
        }
        let path = matches!(written, Some(Ok(()))).then(|| self.path.clone());
        let late = LateWords::stand_ins(path, frozen.late.len(), Reader::new(&[]), || Ok(frozen.late))?;
        // Checks look at commands before their inputs are built, which must not cost a later build an analysis.
        late.iter().for_each(|words| drop(words.expand(&NoTrees, &mut Vec::new())));
        thaw(frozen.commands.leak(), &frozen.rest, &late)
    }

    fn write(&self, plan: &Frozen, observations: Vec<Observation>) -> io::Result<()> {
        let mut out = Writer { bytes: HEADER.to_vec() };
        out.digest(&self.writer);
        out.sealed(&stream::to_bytes(&(observations, plan.late.len())));
        out.sealed(&plan.commands);
        out.sealed(&plan.rest);
        let folder = self.path.parent().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        // The checksums catch a torn file, so it needs no renaming into place, for which ext4 would wait on the disk.
        drop(fs::remove_file(&self.path));
        fs::write(&self.path, out.bytes).inspect_err(|_| drop(fs::remove_file(&self.path)))?;
        forget_oldest(folder)
    }
}

fn all_hold(observations: &[Observation], flags: &FlagDigests) -> bool {
    let holds =
        pool::map_chunks(observations, OBSERVATIONS_PER_TASK, |some| some.iter().all(|fact| fact.still_holds(flags)));
    holds.into_iter().all(|holds| holds)
}

fn forget_oldest(folder: &Path) -> io::Result<()> {
    let dated =
        fs::read_dir(folder)?.flatten().filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.path())));
    let mut files: Vec<_> = dated.collect();
    files.sort_unstable();
    files.iter().rev().skip(MOST_KEPT).try_for_each(|(_, path)| fs::remove_file(path))
}

#[cfg(test)]
mod tests;
