//! Whether a declaration runs code before `main`, so that its place among the others matters.

use crate::declaration::{Symbol, symbol};
use crate::lexer::{Kind, Token};
use crate::shape::{CLASS_KEYS, Shape, count_items};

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

impl Shape<'_> {
    pub fn start_up(&self) -> StartUp {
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

    pub fn is_active_class(&self) -> bool {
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
