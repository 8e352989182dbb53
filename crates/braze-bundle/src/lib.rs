//! Packs and audits bundles of programs and libraries.

pub mod audit;
mod base;
mod gpu_code;
mod gpu_data;
pub mod jobs;
mod manifest;
mod names;
mod pack;
