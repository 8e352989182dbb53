//! The scheduler, the sandbox, caches and tests.
