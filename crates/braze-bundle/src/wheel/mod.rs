//! A wheel, unpacked as an installer would lay it out, and written again.

mod name;
mod notices;
mod repair;
mod write;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use braze_core::paths::file_name;
use braze_core::{Error, Result, bail, error, paths};
use braze_elf::read::MAGIC;
use tempfile::TempDir;
use zip::ZipArchive;

use self::name::WheelName;
pub(crate) use self::repair::Repair;
use crate::audit::{self, Options, Report, Tag};

/// The most that a wheel may unpack to. The largest on PyPI take a tenth of this.
const MOST_BYTES: u128 = 64 << 30;

pub(crate) struct Wheel {
    path: PathBuf,
    pub name: WheelName,
    archive: ZipArchive<BufReader<File>>,
    /// What would be `site-packages`.
    directory: TempDir,
    /// By their paths in `directory`.
    entries: BTreeMap<String, Entry>,
}

struct Entry {
    /// What the archive calls it.
    name: String,
    /// Its index in the archive, for as long as it is unchanged.
    original: Option<usize>,
    is_executable: bool,
    is_elf: bool,
}

impl Wheel {
    /// Reads every entry, so that damage anywhere is found.
    pub fn open(path: &Path) -> Result<Wheel> {
        let file = File::open(path).map_err(|cause| Error::io("read", path, &cause))?;
        let refuse = |problem: String| error!("{}: {problem}", path.display());
        let damaged =
            |problem: String| refuse(format!("damaged wheel: {problem}")).with_hint("download or build it again");
        let name = WheelName::parse(&file_name(path));
        let name = name.ok_or_else(|| refuse("a wheel is called NAME-VERSION-PYTHON-ABI-PLATFORM.whl".to_owned()))?;
        if let Some(platforms) = name.foreign_platforms() {
            return Err(refuse(format!("it is for {platforms}, and only wheels for Linux with glibc are understood")));
        }
        let archive =
            ZipArchive::new(BufReader::with_capacity(1 << 17, file)).map_err(|cause| damaged(cause.to_string()))?;
        let directory = tempfile::tempdir().map_err(|cause| error!("cannot create a temporary directory: {cause}"))?;
        let mut wheel = Wheel { path: path.to_owned(), name, archive, directory, entries: BTreeMap::new() };
        for (place, (name, index)) in wheel.places().map_err(|error| error.context(path.display()))? {
            let entry = wheel.unpack(index, &name, &place).map_err(|cause| match cause.raw_os_error() {
                Some(_) => refuse(format!("cannot unpack '{name}': {cause}")),
                None => damaged(format!("the entry '{name}': {cause}")),
            })?;
            wheel.entries.insert(place, entry);
        }
        if !wheel.entries.values().any(|entry| entry.is_elf) {
            return Err(refuse("it holds no program and no shared library".to_owned()));
        }
        Ok(wheel)
    }

    /// For each file, where it is installed: its name in the archive, and its index.
    fn places(&self) -> Result<BTreeMap<String, (String, usize)>> {
        let mut places = BTreeMap::new();
        let mut size = 0;
        for index in 0..self.archive.len() {
            let entry = self.archive.by_index_data(index).map_err(|cause| error!("damaged wheel: {cause}"))?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if name.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..") {
                bail!("the entry '{}' leaves the folder that it is installed in", name.escape_debug());
            }
            size += u128::from(entry.size());
            if size > MOST_BYTES {
                bail!("it unpacks to more than {} GiB, the most that is accepted", MOST_BYTES >> 30);
            }
            if !entry.is_dir()
                && let Some((other, _)) = places.insert(installed_path(&name), (name.clone(), index))
            {
                bail!("the entries '{other}' and '{name}' are installed as one file");
            }
        }
        Ok(places)
    }

    /// A link becomes a file that holds its target's name, as it does under pip.
    fn unpack(&mut self, index: usize, name: &str, place: &str) -> io::Result<Entry> {
        let path = self.path_of(place);
        let mut entry = self.archive.by_index(index)?;
        let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        let size = entry.size();
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let mode = if is_executable { 0o755 } else { 0o644 };
        let mut file =
            BufWriter::with_capacity(1 << 18, File::options().write(true).create_new(true).mode(mode).open(&path)?);
        let mut start = Vec::new();
        // One byte more than it should have reaches the end, where the checksum is tested.
        let mut contents = entry.by_ref().take(size.saturating_add(1));
        contents.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
        if io::copy(&mut start.as_slice().chain(contents), &mut file)? != size {
            return Err(io::Error::other("its size is not the recorded one"));
        }
        file.flush()?;
        Ok(Entry { name: name.to_owned(), original: Some(index), is_executable, is_elf: start == MAGIC })
    }

    fn path_of(&self, place: &str) -> PathBuf {
        self.directory.path().join(place)
    }

    /// `claims` are the platforms that it must run on.
    pub fn audit(&self, options: &Options, claims: Vec<Tag>) -> Result<Report> {
        let options = Options { wheel_tags: Some(claims), ..options.clone() };
        audit::audit(self.directory.path(), &options).map_err(|error| error.context(self.path.display()))
    }
}

/// What lies in `NAME.data/platlib` and `NAME.data/purelib` is installed beside the rest.
fn installed_path(name: &str) -> String {
    let name = paths::normalize(name);
    match name.splitn(3, '/').collect::<Vec<_>>()[..] {
        [top, "platlib" | "purelib", rest] if top.ends_with(".data") => rest.to_owned(),
        _ => name,
    }
}
