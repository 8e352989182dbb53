//! Whether each declaration finds the same names when the declarations before it are others.
//!
//! Two orders differ for a declaration in those that come before it in one and after it in the other. Most of these
//! it never names. One that it does name matters if it could be an overload that wins, hides another name, or supplies
//! what the plain compile lacks.

use std::cell::OnceCell;

use braze_core::Name;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::declaration::{Declaration, Declared, Entity, Parameters, Symbol, symbol};
use crate::operands::Operand;
use crate::start_up::StartUp;
use crate::usage::{Mention, Qualifier};

const PLAIN: usize = 0;
pub const SHARED: usize = 1;

/// A declaration with its first place in the plain order, and in the shared one.
#[derive(Clone, Copy)]
pub struct Placed<'a> {
    pub declaration: &'a Declaration,
    pub places: [usize; 2],
}

pub struct Names<'a> {
    by_symbol: FxHashMap<Symbol, Vec<(Placed<'a>, &'a Declared)>>,
    /// Under each identifier of their parameters.
    operators: FxHashMap<Symbol, Vec<(Placed<'a>, &'a Declared)>>,
    specialisations: FxHashMap<Symbol, Vec<(Placed<'a>, &'a Declared)>>,
    directives: Vec<Placed<'a>>,
    /// Each alias of a namespace, with the last name of that.
    aliases: FxHashSet<(Symbol, Symbol)>,
    all: &'a [Placed<'a>],
    /// Every member, function and global with the words of its types, as far as those have operators.
    types: OnceCell<FxHashSet<(Symbol, Symbol)>>,
    /// Of any class.
    pub members: FxHashSet<Symbol>,
}

/// A name that one declaration may resolve otherwise, with the file of the declaration that is to blame.
pub struct Clash {
    pub name: Name,
    pub file: Name,
    /// Whether it is the shared order that finds it.
    pub is_found_now: bool,
}

/// What one declaration sees in one of the orders.
struct View<'a> {
    user: Placed<'a>,
    order: usize,
    used_namespaces: Vec<Symbol>,
}

impl<'a> Names<'a> {
    pub fn new(all: &'a [Placed<'a>]) -> Self {
        let (by_symbol, operators, specialisations, directives, aliases, types, members) = Default::default();
        let mut names = Self { by_symbol, operators, specialisations, directives, aliases, all, types, members };
        for &placed in all {
            let declaration = placed.declaration;
            for declared in &declaration.declares {
                if let Some(namespace) = declaration.usage.aliased {
                    names.aliases.insert((declared.symbol, namespace));
                }
                match &declared.entity {
                    Entity::Operator(..) | Entity::Specialisation(_) if declaration.is_standard => {}
                    Entity::Specialisation(_) => {
                        names.specialisations.entry(declared.symbol).or_default().push((placed, declared))
                    }
                    Entity::Operator(_, parameters) => {
                        for &word in &parameters.words {
                            names.operators.entry(word).or_default().push((placed, declared));
                        }
                    }
                    _ => names.by_symbol.entry(declared.symbol).or_default().push((placed, declared)),
                }
            }
            if !declaration.usage.namespaces.is_empty() && declaration.declares.is_empty() && !declaration.is_in_class {
                names.directives.push(placed);
            }
            if declaration.is_in_class {
                names.members.extend(&declaration.usage.binds);
            }
        }
        // It takes a class or an enumeration to choose an operator, which `uint64_t` and its like are not.
        let is_class = |known: &(Placed, &Declared)| {
            is_type(known) && !(known.0.declaration.is_standard && known.1.name.ends_with("_t"))
        };
        names.operators.retain(|word, _| names.by_symbol.get(word).is_some_and(|known| known.iter().any(is_class)));
        names
    }

    /// Whether it runs code before `main`.
    pub fn runs_at_start(&self, declaration: &Declaration) -> bool {
        match declaration.start_up {
            StartUp::No => false,
            StartUp::Yes => true,
            StartUp::IfValue(symbol) => self.by_symbol.contains_key(&symbol) && !self.names_type(symbol),
            StartUp::UnlessType(symbol) => !self.names_type(symbol),
            StartUp::IfActive(symbol) => self.is_active(symbol) || self.reads_variable(declaration),
            StartUp::IfReading => self.reads_variable(declaration),
        }
    }

    fn names_type(&self, symbol: Symbol) -> bool {
        self.by_symbol.get(&symbol).is_some_and(|known| known.iter().any(is_type))
    }

    fn reads_variable(&self, user: &Declaration) -> bool {
        let mut named = user.usage.mentions.iter().filter_map(|mention| self.by_symbol.get(&mention.symbol)).flatten();
        named.any(|(known, declared)| declared.entity == Entity::Value && !known.declaration.is_constant)
    }

    /// Whether making an object of the type may run the program's code: its own, or that of a base or a member.
    fn is_active(&self, symbol: Symbol) -> bool {
        let mut seen = FxHashSet::from_iter([symbol]);
        let mut pending = vec![symbol];
        while let Some(symbol) = pending.pop() {
            for (placed, _) in self.by_symbol.get(&symbol).into_iter().flatten().filter(|it| is_type(it)) {
                let declaration = placed.declaration;
                if declaration.is_active {
                    return true;
                }
                if !(declaration.is_template && declaration.is_in_class) {
                    pending.extend(declaration.usage.mentions.iter().map(|it| it.symbol).filter(|it| seen.insert(*it)));
                }
            }
        }
        false
    }

    pub fn clash(&self, user: Placed<'a>) -> Option<Clash> {
        if user.declaration.usage.mentions.is_empty() {
            return None;
        }
        let views = [PLAIN, SHARED].map(|order| self.view(user, order));
        for mention in &user.declaration.usage.mentions {
            let tables = [&self.by_symbol, &self.operators, &self.specialisations];
            for &(other, declared) in tables.into_iter().filter_map(|table| table.get(&mention.symbol)).flatten() {
                let is_moved = views[PLAIN].precedes(other) != views[SHARED].precedes(other);
                if !is_moved && views[PLAIN].used_namespaces == views[SHARED].used_namespaces {
                    continue;
                }
                let without = match views.each_ref().map(|view| self.finds(view, mention, other, declared)) {
                    [false, true] => &views[PLAIN],
                    [true, false] => &views[SHARED],
                    _ => continue,
                };
                if self.matters(without, mention, other, declared) {
                    return Some(Clash {
                        name: declared.name,
                        file: other.declaration.place.file,
                        is_found_now: without.order == PLAIN,
                    });
                }
            }
        }
        None
    }

    fn view(&self, user: Placed<'a>, order: usize) -> View<'a> {
        let mut view = View { user, order, used_namespaces: user.declaration.usage.namespaces.clone() };
        for &directive in &self.directives {
            if view.precedes(directive) && view.is_inside(directive) {
                view.used_namespaces.extend(&directive.declaration.usage.namespaces);
            }
        }
        view.used_namespaces.sort_unstable();
        view.used_namespaces.dedup();
        view
    }

    fn finds(&self, view: &View, mention: &Mention, other: Placed, declared: &Declared) -> bool {
        let namespace = &other.declaration.place.namespace;
        if !view.precedes(other) {
            return false;
        }
        let is_alias_for =
            |alias: Symbol, name: Option<&Symbol>| name.is_some_and(|&name| self.aliases.contains(&(alias, name)));
        match (&declared.entity, mention.qualifier) {
            (Entity::Operator(..) | Entity::Specialisation(_), _) if namespace.is_empty() => true,
            (_, Qualifier::Global) => namespace.is_empty(),
            (_, Qualifier::Named(owner, _)) if is_alias_for(owner, namespace.last()) => true,
            (_, Qualifier::Named(owner, None)) => {
                namespace.split_last().is_some_and(|(last, rest)| *last == owner && view.reaches(rest))
            }
            (_, Qualifier::Named(owner, Some(outer))) => match namespace.split_last() {
                Some((last, rest)) if *last == owner => rest.ends_with(&[outer]) || is_alias_for(outer, rest.last()),
                _ => false,
            },
            (Entity::Function(parameters), _)
                if mention.arguments.is_some() && self.is_found_by_arguments(other, parameters) =>
            {
                true
            }
            _ => view.reaches(namespace),
        }
    }

    /// Whether a parameter's type is of the function's own namespace.
    fn is_found_by_arguments(&self, function: Placed, parameters: &Parameters) -> bool {
        let mut types =
            parameters.words.iter().filter_map(|word| self.by_symbol.get(word)).flatten().filter(|it| is_type(it));
        types.any(|(known, _)| known.declaration.place.namespace == function.declaration.place.namespace)
    }

    /// `without` is the view that does not find `other`.
    fn matters(&self, without: &View, mention: &Mention, other: Placed, declared: &Declared) -> bool {
        let user = without.user.declaration;
        let could_be_passed = |parameters| {
            self.could_be_passed(|it| without.precedes(it), |word| user.usage.mentions(word), other, parameters)
        };
        match &declared.entity {
            Entity::Operator(operator, parameters) => {
                return self.has_operand(user, *operator, mention.symbol) && could_be_passed(parameters);
            }
            // A template's own uses wait for its instances, and a specialisation for another class is not wanted.
            Entity::Specialisation(arguments) => {
                let mut classes = arguments.words.iter().filter(|&&word| self.names_type(word));
                let names_classes = classes.all(|&word| user.usage.mentions(word));
                return !user.is_template && !mention.is_friend && names_classes;
            }
            _ => {}
        }
        let is_plain_name = mention.qualifier == Qualifier::None;
        if is_plain_name && user.usage.binds.binary_search(&mention.symbol).is_ok() {
            return false;
        }
        // <stdlib.h> takes `free` back from `std`, which has it from C. Only `abs` and the like gain overloads.
        let is_overload = |(known, declared): &(Placed, &Declared)| {
            let is_in_std = known.declaration.is_standard && !known.declaration.place.namespace.is_empty();
            is_in_std && matches!(declared.entity, Entity::Function(_))
        };
        let is_standard_import = other.declaration.is_standard && matches!(declared.entity, Entity::Imported);
        let adds_nothing = is_standard_import && !self.by_symbol[&mention.symbol].iter().any(is_overload);
        let namespace = &other.declaration.place.namespace;
        let mut has_rival = false;
        for &(rival, rival_declared) in &self.by_symbol[&mention.symbol] {
            if !self.finds(without, mention, rival, rival_declared) {
                continue;
            }
            let rival_namespace = &rival.declaration.place.namespace;
            let is_inner =
                rival_namespace.len() > namespace.len() && without.is_inside(rival) && without.is_inside(other);
            // <math.h> adds overloads for `float` and `long double` to those of C.
            let is_best = is_standard_import
                && mention.suits_double
                && rival.declaration.is_standard
                && matches!(&rival_declared.entity, Entity::Function(it) if it.words == [symbol(b"double")]);
            if is_inner
                || is_best
                || adds_nothing
                || rival_namespace == namespace && is_redeclaration(&declared.entity, &rival_declared.entity)
            {
                return false;
            }
            has_rival = true;
        }
        if let Entity::Function(parameters) = &declared.entity {
            let fits = mention.arguments.is_none_or(|arguments| parameters.take(arguments));
            if !fits || has_rival && !could_be_passed(parameters) {
                return false;
            }
        }
        if has_rival {
            return true;
        }
        // One of the two compiles would lack the name.
        let may_be_member = is_plain_name && user.is_in_class && self.members.contains(&mention.symbol);
        let may_wait_for_arguments = is_plain_name && user.is_template && mention.arguments.is_some();
        !may_be_member && !may_wait_for_arguments
    }

    /// Whether `user` may apply the operator to something of that class.
    fn has_operand(&self, user: &Declaration, operator: Symbol, class: Symbol) -> bool {
        let all_types = || {
            let types = self.all.iter().flat_map(|placed| &placed.declaration.usage.outer_types);
            types.filter(|(_, word)| self.operators.contains_key(word)).copied().collect()
        };
        let may_have_class = |&Operand { name, may_be_class, .. }: &Operand| {
            let is_own = user.usage.binds.binary_search(&name).is_ok();
            may_be_class && name == class
                || user.usage.types.binary_search(&(name, class)).is_ok()
                || !is_own && self.types.get_or_init(all_types).contains(&(name, class))
        };
        user.usage.operands.iter().filter(|operand| operand.operator == operator).any(may_have_class)
    }

    /// An overload for a class that is not defined yet, or for a handle, is wanted only by code that names it.
    pub fn could_be_passed(
        &self,
        is_seen: impl Fn(Placed) -> bool,
        is_named: impl Fn(Symbol) -> bool,
        function: Placed,
        parameters: &Parameters,
    ) -> bool {
        for word in &parameters.words {
            let mut types: Vec<_> = self.by_symbol.get(word).into_iter().flatten().filter(|it| is_type(it)).collect();
            let home = &function.declaration.place.namespace;
            let distance = |known: &Placed| match &known.declaration.place.namespace {
                namespace if home.starts_with(namespace) => 0,
                namespace if home.first() == namespace.first() => 1,
                _ => 2,
            };
            let nearest = types.iter().map(|(known, _)| distance(known)).min();
            types.retain(|(known, _)| Some(distance(known)) == nearest);
            let is_defined = |declared: &Declared| matches!(declared.entity, Entity::Type { is_defined: true });
            let is_at_hand =
                |(known, declared): &&(Placed, &Declared)| is_seen(*known) && (is_defined(declared) || is_named(*word));
            if !types.is_empty() && !types.iter().any(is_at_hand) {
                return false;
            }
        }
        true
    }
}

impl View<'_> {
    /// A declaration sees itself.
    fn precedes(&self, other: Placed) -> bool {
        other.places[self.order] <= self.user.places[self.order]
    }

    /// Whether a name of that namespace needs no qualifier.
    fn reaches(&self, namespace: &[Symbol]) -> bool {
        self.user.declaration.place.namespace.starts_with(namespace)
            || namespace.last().is_some_and(|last| self.used_namespaces.contains(last))
    }

    fn is_inside(&self, other: Placed) -> bool {
        self.user.declaration.place.namespace.starts_with(&other.declaration.place.namespace)
    }
}

fn is_type((_, declared): &(Placed, &Declared)) -> bool {
    matches!(declared.entity, Entity::Type { .. })
}

/// Of one name in one namespace. Only functions can be overloaded.
fn is_redeclaration(one: &Entity, another: &Entity) -> bool {
    match (one, another) {
        (Entity::Function(one), Entity::Function(another)) => one == another,
        (Entity::Function(_) | Entity::Imported, Entity::Function(_) | Entity::Imported) => false,
        _ => true,
    }
}
