//! The query language and its output formats.
