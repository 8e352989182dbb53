//! The machine that a program would start on: its root directory, its library cache and its environment.

use std::cell::RefCell;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Object;
use crate::Fault;
use crate::read::{Encoding, Machine, lossy, text_at};

/// The file system and environment that the modelled loader works in. It keeps every file that it has read.
pub struct System {
    root: PathBuf,
    /// The directories of `LD_LIBRARY_PATH`. They are this machine's, whatever the root.
    pub library_path: Vec<PathBuf>,
    /// What relative search paths start from. Without one they find nothing.
    pub working_directory: Option<PathBuf>,
    cache: Vec<(String, PathBuf)>,
    objects: RefCell<FxHashMap<PathBuf, Rc<Object>>>,
}

impl System {
    /// This machine, with an empty environment.
    pub fn host() -> System {
        System::at(Path::new("/"))
    }

    /// The system that is unpacked under `root`.
    pub fn at(root: &Path) -> System {
        System {
            root: root.to_owned(),
            library_path: Vec::new(),
            working_directory: None,
            cache: fs::read(root.join("etc/ld.so.cache")).ok().and_then(|bytes| read_cache(&bytes)).unwrap_or_default(),
            objects: RefCell::default(),
        }
    }

    pub fn open(&self, path: &Path) -> Result<Rc<Object>, Fault> {
        if let Some(object) = self.objects.borrow().get(path) {
            return Ok(object.clone());
        }
        let object = Rc::new(Object::open(path)?);
        self.objects.borrow_mut().insert(path.to_owned(), object.clone());
        Ok(object)
    }

    /// Where an absolute path of the modelled system lies on this one. Links stay inside the root.
    pub fn locate(&self, path: &Path) -> PathBuf {
        const MAX_LINKS: usize = 40;
        if self.root == Path::new("/") {
            return path.to_owned();
        }
        let (mut done, mut rest) = (PathBuf::new(), path.to_owned());
        let mut links = 0;
        loop {
            let mut components = rest.components();
            let mut target = PathBuf::new();
            match components.next() {
                None => return self.root.join(done),
                Some(Component::RootDir) => done.clear(),
                Some(Component::ParentDir) => _ = done.pop(),
                Some(Component::Normal(name)) => match fs::read_link(self.root.join(&done).join(name)) {
                    Ok(link) if links < MAX_LINKS => (target, links) = (link, links + 1),
                    _ => done.push(name),
                },
                Some(Component::CurDir | Component::Prefix(_)) => {}
            }
            rest = target.join(components);
        }
    }

    /// Where the loader looks last, in the modelled system's own terms: its cache, then its built-in directories.
    pub(crate) fn default_candidates(&self, name: &str, machine: Machine) -> Vec<PathBuf> {
        let cached = self.cache.iter().filter(|(key, _)| key == name).map(|(_, path)| path.clone());
        let multiarch = format!("lib/{}-linux-gnu", machine.name());
        let directories = [multiarch.as_str(), machine.encoding.pick("lib32", "lib64"), "lib"];
        let built_in = directories.into_iter().flat_map(|lib| ["/", "/usr"].map(|top| Path::new(top).join(lib)));
        cached.chain(built_in.map(|directory| directory.join(name))).collect()
    }

    pub fn cached_names(&self) -> impl Iterator<Item = &str> {
        self.cache.iter().map(|(name, _)| name.as_str())
    }

    /// The system's own library of this name, and its path in the system's own terms.
    pub fn library(&self, name: &str, machine: Machine) -> Option<(PathBuf, Rc<Object>)> {
        self.default_candidates(name, machine).into_iter().find_map(|path| {
            let object = self.open(&self.locate(&path)).ok().filter(|object| object.machine == machine)?;
            Some((path, object))
        })
    }
}

/// The names and paths in `ld.so.cache`, but for the variants that only some processors get.
fn read_cache(file: &[u8]) -> Option<Vec<(String, PathBuf)>> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER_SIZE: usize = 48;
    const ENTRY_SIZE: usize = 24;
    const BIG_ENDIAN: u8 = 3;
    // Older systems put a table in another format first.
    let cache = &file[memchr::memmem::find(file, MAGIC)?..];
    let encoding = Encoding { is_64_bit: true, is_big_endian: cache.get(28)? & 3 == BIG_ENDIAN };
    let count = encoding.get_at(cache, MAGIC.len(), 4)? as usize;
    let entries = cache.get(HEADER_SIZE..)?.chunks_exact(ENTRY_SIZE).take(count);
    let text = |field| text_at(cache, encoding.get(field)).ok().map(lossy);
    let plain = entries.filter(|entry| encoding.get(&entry[16..]) == 0);
    plain.map(|entry| Some((text(&entry[4..8])?, text(&entry[8..12])?.into()))).collect()
}
