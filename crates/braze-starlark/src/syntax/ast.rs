//! The syntax tree, which is also what the evaluator runs.

use std::sync::Arc;

use braze_core::{Location, Name};

use crate::{ArcStr, Load, Value};

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub fn in_file(self, file: Name) -> Location {
        Location { file, line: self.line, column: self.column }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    In,
    NotIn,
    BitOr,
    BitXor,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "or",
            Self::And => "and",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::In => "in",
            Self::NotIn => "not in",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::BitAnd => "&",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
        }
    }
}

#[derive(Clone, Copy)]
pub enum UnaryOp {
    Not,
    Minus,
    Plus,
    Invert,
}

/// Where a variable's value is kept.
#[derive(Clone, Copy)]
pub enum Binding {
    /// In the running function's frame. So is every variable of a file that cannot define functions.
    Local(u32),
    /// In the table of a .bzl file.
    Global(u32),
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub name: Name,
    /// Meaningless until the resolver has run.
    pub binding: Binding,
}

/// A name that the top level of a file binds, or that nothing in the file binds.
pub struct GlobalName {
    pub variable: Variable,
    pub origin: Origin,
    /// Of its definition, or of its first use if it is predeclared.
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Predeclared,
    Loaded,
    Assigned,
}

pub struct Expr {
    /// Of the token that an error should point at: the operator, the bracket or the dot.
    pub position: Position,
    pub kind: ExprKind,
}

pub enum ExprKind {
    Constant(Value),
    Variable(Variable),
    List(Box<[Expr]>),
    Tuple(Box<[Expr]>),
    Dict(Box<[(Expr, Expr)]>),
    Comprehension(Box<Comprehension>),
    Unary(UnaryOp, Box<Expr>),
    /// Operators applied from left to right. A sum of a thousand terms is thus no deeper than one of two.
    Chain(Box<Expr>, Box<[Operation]>),
    /// The condition, and the values for true and for false.
    Conditional(Box<[Expr; 3]>),
    Dot(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// The sequence, start, stop and step. What is left out is `None`.
    Slice(Box<[Expr; 4]>),
    Call(Box<Call>),
    Function(Box<Definition>),
}

pub struct Operation {
    pub op: BinaryOp,
    pub position: Position,
    pub operand: Expr,
}

pub struct Comprehension {
    /// Present in a dict comprehension.
    pub key: Option<Expr>,
    pub value: Expr,
    pub clauses: Vec<Clause>,
}

pub enum Clause {
    For { target: Expr, iterable: Expr },
    If(Expr),
}

pub struct Call {
    pub callee: Expr,
    pub positional: Vec<Expr>,
    pub named: Vec<(Name, Expr)>,
    pub star: Option<Expr>,
    pub star_star: Option<Expr>,
}

/// A `def` or `lambda`.
pub struct Definition {
    pub code: Arc<Code>,
    /// One for each of the code's parameters.
    pub defaults: Vec<Option<Expr>>,
}

/// The body of a function or file. Its frame starts with the parameters, then `*args`, then `**kwargs`.
#[derive(Default)]
pub struct Code {
    pub name: Name,
    pub position: Position,
    pub parameters: Vec<Name>,
    /// How many of the parameters can be given by position.
    pub positional_count: usize,
    pub varargs: Option<Name>,
    pub kwargs: Option<Name>,
    pub docstring: ArcStr,
    pub body: Vec<Statement>,
    pub slot_count: usize,
    pub captures: Vec<Capture>,
}

impl Code {
    /// Takes the docstring out of `body`, so that no call runs it.
    pub fn set_body(&mut self, mut body: Vec<Statement>) {
        if let Some(Statement::Expression(Expr { kind: ExprKind::Constant(Value::Str(text)), .. })) = body.first() {
            self.docstring = text.clone();
        }
        body.retain(|statement| !matches!(statement, Statement::Expression(Expr { kind: ExprKind::Constant(_), .. })));
        self.body = body;
    }
}

/// A variable of the enclosing function that this one uses.
pub struct Capture {
    pub outer_slot: u32,
    pub slot: u32,
}

pub enum Statement {
    Expression(Expr),
    /// Also a `def`.
    Assign {
        target: Expr,
        position: Position,
        value: Expr,
    },
    Update {
        target: Expr,
        operation: Operation,
    },
    If {
        branches: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    For {
        target: Expr,
        iterable: Expr,
        body: Vec<Statement>,
    },
    Return(Expr),
    Break,
    Continue,
    /// Each variable comes with the name that it has in the loaded file.
    Load(Load, Vec<(Expr, Name)>),
}
