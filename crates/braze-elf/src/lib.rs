//! Reads and edits ELF files, and models the loader.
