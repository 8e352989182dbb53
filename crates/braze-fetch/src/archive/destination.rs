//! The folder that an archive is unpacked into, which no entry can get out of.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use super::entry::Entry;
use super::{Choice, Layout};

pub const LONGEST_PATH: usize = 4096;

pub struct Destination<'a> {
    root: PathBuf,
    layout: &'a Layout,
    chosen: Choice<'a>,
    prefix: PathBuf,
    found_prefix: bool,
    /// The top-level names that did not match the prefix.
    other_prefixes: BTreeSet<PathBuf>,
    /// Where folders that were found to be inside `root` really are.
    real_folders: HashMap<PathBuf, PathBuf>,
    /// The name in the archive and the path of each link.
    links: Vec<(PathBuf, PathBuf)>,
}

fn escape(what: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{what} leaves the folder that it is extracted to"))
}

/// `path` without a leading `/`, and without `.` and `..`; `None` if it climbs above its start.
fn normalize(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir if !normal.pop() => return None,
            _ => {}
        }
    }
    Some(normal)
}

impl<'a> Destination<'a> {
    pub fn new(folder: &Path, layout: &'a Layout, chosen: Choice<'a>) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let prefix = normalize(Path::new(&layout.strip_prefix)).ok_or_else(|| escape("strip_prefix"))?;
        Ok(Self {
            root: folder.canonicalize()?,
            layout,
            chosen,
            found_prefix: prefix.as_os_str().is_empty(),
            prefix,
            other_prefixes: BTreeSet::new(),
            real_folders: HashMap::new(),
            links: Vec::new(),
        })
    }

    pub fn add(&mut self, name: &Path, entry: Entry) -> io::Result<()> {
        let named = |cause| io::Error::other(format!("entry '{}': {cause}", name.display()));
        self.write(name, entry).map_err(named)
    }

    pub fn finish(self) -> io::Result<()> {
        if !self.found_prefix {
            let others: Vec<_> =
                self.other_prefixes.iter().take(5).map(|other| format!("'{}'", other.display())).collect();
            let wanted = &self.layout.strip_prefix;
            return Err(io::Error::other(format!("the prefix '{wanted}' is not in it; it has {}", others.join(", "))));
        }
        // Links that each stay inside can still lead outside together, as in `a -> .` and `b -> a/..`.
        for (name, link) in &self.links {
            if self.leads_outside(link) {
                fs::remove_file(link)?;
                return Err(escape(format_args!("the link '{}'", name.display())));
            }
        }
        Ok(())
    }

    /// A link that dangles is followed as far as it goes.
    fn leads_outside(&self, link: &Path) -> bool {
        let Ok(target) = link.read_link() else { return false };
        let target = link.with_file_name(target);
        let end = target.ancestors().find_map(|path| path.canonicalize().ok());
        !end.is_some_and(|end| end.starts_with(&self.root))
    }

    /// The name that an entry has before anything is stripped from it.
    fn renamed<'n>(&self, name: &'n Path) -> &'n Path
    where
        'a: 'n,
    {
        let rename = self.layout.renames.iter().find(|(old, _)| Path::new(old) == name);
        rename.map_or(name, |(_, new)| Path::new(new))
    }

    /// Where a name in the archive goes, relative to the root; `None` if it is stripped away.
    fn place(&mut self, name: &Path) -> io::Result<Option<PathBuf>> {
        let normal = normalize(name).ok_or_else(|| escape("its name"))?;
        let Ok(inside) = normal.strip_prefix(&self.prefix) else {
            self.other_prefixes.extend(normal.iter().next().map(PathBuf::from));
            return Ok(None);
        };
        self.found_prefix = true;
        let place: PathBuf = inside.iter().skip(self.layout.strip_components).collect();
        Ok((!place.as_os_str().is_empty()).then_some(place))
    }

    fn write(&mut self, name: &Path, entry: Entry) -> io::Result<()> {
        let name = self.renamed(name);
        let Some(place) = self.place(name)?.filter(|place| (self.chosen)(place)) else { return Ok(()) };
        match entry {
            Entry::Folder => self.folder(&place).map(drop),
            Entry::File { contents, mode, modified } => {
                let path = self.vacate(&place)?;
                let mut file = File::create_new(path)?;
                io::copy(contents, &mut file)?;
                // As in Bazel, the umask has no say, and the owner can always read.
                file.set_permissions(Permissions::from_mode(mode & 0o777 | 0o400))?;
                modified.map_or(Ok(()), |time| file.set_modified(time))
            }
            Entry::Symlink(target) => self.write_symlink(name, &place, target),
            Entry::HardLink(target) => {
                let outside = || escape(format_args!("its link to '{}'", target.display()));
                let original = self.place(self.renamed(target)).ok().flatten().ok_or_else(outside)?;
                if original == place {
                    return Ok(());
                }
                let (original, link) = (self.real_path(&original)?, self.vacate(&place)?);
                self.links.push((name.to_owned(), link.clone()));
                fs::hard_link(original, link)
            }
        }
    }

    fn write_symlink(&mut self, name: &Path, place: &Path, target: &Path) -> io::Result<()> {
        let link = self.vacate(place)?;
        let folder = link.parent().and_then(|folder| folder.strip_prefix(&self.root).ok()).unwrap_or(Path::new(""));
        let target = match normalize(&folder.join(target)) {
            // Packages and system roots link to where they will be installed, which here is the root.
            Some(inside) if target.is_absolute() => {
                self.root.join(inside.strip_prefix(&self.prefix).unwrap_or(&inside))
            }
            Some(_) => target.to_owned(),
            // It climbs into the folders that were stripped from its name, and may come back down.
            None => {
                let to_root: PathBuf = folder.iter().map(|_| "..").collect();
                let in_archive = self.place(&name.with_file_name(target));
                match in_archive.map_err(|_| escape(format_args!("its link to '{}'", target.display())))? {
                    Some(place) => to_root.join(place),
                    None => return Ok(()),
                }
            }
        };
        symlink(target, &link)?;
        self.links.push((name.to_owned(), link));
        Ok(())
    }

    /// The real path of `place`, with nothing there, so that no write follows an old link.
    fn vacate(&mut self, place: &Path) -> io::Result<PathBuf> {
        let path = self.real_path(place)?;
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(cause),
            _ => Ok(path),
        }
    }

    fn real_path(&mut self, place: &Path) -> io::Result<PathBuf> {
        match (place.parent(), place.file_name()) {
            (Some(parent), Some(name)) => Ok(self.folder(parent)?.join(name)),
            _ => Ok(self.root.clone()),
        }
    }

    /// Makes the folder if need be, and returns its real path.
    fn folder(&mut self, place: &Path) -> io::Result<PathBuf> {
        if let Some(real) = self.real_folders.get(place) {
            return Ok(real.clone());
        }
        if place.as_os_str().len() > LONGEST_PATH {
            return Err(io::Error::other(format!("its name is longer than {LONGEST_PATH} bytes")));
        }
        let mut real = self.real_path(place)?;
        match fs::create_dir(&real) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                let end = real.canonicalize().ok().filter(|end| end.starts_with(&self.root));
                real = end.ok_or_else(|| escape(format_args!("the link '{}' on its way", place.display())))?;
            }
            outcome => outcome?,
        }
        self.real_folders.insert(place.to_owned(), real.clone());
        Ok(real)
    }
}
