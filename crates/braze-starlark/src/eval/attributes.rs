//! Fields and methods: what `x.name` means for each type.

use braze_core::{Error, Name, Result, error, name};

use crate::bazel::{depset, file, label, structure};
use crate::library::{self, Method};
use crate::value::did_you_mean;
use crate::{Args, Builtin, Thread, Value};

/// Evaluates `$found` with the receiver's contents and its table of methods, if its type has one.
macro_rules! with_methods {
    ($thread:expr, $receiver:expr, |$this:pat_param, $table:ident| $found:expr, $otherwise:expr) => {
        with_methods!(@arms $receiver, $this, $table, $found, $otherwise,
            Str => library::string::METHODS,
            List => library::list::METHODS,
            Dict => library::dict::METHODS,
            Set => library::set::METHODS,
            Label => label::METHODS,
            Depset => depset::METHODS,
            Struct => if $thread.dialect().major < 8 { structure::LEGACY_METHODS } else { &[] }
        )
    };
    (@arms $receiver:expr, $this:pat_param, $table:ident, $found:expr, $otherwise:expr, $($variant:ident => $methods:expr),*) => {
        match $receiver {
            $(Value::$variant($this) => {
                let $table: &[Method<_>] = $methods;
                $found
            })*
            _ => $otherwise,
        }
    };
}

impl Value {
    /// A field. Methods are not fields: [`Thread::get_attr`] finds both.
    pub fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        match self {
            Value::Struct(fields) => Ok(fields.get(name).cloned()),
            Value::Object(object) => object.get_attr(name),
            Value::File(artifact) => file::field(*artifact, &name),
            Value::Label(target) => label::field(*target, &name),
            _ => Ok(None),
        }
    }

    /// Sorted.
    pub fn field_names(&self) -> Vec<Name> {
        let mut names = match self {
            Value::Struct(fields) => fields.names().collect(),
            Value::Object(object) => object.attr_names(),
            Value::File(_) => file::FIELDS.iter().map(|(field, _)| name(field)).collect(),
            Value::Label(_) => label::FIELDS.iter().copied().map(name).collect(),
            _ => Vec::new(),
        };
        names.sort_unstable();
        names
    }

    /// Borrows a member of a struct or namespace. All threads call `native.glob` and `paths.join`, and copies of
    /// those would contend for one reference count.
    fn member(&self, name: Name) -> Option<&Value> {
        match self {
            Value::Struct(fields) => fields.get(name),
            _ => self.downcast::<crate::Namespace>()?.members().get(name),
        }
    }

    fn object_methods(&self) -> &'static [&'static str] {
        if let Value::Object(object) = self { object.method_names() } else { &[] }
    }
}

impl Thread {
    /// A field, or a method bound to `receiver`.
    pub fn get_attr(&self, receiver: &Value, name: Name) -> Result<Option<Value>> {
        Ok(match receiver.get_attr(name)? {
            None if self.has_method(receiver, &name) => Some(Builtin::bound(receiver.clone(), name).into()),
            field => field,
        })
    }

    /// `receiver.name`
    #[inline]
    pub fn require_attr(&self, receiver: &Value, name: Name) -> Result<Value> {
        if let Some(field) = receiver.as_struct().and_then(|fields| fields.get(name)) {
            return Ok(field.clone());
        }
        self.get_attr(receiver, name)?.ok_or_else(|| self.missing_attr(receiver, name))
    }

    /// `receiver.name(args)`
    pub fn call_method(&mut self, receiver: &Value, name: Name, args: Args) -> Result<Value> {
        with_methods!(
            self,
            receiver,
            |this, table| if let Some((_, method)) = table.iter().find(|(known, _)| name == *known) {
                return method(this, self, args.of(name));
            },
            if let Value::Object(object) = receiver
                && object.method_names().contains(&name.as_str())
            {
                return object.to_arc().call_method(name, self, args.of(name));
            }
        );
        if let Some(function) = receiver.member(name) {
            return self.call_with(function, args);
        }
        let function = self.require_attr(receiver, name)?;
        self.call_with(&function, args)
    }

    pub(crate) fn has_method(&self, receiver: &Value, name: &str) -> bool {
        with_methods!(
            self,
            receiver,
            |_, table| table.iter().any(|(known, _)| name == *known),
            receiver.object_methods().contains(&name)
        )
    }

    /// What `dir()` returns.
    pub(crate) fn attr_names(&self, receiver: &Value) -> Vec<&'static str> {
        let mut names: Vec<_> = with_methods!(
            self,
            receiver,
            |_, table| table.iter().map(|(name, _)| *name).collect(),
            receiver.object_methods().to_vec()
        );
        names.extend(receiver.field_names().iter().map(Name::as_str));
        names.sort_unstable();
        names.dedup();
        names
    }

    #[cold]
    fn missing_attr(&self, receiver: &Value, name: Name) -> Error {
        if let Value::Object(object) = receiver
            && let Some(message) = object.missing_attr_message(name)
        {
            return Error::new(message);
        }
        let suggestion = did_you_mean(&name, self.attr_names(receiver));
        let Value::Struct(fields) = receiver else {
            return error!("'{}' value has no field or method '{name}'{suggestion}", receiver.type_name());
        };
        let available: Vec<_> = fields.names().map(|name| name.as_str()).collect();
        error!("'{}' value has no field or method '{name}'{suggestion}", fields.provider())
            .with_hint(format!("available attributes: {}", available.join(", ")))
    }
}
