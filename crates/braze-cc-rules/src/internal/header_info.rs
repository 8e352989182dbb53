//! The headers that one target declares, which a compilation context of rules_cc keeps beside its transitive set.

use braze_core::{Name, Result};
use braze_starlark::{Args, List, Struct, Thread, Value};
use indexmap::IndexSet;

/// The lists that grow when a context exports another.
const EXPORTED: [&str; 3] = ["modular_private_headers", "modular_public_headers", "textual_headers"];
const MODULES: [&str; 4] = ["header_module", "pic_header_module", "separate_module", "separate_pic_module"];

pub(super) fn create(_: &mut Thread, mut args: Args) -> Result<Struct> {
    let mut fields = Vec::new();
    for field in EXPORTED.into_iter().chain(["separate_module_headers"]) {
        fields.push((field, List::frozen(args.named_or_default(field)?).into()));
    }
    for field in MODULES {
        fields.push((field, args.named_raw(field).unwrap_or_default()));
    }
    args.finish()?;
    Ok(Struct::new(fields))
}

pub(super) fn with_deps(_: &mut Thread, mut args: Args) -> Result<Struct> {
    let own: Struct = args.named_required("header_info")?;
    let exported: Vec<Struct> = args.named_or_default("merged_deps")?;
    // Only Bazel's scanning of includes looks at these.
    args.ignore(&["deps"]);
    args.finish()?;
    if exported.is_empty() {
        return Ok(own);
    }
    let mut fields: Vec<(Name, Value)> = own.iter().map(|(field, value)| (field, value.clone())).collect();
    for (field, value) in fields.iter_mut().filter(|(field, _)| EXPORTED.contains(&field.as_str())) {
        let mut headers: IndexSet<Value> = value.to_vec()?.into_iter().collect();
        for list in exported.iter().filter_map(|info| info.get(*field)) {
            headers.extend(list.to_vec()?);
        }
        *value = List::frozen(headers.into_iter().collect()).into();
    }
    Ok(Struct::new(fields))
}
