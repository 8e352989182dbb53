//! Decides where each variable lives, so that running code never looks up a name.

use std::sync::Arc;

use braze_core::{Error, Name, NameMap, Result, error};

use super::{
    Binding, Capture, Clause, Code, Comprehension, Expr, ExprKind, GlobalName, Origin, Position, Statement, Variable,
};
use crate::FileKind;

/// Resolves the variables of a file, and lists its top-level and predeclared names.
pub fn file(path: Name, kind: FileKind, top_level: &mut Code) -> Result<Vec<GlobalName>> {
    let functions = vec![Scope::default()];
    let mut resolver = Resolver { kind, globals: Vec::new(), global_index: NameMap::default(), functions };
    let mut clash = None;
    each_bound(&top_level.body, &mut |name, position, origin| match resolver.global_index.get(&name) {
        None => _ = resolver.add_global(name, position, origin),
        Some(&first) if kind == FileKind::Bzl && clash.is_none() => clash = Some((first, position)),
        Some(_) => {}
    });
    if let Some((first, again)) = clash {
        return Err(reassigned(&resolver.globals[first], again, path));
    }
    resolver.statements(&mut top_level.body);
    top_level.slot_count = resolver.functions[0].slot_count as usize;
    Ok(resolver.globals)
}

fn reassigned(first: &GlobalName, again: Position, path: Name) -> Error {
    error!("'{}' redeclared at top level", first.variable.name).at(again.in_file(path)).with_hint(format!(
        "it is already bound on line {}; a global of a .bzl file is bound once",
        first.position.line
    ))
}

type Visitor<'a> = dyn FnMut(Name, Position, Origin) + 'a;

/// Visits the variables that these statements bind in their own function.
fn each_bound(statements: &[Statement], visit: &mut Visitor) {
    for statement in statements {
        match statement {
            Statement::Assign { target, .. } | Statement::Update { target, .. } => {
                each_target(target, Origin::Assigned, visit);
            }
            Statement::For { target, body, .. } => {
                each_target(target, Origin::Assigned, visit);
                each_bound(body, visit);
            }
            Statement::If { branches, otherwise } => {
                branches.iter().for_each(|(_, body)| each_bound(body, visit));
                each_bound(otherwise, visit);
            }
            Statement::Load(_, symbols) => {
                symbols.iter().for_each(|(target, _)| each_target(target, Origin::Loaded, visit));
            }
            _ => {}
        }
    }
}

fn each_target(target: &Expr, origin: Origin, visit: &mut Visitor) {
    match &target.kind {
        ExprKind::Variable(variable) => visit(variable.name, target.position, origin),
        ExprKind::List(parts) | ExprKind::Tuple(parts) => {
            parts.iter().for_each(|part| each_target(part, origin, visit))
        }
        _ => {}
    }
}

/// A function being resolved, or the top level.
#[derive(Default)]
struct Scope {
    /// The visible variables and their slots. Those of comprehensions come last, and hide earlier ones.
    locals: Vec<(Name, u32)>,
    slot_count: u32,
    captures: Vec<Capture>,
}

impl Scope {
    fn new_slot(&mut self) -> u32 {
        self.slot_count += 1;
        self.slot_count - 1
    }

    /// Declares `name` unless it is among the locals from `first` on.
    fn declare(&mut self, name: Name, first: usize) {
        if !self.locals[first..].iter().any(|(local, _)| *local == name) {
            let slot = self.new_slot();
            self.locals.push((name, slot));
        }
    }

    fn capture(&mut self, outer_slot: u32) -> u32 {
        if let Some(known) = self.captures.iter().find(|capture| capture.outer_slot == outer_slot) {
            return known.slot;
        }
        let slot = self.new_slot();
        self.captures.push(Capture { outer_slot, slot });
        slot
    }
}

struct Resolver {
    kind: FileKind,
    globals: Vec<GlobalName>,
    global_index: NameMap<usize>,
    /// The top level, then the enclosing functions.
    functions: Vec<Scope>,
}

impl Resolver {
    fn scope(&mut self) -> &mut Scope {
        let innermost = self.functions.len() - 1;
        &mut self.functions[innermost]
    }

    fn add_global(&mut self, name: Name, position: Position, origin: Origin) -> Binding {
        let binding = match self.kind {
            FileKind::Bzl => Binding::Global(self.globals.len() as u32),
            _ => Binding::Local(self.functions[0].new_slot()),
        };
        self.global_index.insert(name, self.globals.len());
        self.globals.push(GlobalName { variable: Variable { name, binding }, origin, position });
        binding
    }

    fn lookup(&mut self, name: Name, position: Position) -> Binding {
        let local = self.functions.iter().enumerate().rev().find_map(|(level, scope)| {
            scope.locals.iter().rfind(|(local, _)| *local == name).map(|(_, slot)| (level, *slot))
        });
        if let Some((level, slot)) = local {
            return Binding::Local(
                self.functions[level + 1..].iter_mut().fold(slot, |slot, inner| inner.capture(slot)),
            );
        }
        match self.global_index.get(&name) {
            Some(&index) => self.globals[index].variable.binding,
            None => self.add_global(name, position, Origin::Predeclared),
        }
    }

    fn statements(&mut self, statements: &mut [Statement]) {
        for statement in statements {
            match statement {
                Statement::Expression(expr) | Statement::Return(expr) => self.expr(expr),
                Statement::Assign { target, value, .. } => self.exprs([target, value]),
                Statement::Update { target, operation } => self.exprs([target, &mut operation.operand]),
                Statement::If { branches, otherwise } => {
                    for (condition, body) in branches {
                        self.expr(condition);
                        self.statements(body);
                    }
                    self.statements(otherwise);
                }
                Statement::For { target, iterable, body } => {
                    self.exprs([target, iterable]);
                    self.statements(body);
                }
                Statement::Load(_, symbols) => self.exprs(symbols.iter_mut().map(|(target, _)| target)),
                Statement::Break | Statement::Continue => {}
            }
        }
    }

    fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a mut Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Constant(_) => {}
            ExprKind::Variable(variable) => variable.binding = self.lookup(variable.name, expr.position),
            ExprKind::List(items) | ExprKind::Tuple(items) => self.exprs(items),
            ExprKind::Dict(entries) => self.exprs(entries.iter_mut().flat_map(|(key, value)| [key, value])),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Unary(_, inner) | ExprKind::Dot(inner, _) => self.expr(inner),
            ExprKind::Chain(first, operations) => {
                self.expr(first);
                self.exprs(operations.iter_mut().map(|operation| &mut operation.operand));
            }
            ExprKind::Conditional(parts) => self.exprs(parts.iter_mut()),
            ExprKind::Slice(parts) => self.exprs(parts.iter_mut()),
            ExprKind::Index(sequence, key) => self.exprs([&mut **sequence, key]),
            ExprKind::Call(call) => {
                self.expr(&mut call.callee);
                self.exprs(call.positional.iter_mut().chain(call.named.iter_mut().map(|(_, value)| value)));
                self.exprs(call.star.iter_mut().chain(&mut call.star_star));
            }
            ExprKind::Function(definition) => {
                self.exprs(definition.defaults.iter_mut().flatten());
                // Nothing shares the code before the file has been resolved.
                if let Some(code) = Arc::get_mut(&mut definition.code) {
                    self.function(code);
                }
            }
        }
    }

    fn comprehension(&mut self, comprehension: &mut Comprehension) {
        // The first iterable alone is outside the comprehension's scope.
        if let Some(Clause::For { iterable, .. }) = comprehension.clauses.first_mut() {
            self.expr(iterable);
        }
        let outer = self.scope().locals.len();
        for clause in &comprehension.clauses {
            if let Clause::For { target, .. } = clause {
                each_target(target, Origin::Assigned, &mut |name, _, _| self.scope().declare(name, outer));
            }
        }
        for (index, clause) in comprehension.clauses.iter_mut().enumerate() {
            match clause {
                Clause::For { target, .. } if index == 0 => self.expr(target),
                Clause::For { target, iterable } => self.exprs([target, iterable]),
                Clause::If(condition) => self.expr(condition),
            }
        }
        self.exprs(comprehension.key.iter_mut().chain([&mut comprehension.value]));
        self.scope().locals.truncate(outer);
    }

    fn function(&mut self, code: &mut Code) {
        let mut scope = Scope::default();
        code.parameters.iter().chain(&code.varargs).chain(&code.kwargs).for_each(|name| scope.declare(*name, 0));
        each_bound(&code.body, &mut |name, _, _| scope.declare(name, 0));
        self.functions.push(scope);
        self.statements(&mut code.body);
        let scope = self.functions.pop().unwrap_or_default();
        (code.slot_count, code.captures) = (scope.slot_count as usize, scope.captures);
    }
}
