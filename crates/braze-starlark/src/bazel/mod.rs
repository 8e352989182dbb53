//! The types and functions that Bazel adds to Starlark in every kind of file.

pub mod depset;
pub mod file;
pub mod json;
pub mod json_decoder;
pub mod label;
pub mod proto;
pub mod provider;
pub mod select;
pub mod structure;

use crate::Globals;

pub fn define(globals: &mut Globals) {
    globals
        .function("depset", depset::construct)
        .function("select", select::construct)
        .function("provider", provider::declare)
        .function("Label", label::construct)
        .set("struct", provider::STRUCT.id())
        .namespace("json", json::define)
        .namespace("proto", proto::define);
}
