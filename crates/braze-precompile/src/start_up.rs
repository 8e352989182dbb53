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
    /// The same for `T a(U::b);`, where `b` may be a member or an enumerator, which no namespace declares.
    UnlessType(Symbol),
    /// It is an object of this type, and nothing is called for its value. It may also read a variable.
    IfActive(Symbol),
    /// It is a constant, whose value is known only at run time if it names a variable.
    IfReading,
}

fn is_scalar(token: Token) -> bool {
    token.is_any(&SCALAR_WORDS) || token.text.ends_with(b"_t") && token.text.len() > 5
}

/// Whether an initialiser calls a function or a constructor.
fn calls(value: &[Token]) -> bool {
    // What stands before each `<` that is still open.
    let mut templates = Vec::new();
    for pair in value.windows(2) {
        let mut callee = pair[0];
        if pair[0].is(">") {
            callee = templates.pop().unwrap_or(Token::NONE);
        }
        if pair[1].is("<") {
            templates.push(pair[0]);
        }
        let is_constant = is_scalar(callee)
            || callee.is_any(&["alignof", "max", "min", "sizeof"])
            || callee.is_any(&["const_cast", "reinterpret_cast", "static_cast"]);
        if pair[0].is("new") || callee.kind == Kind::Word && pair[1].is("(") && !is_constant {
            return true;
        }
    }
    false
}

impl Shape<'_> {
    pub fn start_up(&self) -> StartUp {
        let is_constructor = |pair: &[Token]| pair[0].is("(") && pair[1].is_any(&["constructor", "__constructor__"]);
        if self.says(&["__attribute__"]) && self.tokens.windows(2).any(is_constructor) {
            return StartUp::Yes;
        }
        // A full specialisation of a static member is initialised in its place, unlike an instance.
        let is_specialised = self.at(2).is(">") && self.ending().is("=");
        let never =
            self.says(&["constexpr", "constinit", "namespace", "operator", "static_assert", "typedef", "using"])
                || self.says(&["template"]) && !is_specialised;
        let runs = if never || self.says(&["extern"]) && !self.ending().is_any(&["=", "{"]) {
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
        let length = count_items(inside).length;
        let goes_on = inside.get(length + 1).is_some_and(|next| next.is_any(&[",", "__attribute__"]));
        if length + 1 != inside.len() && !goes_on {
            return StartUp::No;
        }
        let first = inside[0];
        let starts_value = ["!", "&", "(", "*", "-", "[", "{", "new", "true", "false", "nullptr"];
        if first.kind == Kind::Literal || first.is_any(&starts_value) {
            return StartUp::Yes;
        }
        let path = inside.iter().take_while(|token| token.kind == Kind::Word || token.is("::")).count();
        let words = inside[..path].iter().filter(|token| token.kind == Kind::Word).count();
        let starts_type = first.is("void") || first.is_any(&SCALAR_WORDS) && !first.is("std");
        if starts_type || path == 0 || words != path.div_ceil(2) {
            return StartUp::No;
        }
        let last = symbol(inside[path - 1].text);
        match &inside[path..] {
            // As in `L"text"` and `Name("text")`.
            [next, ..] if next.kind == Kind::Literal || next.is("{") => StartUp::Yes,
            [next, argument, ..] if next.is("(") && argument.kind == Kind::Literal => StartUp::Yes,
            [next, ..] if words > 1 && next.is_any(&["(", ")", ","]) && !self.says(&["void"]) => {
                StartUp::UnlessType(last)
            }
            _ => StartUp::IfValue(last),
        }
    }

    fn start_up_of_variable(&self, name: usize) -> StartUp {
        let value = &self.tokens[self.head.end.unwrap_or(self.tokens.len())..];
        let is_read =
            |token: &Token| token.kind == Kind::Word && !token.is_any(&["true", "false", "nullptr", "__null"]);
        let reads = value.iter().any(is_read);
        if calls(value) || reads && !self.says(&["const"]) {
            return StartUp::Yes;
        }
        let owner = self
            .outer()
            .rev()
            .take_while(|(index, token)| *index >= name || token.is("::") || self.at(index + 1).is("::"))
            .count();
        // Not the `a` of `T a, b;`.
        let is_class = |&(index, token): &(usize, Token)| {
            token.kind == Kind::Word && !is_scalar(token) && !token.is("__attribute__") && !self.at(index + 1).is(",")
        };
        match self.outer().rev().skip(owner).find(is_class) {
            Some((_, class)) if !self.says(&["*"]) => StartUp::IfActive(symbol(class.text)),
            _ if reads => StartUp::IfReading,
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
        self.has_active_default()
    }

    /// Whether the default value of a data member calls something.
    fn has_active_default(&self) -> bool {
        let mut braces = 0;
        let mut start = 0;
        for (index, token) in self.tokens.iter().enumerate() {
            braces += i32::from(token.is("{")) - i32::from(token.is("}"));
            if braces != 1 || !token.is_any(&["{", "}", ";"]) {
                continue;
            }
            let member = &self.tokens[start..index];
            start = index + 1;
            let stops = ["=", "(", "enum", "operator", "static", "template", "using"];
            let stop = member.iter().position(|token| token.is_any(&stops));
            if stop.is_some_and(|stop| member[stop].is("=") && calls(&member[stop..])) {
                return true;
            }
        }
        false
    }

    /// Whether a class has a data member that is `static inline`.
    fn has_inline_object(&self) -> bool {
        for (index, _) in self.tokens.iter().enumerate().filter(|(_, token)| token.is("inline")) {
            let near = [self.before(index, 2), self.before(index, 1), self.at(index + 1), self.at(index + 2)];
            let says = |word: &str| near.iter().any(|token| token.is(word));
            if !says("static") || says("constexpr") {
                continue;
            }
            let stops = ["(", "constexpr", "=", "{", ";", "operator"];
            let stop = self.tokens[index..].iter().find(|token| token.is_any(&stops));
            if stop.is_some_and(|stop| stop.is_any(&["=", "{", ";"])) {
                return true;
            }
        }
        false
    }
}
