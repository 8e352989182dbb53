//! Functions written in Starlark: making them, and binding arguments to their parameters.

use std::cell::RefCell;
use std::sync::Arc;

use arcstr::ArcStr;
use braze_core::{Error, Location, Name, NameMap, Result, bail, error};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::statement::Flow;
use super::{Environment, Interpreter, Shared, Slot};
use crate::syntax::{Call, Code, Definition, with_code_stack};
use crate::value::{FrozenMark, did_you_mean, drop_nested};
use crate::{Args, Dict, FileInfo, Thread, Value, ValueMap};

/// A function defined by `def` or `lambda`.
#[derive(Clone)]
pub struct Function(Arc<Closure>);

struct Closure {
    code: Arc<Code>,
    environment: Environment,
    defaults: Vec<Option<Value>>,
    /// One for each of the code's captures.
    captured: Vec<Shared>,
    frozen: FrozenMark,
}

/// How a parameter takes its argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ordinary,
    KeywordOnly,
    Varargs,
    Kwargs,
}

pub struct Parameter {
    pub name: Name,
    pub role: Role,
    pub default: Option<Value>,
}

impl Drop for Closure {
    fn drop(&mut self) {
        drop_nested(&mut self.defaults);
        drop_nested(&mut self.captured);
    }
}

impl Function {
    pub fn name(&self) -> Name {
        self.0.code.name
    }

    pub fn file(&self) -> &'static FileInfo {
        self.0.environment.file
    }

    pub fn location(&self) -> Location {
        self.0.code.position.in_file(self.file().path)
    }

    /// Without `*args` and `**kwargs`.
    pub fn parameter_names(&self) -> &[Name] {
        &self.0.code.parameters
    }

    /// All parameters, with `*args` and `**kwargs` last.
    pub fn parameters(&self) -> Vec<Parameter> {
        let Closure { code, defaults, .. } = &*self.0;
        let mut parameters = Vec::new();
        for (index, (name, default)) in code.parameters.iter().zip(defaults).enumerate() {
            let role = if index < code.positional_count { Role::Ordinary } else { Role::KeywordOnly };
            parameters.push(Parameter { name: *name, role, default: default.clone() });
        }
        parameters.extend(code.varargs.map(|name| Parameter { name, role: Role::Varargs, default: None }));
        parameters.extend(code.kwargs.map(|name| Parameter { name, role: Role::Kwargs, default: None }));
        parameters
    }

    pub fn docstring(&self) -> &str {
        &self.0.code.docstring
    }

    pub fn has_kwargs(&self) -> bool {
        self.0.code.kwargs.is_some()
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn freeze(&self, held: &mut Vec<Value>) {
        if self.0.frozen.set() {
            held.extend(self.0.defaults.iter().flatten().cloned());
            held.extend(self.0.captured.iter().filter_map(|shared| shared.read().clone()));
        }
    }

    pub(super) fn define(outer: &mut Interpreter, Definition { code, defaults }: &Definition) -> Result<Function> {
        let defaults = defaults.iter().map(|default| default.as_ref().map(|expr| outer.evaluate(expr)).transpose());
        let defaults = defaults.collect::<Result<_>>()?;
        let captured = code.captures.iter().map(|capture| outer.slots[capture.outer_slot as usize].share()).collect();
        let (code, environment) = (Arc::clone(code), outer.environment);
        Ok(Function(Arc::new(Closure { code, environment, defaults, captured, frozen: FrozenMark::default() })))
    }

    pub(crate) fn call(&self, thread: &mut Thread, args: Args) -> Result<Value> {
        self.run(thread, self.bind(args)?)
    }

    /// Whether the call gives every parameter by position, so that its arguments can go straight into the frame.
    pub(super) fn takes_in_order(&self, call: &Call) -> bool {
        let code = &*self.0.code;
        let is_plain_call = call.named.is_empty() && call.star.is_none() && call.star_star.is_none();
        let is_plain_code = code.varargs.is_none() && code.kwargs.is_none() && code.captures.is_empty();
        let given = call.positional.len();
        is_plain_call && is_plain_code && given == code.positional_count && given == code.parameters.len()
    }

    pub(super) fn empty_frame(&self) -> Vec<Slot> {
        Vec::with_capacity(self.0.code.slot_count)
    }

    /// `frame` holds the arguments of a call that [`Function::takes_in_order`].
    pub(super) fn call_in_order(&self, thread: &mut Thread, mut frame: Vec<Slot>) -> Result<Value> {
        frame.resize_with(self.0.code.slot_count, Slot::default);
        self.run(thread, frame)
    }

    fn run(&self, thread: &mut Thread, slots: Vec<Slot>) -> Result<Value> {
        let Closure { code, environment, .. } = &*self.0;
        thread.enter(code.name, Arc::as_ptr(code).addr(), environment.file)?;
        let mut interpreter = Interpreter { thread, function: code.name, environment: *environment, slots };
        let flow = with_code_stack(|| interpreter.block(&code.body));
        thread.leave();
        Ok(if let Flow::Return(value) = flow? { value } else { Value::None })
    }

    /// Makes the frame for a call.
    fn bind(&self, Args { positional, named, .. }: Args) -> Result<Vec<Slot>> {
        let Closure { code, defaults, captured, .. } = &*self.0;
        if positional.len() > code.positional_count && code.varargs.is_none() {
            return Err(too_many_positional(code, positional.len()));
        }
        let mut slots = self.empty_frame();
        let mut positional = positional.into_iter();
        slots.extend(positional.by_ref().take(code.positional_count).map(Slot::Own));
        slots.resize_with(code.parameters.len(), Slot::default);
        let surplus = bind_keywords(code, named, &mut slots)?;
        let mut complete = true;
        for (slot, default) in slots.iter_mut().zip(defaults) {
            match (&slot, default) {
                (Slot::Unbound, Some(default)) => *slot = Slot::Own(default.clone()),
                (Slot::Unbound, None) => complete = false,
                _ => {}
            }
        }
        if !complete {
            return Err(missing_arguments(code, &slots));
        }
        slots.extend(code.varargs.map(|_| Slot::Own(Value::tuple(positional))));
        slots.extend(code.kwargs.map(|_| Slot::Own(Dict::new(surplus).into())));
        slots.resize_with(code.slot_count, Slot::default);
        for (capture, shared) in code.captures.iter().zip(captured) {
            slots[capture.slot as usize] = Slot::Shared(Arc::clone(shared));
        }
        Ok(slots)
    }
}

impl Slot {
    /// Moves the variable to the heap, where a closure can see what is assigned to it later.
    fn share(&mut self) -> Shared {
        let shared = match std::mem::take(self) {
            Slot::Shared(shared) => shared,
            Slot::Own(value) => Arc::new(RwLock::new(Some(value))),
            Slot::Unbound => Shared::default(),
        };
        *self = Slot::Shared(Arc::clone(&shared));
        shared
    }
}

/// Returns the arguments that are left for `**kwargs`.
fn bind_keywords(code: &Code, named: Vec<(Name, Value)>, slots: &mut [Slot]) -> Result<ValueMap> {
    let capacity = if code.kwargs.is_some() { named.len() } else { 0 };
    let mut surplus = ValueMap::with_capacity(capacity);
    for (keyword, value) in named {
        match code.parameters.iter().position(|parameter| *parameter == keyword).map(|index| &mut slots[index]) {
            Some(slot @ Slot::Unbound) => *slot = Slot::Own(value),
            Some(_) => bail!("{}() got multiple values for parameter '{keyword}'", code.name),
            None if code.kwargs.is_some() => _ = surplus.insert(Value::Str(keyword_text(keyword)), value),
            None => {
                let suggestion = did_you_mean(&keyword, code.parameters.iter().map(Name::as_str));
                bail!("{}() got unexpected keyword argument: {keyword}{suggestion}", code.name);
            }
        }
    }
    Ok(surplus)
}

fn too_many_positional(code: &Code, given: usize) -> Error {
    let name = code.name;
    match code.positional_count {
        0 => error!("{name}() does not accept positional arguments, but got {given}"),
        1 => error!("{name}() accepts no more than 1 positional argument but got {given}"),
        most => error!("{name}() accepts no more than {most} positional arguments but got {given}"),
    }
}

fn missing_arguments(code: &Code, slots: &[Slot]) -> Error {
    let unbound = |indices: std::ops::Range<usize>| -> Vec<&str> {
        indices.filter(|i| matches!(slots[*i], Slot::Unbound)).map(|i| code.parameters[i].as_str()).collect()
    };
    let (kind, names) = match unbound(0..code.positional_count) {
        none if none.is_empty() => ("keyword-only", unbound(0..code.parameters.len())),
        names => ("positional", names),
    };
    let plural = if names.len() == 1 { "" } else { "s" };
    error!("{}() missing {} required {kind} argument{plural}: {}", code.name, names.len(), names.join(", "))
}

// Macros pass `**kwargs` down through many layers, and each turns names into strings and back. These tables make that
// free of allocation and of the shared name table's locks.
thread_local! {
    static TEXT_OF_KEYWORD: RefCell<NameMap<ArcStr>> = RefCell::default();
    /// By the address of a string that is never freed.
    static KEYWORD_OF_TEXT: RefCell<FxHashMap<usize, Name>> = RefCell::default();
}

pub(crate) fn keyword_text(keyword: Name) -> ArcStr {
    let make = || {
        let text = ArcStr::from(keyword.as_str());
        text.leak();
        text
    };
    TEXT_OF_KEYWORD.with_borrow_mut(|table| table.entry(keyword).or_insert_with(make).clone())
}

pub(super) fn keyword_of(text: &ArcStr) -> Name {
    let Some(text) = ArcStr::as_static(text) else { return Name::from(text) };
    KEYWORD_OF_TEXT.with_borrow_mut(|table| *table.entry(text.as_ptr().addr()).or_insert_with(|| Name::from(text)))
}
