//! Whether the templates that a shared header uses come to the same when they are instantiated at its end.
//!
//! A plain compile instantiates them at the end of the source. There a call also finds, by the namespaces of its
//! arguments, the functions that were declared after the template. The header's instances have only the header's types,
//! so a later function matters if it could take those, and a template calls something of its name.

use braze_core::Name;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declaration::{Declared, Entity, Symbol, symbol};
use crate::lookup::{Names, Placed, SHARED};
use crate::usage::Qualifier;

/// The language and its library call these of a program's types.
const ALWAYS_CALLED: [&str; 8] =
    ["begin", "end", "get", "iter_move", "iter_swap", "make_error_code", "make_error_condition", "swap"];

/// Gives its name and its file.
pub fn late_overload(names: &Names, all: &[Placed], header_length: usize) -> Option<(Name, Name)> {
    let is_in_header = |placed: Placed| placed.places[SHARED] < header_length;
    // Each name with the fewest and the most arguments of its calls.
    let mut called: FxHashMap<Symbol, (usize, usize)> =
        ALWAYS_CALLED.iter().map(|word| (symbol(word.as_bytes()), (0, usize::MAX))).collect();
    let mut namespaces = FxHashSet::default();
    let mut known: FxHashMap<(&[Symbol], Symbol), Vec<&Declared>> = FxHashMap::default();
    for declaration in all.iter().filter(|placed| is_in_header(**placed)).map(|placed| placed.declaration) {
        namespaces.insert(&declaration.place.namespace);
        for declared in declaration.declares.iter().chain(&declaration.friends) {
            known.entry((&declaration.place.namespace, declared.symbol)).or_default().push(declared);
        }
        for mention in declaration.usage.mentions.iter().filter(|_| declaration.is_template) {
            let is_member = declaration.is_in_class && names.members.contains(&mention.symbol);
            let is_own = is_member || declaration.usage.binds.binary_search(&mention.symbol).is_ok();
            if let Some((fewest, most)) = mention.arguments.filter(|_| mention.qualifier == Qualifier::None && !is_own)
            {
                let known = called.entry(mention.symbol).or_insert((fewest, most));
                *known = (known.0.min(fewest), known.1.max(most));
            }
        }
    }
    for &late in all.iter().filter(|placed| !is_in_header(**placed) && !placed.declaration.is_standard) {
        for declared in &late.declaration.declares {
            let parameters = match &declared.entity {
                Entity::Function(parameters) if called.get(&declared.symbol).is_some_and(|&it| parameters.take(it)) => {
                    parameters
                }
                Entity::Operator(_, parameters) => parameters,
                // The compiler itself refuses a full specialisation that comes too late.
                Entity::Specialisation(arguments) if arguments.count.contains(&1) => arguments,
                _ => continue,
            };
            let place = &late.declaration.place;
            let earlier = known.get(&(&*place.namespace, declared.symbol)).map_or(&[][..], Vec::as_slice);
            let is_new = match declared.entity {
                Entity::Specialisation(_) => earlier.iter().any(|it| it.entity == Entity::Type { is_defined: true }),
                _ => !earlier.iter().any(|earlier| earlier.entity == declared.entity),
            };
            if is_new
                && namespaces.contains(&place.namespace)
                && names.could_be_passed(is_in_header, |_| false, late, parameters)
            {
                return Some((declared.name, place.file));
            }
        }
    }
    None
}
