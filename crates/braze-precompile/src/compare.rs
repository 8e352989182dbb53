//! Whether a source behind a shared header is still the same program.

use std::fmt;

use braze_core::Name;
use rustc_hash::FxHashMap;

use crate::Catalogue;
use crate::catalogue::Id;
use crate::declaration::StartUp;
use crate::lookup::{Names, Placed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Difference {
    /// The header leaves the compiler in a state that its precompiled form would not have.
    SharedHeader,
    /// The file's text depends on what comes before it.
    Text(Name),
    /// The name may mean something else, since its declaration now comes before its use, or no longer does.
    Lookup { name: Name, used_in: Name, declared_in: Name, is_found_now: bool },
    /// The objects of these files would be initialised the other way round.
    StartUp(Name, Name),
}

impl Difference {
    /// The file that a shared header had better leave out.
    pub fn culprit(self) -> Option<Name> {
        match self {
            Self::SharedHeader => None,
            Self::Lookup { used_in, declared_in, is_found_now, .. } => {
                Some(if is_found_now { declared_in } else { used_in })
            }
            Self::Text(file) | Self::StartUp(_, file) => Some(file),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SharedHeader => {
                write!(f, "the shared headers leave a pragma in force, or change a macro of its command")
            }
            Self::Text(file) => write!(f, "the text of {file} depends on what is included before it"),
            Self::Lookup { name, used_in, declared_in, .. } => {
                write!(f, "what '{name}' means in {used_in} may depend on whether {declared_in} comes first")
            }
            Self::StartUp(one, another) => write!(f, "{one} and {another} would initialise objects in another order"),
        }
    }
}

/// How often a declaration stands in each order, and where first.
#[derive(Default)]
struct Occurrences {
    counts: [usize; 2],
    places: [usize; 2],
}

pub(crate) fn compare_orders(orders: [&[Id]; 2], catalogue: &Catalogue) -> Result<(), Difference> {
    let mut occurrences: FxHashMap<Id, Occurrences> = FxHashMap::default();
    let mut ids = Vec::new();
    for (order, declarations) in orders.into_iter().enumerate() {
        for (place, &id) in declarations.iter().enumerate() {
            let known = occurrences.entry(id).or_insert_with(|| {
                ids.push(id);
                Occurrences::default()
            });
            if known.counts[order] == 0 {
                known.places[order] = place;
            }
            known.counts[order] += 1;
        }
    }
    let declarations = catalogue.get(&ids);
    let mut all = Vec::new();
    for (id, declaration) in ids.iter().zip(&declarations) {
        let Occurrences { counts, places } = occurrences[id];
        // The C library repeats a typedef or not by the order of its headers.
        if counts.contains(&0) || counts[0] != counts[1] && !declaration.is_standard {
            return Err(Difference::Text(declaration.place.file));
        }
        all.push(Placed { declaration, places });
    }
    let names = Names::new(&all);
    let mut last_started: Option<Placed> = None;
    for &placed in &all {
        let file = placed.declaration.place.file;
        if let Some(clash) = names.clash(placed) {
            return Err(Difference::Lookup {
                name: clash.name,
                used_in: file,
                declared_in: clash.file,
                is_found_now: clash.is_found_now,
            });
        }
        match placed.declaration.start_up {
            StartUp::No => continue,
            StartUp::IfValue(symbol) if !names.is_value(symbol) => continue,
            StartUp::IfActive(symbol) if !names.is_active(symbol) => continue,
            _ => {}
        }
        if let Some(last) = last_started.replace(placed)
            && last.places[1] > placed.places[1]
        {
            return Err(Difference::StartUp(last.declaration.place.file, file));
        }
    }
    Ok(())
}
