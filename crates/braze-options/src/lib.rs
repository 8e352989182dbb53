//! The command line, rc files and the table of flags.
