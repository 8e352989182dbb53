//! An interpreter for Bazel's dialect of Starlark, with the value types that Bazel adds to the language.
//!
//! [`parse`] turns a file into a [`Program`], whose [`Program::evaluate`] gives a frozen [`Module`]. Values are
//! reference-counted and can be sent between threads. The host adds functions through [`Globals`] and types through
//! [`Object`].

mod args;
mod bazel;
mod eval;
mod library;
mod module;
mod outline;
pub mod profile;
mod string_bytes;
mod syntax;
pub mod text;
mod thread;
mod value;

pub use arcstr::ArcStr;

pub use crate::args::Args;
pub use crate::bazel::depset::{AnyDepset, Elements};
pub use crate::bazel::file::Root;
pub use crate::bazel::json_decoder::decode as decode_json;
pub use crate::bazel::provider::{ProviderDef, ProviderDoc, ProviderId, STRUCT};
pub use crate::bazel::select::{Select, SelectPart, Selector};
pub use crate::bazel::structure::Struct;
pub use crate::eval::{Function, Parameter, Role};
pub use crate::module::{FileInfo, FileKind, Load, Module, Program, parse};
pub use crate::outline::{Global, Outline};
pub use crate::syntax::BinaryOp;
pub use crate::thread::{Semantics, Thread};
pub use crate::value::{
    Builtin, Callable, Dict, FromValue, Globals, Iter, List, Mismatch, Namespace, Object, ObjectRef, Printer, Range,
    Ref, Set, Tuple, Value, ValueMap, ValueSet,
};
