//! Values whose type is defined by the host: `ctx`, targets, rules, providers written in Rust.

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

use braze_core::{Label, Name, Result, bail};

use super::{Printer, Value};
use crate::{Args, BinaryOp, ProviderId, Thread};

/// A Starlark type implemented in Rust. Everything but the type's name has a default.
pub trait Object: Any + Send + Sync {
    /// What `type()` returns.
    fn type_name(&self) -> &'static str;

    /// A field. `Ok(None)` means that there is no such field.
    fn get_attr(&self, _name: Name) -> Result<Option<Value>> {
        Ok(None)
    }

    /// The names of the fields, in any order, for `dir()` and for suggestions.
    fn attr_names(&self) -> Vec<Name> {
        Vec::new()
    }

    /// The message for a field that does not exist, where the general one would not help.
    fn missing_attr_message(&self, _name: Name) -> Option<String> {
        None
    }

    /// The names that [`Object::call_method`] accepts. The [`methods!`](crate::methods) macro writes both.
    fn method_names(&self) -> &'static [&'static str] {
        &[]
    }

    fn call_method(self: Arc<Self>, name: Name, _thread: &mut Thread, _args: Args) -> Result<Value> {
        bail!("'{}' value has no field or method '{name}'", self.type_name())
    }

    /// Must be true for [`Object::call`] to be reached.
    fn is_callable(&self) -> bool {
        false
    }

    fn call(self: Arc<Self>, _thread: &mut Thread, _args: Args) -> Result<Value> {
        bail!("'{}' object is not callable", self.type_name())
    }

    /// `self[key]`
    fn index(&self, _thread: &Thread, key: &Value) -> Result<Value> {
        bail!("type '{}' has no operator []({})", self.type_name(), key.type_name())
    }

    /// `key in self`
    fn contains(&self, _thread: &Thread, key: &Value) -> Result<bool> {
        bail!("unsupported binary operation: {} in {}", key.type_name(), self.type_name())
    }

    /// The elements, if the value is iterable. `len()` counts them.
    fn iterate(&self) -> Option<Vec<Value>> {
        None
    }

    fn truth(&self) -> bool {
        true
    }

    /// `self OP other`, or `other OP self` if `on_left` is false. `Ok(None)` means unsupported.
    fn binary(&self, _op: BinaryOp, _other: &Value, _on_left: bool) -> Result<Option<Value>> {
        Ok(None)
    }

    /// Equality with a different object; an object always equals itself. Override [`Object::hash_code`] with it.
    fn equals(&self, _other: &dyn Object) -> bool {
        false
    }

    /// A hash that agrees with [`Object::equals`]. `None` hashes by identity.
    fn hash_code(&self) -> Option<u64> {
        None
    }

    /// False for a value that can still change, which may be neither a dict's key nor in a depset.
    fn is_immutable(&self) -> bool {
        true
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<{}>", self.type_name()));
    }

    fn write_str(&self, out: &mut Printer) {
        self.write_repr(out);
    }

    /// Makes the object immutable and pushes the values it holds, which are frozen next. It is called each time
    /// the object is reached, so an object that can be part of a cycle must push only the first time.
    fn freeze(&self, _held: &mut Vec<Value>) {}

    /// Called each time the object is assigned to a global of a .bzl file or MODULE.bazel. Keep the first name.
    fn export(&self, _thread: &Thread, _file: Label, _name: Name) -> Result<()> {
        Ok(())
    }

    /// The provider of which this object is an instance.
    fn provider_id(&self) -> Option<ProviderId> {
        None
    }
}

impl dyn Object {
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }
}

/// Implements [`Object::method_names`] and [`Object::call_method`] from a list of inherent methods.
///
/// Each has the form `fn name(&self, thread: &mut Thread, args: Args) -> Result<impl Into<Value>>`, and may take
/// `self: &Arc<Self>` instead. Write `starlark_name = rust_name` where the two differ.
#[macro_export]
macro_rules! methods {
    ($($name:ident $(= $method:ident)?),* $(,)?) => {
        fn method_names(&self) -> &'static [&'static str] {
            &[$(stringify!($name)),*]
        }

        fn call_method(
            self: ::std::sync::Arc<Self>,
            name: ::braze_core::Name,
            thread: &mut $crate::Thread,
            args: $crate::Args,
        ) -> ::braze_core::Result<$crate::Value> {
            match name.as_str() {
                $(stringify!($name) => $crate::methods!(@call self, thread, args, $name $($method)?).map(Into::into),)*
                _ => ::braze_core::bail!("'{}' value has no method '{name}'", $crate::Object::type_name(&*self)),
            }
        }
    };
    (@call $this:ident, $thread:ident, $args:ident, $name:ident) => { $this.$name($thread, $args) };
    (@call $this:ident, $thread:ident, $args:ident, $name:ident $method:ident) => { $this.$method($thread, $args) };
}

/// Implements [`Object::get_attr`] and [`Object::attr_names`] for an object that always has the same fields.
///
/// In `fields! { this; name => VALUE, }`, `this` is the object. A value is computed when it is asked for, may use `?`,
/// and is frozen.
#[macro_export]
macro_rules! fields {
    ($this:ident; $($name:ident => $value:expr,)*) => {
        fn get_attr(&self, name: ::braze_core::Name) -> ::braze_core::Result<Option<$crate::Value>> {
            let $this = self;
            Ok(match name.as_str() {
                $(stringify!($name) => Some($crate::Value::from($value).frozen()),)*
                _ => None,
            })
        }

        fn attr_names(&self) -> Vec<::braze_core::Name> {
            vec![$(::braze_core::name(stringify!($name))),*]
        }
    };
}

/// A thin pointer to an [`Object`], which keeps a [`Value`] at two words.
#[derive(Clone)]
pub struct ObjectRef(Arc<Arc<dyn Object>>);

impl ObjectRef {
    pub fn new(object: Arc<dyn Object>) -> Self {
        ObjectRef(Arc::new(object))
    }

    pub fn to_arc(&self) -> Arc<dyn Object> {
        Arc::clone(&self.0)
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&*self.0).addr()
    }
}

impl Deref for ObjectRef {
    type Target = dyn Object;

    fn deref(&self) -> &dyn Object {
        &**self.0
    }
}
