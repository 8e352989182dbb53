//! The names that a declaration uses, told apart from those that it declares for itself.

use rustc_hash::FxHashSet;

use crate::declaration::{Symbol, symbol};
use crate::lexer::{Kind, Token};
use crate::shape::{Shape, count_items, operator_bit};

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

#[derive(Default)]
pub struct Usage {
    /// Sorted.
    pub mentions: Vec<Mention>,
    /// The members, parameters and local variables that it seems to declare, sorted.
    pub binds: Vec<Symbol>,
    /// The namespaces that it makes visible with `using namespace`.
    pub namespaces: Vec<Symbol>,
    /// The marks in it, by [`operator_bit`].
    pub operators: u16,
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

impl Usage {
    pub fn of(shape: &Shape) -> Self {
        let mut usage = Self::default();
        let mut variables = FxHashSet::default();
        let mut braces = 0;
        let own_name = shape.name();
        for (index, &token) in shape.tokens.iter().enumerate() {
            braces += i32::from(token.is("{")) - i32::from(token.is("}"));
            let is_member = shape.before(index, 1).is_any(&[".", "->"]) && !shape.before(index, 2).is(".");
            if token.kind != Kind::Word {
                usage.operators |= operator_bit(token);
            } else if token.is("using") {
                usage.take_using(shape, index);
            } else if is_member || own_name == Some(index) {
                continue;
            } else if is_declarator(shape, index, shape.is_class_definition && braces == 1, &variables) {
                usage.binds.push(symbol(token.text));
                if !shape.before(index, 1).is_any(&["class", "struct", "typename", "using"]) {
                    variables.insert(token.text);
                }
            } else {
                usage.mentions.extend(mention(shape, index));
            }
        }
        usage.mentions.sort_unstable();
        usage.mentions.dedup();
        usage.mentions.shrink_to_fit();
        usage.binds.sort_unstable();
        usage.binds.dedup();
        usage.binds.shrink_to_fit();
        usage
    }

    fn take_using(&mut self, shape: &Shape, index: usize) {
        let path = shape.tokens[index + 1..].iter().take_while(|token| !token.is_any(&[";", "="]));
        let last = path.last().map(|last| symbol(last.text));
        if shape.at(index + 1).is("namespace") {
            self.namespaces.extend(last);
        } else if index > 0 {
            self.binds.extend(last);
        }
    }
}

/// `variables` are those that the declaration has declared so far.
fn is_declarator(shape: &Shape, index: usize, is_among_members: bool, variables: &FxHashSet<&[u8]>) -> bool {
    let before = shape.before(index, 1);
    let after = shape.at(index + 1);
    // As in `(max)()`, which keeps a macro of that name away.
    if before.is("(") && after.is(")") && shape.at(index + 2).is("(") {
        return shape.is_class_definition;
    }
    if !after.is_any(&[",", ")", "=", ";", "(", "{", "[", ":", ">", ""]) {
        return false;
    }
    if before.kind == Kind::Word {
        return !before.is_any(&LEADING_WORDS);
    }
    // `T *p` declares, and `x * p` multiplies.
    let marks = shape.tokens[..index].iter().rev().take_while(|token| token.is_any(&["*", "&", ">", "."])).count();
    let left = shape.before(index, marks + 1);
    let follows_type =
        left.kind == Kind::Word && !variables.contains(left.text) || before.is(">") && left.kind == Kind::Literal;
    marks > 0 && follows_type && (is_among_members || !after.is("("))
}

/// `None` for a member of a template's instance.
fn mention(shape: &Shape, index: usize) -> Option<Mention> {
    let owner = shape.before(index, 2);
    let qualifier = if !shape.before(index, 1).is("::") {
        Qualifier::None
    } else if owner.is_any(&[">", ")"]) {
        return None;
    } else if is_qualifier(owner) {
        let outer = shape.before(index, 4);
        let has_outer = shape.before(index, 3).is("::") && is_qualifier(outer);
        Qualifier::Named(symbol(owner.text), has_outer.then(|| symbol(outer.text)))
    } else {
        Qualifier::Global
    };
    let arguments = shape.at(index + 1).is("(").then(|| count_items(&shape.tokens[index + 2..]));
    Some(Mention {
        symbol: symbol(shape.at(index).text),
        qualifier,
        arguments: arguments.map(|it| (it.fewest, it.most)),
    })
}

/// For the token before a `::`.
fn is_qualifier(token: Token) -> bool {
    token.kind == Kind::Word
        && !token.is_any(&LEADING_WORDS)
        && !token.is_any(&["class", "typedef", "typename", "using"])
}
