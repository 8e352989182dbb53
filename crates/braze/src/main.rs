//! The commands and the terminal.

fn main() {}
