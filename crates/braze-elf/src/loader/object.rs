//! One file as the loader sees it.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashMap;
use self_cell::self_cell;

use crate::Fault;
use crate::read::consts::*;
use crate::read::{Dynamic, Elf, Machine, Mapped, lossy};

struct Parsed<'a> {
    elf: Elf<'a>,
    dynamic: Option<Dynamic<'a>>,
}

self_cell!(
    struct Image {
        owner: Mapped,
        #[covariant]
        dependent: Parsed,
    }
);

/// A version that a file asks of a library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedVersion {
    pub name: String,
    pub library: String,
    pub is_weak: bool,
    index: u16,
}

/// A symbol that a file asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedSymbol {
    pub name: String,
    pub version: Option<WantedVersion>,
    pub is_weak: bool,
    /// Whether the look-up waits for the first call, unless the caller of `dlopen` says otherwise.
    pub is_lazy: bool,
}

/// A program or a shared library, read once and shared by every process that is modelled.
pub struct Object {
    image: Image,
    /// Device and inode: the loader maps a file once, whatever it is called.
    pub identity: (u64, u64),
    pub machine: Machine,
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// Absent when there is a `runpath`, which makes the loader ignore it.
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub wanted_versions: Vec<WantedVersion>,
    pub wanted_symbols: Vec<WantedSymbol>,
    defined_versions: FxHashMap<u16, String>,
}

impl Object {
    pub fn open(path: &Path) -> Result<Object, Fault> {
        let file = Mapped::open(path)?;
        let identity = file.identity;
        let image = Image::try_new(file, |file| {
            let elf = Elf::parse(file)?;
            Ok::<_, Fault>(Parsed { dynamic: elf.dynamic()?, elf })
        })?;
        let Parsed { elf, dynamic } = image.borrow_dependent();
        let dynamic = dynamic.as_ref();
        let text = |tag| Ok::<_, Fault>(dynamic.map_or(Ok(None), |dynamic| dynamic.text_of(tag))?.map(lossy));
        let runpath = text(DT_RUNPATH)?;
        let wanted_versions = dynamic.map_or(Ok(Vec::new()), wanted_versions)?;
        Ok(Object {
            identity,
            machine: elf.machine(),
            interpreter: elf.interpreter()?.map(lossy),
            soname: text(DT_SONAME)?,
            needed: dynamic.map_or(Ok(Vec::new()), Dynamic::needed)?.into_iter().map(lossy).collect(),
            rpath: text(DT_RPATH)?.filter(|_| runpath.is_none()),
            runpath,
            wanted_symbols: dynamic.map_or(Ok(Vec::new()), |dynamic| wanted_symbols(dynamic, &wanted_versions))?,
            wanted_versions,
            defined_versions: dynamic.map_or(Ok(FxHashMap::default()), defined_versions)?,
            image,
        })
    }

    pub fn elf(&self) -> &Elf<'_> {
        &self.image.borrow_dependent().elf
    }

    pub fn dynamic(&self) -> Option<&Dynamic<'_>> {
        self.image.borrow_dependent().dynamic.as_ref()
    }

    /// Whether the file is meant to be run. Some libraries, such as libc, have an interpreter too.
    pub fn is_program(&self) -> bool {
        let is_pie = self.dynamic().is_some_and(|dynamic| dynamic.has_flag(DT_FLAGS_1, DF_1_PIE));
        self.elf().header.kind == ET_EXEC || is_pie || (self.interpreter.is_some() && self.soname.is_none())
    }

    pub fn is_library(&self) -> bool {
        self.elf().header.kind == ET_DYN
            && self.elf().segment(PT_DYNAMIC).is_some_and(|segment| segment.file_size > 0)
            && !self.is_program()
            && !Machine::is_gpu_code(self.machine.code)
    }

    pub fn defined_versions(&self) -> impl Iterator<Item = &str> {
        self.defined_versions.values().map(String::as_str)
    }

    /// Whether the loader lets this library pass for one that has `version`. Without any versions it only warns.
    pub fn satisfies(&self, version: &str) -> bool {
        self.defined_versions.is_empty() || self.defined_versions().any(|name| name == version)
    }

    /// Whether a reference to `name` at `version` binds to this file.
    pub fn defines(&self, name: &str, version: Option<&str>) -> bool {
        let Some(dynamic) = self.dynamic() else { return false };
        dynamic.defines(name.as_bytes(), |symbol| {
            let Ok(Some(entry)) = dynamic.version_index(symbol) else { return true };
            let (index, is_hidden) = (entry & !VERSYM_HIDDEN, entry & VERSYM_HIDDEN != 0);
            // A program's copy of a library's variable bears the version that the program wanted.
            let copied = || self.wanted_versions.iter().find(|wanted| wanted.index == index).map(|wanted| &wanted.name);
            match (version, self.defined_versions.get(&index).or_else(copied)) {
                (Some(wanted), Some(defined)) => wanted == defined,
                (Some(_), None) => !is_hidden,
                // An unversioned reference takes the oldest version or the default one.
                (None, _) => index <= 2 || !is_hidden,
            }
        })
    }

    /// The names of the symbols that other files can bind to.
    pub fn exports(&self) -> Vec<&[u8]> {
        let Some(dynamic) = self.dynamic() else { return Vec::new() };
        let symbols = dynamic.all_symbols(self.elf()).unwrap_or_default().into_iter();
        let exported = symbols.filter(|symbol| symbol.is_defined() && !symbol.is_local() && !symbol.is_hidden());
        exported.filter_map(|symbol| dynamic.text(symbol.name.into()).ok()).collect()
    }

    pub fn imports(&self, name: &str) -> bool {
        self.wanted_symbols.iter().any(|symbol| symbol.name == name)
    }
}

fn wanted_versions(dynamic: &Dynamic) -> Result<Vec<WantedVersion>, Fault> {
    let mut wanted = Vec::new();
    for need in dynamic.version_needs()? {
        for version in need.versions {
            wanted.push(WantedVersion {
                name: lossy(dynamic.text(version.name.into())?),
                library: lossy(dynamic.text(need.file.into())?),
                is_weak: version.flags & VER_FLG_WEAK != 0,
                index: version.index & !VERSYM_HIDDEN,
            });
        }
    }
    Ok(wanted)
}

/// The symbols that relocations ask other files for. One that nothing refers to is never looked up.
fn wanted_symbols(dynamic: &Dynamic, versions: &[WantedVersion]) -> Result<Vec<WantedSymbol>, Fault> {
    let is_lazy = !dynamic.binds_now();
    let mut wanted = BTreeMap::new();
    for table in &dynamic.relocations {
        for (index, kind) in table.symbolic() {
            let symbol = dynamic.symbol(index)?;
            if symbol.is_local() || (symbol.is_defined() && Some(kind) != table.copy_kind()) {
                continue;
            }
            let name = dynamic.text(symbol.name.into())?;
            let new = || WantedSymbol { name: lossy(name), version: None, is_weak: symbol.is_weak(), is_lazy };
            // Only a symbol that nothing but calls use may be bound late.
            wanted.entry(index).or_insert_with(new).is_lazy &= table.is_plt;
        }
    }
    for (&index, symbol) in &mut wanted {
        let index = dynamic.version_index(index)?.map(|index| index & !VERSYM_HIDDEN);
        symbol.version = versions.iter().find(|version| Some(version.index) == index).cloned();
    }
    Ok(wanted.into_values().collect())
}

fn defined_versions(dynamic: &Dynamic) -> Result<FxHashMap<u16, String>, Fault> {
    let definitions = dynamic.version_definitions()?.into_iter().filter(|definition| !definition.is_base);
    definitions.map(|definition| Ok((definition.index, lossy(dynamic.text(definition.names[0].into())?)))).collect()
}
