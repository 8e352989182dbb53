//! Runs statements.

use braze_core::{Error, Name, Result, bail, error};

use super::{Interpreter, index, operators};
use crate::Value;
use crate::syntax::{Expr, ExprKind, Operation, Position, Statement};

/// Where to go on after a statement.
pub(super) enum Flow {
    Next,
    Break,
    Continue,
    Return(Value),
}

impl Interpreter<'_> {
    pub(super) fn block(&mut self, statements: &[Statement]) -> Result<Flow> {
        for statement in statements {
            match self.execute(statement)? {
                Flow::Next => {}
                jump => return Ok(jump),
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
    pub(super) fn execute(&mut self, statement: &Statement) -> Result<Flow> {
        match statement {
            Statement::Expression(expr) => _ = self.evaluate(expr)?,
            Statement::Assign { target, position, value } => {
                let value = self.evaluate(value)?;
                self.assign(target, value, *position)?;
            }
            Statement::Update { target, operation } => self.update(target, operation)?,
            Statement::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.condition(condition)? {
                        return self.block(body);
                    }
                }
                return self.block(otherwise);
            }
            Statement::For { target, iterable, body } => return self.for_loop(target, iterable, body),
            Statement::Return(value) => return self.evaluate(value).map(Flow::Return),
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            // Only the top level has them, and it runs them itself.
            Statement::Load(..) => {}
        }
        Ok(Flow::Next)
    }

    fn for_loop(&mut self, target: &Expr, iterable: &Expr, body: &[Statement]) -> Result<Flow> {
        let sequence = self.operand(iterable)?;
        for item in self.at(iterable.position, sequence.iterate())? {
            self.assign(target, item, target.position)?;
            match self.block(body)? {
                Flow::Next | Flow::Continue => {}
                Flow::Break => break,
                Flow::Return(value) => return Ok(Flow::Return(value)),
            }
        }
        Ok(Flow::Next)
    }

    #[inline]
    pub(super) fn assign(&mut self, target: &Expr, value: Value, position: Position) -> Result<()> {
        let ExprKind::Variable(variable) = &target.kind else { return self.assign_part(target, value, position) };
        self.set(variable.binding, value);
        Ok(())
    }

    fn assign_part(&mut self, target: &Expr, value: Value, position: Position) -> Result<()> {
        match &target.kind {
            ExprKind::Index(container, key) => {
                let (container, key) = (self.operand(container)?, self.evaluate(key)?);
                self.at(position, index::set(&container, key, value))?;
            }
            ExprKind::List(parts) | ExprKind::Tuple(parts) => {
                let items = self.at(position, unpack(&value, parts.len()))?;
                parts.iter().zip(items).try_for_each(|(part, item)| self.assign(part, item, position))?;
            }
            ExprKind::Dot(object, field) => {
                let object = self.evaluate(object)?;
                return Err(self.locate(target.position, immutable_field(&object, *field)));
            }
            // The parser accepts no other target.
            _ => {}
        }
        Ok(())
    }

    fn update(&mut self, target: &Expr, Operation { op, position, operand }: &Operation) -> Result<()> {
        if let ExprKind::Index(container, key) = &target.kind {
            let (container, key) = (self.evaluate(container)?, self.evaluate(key)?);
            let old = self.at(target.position, index::get(self.thread, &container, &key))?;
            let operand = self.operand(operand)?;
            let new = operators::in_place(self.thread, *op, old, &operand);
            return self.at(*position, new.and_then(|new| index::set(&container, key, new)));
        }
        let (old, operand) = (self.evaluate(target)?, self.operand(operand)?);
        let new = self.at(*position, operators::in_place(self.thread, *op, old, &operand))?;
        self.assign(target, new, *position)
    }
}

fn unpack(value: &Value, wanted: usize) -> Result<smallvec::SmallVec<[Value; 4]>> {
    let Some(items) = value.try_iterate() else {
        bail!("got '{}' in sequence assignment (want {wanted}-element sequence)", value.type_name());
    };
    if items.len() != wanted {
        let amount = if items.len() < wanted { "few" } else { "many" };
        bail!("too {amount} values to unpack (got {}, want {wanted})", items.len());
    }
    Ok(items.collect())
}

fn immutable_field(object: &Value, field: Name) -> Error {
    match object {
        Value::Struct(_) => error!("{} value does not support field assignment", object.type_name()),
        _ => error!("cannot set .{field} field of {} value", object.type_name()),
    }
}
