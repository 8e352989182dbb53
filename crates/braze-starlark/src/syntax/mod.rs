//! From text to a syntax tree whose names are resolved to slots.

mod ast;
mod expression;
mod lexer;
mod literal;
mod parser;
mod resolve;
mod token;

use braze_core::{Name, Result};

pub use self::ast::*;
pub use self::lexer::Lexer;
pub use self::token::Token;
use crate::{FileKind, Program};

pub fn parse(path: Name, source: &str, kind: FileKind) -> Result<Program> {
    let (mut top_level, loads) = parser::Parser::new(path, source, kind)?.file()?;
    let globals = with_code_stack(|| resolve::file(path, kind, &mut top_level))?;
    Ok(Program { path, kind, loads, globals, top_level })
}

/// Runs `step` with enough stack to recurse over the most deeply nested function that the parser accepts.
pub fn with_code_stack<R>(step: impl FnOnce() -> R) -> R {
    const NEEDED: usize = if cfg!(debug_assertions) { 1 << 20 } else { 256 << 10 };
    stacker::maybe_grow(NEEDED, 8 << 20, step)
}
