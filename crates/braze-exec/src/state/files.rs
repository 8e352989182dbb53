//! The contents of files, each looked at once in a build and read only when its stamp has changed.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use braze_core::observed::Stamp;
use braze_core::{Artifact, ArtifactKind, Digest, Hasher, Name, NameMap, name};
use braze_graph::Trees;
use parking_lot::RwLock;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};

use super::State;
use super::record::KnownFile;
use crate::Layout;

const SHARDS: usize = 128;
const NS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContentKind {
    File,
    Executable,
    Directory,
    /// A link that stands for its own text.
    Link,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Content {
    pub kind: ContentKind,
    pub digest: Digest,
    /// 0 for all but files.
    pub size: u64,
}

impl Content {
    /// What `volatile-status.txt` and its header count as in keys, so that a change to them reruns nothing.
    pub(crate) const VOLATILE: Self = Self { kind: ContentKind::Executable, digest: Digest([0; 32]), size: 0 };

    pub fn add_to(&self, hasher: &mut Hasher) {
        hasher.raw(&[self.kind as u8]).digest(&self.digest);
    }
}

#[derive(Clone, Copy)]
struct Entry {
    content: Content,
    proof: Proof,
}

/// How to tell later that a path still has its content.
#[derive(Clone, Copy)]
enum Proof {
    Stamp(Stamp),
    /// Written so lately that another write might leave the same stamp.
    StampAndReading(Stamp),
    Listing,
    /// The content is a matter of definition.
    None,
}

/// All that is below a directory, each kind sorted.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<Name>,
    pub empty_folders: Vec<Name>,
}

/// Paths are relative to the execution root, or absolute.
pub struct Files<'a> {
    /// The execution root.
    pub root: &'a Path,
    root_fd: OwnedFd,
    /// Spares the kernel following a link for each of the main repository's sources.
    workspace_fd: OwnedFd,
    state: &'a State,
    current: Vec<RwLock<NameMap<Entry>>>,
    newest_output_ns: AtomicI64,
}

/// The clock that the kernel stamps files with.
pub fn coarse_now_ns() -> i64 {
    let now = rustix::time::clock_gettime(rustix::time::ClockId::RealtimeCoarse);
    now.tv_sec * NS_PER_SECOND + now.tv_nsec
}

impl<'a> Files<'a> {
    pub fn new(layout: &'a Layout, state: &'a State) -> io::Result<Self> {
        Ok(Self {
            root: &layout.execution_root,
            root_fd: File::open(&layout.execution_root)?.into(),
            workspace_fd: File::open(&layout.workspace)?.into(),
            state,
            current: std::iter::repeat_with(RwLock::default).take(SHARDS).collect(),
            newest_output_ns: AtomicI64::new(0),
        })
    }

    /// The content as this build first saw it.
    pub fn content(&self, path: Name) -> io::Result<Content> {
        if let Some(entry) = self.entry(path) {
            return Ok(entry.content);
        }
        let entry = self.look(path, false)?;
        Ok(self.shard(path).write().entry(path).or_insert(entry).content)
    }

    /// Looks at an output afresh. `just_built` says that nothing but its action can have written it.
    pub fn output(&self, output: Artifact, just_built: bool) -> io::Result<Content> {
        let path = output.path();
        let entry = match output.kind() {
            ArtifactKind::Symlink => self.link(path)?,
            _ => self.look(path, just_built)?,
        };
        self.shard(path).write().insert(path, entry);
        Ok(entry.content)
    }

    /// Says what `path` counts as for the actions that read it.
    pub fn define(&self, path: Name, content: Content) {
        self.shard(path).write().insert(path, Entry { content, proof: Proof::None });
    }

    /// What the file really holds, whatever it is defined to count as.
    pub fn content_on_disk(&self, path: Name) -> io::Result<Content> {
        Ok(self.look(path, false)?.content)
    }

    /// Spares reading a large file again through a new link to it.
    pub fn alias(&self, link: Name, target: Name) -> bool {
        let Some(entry @ Entry { proof: Proof::Stamp(_) | Proof::StampAndReading(_), .. }) = self.entry(target) else {
            return false;
        };
        self.remember(link, &entry);
        self.shard(link).write().insert(link, entry);
        true
    }

    /// Whether `path` has had one content ever since this build first saw it.
    pub fn is_unchanged(&self, path: Name) -> bool {
        let Some(Entry { content, proof }) = self.entry(path) else { return false };
        let has = |stamp| self.stamp(path).is_ok_and(|now| now == stamp);
        match proof {
            Proof::Stamp(stamp) => has(stamp),
            Proof::StampAndReading(stamp) => has(stamp) && self.read(path).is_ok_and(|now| now == content.digest),
            Proof::Listing => self.listing(path).is_ok_and(|listing| {
                listing.files.iter().all(|file| self.is_unchanged(*file))
                    && self.summarize(path, &listing).is_some_and(|now| now == content.digest)
            }),
            Proof::None => true,
        }
    }

    /// Whether the last change to `path` was surely before `time_ns`, by [`coarse_now_ns`].
    pub fn is_older_than(&self, path: Name, time_ns: i64) -> bool {
        let tick_ns = |stamp: &Stamp| if stamp.ctime_ns % NS_PER_SECOND == 0 { 2 * NS_PER_SECOND } else { 0 };
        self.stamp(path).is_ok_and(|stamp| stamp.ctime_ns + tick_ns(&stamp) < time_ns)
    }

    /// Whether `path` is not what the build that started at `build_ns` saw. Good enough to explain, not to decide.
    pub fn has_changed_since(&self, path: Name, build_ns: i64) -> bool {
        match self.content(path) {
            Ok(content) if content.kind == ContentKind::Directory => {
                self.list(path).is_ok_and(|files| files.into_iter().any(|file| self.has_changed_since(file, build_ns)))
            }
            Ok(content) if content == Content::VOLATILE || content.kind == ContentKind::Link => false,
            Ok(content) => self.since_ns(path, &content.digest) > build_ns,
            Err(_) => true,
        }
    }

    fn since_ns(&self, path: Name, digest: &Digest) -> i64 {
        let known = self.state.log.history.file(path).filter(|known| known.digest == *digest);
        known.map_or(self.state.started_ns, |known| known.since_ns)
    }

    fn remember(&self, path: Name, entry: &Entry) {
        let stamp = if let Proof::Stamp(stamp) = entry.proof { stamp } else { Stamp::default() };
        let digest = entry.content.digest;
        self.state.log.add_file(path, &KnownFile { stamp, digest, since_ns: self.since_ns(path, &digest) });
    }

    fn base(&self, path: Name) -> &OwnedFd {
        if Layout::is_in_workspace(&path) { &self.workspace_fd } else { &self.root_fd }
    }

    fn stamp(&self, path: Name) -> io::Result<Stamp> {
        Ok(stamp_of(&self.stat(path)?))
    }

    /// The stamp of something that braze has just written.
    pub fn own_stamp(&self, path: Name) -> io::Result<Stamp> {
        self.stamp(path).inspect(|stamp| self.note_output(stamp))
    }

    /// Every file below `directory`, sorted. Links are followed, and dangling ones count as files.
    pub fn list(&self, directory: Name) -> io::Result<Vec<Name>> {
        Ok(self.listing(directory)?.files)
    }

    pub fn listing(&self, directory: Name) -> io::Result<Listing> {
        let mut listing = Listing::default();
        self.walk(&directory, &mut Vec::new(), &mut listing)?;
        listing.files.sort_unstable();
        listing.empty_folders.sort_unstable();
        Ok(listing)
    }

    /// Waits for the clock's next tick if need be, so that any later change to an output shows in its stamp.
    pub fn let_outputs_settle(&self) {
        const LONGEST_TICK_MS: u32 = 12;
        let newest = self.newest_output_ns.load(Ordering::Relaxed);
        (0..LONGEST_TICK_MS)
            .take_while(|_| coarse_now_ns() <= newest)
            .for_each(|_| std::thread::sleep(Duration::from_millis(1)));
    }

    fn shard(&self, path: Name) -> &RwLock<NameMap<Entry>> {
        &self.current[(path.precomputed_hash() >> 32) as usize % SHARDS]
    }

    fn entry(&self, path: Name) -> Option<Entry> {
        self.shard(path).read().get(&path).copied()
    }

    fn stat(&self, path: Name) -> io::Result<Stat> {
        Ok(rustix::fs::statat(self.base(path), path.as_cstr(), AtFlags::empty())?)
    }

    fn read(&self, path: Name) -> io::Result<Digest> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        Digest::of_reader(File::from(rustix::fs::openat(self.base(path), path.as_cstr(), flags, Mode::empty())?))
    }

    fn note_output(&self, stamp: &Stamp) {
        self.newest_output_ns.fetch_max(stamp.ctime_ns, Ordering::Relaxed);
    }

    fn look(&self, path: Name, just_built: bool) -> io::Result<Entry> {
        let stat = self.stat(path)?;
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => return self.directory(path, just_built),
            FileType::RegularFile if stat.st_mode & 0o100 == 0 => ContentKind::File,
            FileType::RegularFile => ContentKind::Executable,
            _ => return Err(io::Error::other("it is neither a file nor a directory")),
        };
        let stamp = stamp_of(&stat);
        let entry = |digest, proof| Entry { content: Content { kind, digest, size: stamp.size }, proof };
        if let Some(known) = self.state.log.history.file(path).filter(|known| known.stamp == stamp && !just_built) {
            return Ok(entry(known.digest, Proof::Stamp(stamp)));
        }
        // An output is trusted at once, since `let_outputs_settle` covers it, unless its file system counts in seconds.
        let is_trusted = stamp.is_settled() || (just_built && stamp.ctime_ns % NS_PER_SECOND != 0);
        let entry =
            entry(self.read(path)?, if is_trusted { Proof::Stamp(stamp) } else { Proof::StampAndReading(stamp) });
        if just_built {
            self.note_output(&stamp);
        }
        self.remember(path, &entry);
        Ok(entry)
    }

    fn link(&self, path: Name) -> io::Result<Entry> {
        let digest = Digest::of(fs::read_link(self.root.join(path))?.as_os_str().as_bytes());
        Ok(Entry { content: Content { kind: ContentKind::Link, digest, size: 0 }, proof: Proof::None })
    }

    fn directory(&self, path: Name, just_built: bool) -> io::Result<Entry> {
        let listing = self.listing(path)?;
        let is_output = path.starts_with("bazel-out/");
        // A source may be an input in its own right as well, and must keep the content that it was first seen with.
        for &file in listing.files.iter().filter(|file| is_output || self.entry(**file).is_none()) {
            let entry = self.look(file, just_built).or_else(|error| self.link(file).map_err(|_| error))?;
            let mut shard = self.shard(file).write();
            if is_output || !shard.contains_key(&file) {
                shard.insert(file, entry);
            }
        }
        let digest = self.summarize(path, &listing).ok_or(io::ErrorKind::NotFound)?;
        Ok(Entry { content: Content { kind: ContentKind::Directory, digest, size: 0 }, proof: Proof::Listing })
    }

    fn summarize(&self, directory: Name, listing: &Listing) -> Option<Digest> {
        let mut hasher = Hasher::default();
        for &file in &listing.files {
            self.entry(file)?.content.add_to(hasher.field(&file[directory.len()..]));
        }
        for &folder in &listing.empty_folders {
            hasher.field(&folder[directory.len()..]).raw(&[ContentKind::Directory as u8]);
        }
        Some(hasher.finish())
    }

    fn walk(&self, directory: &str, above: &mut Vec<(u64, u64)>, listing: &mut Listing) -> io::Result<()> {
        let absolute = self.root.join(directory);
        let identity = fs::metadata(&absolute).map(|metadata| (metadata.dev(), metadata.ino()))?;
        if above.contains(&identity) || directory == "./bazel-out" {
            return Ok(());
        }
        above.push(identity);
        let mut is_empty = true;
        for entry in fs::read_dir(absolute)? {
            is_empty = false;
            let entry = entry?;
            let file_name = entry.file_name().into_string();
            let file_name =
                file_name.map_err(|raw| io::Error::other(format!("the name {raw:?} in it is not UTF-8")))?;
            let path = format!("{directory}/{file_name}");
            let file_type = entry.file_type()?;
            if file_type.is_dir() || (file_type.is_symlink() && entry.path().is_dir()) {
                self.walk(&path, above, listing)?;
            } else {
                listing.files.push(name(&path));
            }
        }
        above.pop();
        if is_empty && !above.is_empty() {
            listing.empty_folders.push(name(directory));
        }
        Ok(())
    }
}

impl Trees for Files<'_> {
    fn files(&self, tree: Artifact) -> Option<Vec<Artifact>> {
        // Only once this build has made it, or found it up to date.
        self.entry(tree.path())?;
        let inside = self.list(tree.path()).ok()?;
        Some(inside.iter().map(|file| tree.child(&file[tree.path().len() + 1..])).collect())
    }
}

// The widths of these fields differ between architectures.
#[allow(clippy::unnecessary_cast)]
fn stamp_of(stat: &Stat) -> Stamp {
    let ns = |seconds: i64, fraction: i64| seconds.wrapping_mul(NS_PER_SECOND).wrapping_add(fraction);
    Stamp {
        inode: stat.st_ino as u64,
        size: stat.st_size as u64,
        mtime_ns: ns(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        ctime_ns: ns(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
    }
}
