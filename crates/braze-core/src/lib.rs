//! Labels, digests, depsets and diagnostics.
