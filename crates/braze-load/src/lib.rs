//! Repositories, modules and packages.
