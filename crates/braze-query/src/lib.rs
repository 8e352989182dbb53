//! The query language and its output formats.
//!
//! [`Query::read`] checks all that can be checked without loading anything. [`Query::evaluate`] gives an [`Answer`].

mod actions;
mod attribute;
mod edges;
mod evaluate;
mod fragments;
mod genquery;
mod node;
mod order;
mod output;
mod query;
mod spelling;
mod syntax;
mod universe;

pub use fragments::options_class;
pub use genquery::GenQuery;
pub use output::{build_language, message};
pub use query::{Answer, Query};
