//! One use of a rule.

use braze_core::{Label, Location, Name, PackageId};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Attr, AttrValue, RuleClass};

pub struct Rule {
    pub label: Label,
    pub location: Location,
    pub class: &'static RuleClass,
    /// Implicit outputs first.
    pub outputs: Vec<Output>,
    /// The packages that define the symbolic macros that declared it, innermost last. They count for visibility.
    pub(crate) macro_packages: Vec<PackageId>,
    /// Only what differs from the class's defaults, sorted by index.
    values: Vec<Stored>,
}

struct Stored {
    index: u32,
    is_explicit: bool,
    value: AttrValue,
}

/// A file that is a target of its own.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub label: Label,
    /// The attribute that lists it, or the key of its template: its name in `ctx.outputs`.
    pub key: Name,
    pub is_implicit: bool,
}

impl Rule {
    pub(crate) fn new(label: Label, location: Location, class: &'static RuleClass) -> Self {
        Self { label, location, class, outputs: Vec::new(), macro_packages: Vec::new(), values: Vec::new() }
    }

    /// The value as written, else the package's, computed or fixed default. [`AttrValue::None`] if there is no such
    /// attribute. A late-bound default is left to the caller.
    pub fn get(&self, name: &str) -> &AttrValue {
        self.class.attrs.index_of(name).map_or(&AttrValue::None, |index| self.value_at(index))
    }

    /// The same by the place in [`RuleClass::attrs`].
    pub fn value_at(&self, index: usize) -> &AttrValue {
        self.stored(index).map_or(&self.class.attrs[index].default, |stored| &stored.value)
    }

    pub fn is_explicit(&self, name: &str) -> bool {
        self.class.attrs.index_of(name).is_some_and(|index| self.is_explicit_at(index))
    }

    pub fn is_explicit_at(&self, index: usize) -> bool {
        self.stored(index).is_some_and(|stored| stored.is_explicit)
    }

    /// Every attribute with its value, in the class's order.
    pub fn attrs(&self) -> impl Iterator<Item = (&'static Attr, &AttrValue)> {
        self.class.attrs.iter().enumerate().map(|(index, attr)| (*attr, self.value_at(index)))
    }

    /// The attributes that have another value than the class's default. Only these can hold a `select()`.
    pub fn stored_attrs(&self) -> impl Iterator<Item = (&'static Attr, &AttrValue)> {
        self.values.iter().map(|stored| (self.class.attrs[stored.index as usize], &stored.value))
    }

    /// The conditions of all `select()`s, each once.
    pub fn conditions(&self) -> Vec<Label> {
        let mut conditions = IndexSet::with_hasher(FxBuildHasher);
        for stored in &self.values {
            stored.value.for_each_condition(&mut |condition| _ = conditions.insert(condition));
        }
        conditions.into_iter().collect()
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.get("tags").as_strings().iter().any(|own| *own == tag)
    }

    pub(crate) fn set(&mut self, index: usize, value: AttrValue, is_explicit: bool) {
        let stored = Stored { index: index as u32, is_explicit, value };
        match self.position(index) {
            Ok(position) => self.values[position] = stored,
            Err(position) => self.values.insert(position, stored),
        }
    }

    /// Gives the attribute, if there is one, a value unless it has one already.
    pub(crate) fn set_default(&mut self, name: &str, value: AttrValue) {
        if let Some(index) = self.class.attrs.index_of(name).filter(|index| self.stored(*index).is_none()) {
            self.set(index, value, false);
        }
    }

    pub(crate) fn shrink(&mut self) {
        self.values.shrink_to_fit();
    }

    fn position(&self, index: usize) -> Result<usize, usize> {
        self.values.binary_search_by_key(&index, |stored| stored.index as usize)
    }

    fn stored(&self, index: usize) -> Option<&Stored> {
        self.position(index).ok().map(|position| &self.values[position])
    }
}
