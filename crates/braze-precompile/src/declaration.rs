//! What one declaration of a namespace declares, and which names it uses.
//!
//! This is no parser of C++, which would take a compiler. It goes by the shapes that declarations usually have.

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use braze_core::{Name, name};
use rustc_hash::FxBuildHasher;

use crate::head::Head;
use crate::lexer::{Kind, Token};

/// The hash of an identifier.
pub type Symbol = u64;

pub fn symbol(text: &[u8]) -> Symbol {
    FxBuildHasher.hash_one(text)
}

const CLASS_KEYS: [&str; 4] = ["class", "struct", "union", "enum"];
/// After these an identifier is used, not declared.
const LEADING_WORDS: [&str; 15] = [
    "case",
    "co_await",
    "co_return",
    "co_yield",
    "const",
    "delete",
    "do",
    "else",
    "inline",
    "new",
    "private",
    "public",
    "return",
    "static",
    "throw",
];
const SCALAR_WORDS: [&str; 19] = [
    "__extension__",
    "__int128",
    "__thread",
    "bool",
    "char",
    "const",
    "double",
    "extern",
    "float",
    "inline",
    "int",
    "long",
    "short",
    "signed",
    "static",
    "std",
    "thread_local",
    "unsigned",
    "volatile",
];
const OPERATOR_MARKS: &[u8] = b"<>=!+-*/%&|^~";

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
    /// Sorted. Those of the standard library are left out.
    pub mentions: Vec<Mention>,
    /// The members, parameters and local variables that it seems to declare, sorted.
    pub binds: Vec<Symbol>,
    /// The namespaces that it makes visible with `using namespace`.
    pub uses: Vec<Symbol>,
    /// A bit for each of the [`OPERATOR_MARKS`] in it.
    pub operators: u16,
    pub start_up: StartUp,
    /// Whether it is a class with a constructor or destructor that does something.
    pub is_active: bool,
}

pub struct Declared {
    pub name: Name,
    pub symbol: Symbol,
    pub entity: Entity,
}

pub enum Entity {
    Type {
        is_defined: bool,
    },
    Value,
    Function(Parameters),
    /// With the bit of its first mark.
    Operator(u16, Parameters),
    /// By a `using` declaration, which may bring anything.
    Imported,
}

#[derive(PartialEq, Eq)]
pub struct Parameters {
    pub count: RangeInclusive<usize>,
    /// Every identifier among them.
    pub words: Vec<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub symbol: Symbol,
    pub qualifier: Qualifier,
    /// For a call: the fewest and the most arguments, since a comma may belong to template arguments.
    pub arguments: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Qualifier {
    None,
    Global,
    /// By the last name before it, and the one before that.
    Named(Symbol, Option<Symbol>),
}

/// Whether it runs code before `main`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StartUp {
    No,
    Yes,
    /// `T a(b);` declares an object if `b` is a value, and else a function.
    IfValue(Symbol),
    /// It is an object of this type, and nothing is called for its value.
    IfActive(Symbol),
}

impl Declaration {
    pub fn of(tokens: &[Token], head: &Head, place: Place) -> Self {
        let mut shape = Shape { tokens, head, is_class_definition: false };
        shape.is_class_definition = shape.has_class_body();
        let standard = ["std", "__gnu_cxx", "__gnu_debug", "__cxxabiv1", "__pstl"].map(|it| symbol(it.as_bytes()));
        let is_standard = place.is_builtin && place.namespace.first().is_none_or(|first| standard.contains(first));
        let mut declaration = Self {
            place,
            is_standard,
            is_template: tokens.iter().any(|token| token.is("template")),
            is_in_class: shape.is_class_definition || shape.name().is_some_and(|index| shape.is_qualified(index)),
            declares: shape.declares(),
            mentions: Vec::new(),
            binds: Vec::new(),
            uses: Vec::new(),
            operators: 0,
            is_active: !is_standard && shape.is_active_class(),
            start_up: if is_standard { StartUp::No } else { shape.start_up() },
        };
        for index in 0..tokens.len() {
            declaration.take_token(&shape, index);
        }
        if is_standard {
            declaration.mentions = Vec::new();
        }
        declaration.mentions.sort_unstable();
        declaration.mentions.dedup();
        declaration.mentions.shrink_to_fit();
        declaration.binds.sort_unstable();
        declaration.binds.dedup();
        declaration.binds.shrink_to_fit();
        declaration
    }

    fn take_token(&mut self, shape: &Shape, index: usize) {
        let token = shape.tokens[index];
        if token.kind != Kind::Word {
            self.operators |= operator_bit(token);
            return;
        }
        let before = shape.before(index, 1);
        let after = shape.at(index + 1);
        let own = symbol(token.text);
        if token.is("namespace") && before.is("using") {
            let path = shape.tokens[index + 1..].iter().take_while(|token| !token.is(";"));
            self.uses.extend(path.last().map(|last| symbol(last.text)));
        }
        if token.is("using") && index > 0 && !after.is("namespace") {
            let path = shape.tokens[index + 1..].iter().take_while(|token| !token.is_any(&[";", "="]));
            self.binds.extend(path.last().map(|last| symbol(last.text)));
        }
        if before.is_any(&[".", "->"]) && !shape.before(index, 2).is(".") {
            return;
        }
        // In a class `T* f(` declares a member. Elsewhere `a * f(` is as likely.
        let follows_type = before.kind == Kind::Word && !before.is_any(&LEADING_WORDS)
            || before.is_any(&["*", "&", ">", "."]) && (!after.is("(") || shape.is_class_definition);
        if follows_type && after.is_any(&[",", ")", "=", ";", "(", "{", "[", ":", ">", ""]) {
            if !after.is("(") || shape.name() != Some(index) {
                self.binds.push(own);
            }
            return;
        }
        // As in `(max)()`, which keeps a macro of that name away.
        let is_shielded_member =
            before.is("(") && after.is(")") && shape.at(index + 2).is("(") && shape.is_class_definition;
        if shape.name() == Some(index) || is_shielded_member {
            return;
        }
        let owner = shape.before(index, 2);
        let qualifier = if !before.is("::") {
            Qualifier::None
        } else if owner.is_any(&[">", ")"]) {
            return;
        } else if is_qualifier(owner) {
            let outer = shape.before(index, 4);
            let has_outer = shape.before(index, 3).is("::") && is_qualifier(outer);
            Qualifier::Named(symbol(owner.text), has_outer.then(|| symbol(outer.text)))
        } else {
            Qualifier::Global
        };
        let arguments = after.is("(").then(|| count_items(&shape.tokens[index + 2..]));
        self.mentions.push(Mention { symbol: own, qualifier, arguments: arguments.map(|it| (it.fewest, it.most)) });
    }
}

/// For the token before a `::`.
fn is_qualifier(token: Token) -> bool {
    token.kind == Kind::Word
        && !token.is_any(&LEADING_WORDS)
        && !token.is_any(&["class", "typedef", "typename", "using"])
}

fn operator_bit(token: Token) -> u16 {
    OPERATOR_MARKS.iter().position(|mark| token.text == [*mark]).map_or(0, |index| 1 << index)
}

/// A list between commas.
struct Items {
    /// If every `<` opens template arguments.
    fewest: usize,
    most: usize,
    defaults: usize,
    /// In tokens.
    length: usize,
}

/// `tokens` start after the list's `(`.
fn count_items(tokens: &[Token]) -> Items {
    let first = usize::from(tokens.first().is_some_and(|first| !first.is(")")));
    let mut items = Items { fewest: first, most: first, defaults: 0, length: 0 };
    let mut depth = 0;
    let mut angles = 0;
    for token in tokens {
        match token.text {
            b"(" | b"[" | b"{" => depth += 1,
            b")" | b"]" | b"}" if depth == 0 => break,
            b")" | b"]" | b"}" => depth -= 1,
            b"<" if depth == 0 => angles += 1,
            b">" if depth == 0 && angles > 0 => angles -= 1,
            b"=" if depth == 0 => items.defaults += 1,
            b"," if depth == 0 => {
                items.most = items.most.saturating_add(1);
                items.fewest += usize::from(angles == 0);
            }
            b"." if depth == 0 && items.length > 0 && tokens[items.length - 1].is(".") => {
                items.defaults += 1;
                items.most = usize::MAX;
            }
            _ => {}
        }
        items.length += 1;
    }
    if items.most == usize::MAX {
        items.fewest = items.fewest.saturating_sub(1);
    }
    items
}

struct Shape<'a> {
    tokens: &'a [Token<'a>],
    head: &'a Head,
    is_class_definition: bool,
}

impl<'a> Shape<'a> {
    fn at(&self, index: usize) -> Token<'a> {
        self.tokens.get(index).copied().unwrap_or(Token::NONE)
    }

    fn before(&self, index: usize, distance: usize) -> Token<'a> {
        self.at(index.wrapping_sub(distance))
    }

    fn outer(&self) -> impl DoubleEndedIterator<Item = (usize, Token<'a>)> {
        self.head.outer.iter().map(|&index| (index, self.tokens[index]))
    }

    fn says(&self, words: &[&str]) -> bool {
        self.outer().any(|(_, token)| token.is_any(words))
    }

    fn ending(&self) -> Token<'a> {
        self.head.end.map_or(Token::NONE, |end| self.tokens[end])
    }

    fn has_class_body(&self) -> bool {
        self.ending().is_any(&["{", ":"]) && self.says(&CLASS_KEYS) && self.tokens.iter().any(|token| token.is("{"))
    }

    /// As in `struct { int a; } name;`.
    fn name_after_body(&self) -> Option<usize> {
        let last = self.tokens.len() - 1;
        (self.at(last).kind == Kind::Word).then_some(last)
    }

    /// The last identifier of the head.
    fn name(&self) -> Option<usize> {
        let is_name = |token: Token| {
            token.kind == Kind::Word && !token.is_any(&["final", "__attribute__", "__asm__", "__asm", "alignas"])
        };
        self.outer().rfind(|(_, token)| is_name(*token)).map(|(index, _)| index)
    }

    /// Then it defines what was declared elsewhere.
    fn is_qualified(&self, name: usize) -> bool {
        self.before(name, 1).is_any(&["::", "~"]) && !self.says(&["using"])
    }

    fn declared(&self, index: usize, entity: Entity) -> Declared {
        let text = self.at(index).text;
        Declared { name: name(&String::from_utf8_lossy(text)), symbol: symbol(text), entity }
    }

    fn parameters(&self) -> Parameters {
        let inside = &self.tokens[self.head.end.map_or(self.tokens.len(), |end| end + 1)..];
        let items = count_items(inside);
        let words = inside[..items.length].iter().filter(|token| token.kind == Kind::Word);
        let most = if items.most == usize::MAX { items.most } else { items.fewest };
        let count = items.fewest.saturating_sub(items.defaults)..=most;
        Parameters { count, words: words.map(|word| symbol(word.text)).collect() }
    }

    /// In `void (*name)(int)` it is inside the parentheses.
    fn pointer_name(&self) -> Option<usize> {
        let opening = self.tokens.iter().position(|token| token.is("("))?;
        (self.at(opening + 1).is("*") && self.at(opening + 2).kind == Kind::Word).then_some(opening + 2)
    }

    fn declares(&self) -> Vec<Declared> {
        if let Some((index, _)) = self.outer().find(|(_, token)| token.is("operator")) {
            if self.is_qualified(index) || !self.head.is_function() {
                return Vec::new();
            }
            return vec![self.declared(index, Entity::Operator(operator_bit(self.at(index + 1)), self.parameters()))];
        }
        let Some(name) = self.name() else { return Vec::new() };
        let is_specialisation = self.at(name + 1).is("<");
        let is_directive = self.says(&["using"]) && self.says(&["namespace"]);
        if self.is_qualified(name) || is_specialisation || is_directive || self.says(&["static_assert", "asm"]) {
            return Vec::new();
        }
        let is_typedef = self.says(&["typedef"]);
        let defined_type = Entity::Type { is_defined: true };
        if self.is_class_definition {
            let mut declared = self.enumerators();
            if !self.at(name).is_any(&CLASS_KEYS) {
                declared.push(self.declared(name, defined_type));
            }
            if let Some(last) = self.name_after_body() {
                let entity = if is_typedef { Entity::Type { is_defined: true } } else { Entity::Value };
                declared.push(self.declared(last, entity));
            }
            return declared;
        }
        let name = self.pointer_name().filter(|_| !self.ending().is("=")).unwrap_or(name);
        let entity = if is_typedef || self.ending().is("=") && self.says(&["using", "namespace"]) {
            defined_type
        } else if self.says(&["using"]) {
            Entity::Imported
        } else if self.head.is_function() {
            Entity::Function(self.parameters())
        } else if self.before(name, 1).is_any(&CLASS_KEYS) {
            Entity::Type { is_defined: false }
        } else {
            Entity::Value
        };
        vec![self.declared(name, entity)]
    }

    fn enumerators(&self) -> Vec<Declared> {
        let mut declared = Vec::new();
        if self.says(&["enum"]) && !self.says(&["class", "struct"]) {
            for (index, token) in self.tokens.iter().enumerate() {
                if token.kind == Kind::Word && self.before(index, 1).is_any(&["{", ","]) {
                    declared.push(self.declared(index, Entity::Value));
                }
            }
        }
        declared
    }

    fn start_up(&self) -> StartUp {
        let is_constructor = |pair: &[Token]| pair[0].is("(") && pair[1].is_any(&["constructor", "__constructor__"]);
        if self.says(&["__attribute__"]) && self.tokens.windows(2).any(is_constructor) {
            return StartUp::Yes;
        }
        let never =
            ["constexpr", "constinit", "namespace", "operator", "static_assert", "template", "typedef", "using"];
        let runs = if self.says(&never) || self.says(&["extern"]) && !self.ending().is_any(&["=", "{"]) {
            false
        } else if self.is_class_definition {
            self.name_after_body().is_some() || self.has_inline_object()
        } else if self.head.is_function() {
            return self.start_up_with_parentheses();
        } else {
            let name = self.name().filter(|&name| !self.before(name, 1).is_any(&CLASS_KEYS));
            return name.map_or(StartUp::No, |name| self.start_up_of_variable(name));
        };
        if runs { StartUp::Yes } else { StartUp::No }
    }

    fn start_up_with_parentheses(&self) -> StartUp {
        let inside = &self.tokens[self.head.end.map_or(0, |end| end + 1)..];
        if count_items(inside).length + 1 != inside.len() {
            return StartUp::No;
        }
        let path = inside.iter().take_while(|token| token.kind == Kind::Word || token.is("::")).count();
        let first = inside[0];
        if first.kind == Kind::Literal || first.is_any(&["&", "[", "{", "-", "new", "true", "false", "nullptr"]) {
            StartUp::Yes
        } else if first.is("void") || first.is_any(&SCALAR_WORDS) && !first.is("std") {
            StartUp::No
        } else if path > 0 && inside[..path].iter().filter(|token| token.kind == Kind::Word).count() == path.div_ceil(2)
        {
            StartUp::IfValue(symbol(inside[path - 1].text))
        } else {
            StartUp::No
        }
    }

    fn start_up_of_variable(&self, name: usize) -> StartUp {
        let is_scalar =
            |token: Token| token.is_any(&SCALAR_WORDS) || token.text.ends_with(b"_t") && token.text.len() > 5;
        let value = &self.tokens[self.head.end.unwrap_or(self.tokens.len())..];
        let is_call = |pair: &[Token]| {
            let is_constant = is_scalar(pair[0]) || pair[0].is_any(&["alignof", "max", "min", "sizeof"]);
            pair[0].kind == Kind::Word && pair[1].is("(") && !is_constant
                || pair[0].is("new")
                || pair[0].is(">") && pair[1].is("(") && !self.says(&["const"])
        };
        let is_read =
            |token: &Token| token.kind == Kind::Word && !token.is_any(&["true", "false", "nullptr", "__null"]);
        if value.windows(2).any(is_call) || !self.says(&["const"]) && value.iter().any(is_read) {
            return StartUp::Yes;
        }
        let owner = self
            .outer()
            .rev()
            .take_while(|(index, token)| *index >= name || token.is("::") || self.at(index + 1).is("::"))
            .count();
        let class = self
            .outer()
            .rev()
            .skip(owner)
            .find(|(_, token)| token.kind == Kind::Word && !is_scalar(*token) && !token.is("__attribute__"));
        match class {
            Some((_, class)) if !self.says(&["*"]) => StartUp::IfActive(symbol(class.text)),
            _ => StartUp::No,
        }
    }

    fn is_active_class(&self) -> bool {
        let Some(name) = self.name().filter(|_| self.is_class_definition) else { return false };
        for (index, pair) in self.tokens.windows(2).enumerate() {
            let is_declared =
                self.before(index, 1).is_any(&["{", "}", ";", ":", "~", ">", ")", "]", "explicit", "inline"]);
            if pair[0].text == self.at(name).text && pair[1].is("(") && is_declared {
                let after = index + 3 + count_items(&self.tokens[index + 2..]).length;
                let is_empty = self.at(after).is("=") || self.at(after).is("{") && self.at(after + 1).is("}");
                if !is_empty {
                    return true;
                }
            }
        }
        false
    }

    /// Whether a class has a data member that is `static inline`.
    fn has_inline_object(&self) -> bool {
        for (index, pair) in self.tokens.windows(2).enumerate() {
            if pair[0].is("static") && pair[1].is("inline") || pair[0].is("inline") && pair[1].is("static") {
                let stop = self.tokens[index..]
                    .iter()
                    .find(|token| token.is_any(&["(", "constexpr", "=", "{", ";", "operator"]));
                if stop.is_some_and(|stop| stop.is_any(&["=", "{", ";"])) && !self.before(index, 1).is("constexpr") {
                    return true;
                }
            }
        }
        false
    }
}
