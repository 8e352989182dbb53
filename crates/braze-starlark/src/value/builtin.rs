//! Functions written in Rust, and the tables that hold them.

use std::sync::Arc;

use braze_core::{Name, Result};
use rustc_hash::FxHashMap;

use super::{Object, Value};
use crate::{Args, Thread};

type Body = dyn Fn(&mut Thread, Args) -> Result<Value> + Send + Sync;

/// A function written in Rust.
#[derive(Clone)]
pub struct Builtin(Arc<BuiltinData>);

struct BuiltinData {
    name: Name,
    receiver: Option<Value>,
    body: Box<Body>,
}

impl Builtin {
    pub fn new<R: Into<Value>>(
        name: &str,
        body: impl Fn(&mut Thread, Args) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let body = Box::new(move |thread: &mut Thread, args| body(thread, args).map(Into::into));
        Builtin(Arc::new(BuiltinData { name: Name::from(name), receiver: None, body }))
    }

    /// The value of `receiver.name` where `name` is a method.
    pub(crate) fn bound(receiver: Value, name: Name) -> Self {
        let this = receiver.clone();
        let body = Box::new(move |thread: &mut Thread, args| thread.call_method(&this, name, args));
        Builtin(Arc::new(BuiltinData { name, receiver: Some(receiver), body }))
    }

    pub fn name(&self) -> Name {
        self.0.name
    }

    pub(crate) fn receiver(&self) -> Option<&Value> {
        self.0.receiver.as_ref()
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(crate) fn call(&self, thread: &mut Thread, args: Args) -> Result<Value> {
        (self.0.body)(thread, args.of(self.0.name))
    }
}

/// Named values: what a file sees without loading it, or the members of a namespace such as `attr`.
#[derive(Clone, Default)]
pub struct Globals(FxHashMap<Name, Value>);

impl Globals {
    pub fn new() -> Self {
        Globals::default()
    }

    /// Defines or replaces a name. The value is frozen, since threads will share it.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        let value = value.into();
        value.freeze();
        self.0.insert(Name::from(name), value);
        self
    }

    /// Defines or replaces a function.
    pub fn function<R: Into<Value>>(
        &mut self,
        name: &str,
        body: impl Fn(&mut Thread, Args) -> Result<R> + Send + Sync + 'static,
    ) -> &mut Self {
        self.set(name, Builtin::new(name, body))
    }

    /// Defines a namespace, such as `json`, whose members `define` fills in.
    pub fn namespace(&mut self, name: &'static str, define: impl FnOnce(&mut Globals)) -> &mut Self {
        let mut members = Globals::new();
        define(&mut members);
        self.set(name, Namespace::new(name, members))
    }

    pub fn extend(&mut self, other: &Globals) -> &mut Self {
        self.0.extend(other.iter().map(|(name, value)| (name, value.clone())));
        self
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.0.remove(&Name::from(name))
    }

    pub fn get(&self, name: Name) -> Option<&Value> {
        self.0.get(&name)
    }

    /// In no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Name, &Value)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }
}

/// An object that only has members: `attr`, `native`, `cc_common`.
pub struct Namespace {
    type_name: &'static str,
    members: Globals,
}

impl Namespace {
    pub fn new(type_name: &'static str, members: Globals) -> Self {
        Namespace { type_name, members }
    }

    pub fn members(&self) -> &Globals {
        &self.members
    }
}

impl Object for Namespace {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        Ok(self.members.get(name).cloned())
    }

    fn attr_names(&self) -> Vec<Name> {
        self.members.iter().map(|(name, _)| name).collect()
    }
}
