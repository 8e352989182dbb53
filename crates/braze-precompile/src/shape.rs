//! The parts of a declaration: its name, its parameters, and what kind of thing it declares.

use braze_core::name;

use crate::declaration::{Declared, Entity, Parameters, Symbol, symbol};
use crate::head::Head;
use crate::lexer::{Kind, Token};
use crate::operands::operator_at;

pub const CLASS_KEYS: [&str; 4] = ["class", "struct", "union", "enum"];

/// A list between commas.
pub struct Items {
    /// If every `<` opens template arguments.
    pub fewest: usize,
    pub most: usize,
    defaults: usize,
    /// In tokens.
    pub length: usize,
}

/// `tokens` start after the list's `(`.
pub fn count_items(tokens: &[Token]) -> Items {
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

/// The identifiers in the types of a list of parameters, with the marks that tell `f(T)` from `f(T *)` and `f(T &)`.
fn type_words(list: &[Token]) -> Vec<Symbol> {
    const LAST_OF_TYPES: [&str; 7] = ["char", "const", "double", "int", "long", "short", "unsigned"];
    let mut words = Vec::new();
    for parameter in list.split(|token| token.is(",")) {
        let mut tokens = parameter.split(|token| token.is("=")).next().unwrap_or_default();
        if let [rest @ .., before, last] = tokens
            && last.kind == Kind::Word
            && !last.is_any(&LAST_OF_TYPES)
            && !before.is_any(&["::", "<", "(", "class", "const", "enum", "struct", "typename", "volatile"])
        {
            tokens = &tokens[..=rest.len()];
        }
        let parts = tokens.iter().filter(|token| token.kind == Kind::Word || token.is_any(&["*", "&"]));
        words.extend(parts.map(|part| symbol(part.text)));
    }
    words
}

pub struct Shape<'a> {
    pub tokens: &'a [Token<'a>],
    pub head: &'a Head,
    pub is_class_definition: bool,
}

impl<'a> Shape<'a> {
    pub fn new(tokens: &'a [Token<'a>], head: &'a Head) -> Self {
        let shape = Self { tokens, head, is_class_definition: false };
        Self { is_class_definition: shape.has_class_body(), ..shape }
    }

    pub fn at(&self, index: usize) -> Token<'a> {
        self.tokens.get(index).copied().unwrap_or(Token::NONE)
    }

    pub fn before(&self, index: usize, distance: usize) -> Token<'a> {
        self.at(index.wrapping_sub(distance))
    }

    pub fn outer(&self) -> impl DoubleEndedIterator<Item = (usize, Token<'a>)> {
        self.head.outer.iter().map(|&index| (index, self.tokens[index]))
    }

    pub fn says(&self, words: &[&str]) -> bool {
        self.outer().any(|(_, token)| token.is_any(words))
    }

    pub fn ending(&self) -> Token<'a> {
        self.head.end.map_or(Token::NONE, |end| self.tokens[end])
    }

    fn has_class_body(&self) -> bool {
        self.ending().is_any(&["{", ":"]) && self.says(&CLASS_KEYS) && self.tokens.iter().any(|token| token.is("{"))
    }

    /// As in `struct { int a; } name;`.
    pub fn name_after_body(&self) -> Option<usize> {
        let last = self.tokens.len() - 1;
        (self.at(last).kind == Kind::Word).then_some(last)
    }

    /// The last identifier of the head.
    pub fn name(&self) -> Option<usize> {
        let is_name = |token: Token| {
            token.kind == Kind::Word && !token.is_any(&["final", "__attribute__", "__asm__", "__asm", "alignas"])
        };
        self.outer().rfind(|(_, token)| is_name(*token)).map(|(index, _)| index)
    }

    /// Then it defines what was declared elsewhere.
    pub fn is_qualified(&self, name: usize) -> bool {
        self.before(name, 1).is_any(&["::", "~"]) && !self.says(&["using"])
    }

    /// The `a` and `S` of `a::S<T>::name`.
    pub fn qualifiers(&self, name: usize) -> Vec<Symbol> {
        let mut qualifiers = Vec::new();
        let mut earlier = self.outer().rev().filter(|(index, token)| *index < name && !token.is_any(&["<", "~"]));
        while earlier.next().is_some_and(|(_, token)| token.is("::"))
            && let Some((_, qualifier)) = earlier.next()
        {
            qualifiers.push(symbol(qualifier.text));
        }
        qualifiers
    }

    fn declared(&self, index: usize, entity: Entity) -> Declared {
        let text = self.at(index).text;
        Declared { name: name(&String::from_utf8_lossy(text)), symbol: symbol(text), entity }
    }

    fn parameters(&self) -> Parameters {
        let inside = &self.tokens[self.head.end.map_or(self.tokens.len(), |end| end + 1)..];
        let items = count_items(inside);
        let most = if items.most == usize::MAX { items.most } else { items.fewest };
        let count = items.fewest.saturating_sub(items.defaults)..=most;
        Parameters { count, words: type_words(&inside[..items.length]) }
    }

    /// In `void (*name)(int)` it is inside the parentheses.
    fn inner_name(&self) -> Option<usize> {
        let name = self.head.first_parenthesis? + 2;
        (self.before(name, 1).is("*") && self.at(name).kind == Kind::Word).then_some(name)
    }

    pub fn declares(&self) -> Vec<Declared> {
        if let Some((index, _)) = self.outer().find(|(_, token)| token.is("operator")) {
            if self.is_qualified(index) || !self.head.is_function() {
                return Vec::new();
            }
            let operator = operator_at(&self.tokens[index + 1..]).map(|(operator, _)| operator);
            return Vec::from_iter(operator.map(|it| self.declared(index, Entity::Operator(it, self.parameters()))));
        }
        let Some(name) = self.name() else { return Vec::new() };
        if self.at(name + 1).is("<") {
            let arguments = &self.tokens[name + 1..self.head.end.unwrap_or(self.tokens.len())];
            let words = arguments.iter().filter(|token| token.kind == Kind::Word).map(|word| symbol(word.text));
            let count = usize::from(self.at(1).is("<") && !self.at(2).is(">"));
            let entity = Entity::Specialisation(Parameters { count: count..=count, words: words.collect() });
            return Vec::from_iter(self.at(0).is("template").then(|| self.declared(name, entity)));
        }
        let is_directive = self.says(&["using"]) && self.says(&["namespace"]);
        if self.is_qualified(name) || is_directive || self.says(&["static_assert", "asm"]) {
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
        let name = self.inner_name().filter(|_| !self.ending().is("=")).unwrap_or(name);
        // As in `typedef struct Opaque *Handle`, to which nothing else converts.
        let is_handle = is_typedef && self.tokens.len() == 5 && self.at(1).is("struct") && self.at(3).is("*");
        let entity = if is_handle {
            Entity::Type { is_defined: false }
        } else if is_typedef || self.ending().is("=") && self.says(&["using", "namespace"]) {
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

    pub fn friends(&self) -> Vec<Declared> {
        let mut friends = Vec::new();
        for (index, _) in self.tokens.iter().enumerate().filter(|(_, token)| token.is("friend")) {
            let rest = &self.tokens[index + 1..];
            let tokens = &rest[..rest.iter().position(|token| token.is_any(&[";", "{"])).unwrap_or(0)];
            let mut head = Head::default();
            for length in 1..=tokens.len() {
                head.take_last(&tokens[..length]);
            }
            if head.is_function() {
                friends.extend(Shape::new(tokens, &head).declares());
            }
        }
        friends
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
}
