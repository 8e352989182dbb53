//! The functions and methods of the core language.

pub mod dict;
pub mod format;
mod functions;
pub mod list;
mod numbers;
pub mod set;
pub mod string;

use std::sync::LazyLock;

use braze_core::{Dialect, Result};

pub use self::numbers::parse_int;
use crate::{Args, Globals, Thread, Value};

/// A named method of the built-in type whose contents are a `T`.
pub type Method<T> = (&'static str, fn(&T, &mut Thread, Args) -> Result<Value>);

/// What every file sees.
pub fn universe(dialect: Dialect) -> &'static Globals {
    static BASE: LazyLock<Globals> = LazyLock::new(|| {
        let mut globals = Globals::new();
        globals.set("None", Value::None).set("True", true).set("False", false);
        functions::define(&mut globals);
        numbers::define(&mut globals);
        crate::bazel::define(&mut globals);
        globals
    });
    static WITH_SET: LazyLock<Globals> = LazyLock::new(|| {
        let mut globals = BASE.clone();
        globals.function("set", set::construct);
        globals
    });
    if dialect.at_least(8, 1) { &WITH_SET } else { &BASE }
}
