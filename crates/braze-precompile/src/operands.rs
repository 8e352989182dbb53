//! What stands on either side of a declaration's operators, and the types that it gives to names.
//!
//! `Name.size() + 1` is no use of an `operator+` for strings, however often the class around it names them.

use rustc_hash::FxHashMap;

use crate::declaration::{Symbol, symbol};
use crate::lexer::{Kind, Token};
use crate::shape::Shape;

/// It bounds the time for a long expression.
const FARTHEST: usize = 200;

/// For each variable of type `auto`, the [`names`] of its value.
type Deduced = FxHashMap<Symbol, Vec<(Symbol, bool)>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operand {
    pub operator: Symbol,
    /// It gives the operand its type: that of a variable, or of a function's result.
    pub name: Symbol,
    /// As in a cast or a constructor's call. The name of a class alone is no operand.
    pub may_be_class: bool,
}

/// Names the operator that starts with these tokens, and gives its length. Comparisons may be rewritten as each other.
pub fn operator_at(tokens: &[Token]) -> Option<(Symbol, usize)> {
    let is_mark = |token: &&Token| matches!(token.text, [mark] if b"<>=!+-*/%&|^~".contains(mark));
    tokens.first().filter(is_mark)?;
    let length = 1 + tokens.windows(2).take(2).take_while(|pair| pair[1].completes_operator(pair[0])).count();
    let text: Vec<u8> = tokens[..length].iter().map(|token| token.text[0]).collect();
    let text: &[u8] = match text.as_slice() {
        b"!=" => b"==",
        b">" | b"<=" | b">=" => b"<",
        text => text,
    };
    Some((symbol(text), length))
}

impl Shape<'_> {
    /// `declarators` are the indices of the names that it declares, in order.
    pub fn operands(&self, declarators: &[usize]) -> Vec<Operand> {
        let mut deduced = Deduced::default();
        for &index in declarators {
            if self.at(index + 1).is_any(&["=", ":"]) && self.types_of(index).any(|(_, word)| word == symbol(b"auto")) {
                let value = names(right_operand(self.after(index + 2)), &deduced);
                deduced.entry(symbol(self.at(index).text)).or_default().extend(value.into_iter().take(FARTHEST));
            }
        }
        let mut operands = Vec::new();
        let mut index = 0;
        while index < self.tokens.len() {
            let Some((operator, length)) = operator_at(&self.tokens[index..]) else {
                index += 1;
                continue;
            };
            let left = &self.tokens[index.saturating_sub(FARTHEST)..index];
            index += length;
            let right = self.after(index);
            // `X<Y> &name` declares, and only a member can be `operator=`.
            let marks = right.iter().take_while(|token| token.is_any(&["*", "&", ">"])).count();
            let is_declaring = declarators.binary_search(&(index + marks)).is_ok()
                && may_end_in_type(&self.tokens[..index])
                || self.at(index + marks).is_any(&[")", ",", "operator"])
                || left.last().is_some_and(|last| last.is("operator"));
            if !is_declaring && operator != symbol(b"=") {
                for side in [left_operand(left), right_operand(right)] {
                    let names = names(side, &deduced).into_iter();
                    operands.extend(names.map(|(name, may_be_class)| Operand { operator, name, may_be_class }));
                }
            }
        }
        operands
    }

    fn after(&self, index: usize) -> &[Token<'_>] {
        &self.tokens[index..self.tokens.len().min(index + FARTHEST)]
    }

    /// The words that `*this` may have for its type: those of the head, and of the heads of inner classes.
    pub fn own_classes(&self) -> Vec<Symbol> {
        let mut tokens: Vec<Token> = self.outer().map(|(_, token)| token).collect();
        for (index, _) in self.tokens.iter().enumerate().filter(|(_, token)| token.is_any(&["class", "struct"])) {
            tokens.extend(self.after(index).iter().take_while(|token| !token.is_any(&["{", ";", "("])));
        }
        tokens.iter().filter(|token| token.kind == Kind::Word).map(|word| symbol(word.text)).collect()
    }

    /// The name at `index`, with each word of the type before it.
    pub fn types_of(&self, index: usize) -> impl Iterator<Item = (Symbol, Symbol)> {
        let name = symbol(self.at(index).text);
        let mut angles = 0;
        let is_of_type = move |token: &&Token| {
            angles += i32::from(token.is(">")) - i32::from(token.is("<"));
            !token.is_any(&[";", "{", "}", "(", ")"]) && (angles > 0 || !token.is_any(&[",", ":", "<"]))
        };
        let tokens = self.tokens[..index].iter().rev().take(FARTHEST).take_while(is_of_type);
        tokens.filter(|token| token.kind == Kind::Word).map(move |word| (name, symbol(word.text)))
    }
}

/// Not so in `return a * b` or `if (a > b)`, where `a` may be declared elsewhere.
pub fn may_end_in_type(tokens: &[Token]) -> bool {
    let since = |ends: &'static [&str]| tokens.iter().rev().take(FARTHEST).take_while(|token| !token.is_any(ends));
    let closes_nothing = tokens[tokens.len() - 1].is(">") && !since(&[";", "{", "}"]).any(|token| token.is("<"));
    !closes_nothing && !since(&[";", "{", "}", "(", ","]).any(|token| token.is_any(&["return", "="]))
}

/// Each with whether it may be a class. Those whose members are taken are left out.
fn names(operand: &[Token], deduced: &Deduced) -> Vec<(Symbol, bool)> {
    let mut names = Vec::new();
    for (index, token) in operand.iter().enumerate() {
        let has_member = operand.get(index + 1).is_some_and(|next| next.is_any(&[".", "->", "::"]));
        let is_pointer = token.is("this") && (index == 0 || !operand[index - 1].is("*"));
        if token.kind == Kind::Word && !has_member && !is_pointer {
            names.push((symbol(token.text), operand.len() > 1));
            names.extend(deduced.get(&symbol(token.text)).into_iter().flatten());
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// How many tokens it takes to close the bracket that the first opens.
fn group_length<'a>(tokens: impl Iterator<Item = &'a Token<'a>>) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in tokens.enumerate() {
        depth += i32::from(token.is_any(&["(", "[", "{"])) - i32::from(token.is_any(&[")", "]", "}"]));
        if depth == 0 {
            return Some(index + 1);
        }
    }
    None
}

/// The last name of the expression that ends with `tokens`, or all that is in its brackets.
fn left_operand<'a>(tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let mut head = tokens;
    while head.last().is_some_and(|last| last.is_any(&[")", "]", "}"])) {
        let Some(length) = group_length(head.iter().rev()) else { return tokens };
        head = &head[..head.len() - length];
    }
    let start = match head {
        [.., star, this] if star.is("*") && this.is("this") => head.len() - 2,
        [.., last] if last.kind == Kind::Word && !last.is("return") => head.len() - 1,
        [.., last] if last.is(">") && head.len() < tokens.len() => {
            head.iter().rposition(|token| token.is("<")).unwrap_or(0).saturating_sub(1)
        }
        _ => return &tokens[head.len()..],
    };
    // With the bracket that follows, if any.
    &tokens[start..tokens.len().min(head.len() + 1)]
}

/// The same for the expression that starts with `tokens`.
fn right_operand<'a>(tokens: &'a [Token<'a>]) -> &'a [Token<'a>] {
    let mut operand = &tokens[..0];
    let mut index = tokens.iter().take_while(|token| token.is_any(&["*", "&", "-", "!", "~"])).count();
    while let Some(token) = tokens.get(index) {
        let next = tokens.get(index + 1).copied().unwrap_or(Token::NONE);
        let mut length = 1;
        if token.is_any(&["(", "[", "{"]) {
            length = group_length(tokens[index..].iter()).unwrap_or(tokens.len() - index);
            if operand.is_empty() {
                operand = &tokens[index..index + length];
            }
        } else if token.kind == Kind::Word && next.is("<") {
            // A cast, or the call of a template.
            let rest = &tokens[index..];
            let end = rest.iter().position(|token| token.is_any(&["(", "{", ";", "="])).unwrap_or(0);
            let is_called = end > 0 && rest[end - 1].is(">") && rest[end].is_any(&["(", "{"]);
            return &rest[..if is_called { end } else { 1 }];
        } else if token.is("this") {
            operand = &tokens[..=index];
        } else if token.kind == Kind::Word {
            operand = &tokens[index..=index + usize::from(next.is_any(&["(", "{"]))];
        } else if !token.is_any(&[".", "->", "::"]) {
            break;
        }
        index += length;
    }
    operand
}
