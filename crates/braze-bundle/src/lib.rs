//! Packs, slims and audits bundles and wheels, and locks the packages that they are made from.

pub mod audit;
mod base;
pub mod commands;
mod globs;
mod gpu;
pub mod jobs;
mod lock;
mod manifest;
mod names;
mod opened;
mod pack;
mod package;
mod sbom;
mod slim;
mod strings;
mod wheel;
