//! Runs the syntax tree.

mod attributes;
mod expression;
mod function;
mod index;
mod number;
mod operators;
mod statement;

use std::sync::{Arc, OnceLock};

use braze_core::{Error, Frame, Name, NameMap, Result, error};
use parking_lot::RwLock;

pub(crate) use self::function::keyword_text;
pub use self::function::{Function, Parameter, Role};
pub(crate) use self::index::{clamp_index, sequence_index};
pub(crate) use self::number::to_float;
pub(crate) use self::operators::unary;
use crate::syntax::{Binding, Expr, ExprKind, GlobalName, Origin, Position, Statement, Variable, with_code_stack};
use crate::value::did_you_mean;
use crate::{FileInfo, FileKind, Globals, Load, Module, Program, Thread, Value, library};

/// What all code of one evaluated file shares.
#[derive(Clone, Copy)]
struct Environment {
    file: &'static FileInfo,
    /// Each is set once, so reading needs no lock. They and the file's functions refer to each other, and live forever.
    globals: &'static [OnceLock<Value>],
}

/// A variable that a closure has captured.
type Shared = Arc<RwLock<Option<Value>>>;

#[derive(Clone, Default)]
enum Slot {
    #[default]
    Unbound,
    Own(Value),
    Shared(Shared),
}

/// One running function, or the top level of a file.
struct Interpreter<'t> {
    thread: &'t mut Thread,
    function: Name,
    environment: Environment,
    slots: Vec<Slot>,
}

impl Interpreter<'_> {
    /// Gives an error of the operation at `position` its place, and this function's line in the traceback.
    #[inline]
    fn at<T>(&self, position: Position, result: Result<T>) -> Result<T> {
        result.map_err(|error| self.locate(position, error))
    }

    #[cold]
    fn locate(&self, position: Position, error: Error) -> Error {
        let location = position.in_file(self.environment.file.path);
        error.at(location).with_frame(Frame { function: self.function, location })
    }

    fn get(&self, binding: Binding) -> Option<Value> {
        match binding {
            Binding::Global(index) => self.environment.globals[index as usize].get().cloned(),
            Binding::Local(index) => match &self.slots[index as usize] {
                Slot::Own(value) => Some(value.clone()),
                Slot::Shared(shared) => shared.read().clone(),
                Slot::Unbound => None,
            },
        }
    }

    #[inline]
    fn set(&mut self, binding: Binding, value: Value) {
        match binding {
            // The resolver has made sure that this is the only assignment.
            Binding::Global(index) => _ = self.environment.globals[index as usize].set(value),
            Binding::Local(index) => match &mut self.slots[index as usize] {
                Slot::Shared(shared) => *shared.write() = Some(value),
                slot => *slot = Slot::Own(value),
            },
        }
    }

    /// Binds the names that the file uses without defining them.
    fn predeclare(&mut self, program: &Program, globals: &Globals) -> Result<()> {
        let universe = library::universe(self.thread.dialect());
        for GlobalName { variable, origin, position } in &program.globals {
            // Outside .bzl files a name means the predeclared value until it is bound anew.
            if *origin != Origin::Predeclared && program.kind == FileKind::Bzl {
                continue;
            }
            match globals.get(variable.name).or_else(|| universe.get(variable.name)) {
                Some(value) => self.set(variable.binding, value.clone()),
                None if *origin == Origin::Predeclared => {
                    let defined = program.globals.iter().filter(|other| other.origin != Origin::Predeclared);
                    let known = globals.iter().chain(universe.iter()).map(|(name, _)| name);
                    let known = known.chain(defined.map(|other| other.variable.name)).map(|name| name.as_str());
                    let error =
                        error!("name '{}' is not defined{}", variable.name, did_you_mean(&variable.name, known));
                    return Err(error.at(position.in_file(program.path)));
                }
                None => {}
            }
        }
        Ok(())
    }

    fn run_top_level(&mut self, program: &Program, load: &mut dyn FnMut(&Load) -> Result<Module>) -> Result<()> {
        for statement in &program.top_level.body {
            match statement {
                Statement::Load(request, symbols) => {
                    let module = load(request).map_err(|error| error.at(request.location))?;
                    symbols
                        .iter()
                        .try_for_each(|(target, original)| self.import(request, &module, target, *original))?;
                }
                Statement::Assign { target, position, .. }
                    if matches!(program.kind, FileKind::Bzl | FileKind::Module) =>
                {
                    self.execute(statement)?;
                    self.thread.set_position(*position);
                    self.export(target)?;
                }
                _ => _ = self.execute(statement)?,
            }
        }
        Ok(())
    }

    fn import(&mut self, request: &Load, module: &Module, target: &Expr, original: Name) -> Result<()> {
        let Some(value) = module.import(original) else {
            let public = module.iter().map(|(name, _)| name.as_str()).filter(|name| !name.starts_with('_'));
            let suggestion = did_you_mean(&original, public);
            let error = error!("file '{}' does not contain symbol '{original}'{suggestion}", request.module);
            return Err(self.locate(target.position, error));
        };
        self.assign(target, value, target.position)
    }

    /// Tells the values just assigned to `target` their names.
    fn export(&mut self, target: &Expr) -> Result<()> {
        let file = self.environment.file.label;
        match &target.kind {
            ExprKind::List(parts) | ExprKind::Tuple(parts) => parts.iter().try_for_each(|part| self.export(part))?,
            ExprKind::Variable(Variable { name, binding }) => match self.get(*binding) {
                Some(Value::Provider(provider)) => provider.export(file, *name),
                Some(Value::Object(object)) => self.at(target.position, object.export(self.thread, file, *name))?,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }
}

/// Runs a file, and returns its frozen globals.
pub(crate) fn run_file(
    program: &Program,
    thread: &mut Thread,
    file: &'static FileInfo,
    globals: &Globals,
    load: &mut dyn FnMut(&Load) -> Result<Module>,
) -> Result<NameMap<Value>> {
    let is_bzl = program.kind == FileKind::Bzl;
    let table = program.globals.iter().filter(|_| is_bzl).map(|_| OnceLock::new()).collect();
    let environment = Environment { file, globals: Vec::leak(table) };
    let code = &program.top_level;
    let slots = vec![Slot::Unbound; code.slot_count];
    let mut interpreter = Interpreter { thread, function: code.name, environment, slots };
    interpreter.predeclare(program, globals)?;
    interpreter.thread.enter(code.name, std::ptr::from_ref(code).addr(), file)?;
    let outcome = with_code_stack(|| interpreter.run_top_level(program, load));
    interpreter.thread.leave();
    outcome?;
    let own = |global: &&GlobalName| global.origin == Origin::Assigned || (global.origin == Origin::Loaded && !is_bzl);
    let variables = program.globals.iter().filter(own).map(|global| global.variable);
    Ok(variables.filter_map(|variable| Some((variable.name, interpreter.get(variable.binding)?.frozen()))).collect())
}
