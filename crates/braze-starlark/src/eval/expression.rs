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
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Value> {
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
        let borrowed = match &expr.kind {
            ExprKind::Constant(value) => Some(value),
            ExprKind::Variable(Variable { binding: Binding::Global(index), .. }) => {
                self.environment.globals[*index as usize].get()
            }
            _ => None,
        };
        borrowed.map_or_else(|| self.evaluate(expr).map(Cow::Owned), |value| Ok(Cow::Borrowed(value)))
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Result<bool> {
        match local(&self.slots, expr) {
            Some(value) => Ok(value.truth()),
            None => Ok(self.operand(expr)?.truth()),
        }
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
        let mut left = self.evaluate(first)?;
        for Operation { op, position, operand } in operations {
            left = match op {
                BinaryOp::And | BinaryOp::Or if left.truth() == (*op == BinaryOp::Or) => left,
                BinaryOp::And | BinaryOp::Or => self.evaluate(operand)?,
                _ => match local(&self.slots, operand) {
                    Some(right) => self.at(*position, operators::binary(self.thread, *op, left, right))?,
                    None => {
                        let right = self.operand(operand)?;
                        self.at(*position, operators::binary(self.thread, *op, left, &right))?
                    }
                },
            };
        }
        Ok(left)
    }

    fn dot(&mut self, object: &Expr, name: Name, position: Position) -> Result<Value> {
        if let Some(object) = local(&self.slots, object) {
            return self.at(position, self.thread.require_attr(object, name));
        }
        let object = self.operand(object)?;
        self.at(position, self.thread.require_attr(&object, name))
    }

    fn index(&mut self, container: &Expr, key: &Expr, position: Position) -> Result<Value> {
        let (container, key) = (self.operand(container)?, self.operand(key)?);
        self.at(position, index::get(self.thread, &container, &key))
    }

    fn slice(&mut self, parts: &[Expr; 4], position: Position) -> Result<Value> {
        let sequence = self.operand(&parts[0])?;
        let bounds = [self.evaluate(&parts[1])?, self.evaluate(&parts[2])?, self.evaluate(&parts[3])?];
        self.at(position, index::slice(&sequence, &bounds))
    }

    fn call(&mut self, call: &Call, position: Position) -> Result<Value> {
        let (callee, method) = match &call.callee.kind {
            ExprKind::Dot(receiver, name) => (&**receiver, Some(*name)),
            _ => (&call.callee, None),
        };
        // Evaluating arguments cannot rebind a local, so it is safe to borrow one afterwards.
        let evaluated = if local(&self.slots, callee).is_some() { None } else { Some(self.operand(callee)?) };
        let args = self.arguments(call)?;
        let callee = evaluated.as_deref().or_else(|| local(&self.slots, callee)).unwrap_or(&Value::None);
        self.thread.set_position(position);
        let result = match method {
            Some(name) => self.thread.call_method(callee, name, args),
            None => self.thread.call_with(callee, args),
        };
        self.at(position, result)
    }

    fn arguments(&mut self, call: &Call) -> Result<Args> {
        let mut args = Args::default();
        for expr in &call.positional {
            args.positional.push(self.evaluate(expr)?);
        }
        args.named.reserve_exact(call.named.len());
        for (name, expr) in &call.named {
            args.named.push((*name, self.evaluate(expr)?));
        }
        if let Some(expr) = &call.star {
            let extra = self.evaluate(expr)?;
            self.at(expr.position, spread_positional(&mut args, &extra))?;
        }
        if let Some(expr) = &call.star_star {
            let extra = self.evaluate(expr)?;
            self.at(expr.position, spread_named(&mut args, &extra, &call.callee))?;
        }
        Ok(args)
    }
}

/// The value of `expr` if it is a plain local variable, which can be used without copying it.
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
