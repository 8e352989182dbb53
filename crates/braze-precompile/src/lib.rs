//! What C++ compiles can share, and whether sharing it changes them. It starts no program.
//!
//! `command` reads a compile's words and derives the other commands. The compiler preprocesses each source, and `unit`
//! reads that text (`lexer`) into the files that it included and its declarations (`declaration`), each of which the
//! `catalogue` holds once. `group` finds sources with many headers in common, and writes the header to precompile.
//! Each source is then preprocessed again behind that `header`, and `compare` says whether it is still the same program:
//! the same declarations, which find the same names (`lookup`) and initialise their objects in the same order.
//! `objects` compares what the compiler has made of both.

mod catalogue;
mod command;
mod compare;
mod declaration;
mod group;
mod head;
mod header;
mod inclusions;
mod lexer;
mod lookup;
mod objects;
mod pragmas;
mod shape;
mod start_up;
mod unit;
mod usage;

pub use catalogue::Catalogue;
pub use command::{Compile, Compiler};
pub use compare::Difference;
pub use group::{Group, SMALLEST_GROUP, Source, group};
pub use header::{SharedHeader, is_read_once};
pub use objects::compare_objects;
pub use unit::{Reading, Unit};
