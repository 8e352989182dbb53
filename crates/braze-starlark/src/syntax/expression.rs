//! Parses expressions.

use braze_core::{Result, name};

use super::parser::{Parser, function};
use super::token::Token;
use super::{BinaryOp, Call, Clause, Code, Comprehension, Expr, ExprKind, Operation, Statement, UnaryOp};
use crate::{ArcStr, FileKind, Value};

const NOT: u8 = 3;
const COMPARISON: u8 = 4;

fn precedence(op: BinaryOp) -> u8 {
    use BinaryOp::*;
    match op {
        Or => 1,
        And => 2,
        Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | In | NotIn => COMPARISON,
        BitOr => 5,
        BitXor => 6,
        BitAnd => 7,
        ShiftLeft | ShiftRight => 8,
        Add | Subtract => 9,
        Multiply | Divide | FloorDivide | Remainder => 10,
    }
}

impl Parser<'_> {
    /// An expression, which may be a tuple without parentheses.
    pub(super) fn expression(&mut self) -> Result<Expr> {
        self.maybe_tuple(Self::test)
    }

    /// What follows `for`, with the `in`.
    pub(super) fn loop_target(&mut self) -> Result<Expr> {
        let target = self.maybe_tuple(Self::postfix)?;
        self.check_target(&target)?;
        self.expect(Token::Operator(BinaryOp::In))?;
        Ok(target)
    }

    fn maybe_tuple(&mut self, element: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let first = element(self)?;
        if self.token != Token::Mark(',') {
            return Ok(first);
        }
        let (position, mut items) = (first.position, vec![first]);
        while self.eat(Token::Mark(','))? && !self.ends_tuple() {
            items.push(element(self)?);
        }
        Ok(Expr { position, kind: ExprKind::Tuple(items.into()) })
    }

    fn ends_tuple(&self) -> bool {
        matches!(self.token, Token::Mark(')' | ']' | ':' | '=' | ';') | Token::Newline | Token::Operator(BinaryOp::In))
    }

    /// An expression that is no bare tuple.
    pub(super) fn test(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            if parser.token == Token::Lambda {
                return parser.lambda();
            }
            let value = parser.binary(0)?;
            let position = parser.position;
            if !parser.eat(Token::If)? {
                return Ok(value);
            }
            let condition = parser.binary(0)?;
            if !parser.eat(Token::Else)? {
                return Err(parser.error("missing else clause in conditional expression or semicolon before if"));
            }
            Ok(Expr { position, kind: ExprKind::Conditional(Box::new([condition, value, parser.test()?])) })
        })
    }

    fn lambda(&mut self) -> Result<Expr> {
        self.check_may_define_function()?;
        let mut code = Code { name: name!("lambda"), position: self.position, ..Code::default() };
        self.advance()?;
        let defaults = self.parameters(&mut code, ':')?;
        self.expect(Token::Mark(':'))?;
        code.body.push(Statement::Return(self.test()?));
        Ok(function(code, defaults))
    }

    fn binary_operator(&self) -> Option<BinaryOp> {
        match self.token {
            Token::Operator(op) => Some(op),
            Token::Not => Some(BinaryOp::NotIn),
            _ => None,
        }
    }

    /// Operands joined by operators of at least the precedence `lowest`.
    fn binary(&mut self, lowest: u8) -> Result<Expr> {
        let first = match self.token {
            Token::Not if lowest <= NOT => self.prefix(UnaryOp::Not, |parser| parser.binary(NOT))?,
            _ => self.unary()?,
        };
        let mut operations: Vec<Operation> = Vec::new();
        while let Some(op) = self.binary_operator().filter(|op| precedence(*op) >= lowest) {
            let (position, level) = (self.position, precedence(op));
            if let Some(last) = operations.last().filter(|last| level == COMPARISON && precedence(last.op) == level) {
                let (last, op) = (last.op.symbol(), op.symbol());
                return Err(
                    self.error(format!("Operator '{last}' is not associative with operator '{op}'. Use parens."))
                );
            }
            self.advance()?;
            if op == BinaryOp::NotIn {
                self.expect(Token::Operator(BinaryOp::In))?;
            }
            operations.push(Operation { op, position, operand: self.nested(|parser| parser.binary(level + 1))? });
        }
        if operations.is_empty() {
            return Ok(first);
        }
        Ok(Expr { position: first.position, kind: ExprKind::Chain(Box::new(first), operations.into()) })
    }

    fn unary(&mut self) -> Result<Expr> {
        match self.token {
            Token::Operator(BinaryOp::Subtract) => self.prefix(UnaryOp::Minus, Self::unary),
            Token::Operator(BinaryOp::Add) => self.prefix(UnaryOp::Plus, Self::unary),
            Token::Mark('~') => self.prefix(UnaryOp::Invert, Self::unary),
            _ => self.postfix(),
        }
    }

    fn prefix(&mut self, op: UnaryOp, operand: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let position = self.position;
        self.advance()?;
        Ok(Expr { position, kind: ExprKind::Unary(op, Box::new(self.nested(operand)?)) })
    }

    fn postfix(&mut self) -> Result<Expr> {
        let outer = self.nesting;
        let mut expr = self.primary()?;
        while let Token::Mark(mark @ ('.' | '(' | '[')) = self.token {
            let position = self.position;
            self.deepen()?;
            self.advance()?;
            let kind = match mark {
                '.' => ExprKind::Dot(Box::new(expr), self.identifier()?),
                '(' => ExprKind::Call(Box::new(self.call(expr)?)),
                _ => self.subscript(expr)?,
            };
            expr = Expr { position, kind };
        }
        self.nesting = outer;
        Ok(expr)
    }

    fn call(&mut self, callee: Expr) -> Result<Call> {
        let mut call = Call { callee, positional: Vec::new(), named: Vec::new(), star: None, star_star: None };
        while self.token != Token::Mark(')') {
            let position = self.position;
            if let Some(problem) = self.argument(&mut call)? {
                return Err(self.error_at(position, problem));
            }
            if self.token != Token::Mark(')') {
                self.expect(Token::Mark(','))?;
            }
        }
        self.advance().map(|()| call)
    }

    /// Adds an argument to `call`, and says what is wrong if it may not stand where it does.
    fn argument(&mut self, call: &mut Call) -> Result<Option<String>> {
        if call.star_star.is_some() {
            return Ok(Some("no argument may follow **kwargs".to_owned()));
        }
        if self.eat(Token::StarStar)? {
            call.star_star = Some(self.test()?);
            return Ok(None);
        }
        if self.eat(Token::Operator(BinaryOp::Multiply))? {
            return Ok(call.star.replace(self.test()?).map(|_| "multiple *args not allowed".to_owned()));
        }
        let argument = self.test()?;
        if let ExprKind::Variable(keyword) = argument.kind
            && self.eat(Token::Mark('='))?
        {
            let repeated = call.named.iter().any(|(name, _)| *name == keyword.name);
            call.named.push((keyword.name, self.test()?));
            return Ok(repeated.then(|| format!("duplicate keyword argument: {}", keyword.name)));
        }
        call.positional.push(argument);
        let follows = call.star.as_ref().map(|_| "*args").or(call.named.first().map(|_| "keyword argument"));
        Ok(follows.map(|earlier| format!("positional argument may not follow {earlier}")))
    }

    fn subscript(&mut self, sequence: Expr) -> Result<ExprKind> {
        let start = if self.token == Token::Mark(':') { self.none() } else { self.expression()? };
        if self.eat(Token::Mark(']'))? {
            return Ok(ExprKind::Index(Box::new(sequence), Box::new(start)));
        }
        let slice = Box::new([sequence, start, self.slice_bound()?, self.slice_bound()?]);
        self.expect(Token::Mark(']'))?;
        Ok(ExprKind::Slice(slice))
    }

    fn slice_bound(&mut self) -> Result<Expr> {
        let present = self.eat(Token::Mark(':'))? && !matches!(self.token, Token::Mark(':' | ']'));
        if present { self.test() } else { Ok(self.none()) }
    }

    fn primary(&mut self) -> Result<Expr> {
        let position = self.position;
        let kind = match self.token {
            Token::Identifier(_) => return self.variable(),
            Token::Literal(ref mut value) => {
                let value = std::mem::take(value);
                self.literal(value)?
            }
            Token::Mark('(') => return self.parenthesized(),
            Token::Mark('[') => self.list()?,
            Token::Mark('{') => self.dict()?,
            _ => return Err(self.expected("expression")),
        };
        Ok(Expr { position, kind })
    }

    fn literal(&mut self, value: Value) -> Result<ExprKind> {
        self.advance()?;
        if let Value::Str(text) = &value {
            if matches!(self.token, Token::Literal(Value::Str(_))) {
                let error = self.error("Implicit string concatenation is forbidden, use the + operator");
                return Err(error.with_hint("in a list, a comma is probably missing before this string"));
            }
            // Many threads copy the literals of a .bzl file. A leaked string has no count for them to fight over.
            if self.kind == FileKind::Bzl && self.token != Token::Newline {
                ArcStr::leak(text);
            }
        }
        Ok(ExprKind::Constant(value))
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        let empty = Expr { position: self.position, kind: ExprKind::Tuple(Box::default()) };
        self.advance()?;
        let inner = if self.token == Token::Mark(')') { empty } else { self.expression()? };
        self.expect(Token::Mark(')')).map(|()| inner)
    }

    fn list(&mut self) -> Result<ExprKind> {
        self.advance()?;
        let mut items = Vec::new();
        while !self.eat(Token::Mark(']'))? {
            let item = self.test()?;
            if items.is_empty() && self.token == Token::For {
                return self.comprehension(None, item, ']');
            }
            items.push(item);
            self.separator(']')?;
        }
        Ok(ExprKind::List(items.into()))
    }

    fn dict(&mut self) -> Result<ExprKind> {
        self.advance()?;
        let mut entries = Vec::new();
        while !self.eat(Token::Mark('}'))? {
            let key = self.test()?;
            self.expect(Token::Mark(':'))?;
            let value = self.test()?;
            if entries.is_empty() && self.token == Token::For {
                return self.comprehension(Some(key), value, '}');
            }
            entries.push((key, value));
            self.separator('}')?;
        }
        Ok(ExprKind::Dict(entries.into()))
    }

    fn separator(&mut self, end: char) -> Result<()> {
        if self.eat(Token::Mark(','))? || self.token == Token::Mark(end) {
            return Ok(());
        }
        Err(self.expected(&format!("',' or '{end}'")))
    }

    fn comprehension(&mut self, key: Option<Expr>, value: Expr, end: char) -> Result<ExprKind> {
        let mut clauses = Vec::new();
        while !self.eat(Token::Mark(end))? {
            self.deepen()?;
            clauses.push(if self.eat(Token::For)? {
                Clause::For { target: self.loop_target()?, iterable: self.binary(0)? }
            } else if self.eat(Token::If)? {
                Clause::If(self.binary(0)?)
            } else {
                return Err(self.expected(&format!("'{end}', 'for' or 'if'")));
            });
        }
        Ok(ExprKind::Comprehension(Box::new(Comprehension { key, value, clauses })))
    }
}
