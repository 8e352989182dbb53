//! Evaluates expressions.

use std::borrow::Cow;

use braze_core::{Name, Result, bail, error};

use super::function::keyword_of;
use super::{Function, Interpreter, Slot, index, operators};
use crate::syntax::{
    BinaryOp, Binding, Call, Clause, Comprehension, Expr, ExprKind, Operation, Position, UnaryOp, Variable,
};
use crate::{Args, Dict, List, Tuple, Value, ValueMap};

impl Interpreter<'_> {
    /// Most expressions are a name or a constant, which need no call.
    #[inline]
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
        match self.stored(expr) {
            Some(value) => Ok(value.clone()),
            None => self.compute(expr),
        }
    }

    /// The value of a constant, or of a variable that is bound and that no closure shares.
    #[inline]
    fn stored<'a>(&'a self, expr: &'a Expr) -> Option<&'a Value> {
        self.constant(expr).or_else(|| local(&self.slots, expr))
    }

    /// The value of a literal, or of a global that is bound. Neither can change, so evaluation may go on meanwhile.
    #[inline]
    fn constant<'e>(&self, expr: &'e Expr) -> Option<&'e Value> {
        match &expr.kind {
            ExprKind::Constant(value) => Some(value),
            ExprKind::Variable(Variable { binding: Binding::Global(index), .. }) => {
                self.environment.globals[*index as usize].get()
            }
            _ => None,
        }
    }

    /// The same, or a field of such a struct. It has no effect and no error, and touches no reference count.
    #[inline]
    fn peek<'a>(&'a self, expr: &'a Expr) -> Option<&'a Value> {
        match &expr.kind {
            ExprKind::Dot(object, name) => self.stored(object)?.as_struct()?.get(*name),
            _ => self.stored(expr),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Result<Value> {
        let position = expr.position;
        match &expr.kind {
            ExprKind::Constant(value) => Ok(value.clone()),
            ExprKind::Variable(variable) => self.variable(*variable, position),
            ExprKind::List(items) => self.evaluate_all(items).map(|items| List::new(items).into()),
            ExprKind::Tuple(items) => self.evaluate_all(items).map(|items| Tuple::new(items).into()),
            ExprKind::Dict(entries) => self.dict(entries),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Unary(op, operand) => self.unary(*op, operand, position),
            ExprKind::Chain(first, operations) => self.chain(first, operations),
            ExprKind::Conditional(parts) => {
                let chosen = if self.condition(&parts[0])? { &parts[1] } else { &parts[2] };
                self.evaluate(chosen)
            }
            ExprKind::Dot(object, name) => self.dot(object, *name, position),
            ExprKind::Index(container, key) => self.index(container, key, position),
            ExprKind::Slice(parts) => self.slice(parts, position),
            ExprKind::Call(call) => self.call(call, position),
            ExprKind::Function(definition) => Function::define(self, definition).map(Value::Function),
        }
    }

    /// Borrows constants and globals: other threads use them too, and would contend for their reference counts.
    pub(super) fn operand<'e>(&mut self, expr: &'e Expr) -> Result<Cow<'e, Value>> {
        match self.constant(expr) {
            Some(value) => Ok(Cow::Borrowed(value)),
            None => self.evaluate(expr).map(Cow::Owned),
        }
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Result<bool> {
        if let Some(value) = self.peek(expr) {
            return Ok(value.truth());
        }
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => Ok(!self.condition(operand)?),
            ExprKind::Chain(first, operations) => {
                if let [only] = &**operations
                    && let Some(truth) = self.test_in_place(first, only)
                {
                    return truth;
                }
                Ok(self.chain(first, operations)?.truth())
            }
            _ => Ok(self.compute(expr)?.truth()),
        }
    }

    /// A test such as `library.name == None`, if neither side needs computing.
    #[inline]
    fn test_in_place(&self, left: &Expr, Operation { op, position, operand }: &Operation) -> Option<Result<bool>> {
        if matches!(op, BinaryOp::And | BinaryOp::Or) {
            return None;
        }
        let truth = operators::test(self.thread, *op, self.peek(left)?, self.peek(operand)?)?;
        Some(self.at(*position, truth))
    }

    fn variable(&self, Variable { name, binding }: Variable, position: Position) -> Result<Value> {
        self.get(binding).ok_or_else(|| {
            let scope =
                if matches!(binding, Binding::Local(_)) && self.thread.depth() > 1 { "local" } else { "global" };
            self.locate(position, error!("{scope} variable '{name}' is referenced before assignment."))
        })
    }

    fn evaluate_all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.evaluate(expr)?);
        }
        Ok(values)
    }

    fn dict(&mut self, entries: &[(Expr, Expr)]) -> Result<Value> {
        let mut map = ValueMap::with_capacity(entries.len());
        for (key_expr, value) in entries {
            let (key, value) = (self.key(key_expr)?, self.evaluate(value)?);
            if map.insert(key.clone(), value).is_some() {
                let error = error!("dictionary expression has duplicate key: {key}");
                return Err(self.locate(key_expr.position, error));
            }
        }
        Ok(Dict::new(map).into())
    }

    fn key(&mut self, expr: &Expr) -> Result<Value> {
        let key = self.evaluate(expr)?;
        self.at(expr.position, key.check_hashable()).map(|()| key)
    }

    fn comprehension(&mut self, Comprehension { key, value, clauses }: &Comprehension) -> Result<Value> {
        let Some(key) = key else {
            let mut items = Vec::new();
            self.clauses(clauses, &mut |this| this.evaluate(value).map(|item| items.push(item)))?;
            return Ok(List::new(items).into());
        };
        let mut map = ValueMap::default();
        self.clauses(clauses, &mut |this| {
            map.insert(this.key(key)?, this.evaluate(value)?);
            Ok(())
        })?;
        Ok(Dict::new(map).into())
    }

    fn clauses(&mut self, clauses: &[Clause], emit: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        match clauses.split_first() {
            None => emit(self)?,
            Some((Clause::If(condition), rest)) => {
                if self.condition(condition)? {
                    self.clauses(rest, emit)?;
                }
            }
            Some((Clause::For { target, iterable }, rest)) => {
                let sequence = self.operand(iterable)?;
                for item in self.at(iterable.position, sequence.iterate())? {
                    self.assign(target, item, target.position)?;
                    self.clauses(rest, emit)?;
                }
            }
        }
        Ok(())
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr, position: Position) -> Result<Value> {
        let operand = self.operand(operand)?;
        self.at(position, operators::unary(op, &operand))
    }

    fn chain(&mut self, first: &Expr, operations: &[Operation]) -> Result<Value> {
        let tested = operations.first().and_then(|operation| self.test_in_place(first, operation));
        let (mut left, operations) = match tested {
            Some(truth) => (Value::Bool(truth?), &operations[1..]),
            None => (self.evaluate(first)?, operations),
        };
        for Operation { op, position, operand } in operations {
            left = match op {
                BinaryOp::And | BinaryOp::Or if left.truth() == (*op == BinaryOp::Or) => left,
                BinaryOp::And | BinaryOp::Or => self.evaluate(operand)?,
                _ => match self.peek(operand) {
                    Some(right) => self.at(*position, operators::binary(self.thread, *op, left, right))?,
                    None => {
                        let right = self.compute(operand)?;
                        self.at(*position, operators::binary(self.thread, *op, left, &right))?
                    }
                },
            };
        }
        Ok(left)
    }

    fn dot(&mut self, object: &Expr, name: Name, position: Position) -> Result<Value> {
        if let Some(object) = self.peek(object) {
            return self.at(position, self.thread.require_attr(object, name));
        }
        let object = self.compute(object)?;
        self.at(position, self.thread.require_attr(&object, name))
    }

    fn index(&mut self, container: &Expr, key: &Expr, position: Position) -> Result<Value> {
        if let (Some(container), Some(key)) = (self.peek(container), self.peek(key)) {
            return self.at(position, index::get(self.thread, container, key));
        }
        let (container, key) = (self.operand(container)?, self.operand(key)?);
        self.at(position, index::get(self.thread, &container, &key))
    }

    fn slice(&mut self, parts: &[Expr; 4], position: Position) -> Result<Value> {
        let sequence = self.operand(&parts[0])?;
        let bounds = [self.evaluate(&parts[1])?, self.evaluate(&parts[2])?, self.evaluate(&parts[3])?];
        self.at(position, index::slice(&sequence, &bounds))
    }

    fn call(&mut self, call: &Call, position: Position) -> Result<Value> {
        if let Some(Value::Function(function)) = self.constant(&call.callee)
            && function.takes_in_order(call)
        {
            let mut frame = function.empty_frame();
            for expr in &call.positional {
                frame.push(Slot::Own(self.evaluate(expr)?));
            }
            self.thread.set_position(position);
            let result = function.call_in_order(self.thread, frame);
            return self.at(position, result);
        }
        let (callee, method) = match &call.callee.kind {
            ExprKind::Dot(receiver, name) => (&**receiver, Some(*name)),
            _ => (&call.callee, None),
        };
        // Evaluating arguments cannot rebind a local, so it is safe to borrow one afterwards.
        let evaluated = if local(&self.slots, callee).is_some() { None } else { Some(self.operand(callee)?) };
        let mut args = Args::default();
        self.add_arguments(call, &mut args)?;
        let captured;
        let callee = match evaluated.as_deref().or_else(|| local(&self.slots, callee)) {
            Some(value) => value,
            // A lambda among the arguments has captured the variable, which moved it to the heap.
            None => {
                captured = self.evaluate(callee)?;
                &captured
            }
        };
        self.thread.set_position(position);
        let result = match method {
            Some(name) => self.thread.call_method(callee, name, args),
            None => self.thread.call_with(callee, args),
        };
        self.at(position, result)
    }

    fn add_arguments(&mut self, call: &Call, args: &mut Args) -> Result<()> {
        for expr in &call.positional {
            args.positional.push(self.evaluate(expr)?);
        }
        args.named.reserve_exact(call.named.len());
        for (name, expr) in &call.named {
            args.named.push((*name, self.evaluate(expr)?));
        }
        if let Some(expr) = &call.star {
            let extra = self.evaluate(expr)?;
            self.at(expr.position, spread_positional(args, &extra))?;
        }
        if let Some(expr) = &call.star_star {
            let extra = self.evaluate(expr)?;
            self.at(expr.position, spread_named(args, &extra, &call.callee))?;
        }
        Ok(())
    }
}

/// The value of `expr` if it is a plain local variable, which can be used without copying it.
#[inline]
fn local<'s>(slots: &'s [Slot], expr: &Expr) -> Option<&'s Value> {
    let ExprKind::Variable(Variable { binding: Binding::Local(index), .. }) = expr.kind else { return None };
    if let Slot::Own(value) = &slots[index as usize] { Some(value) } else { None }
}

fn spread_positional(args: &mut Args, extra: &Value) -> Result<()> {
    if extra.try_iterate().is_none() {
        bail!("argument after * must be an iterable, not {}", extra.type_name());
    }
    args.positional.extend(extra.to_vec()?);
    Ok(())
}

fn spread_named(args: &mut Args, extra: &Value, callee: &Expr) -> Result<()> {
    let Value::Dict(extra) = extra else { bail!("argument after ** must be a dict, not {}", extra.type_name()) };
    let (explicit, extra) = (args.named.len(), extra.read());
    args.named.reserve_exact(extra.len());
    for (key, value) in extra.iter() {
        let Value::Str(key) = key else { bail!("keywords must be strings, not {}", key.type_name()) };
        let keyword = keyword_of(key);
        if args.named[..explicit].iter().any(|(name, _)| *name == keyword) {
            let function = match &callee.kind {
                ExprKind::Variable(Variable { name, .. }) | ExprKind::Dot(_, name) => name.as_str(),
                _ => "function",
            };
            bail!("{function}() got multiple values for keyword argument '{keyword}'");
        }
        args.named.push((keyword, value.clone()));
    }
    Ok(())
}
