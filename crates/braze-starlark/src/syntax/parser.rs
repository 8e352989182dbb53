//! Parses statements. Expressions are in [`super::expression`].

use std::sync::Arc;

use braze_core::{Error, Name, Result, name};
use rustc_hash::FxHashMap;

use super::lexer::Lexer;
use super::token::Token;
use super::{BinaryOp, Binding, Code, Definition, Expr, ExprKind, Operation, Position, Statement, Variable};
use crate::value::with_stack;
use crate::{FileKind, Load, Value};

/// How deep blocks and expressions may nest, which bounds the stack that one function needs.
const MAX_NESTING: usize = 200;

pub struct Parser<'a> {
    path: Name,
    pub(super) kind: FileKind,
    lexer: Lexer<'a>,
    pub(super) token: Token<'a>,
    pub(super) position: Position,
    /// Spares the shared table of names, and its locks, the repeats within a file.
    names: FxHashMap<&'a str, Name>,
    loads: Vec<Load>,
    pub(super) nesting: usize,
    in_function: bool,
    in_loop: bool,
}

impl<'a> Parser<'a> {
    pub fn new(path: Name, source: &'a str, kind: FileKind) -> Result<Self> {
        let mut lexer = Lexer::new(path, source);
        let (token, position) = lexer.next()?;
        let (names, loads) = Default::default();
        Ok(Parser { path, kind, lexer, token, position, names, loads, nesting: 0, in_function: false, in_loop: false })
    }

    pub fn file(mut self) -> Result<(Code, Vec<Load>)> {
        let mut code = Code { name: name!("<toplevel>"), ..Code::default() };
        code.set_body(self.statements_until(Token::End)?);
        Ok((code, self.loads))
    }

    pub(super) fn advance(&mut self) -> Result<()> {
        (self.token, self.position) = self.lexer.next()?;
        Ok(())
    }

    pub(super) fn eat(&mut self, token: Token) -> Result<bool> {
        if self.token != token {
            return Ok(false);
        }
        self.advance().map(|()| true)
    }

    pub(super) fn expect(&mut self, token: Token) -> Result<()> {
        if self.token != token {
            return Err(self.expected(&token.describe()));
        }
        self.advance()
    }

    pub(super) fn error_at(&self, position: Position, message: impl Into<String>) -> Error {
        Error::new(message).at(position.in_file(self.path))
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Error {
        self.error_at(self.position, message)
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        match self.token {
            Token::Indent => self.error("indentation error"),
            _ => self.error(format!("syntax error at '{}': expected {what}", self.token.describe())),
        }
    }

    pub(super) fn deepen(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            let error = self.error(format!("code is nested more than {MAX_NESTING} levels deep"));
            return Err(error.with_hint("give the inner parts names of their own"));
        }
        Ok(())
    }

    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.nesting;
        self.deepen()?;
        let parsed = with_stack(|| parse(self));
        self.nesting = outer;
        parsed
    }

    pub(super) fn identifier(&mut self) -> Result<Name> {
        let Token::Identifier(word) = self.token else { return Err(self.expected("identifier")) };
        self.advance()?;
        Ok(*self.names.entry(word).or_insert_with(|| name(word)))
    }

    pub(super) fn variable(&mut self) -> Result<Expr> {
        let position = self.position;
        Ok(variable(self.identifier()?, position))
    }

    fn statements_until(&mut self, end: Token) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        while !self.eat(end.clone())? {
            match self.token {
                Token::Def => statements.push(self.def()?),
                Token::If => statements.push(self.if_statement()?),
                Token::For => statements.push(self.for_statement()?),
                _ => self.simple_statements(&mut statements)?,
            }
        }
        Ok(statements)
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        self.expect(Token::Mark(':'))?;
        if !self.eat(Token::Newline)? {
            let mut statements = Vec::new();
            self.simple_statements(&mut statements)?;
            return Ok(statements);
        }
        if !self.eat(Token::Indent)? {
            return Err(self.error("expected an indented block"));
        }
        self.nested(|parser| parser.statements_until(Token::Outdent))
    }

    fn files(&self) -> &'static str {
        match self.kind {
            FileKind::Build => "BUILD files",
            FileKind::Bzl => ".bzl files",
            FileKind::Workspace => "WORKSPACE files",
            FileKind::Module => "MODULE.bazel files",
        }
    }

    pub(super) fn check_may_define_function(&self) -> Result<()> {
        if self.kind == FileKind::Bzl {
            return Ok(());
        }
        let error = self.error(format!("functions may not be defined in {}", self.files()));
        Err(error.with_hint("move the function to a .bzl file"))
    }

    fn check_in_function(&self, statement: &str, instead: &str) -> Result<()> {
        if self.in_function {
            return Ok(());
        }
        let place = if self.kind == FileKind::Bzl { "at the top level" } else { &format!("in {}", self.files()) };
        let error = self.error(format!("{statement} statements are not allowed {place}"));
        Err(error.with_hint(format!("move it into a function of a .bzl file, or use {instead}")))
    }

    fn def(&mut self) -> Result<Statement> {
        self.check_may_define_function()?;
        self.advance()?;
        let position = self.position;
        let mut code = Code { name: self.identifier()?, position, ..Code::default() };
        self.expect(Token::Mark('('))?;
        let defaults = self.parameters(&mut code, ')')?;
        self.expect(Token::Mark(')'))?;
        let outer = (self.in_function, self.in_loop);
        (self.in_function, self.in_loop) = (true, false);
        code.set_body(self.block()?);
        (self.in_function, self.in_loop) = outer;
        Ok(Statement::Assign { target: variable(code.name, position), position, value: function(code, defaults) })
    }

    /// Fills in the parameters of `code`, and returns their defaults.
    pub(super) fn parameters(&mut self, code: &mut Code, end: char) -> Result<Vec<Option<Expr>>> {
        let mut defaults: Vec<Option<Expr>> = Vec::new();
        let mut keyword_only = false;
        while self.token != Token::Mark(end) {
            let position = self.position;
            if let Some(kwargs) = code.kwargs {
                return Err(self.error(format!("no parameter may follow **{kwargs}")));
            } else if self.eat(Token::StarStar)? {
                code.kwargs = Some(self.new_parameter(code)?);
            } else if self.eat(Token::Operator(BinaryOp::Multiply))? {
                if std::mem::replace(&mut keyword_only, true) {
                    return Err(self.error_at(position, "multiple * parameters not allowed"));
                }
                code.varargs =
                    matches!(self.token, Token::Identifier(_)).then(|| self.new_parameter(code)).transpose()?;
            } else {
                let name = self.new_parameter(code)?;
                let default = self.eat(Token::Mark('='))?.then(|| self.test()).transpose()?;
                if default.is_none() && !keyword_only && defaults.last().is_some_and(Option::is_some) {
                    let message = format!("required positional parameter {name} may not follow an optional parameter");
                    return Err(self.error_at(position, message));
                }
                code.parameters.push(name);
                code.positional_count += usize::from(!keyword_only);
                defaults.push(default);
            }
            if !self.eat(Token::Mark(','))? {
                break;
            }
        }
        Ok(defaults)
    }

    fn new_parameter(&mut self, code: &Code) -> Result<Name> {
        let (position, name) = (self.position, self.identifier()?);
        if code.parameters.contains(&name) || code.varargs == Some(name) {
            return Err(self.error_at(position, format!("duplicate parameter: {name}")));
        }
        Ok(name)
    }

    fn if_statement(&mut self) -> Result<Statement> {
        self.check_in_function("if", "an expression such as 'a if condition else b'")?;
        self.advance()?;
        let mut branches = vec![(self.test()?, self.block()?)];
        while self.eat(Token::Elif)? {
            branches.push((self.test()?, self.block()?));
        }
        let otherwise = if self.eat(Token::Else)? { self.block()? } else { Vec::new() };
        Ok(Statement::If { branches, otherwise })
    }

    fn for_statement(&mut self) -> Result<Statement> {
        self.check_in_function("for", "a list comprehension")?;
        self.advance()?;
        let target = self.loop_target()?;
        let iterable = self.expression()?;
        let outer = std::mem::replace(&mut self.in_loop, true);
        let body = self.block()?;
        self.in_loop = outer;
        Ok(Statement::For { target, iterable, body })
    }

    fn simple_statements(&mut self, statements: &mut Vec<Statement>) -> Result<()> {
        loop {
            if !self.eat(Token::Pass)? {
                statements.push(self.simple_statement()?);
            }
            if !self.eat(Token::Mark(';'))? || self.token == Token::Newline {
                return self.expect(Token::Newline);
            }
        }
    }

    fn simple_statement(&mut self) -> Result<Statement> {
        let statement = match self.token {
            Token::Return if !self.in_function => {
                return Err(self.error("return statements must be inside a function"));
            }
            Token::Break | Token::Continue if !self.in_loop => {
                return Err(self.error(format!("{} statement must be inside a for loop", self.token.describe())));
            }
            Token::Return => {
                self.advance()?;
                let bare = matches!(self.token, Token::Newline | Token::Mark(';'));
                Statement::Return(if bare { self.none() } else { self.expression()? })
            }
            Token::Break => self.advance().map(|()| Statement::Break)?,
            Token::Continue => self.advance().map(|()| Statement::Continue)?,
            Token::Load => self.load()?,
            _ => self.assignment_or_expression()?,
        };
        Ok(statement)
    }

    fn assignment_or_expression(&mut self) -> Result<Statement> {
        let target = self.expression()?;
        let position = self.position;
        if self.eat(Token::Mark('='))? {
            self.check_target(&target)?;
            return Ok(Statement::Assign { target, position, value: self.expression()? });
        }
        let Token::Update(op) = self.token else { return Ok(Statement::Expression(target)) };
        if matches!(target.kind, ExprKind::List(_) | ExprKind::Tuple(_)) {
            return Err(self.error("cannot perform augmented assignment on a list or tuple expression"));
        }
        self.check_target(&target)?;
        self.advance()?;
        Ok(Statement::Update { target, operation: Operation { op, position, operand: self.expression()? } })
    }

    pub(super) fn check_target(&self, target: &Expr) -> Result<()> {
        match &target.kind {
            ExprKind::Variable(_) | ExprKind::Index(..) | ExprKind::Dot(..) => Ok(()),
            ExprKind::List(parts) | ExprKind::Tuple(parts) => parts.iter().try_for_each(|part| self.check_target(part)),
            _ => Err(self.error_at(target.position, "cannot assign to this expression")),
        }
    }

    fn load(&mut self) -> Result<Statement> {
        if self.in_function {
            return Err(self.error("load statement not at top level"));
        }
        if self.kind == FileKind::Module {
            return Err(self.error(format!("load statements may not be used in {}", self.files())));
        }
        self.advance()?;
        self.expect(Token::Mark('('))?;
        let location = self.position.in_file(self.path);
        let load = Load { module: self.string()?, location, index: self.loads.len() };
        let mut symbols = Vec::new();
        while self.eat(Token::Mark(','))? && self.token != Token::Mark(')') {
            symbols.push(self.loaded_symbol()?);
        }
        if symbols.is_empty() {
            return Err(self.error("expected at least one symbol to load"));
        }
        self.expect(Token::Mark(')'))?;
        self.loads.push(load);
        Ok(Statement::Load(load, symbols))
    }

    fn loaded_symbol(&mut self) -> Result<(Expr, Name)> {
        let position = self.position;
        let alias = matches!(self.token, Token::Identifier(_)).then(|| self.identifier()).transpose()?;
        if alias.is_some() {
            self.expect(Token::Mark('='))?;
        }
        let original = self.string()?;
        if original.starts_with('_') {
            return Err(self.error_at(position, format!("symbol '{original}' is private and cannot be imported")));
        }
        Ok((variable(alias.unwrap_or(original), position), original))
    }

    fn string(&mut self) -> Result<Name> {
        let Token::Literal(Value::Str(text)) = &self.token else { return Err(self.expected("string literal")) };
        let text = name(text);
        self.advance().map(|()| text)
    }

    pub(super) fn none(&self) -> Expr {
        Expr { position: self.position, kind: ExprKind::Constant(Value::None) }
    }
}

fn variable(name: Name, position: Position) -> Expr {
    Expr { position, kind: ExprKind::Variable(Variable { name, binding: Binding::Local(0) }) }
}

pub(super) fn function(code: Code, defaults: Vec<Option<Expr>>) -> Expr {
    Expr { position: code.position, kind: ExprKind::Function(Box::new(Definition { code: Arc::new(code), defaults })) }
}
