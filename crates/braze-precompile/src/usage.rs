//! The names that a declaration uses, told apart from those that it declares for itself.

use rustc_hash::FxHashSet;

use crate::declaration::{Symbol, symbol};
use crate::lexer::{Kind, Token};
use crate::operands::{Operand, may_end_in_type};
use crate::shape::{Shape, count_items};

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
    /// The namespaces that it makes visible with `using namespace`, or by defining something of theirs.
    pub namespaces: Vec<Symbol>,
    /// For an alias of a namespace, the last name of that.
    pub aliased: Option<Symbol>,
    pub operands: Vec<Operand>,
    /// The names that it declares, each with the words of its type or result, sorted.
    pub types: Vec<(Symbol, Symbol)>,
    /// The same, for those that other declarations can use.
    pub outer_types: Vec<(Symbol, Symbol)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mention {
    pub symbol: Symbol,
    pub qualifier: Qualifier,
    /// For a call: the fewest and the most arguments, since a comma may belong to template arguments.
    pub arguments: Option<(usize, usize)>,
    /// Whether it is a call that gives the same with only C's function for `double` as with C++'s overloads.
    pub suits_double: bool,
    /// Whether it only makes a friend of a class, which instantiates nothing.
    pub is_friend: bool,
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
        let mut declarators = Vec::new();
        let mut mentioned = Vec::new();
        let mut variables = FxHashSet::default();
        let mut braces = 0;
        let mut parentheses = 0;
        let own_name = shape.name();
        if let Some(name) = own_name.filter(|&name| shape.is_qualified(name)) {
            usage.namespaces = shape.qualifiers(name);
        }
        if shape.at(0).is("namespace") {
            usage.aliased = shape.tokens.last().map(|last| symbol(last.text));
        }
        for (index, &token) in shape.tokens.iter().enumerate() {
            braces += i32::from(token.is("{")) - i32::from(token.is("}"));
            parentheses += i32::from(token.is("(")) - i32::from(token.is(")"));
            let is_among_members = shape.is_class_definition && braces == 1;
            let is_member = shape.before(index, 1).is_any(&[".", "->"]) && !shape.before(index, 2).is(".");
            if token.kind != Kind::Word || is_member {
                continue;
            } else if token.is("using") {
                usage.take_using(shape, index);
            } else if own_name == Some(index) {
                usage.outer_types.extend(shape.types_of(index));
                declarators.push(index);
            } else if is_declarator(shape, index, is_among_members, &variables) {
                usage.binds.push(symbol(token.text));
                declarators.push(index);
                if is_among_members && parentheses == 0 {
                    usage.outer_types.extend(shape.types_of(index));
                }
                let is_method = is_among_members && shape.at(index + 1).is("(");
                if !is_method && !shape.before(index, 1).is_any(&["class", "struct", "typename", "using"]) {
                    variables.insert(token.text);
                }
            } else {
                mentioned.push(index);
            }
        }
        for &index in &declarators {
            usage.types.extend(shape.types_of(index));
        }
        if shape.tokens.iter().any(|token| token.is("this")) {
            usage.types.extend(shape.own_classes().into_iter().map(|class| (symbol(b"this"), class)));
            usage.binds.push(symbol(b"this"));
        }
        usage.operands = shape.operands(&declarators);
        settle(&mut usage.types);
        usage.mentions = mentioned.into_iter().filter_map(|index| mention(shape, index, &usage.types)).collect();
        settle(&mut usage.mentions);
        settle(&mut usage.binds);
        settle(&mut usage.operands);
        settle(&mut usage.outer_types);
        usage
    }

    pub fn mentions(&self, name: Symbol) -> bool {
        self.mentions.binary_search_by_key(&name, |mention| mention.symbol).is_ok()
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

fn settle<T: Ord>(list: &mut Vec<T>) {
    list.sort_unstable();
    list.dedup();
    list.shrink_to_fit();
}

/// `variables` are those that the declaration has declared so far.
fn is_declarator(shape: &Shape, index: usize, is_among_members: bool, variables: &FxHashSet<&[u8]>) -> bool {
    let before = shape.before(index, 1);
    let after = shape.at(index + 1);
    // As in `(max)()`, which keeps a macro of that name away.
    if before.is("(") && after.is(")") && shape.at(index + 2).is("(") {
        return shape.is_class_definition;
    }
    // As in `void (*free)(void *);` and `union { int a; } value;`.
    let is_enclosed = before.is("*") && shape.before(index, 2).is("(") && after.is(")") && shape.at(index + 2).is("(");
    let is_pointer = is_enclosed && !shape.before(index, 3).is_any(&["(", ",", "="]);
    if is_among_members && (is_pointer || before.is("}") && after.is(";")) {
        return true;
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
    let is_template_argument = shape.before(index, marks).is(">") && shape.before(index, marks + 2).is("<");
    let follows_type = left.kind == Kind::Word && (is_template_argument || !variables.contains(left.text))
        || before.is(">") && left.kind == Kind::Literal;
    if marks == 0 || !follows_type {
        return false;
    }
    if after.is("(") { is_among_members } else { may_end_in_type(&shape.tokens[..index]) }
}

/// `None` for a member of a template's instance.
fn mention(shape: &Shape, index: usize, types: &[(Symbol, Symbol)]) -> Option<Mention> {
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
    let has_one_argument = arguments.as_ref().is_some_and(|it| it.most == 1);
    Some(Mention {
        symbol: symbol(shape.at(index).text),
        qualifier,
        arguments: arguments.map(|it| (it.fewest, it.most)),
        suits_double: has_one_argument && (is_double(&shape.tokens[index + 2..], types) || rounds_float(shape, index)),
        is_friend: shape.before(index, 2).is("friend") && shape.before(index, 1).is_any(&["class", "struct"]),
    })
}

/// Whether all before the first `)` is a sum or product of variables and casts, of which one is a `double`.
fn is_double(mut tokens: &[Token], types: &[(Symbol, Symbol)]) -> bool {
    let mut has_double = false;
    loop {
        let length = match tokens {
            [cast, _, to, close, _, inside @ ..] if cast.is("static_cast") && to.is("double") && close.is(">") => {
                has_double = true;
                count_items(inside).length + 6
            }
            [variable, ..] if variable.kind == Kind::Word => {
                let name = symbol(variable.text);
                let own = types[types.partition_point(|(known, _)| *known < name)..].iter();
                let words: Vec<Symbol> = own.take_while(|(known, _)| *known == name).map(|(_, word)| *word).collect();
                if words.contains(&symbol(b"long")) {
                    return false;
                }
                let [double, constant] = [symbol(b"double"), symbol(b"const")];
                has_double |= words.contains(&double) && words.iter().all(|word| [double, constant].contains(word));
                1
            }
            _ => return false,
        };
        match tokens.get(length) {
            Some(next) if next.is_any(&["+", "-", "*", "/"]) => tokens = &tokens[length + 1..],
            next => return has_double && next.is_some_and(|next| next.is(")")),
        }
    }
}

/// Whether the call at `index` rounds a `float` variable to an integer. Every `float` is exactly a `double`.
fn rounds_float(shape: &Shape, index: usize) -> bool {
    if !shape.at(index).is_any(&["lrint", "llrint", "lround", "llround"]) || !shape.at(index + 3).is(")") {
        return false;
    }
    let variable = shape.at(index + 2).text;
    let last_seen = shape.tokens[..index].iter().rposition(|token| token.text == variable || token.is("}"));
    last_seen.is_some_and(|at| shape.before(at, 1).is("float"))
}

/// For the token before a `::`.
fn is_qualifier(token: Token) -> bool {
    token.kind == Kind::Word
        && !token.is_any(&LEADING_WORDS)
        && !token.is_any(&["class", "typedef", "typename", "using"])
}
