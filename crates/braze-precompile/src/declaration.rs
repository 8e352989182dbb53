//! What one declaration of a namespace declares, and which names it uses.
//!
//! This is no parser of C++, which would take a compiler. It goes by the shapes that declarations usually have.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use braze_core::Name;
use rustc_hash::FxBuildHasher;

use crate::head::Head;
use crate::lexer::Token;
use crate::shape::Shape;
use crate::start_up::StartUp;
use crate::usage::Usage;

/// The hash of an identifier.
pub type Symbol = u64;

pub fn symbol(text: &[u8]) -> Symbol {
    FxBuildHasher.hash_one(text)
}

pub struct Place {
    /// Where it was first seen.
    pub file: Name,
    pub is_builtin: bool,
    /// Without inline and anonymous ones.
    pub namespace: Box<[Symbol]>,
}

pub struct Declaration {
    pub place: Place,
    /// Whether it is the C or C++ library's, whose headers may be included in any order.
    pub is_standard: bool,
    pub is_template: bool,
    /// Whether it is a class or one of its members, and so may use members without naming their class.
    pub is_in_class: bool,
    pub declares: Vec<Declared>,
    /// The functions that a class declares as its friends.
    pub friends: Vec<Declared>,
    /// The mentions of the standard library are left out.
    pub usage: Usage,
    pub start_up: StartUp,
    /// Whether it is a class with a constructor or destructor that does something.
    pub is_active: bool,
    /// Whether the values that it declares never change.
    pub is_constant: bool,
}

pub struct Declared {
    pub name: Name,
    pub symbol: Symbol,
    pub entity: Entity,
}

#[derive(PartialEq, Eq)]
pub enum Entity {
    Type {
        is_defined: bool,
    },
    Value,
    Function(Parameters),
    Operator(Symbol, Parameters),
    /// Of the template of this name, with the identifiers among its arguments. The count is 1 if it is partial.
    Specialisation(Parameters),
    /// By a `using` declaration, which may bring anything.
    Imported,
}

#[derive(PartialEq, Eq)]
pub struct Parameters {
    pub count: RangeInclusive<usize>,
    /// Every identifier, `*` and `&` among them, but for their own names and default values.
    pub words: Vec<Symbol>,
}

impl Parameters {
    /// `arguments` are the fewest and the most that a call may have.
    pub fn take(&self, (fewest, most): (usize, usize)) -> bool {
        *self.count.start() <= most && fewest <= *self.count.end()
    }
}

impl Declaration {
    pub fn of(tokens: &[Token], head: &Head, place: Place) -> Self {
        let standard = ["std", "__gnu_cxx", "__gnu_debug", "__cxxabiv1", "__pstl"].map(|it| symbol(it.as_bytes()));
        let is_standard = place.is_builtin && place.namespace.first().is_none_or(|first| standard.contains(first));
        let shape = Shape::new(tokens, head);
        let mut usage = Usage::of(&shape);
        if is_standard {
            usage = Usage { binds: usage.binds, namespaces: usage.namespaces, ..Usage::default() };
        }
        Self {
            place,
            is_standard,
            is_template: tokens.iter().any(|token| token.is("template")),
            is_in_class: shape.is_class_definition || shape.name().is_some_and(|index| shape.is_qualified(index)),
            declares: shape.declares(),
            friends: if is_standard { Vec::new() } else { shape.friends() },
            usage,
            is_active: !is_standard && shape.is_active_class(),
            is_constant: shape.says(&["const", "constexpr", "enum"]),
            start_up: if is_standard { StartUp::No } else { shape.start_up() },
        }
    }
}
