//! What C++ compiles can share, and whether sharing it changes them. It starts no program.
//!
//! `command` reads a compile's words and derives the other commands. Each source is preprocessed (`preprocess`), and
//! `unit` reads that text (`lexer`) into the files that it included and its declarations (`declaration`), each of which the
//! `catalogue` holds once. `group` finds sources with many headers in common, and writes the header to precompile.
//! The compiler then preprocesses each source behind that `header`, and `compare` says whether it is still the same program:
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
mod instances;
mod lexer;
mod lookup;
mod objects;
mod operands;
mod pragmas;
mod preprocess;
mod shape;
mod start_up;
mod unit;
mod usage;

pub use catalogue::Catalogue;
pub use command::{Compile, Compiler, Templates};
pub use compare::Difference;
pub use group::{Contents, Group, Included, SMALLEST_GROUP, Source, group};
pub use header::{GCC_PLUGIN, INSTANTIATE, SharedHeader, is_read_once};
pub use objects::compare_objects;
pub use preprocess::{GaveUp, Preprocessed, Preprocessor, Probed, Surroundings};
pub use unit::{Reading, Unit};
