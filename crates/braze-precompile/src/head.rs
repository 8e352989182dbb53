//! Follows a declaration token by token, far enough to know where its name is and where it ends.

use crate::lexer::{Kind, Token};

/// Words that parentheses follow without making a function of them.
const NOT_FUNCTIONS: [&str; 13] = [
    "__asm",
    "__asm__",
    "__attribute",
    "__attribute__",
    "__decltype",
    "__typeof",
    "__typeof__",
    "alignas",
    "asm",
    "decltype",
    "explicit",
    "requires",
    "static_assert",
];

#[derive(Default)]
pub struct Head {
    /// Of parentheses, brackets and braces.
    pub depth: u32,
    angles: u32,
    is_operator: bool,
    /// The tokens of the head that stand outside all brackets and template arguments, by index.
    pub outer: Vec<usize>,
    /// The token that ended the head: the `(` of parameters, or else a `=`, `{` or `:`.
    pub end: Option<usize>,
    /// The first `(` that is no attribute's.
    pub first_parenthesis: Option<usize>,
    has_parameters: bool,
}

impl Head {
    pub fn is_function(&self) -> bool {
        self.has_parameters
    }

    pub fn take_last(&mut self, tokens: &[Token]) {
        let index = tokens.len() - 1;
        if self.depth == 0 && self.is_past_enclosed_name(tokens) {
            self.outer.push(index - 2);
            self.has_parameters = true;
            self.end = Some(index);
        } else if self.depth == 0 && self.end.is_none() {
            self.take_outer(tokens, index);
        }
        match tokens[index].text {
            b"(" | b"[" | b"{" => self.depth += 1,
            b")" | b"]" | b"}" => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    /// As in `bool (isnan)(`, which keeps a macro of that name away.
    fn is_past_enclosed_name(&self, tokens: &[Token]) -> bool {
        let [.., before, opening, name, closing, last] = tokens else { return false };
        let is_enclosed = last.is("(") && closing.is(")") && name.kind == Kind::Word && opening.is("(");
        let is_in_head = self.end.is_none_or(|end| end == tokens.len() - 4) && self.angles == 0 && !self.is_operator;
        is_enclosed && is_in_head && !before.is_any(&NOT_FUNCTIONS)
    }

    fn take_outer(&mut self, tokens: &[Token], index: usize) {
        let token = tokens[index];
        let before = index.checked_sub(1).map_or(Token::NONE, |index| tokens[index]);
        if token.is("<") && before.kind == Kind::Word && !self.is_operator {
            if self.angles == 0 {
                self.outer.push(index);
            }
            self.angles += 1;
        } else if self.angles > 0 {
            self.angles -= u32::from(token.is(">"));
        } else if token.is("(") {
            if before.is_any(&NOT_FUNCTIONS) && !self.is_operator {
                return;
            }
            self.first_parenthesis.get_or_insert(index);
            if before.kind == Kind::Word || before.is(">") || self.is_operator {
                self.has_parameters = true;
                self.end = Some(index);
            }
        } else if token.is_any(&["=", "{", ":"]) && !self.is_operator {
            self.end = Some(index);
        } else {
            self.is_operator |= token.is("operator");
            self.outer.push(index);
        }
    }
}
