//! A stream of values in which whatever is shared in memory is spelt out once, and is a number from then on.

use std::ffi::{OsStr, OsString};
use std::hash::Hash;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use braze_core::observed::Stamp;
use braze_core::{Artifact, Depset, Digest, Label, Name};
use rustc_hash::FxHashMap;

use crate::codec::{Reader, Writer};
use crate::{Action, CommandLine, Owner, Pairs, RunfilesTree, Spawn};

pub trait Stored: Sized {
    fn put(&self, encoder: &mut Encoder);
    fn get(decoder: &mut Decoder) -> Option<Self>;
}

/// For a value that holds no command line.
pub fn to_bytes(value: &impl Stored) -> Vec<u8> {
    let mut encoder = Encoder::default();
    value.put(&mut encoder);
    encoder.out.bytes
}

pub fn from_bytes<T: Stored>(bytes: &[u8]) -> Option<T> {
    T::get(&mut Decoder::new(Reader::new(bytes), Vec::new()))
}

/// The number of each value that has been written, from 1.
type Numbers<K> = FxHashMap<K, usize>;

#[derive(Default)]
pub struct Encoder {
    pub out: Writer,
    /// Set aside in the order met, since expanding them is the work that is worth all cores.
    pub commands: Vec<CommandLine>,
    names: Numbers<Name>,
    labels: Numbers<Label>,
    artifacts: Numbers<Artifact>,
    owners: Numbers<*const Owner>,
    pairs: Numbers<Pairs>,
    name_lists: Numbers<Arc<[Name]>>,
    file_sets: Numbers<usize>,
    link_sets: Numbers<usize>,
}

pub struct Decoder<'a> {
    pub input: Reader<'a>,
    commands: std::vec::IntoIter<CommandLine>,
    tables: Tables,
}

#[derive(Default)]
pub struct Tables {
    names: Vec<Name>,
    labels: Vec<Label>,
    artifacts: Vec<Artifact>,
    owners: Vec<Arc<Owner>>,
    pairs: Vec<Pairs>,
    name_lists: Vec<Arc<[Name]>>,
    file_sets: Vec<Depset<Artifact>>,
    link_sets: Vec<Depset<(Name, Artifact)>>,
}

impl Encoder {
    fn shared<K: Eq + Hash>(&mut self, table: fn(&mut Self) -> &mut Numbers<K>, key: K, spell: impl FnOnce(&mut Self)) {
        let numbers = table(self);
        let next = numbers.len() + 1;
        match *numbers.entry(key).or_insert(next) {
            known if known < next => self.out.count(known),
            _ => {
                self.out.count(0);
                spell(self);
            }
        }
    }

    fn list<T: Stored>(&mut self, items: &[T]) {
        self.out.count(items.len());
        items.iter().for_each(|item| item.put(self));
    }
}

impl<'a> Decoder<'a> {
    pub fn new(input: Reader<'a>, commands: Vec<CommandLine>) -> Self {
        Self { input, commands: commands.into_iter(), tables: Tables::default() }
    }

    fn shared<T: Clone>(
        &mut self,
        table: fn(&mut Tables) -> &mut Vec<T>,
        read: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        match self.input.count()?.checked_sub(1) {
            Some(index) => table(&mut self.tables).get(index).cloned(),
            None => read(self).inspect(|value| table(&mut self.tables).push(value.clone())),
        }
    }
}

/// For each type: its table, what identifies a value there, and how a new one is written and read.
macro_rules! shared {
    ($($type:ty: $table:ident[$key:expr], $put:expr, $get:expr;)*) => {$(
        impl Stored for $type {
            fn put(&self, encoder: &mut Encoder) {
                let put: fn(&Self, &mut Encoder) = $put;
                encoder.shared(|encoder| &mut encoder.$table, $key(self), |encoder| put(self, encoder));
            }

            fn get(decoder: &mut Decoder) -> Option<Self> {
                decoder.shared(|tables| &mut tables.$table, $get)
            }
        }
    )*};
}

shared! {
    Name: names[Clone::clone], |name, to| to.out.blob(name.as_str()), |from| from.input.text().map(Name::from);
    Label: labels[Clone::clone],
        |label, to| [label.repo, label.package, label.name].iter().for_each(|part| part.put(to)),
        |from| Some(Label::new(Name::get(from)?, Name::get(from)?, Name::get(from)?));
    Artifact: artifacts[Clone::clone],
        |file, to| ((file.path(), file.root().len() as u32), (file.kind(), file.owner())).put(to),
        |from| Some(Artifact::new(Stored::get(from)?, Stored::get(from)?, Stored::get(from)?, Stored::get(from)?));
    Arc<Owner>: owners[Arc::as_ptr], |owner, to| Owner::put(owner, to), |from| Owner::get(from).map(Arc::new);
    Pairs: pairs[Clone::clone], |pairs, to| to.list(pairs), |from| Vec::get(from).map(Arc::from);
    Arc<[Name]>: name_lists[Clone::clone], |names, to| to.list(names), |from| Vec::get(from).map(Arc::from);
}

/// What depsets hold.
pub trait Element: Stored {
    fn numbers(encoder: &mut Encoder) -> &mut Numbers<usize>;
    fn table(tables: &mut Tables) -> &mut Vec<Depset<Self>>;
}

impl Element for Artifact {
    fn numbers(encoder: &mut Encoder) -> &mut Numbers<usize> {
        &mut encoder.file_sets
    }

    fn table(tables: &mut Tables) -> &mut Vec<Depset<Self>> {
        &mut tables.file_sets
    }
}

impl Element for (Name, Artifact) {
    fn numbers(encoder: &mut Encoder) -> &mut Numbers<usize> {
        &mut encoder.link_sets
    }

    fn table(tables: &mut Tables) -> &mut Vec<Depset<Self>> {
        &mut tables.link_sets
    }
}

/// The nodes that are new, children first, and then the set's own number. Neither side recurses.
impl<T: Element> Stored for Depset<T> {
    fn put(&self, encoder: &mut Encoder) {
        let numbers = T::numbers(encoder);
        let new = self.new_nodes(|set| set.is_empty() || numbers.contains_key(&set.id()));
        for set in &new {
            numbers.insert(set.id(), numbers.len() + 1);
        }
        let refer = |set: &Self, encoder: &mut Encoder| {
            let number = T::numbers(encoder).get(&set.id()).copied().unwrap_or(0);
            encoder.out.count(number);
        };
        encoder.out.count(new.len());
        for set in new {
            set.order().put(encoder);
            encoder.list(set.direct());
            encoder.out.count(set.children().len());
            set.children().iter().for_each(|child| refer(child, encoder));
        }
        refer(self, encoder);
    }

    fn get(decoder: &mut Decoder) -> Option<Self> {
        let refer = |input: &mut Reader, table: &[Self]| match input.count()?.checked_sub(1) {
            Some(index) => table.get(index).cloned(),
            None => Some(Self::empty()),
        };
        for _ in 0..decoder.input.count()? {
            let (order, direct) = Stored::get(decoder)?;
            let table = T::table(&mut decoder.tables);
            let children = decoder.input.list(|input| refer(input, table))?;
            table.push(Self::from_parts(order, direct, children));
        }
        refer(&mut decoder.input, T::table(&mut decoder.tables))
    }
}

macro_rules! plain {
    ($($type:ty: $put:expr, $get:expr;)*) => {$(
        impl Stored for $type {
            fn put(&self, encoder: &mut Encoder) {
                let put: fn(&Self, &mut Encoder) = $put;
                put(self, encoder);
            }

            fn get(decoder: &mut Decoder) -> Option<Self> {
                let get: fn(&mut Decoder) -> Option<Self> = $get;
                get(decoder)
            }
        }
    )*};
}

plain! {
    bool: |flag, to| to.out.flag(*flag), |from| from.input.flag();
    u32: |number, to| to.out.number((*number).into()), |from| from.input.number()?.try_into().ok();
    usize: |count, to| to.out.count(*count), |from| from.input.count();
    Digest: |digest, to| to.out.digest(digest), |from| from.input.digest();
    Stamp: |stamp, to| to.out.stamp(stamp), |from| from.input.stamp();
    Vec<u8>: |bytes, to| to.out.blob(bytes), |from| from.input.blob().map(Vec::from);
    String: |text, to| to.out.blob(text), |from| from.input.text().map(String::from);
    OsString: |text, to| to.out.blob(text.as_bytes()), |from| Some(OsStr::from_bytes(from.input.blob()?).into());
    PathBuf: |path, to| to.out.blob(path.as_os_str().as_bytes()), |from| OsString::get(from).map(PathBuf::from);
    CommandLine: |line, to| to.commands.push(line.clone()), |from| from.commands.next();
    Arc<Action>: |action, to| Action::put(action, to), |from| Action::get(from).map(Arc::new);
    Box<Spawn>: |spawn, to| Spawn::put(spawn, to), |from| Spawn::get(from).map(Box::new);
    Box<RunfilesTree>: |tree, to| RunfilesTree::put(tree, to), |from| RunfilesTree::get(from).map(Box::new);
}

impl<T: Stored> Stored for Vec<T> {
    fn put(&self, encoder: &mut Encoder) {
        encoder.list(self);
    }

    fn get(decoder: &mut Decoder) -> Option<Self> {
        let count = decoder.input.count()?;
        let mut items = Self::with_capacity(count.min(decoder.input.rest.len()));
        for _ in 0..count {
            items.push(T::get(decoder)?);
        }
        Some(items)
    }
}

impl<T: Stored> Stored for Option<T> {
    fn put(&self, encoder: &mut Encoder) {
        encoder.list(self.as_slice());
    }

    fn get(decoder: &mut Decoder) -> Option<Self> {
        if decoder.input.flag()? { T::get(decoder).map(Some) } else { Some(None) }
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn put(&self, encoder: &mut Encoder) {
        self.0.put(encoder);
        self.1.put(encoder);
    }

    fn get(decoder: &mut Decoder) -> Option<Self> {
        Some((A::get(decoder)?, B::get(decoder)?))
    }
}
