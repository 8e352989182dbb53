//! Reads the `CcInfo` of rules_cc, for the commands that look at a library's headers and code.

use braze_analysis::Target;
use braze_cc::{ByPic, CcInfo, CompilationContext, Library, LinkerInput, Shared, SharedObject};
use braze_core::{Artifact, Depset, Label, Order, Result, name};
use braze_starlark::{Struct, Value};

use super::CcInfoValue;
use crate::internal::field;

/// Whichever rules made it. One of rules_cc is read as far as [`CcInfo`] is public.
pub fn cc_info_of(target: Target) -> Result<Option<CcInfo>> {
    if let Some(CcInfoValue(info)) = target.providers.native() {
        return Ok(Some(info.clone()));
    }
    let found = target.providers.declared().find(|(provider, _)| provider.name() == "CcInfo");
    let Some(info) = found.and_then(|(_, info)| info.as_struct()) else { return Ok(None) };
    let (Some(compilation), Some(linking)) =
        (field(info, name!("compilation_context"))?, field::<Option<Struct>>(info, name!("linking_context"))?)
    else {
        return Ok(None);
    };
    let mut inputs = Vec::new();
    for input in field::<Depset<Value>>(&linking, name!("linker_inputs"))?.to_vec() {
        inputs.push(Shared::new(linker_input(&input.unpack("linker_inputs")?, target.label)?));
    }
    Ok(Some(CcInfo {
        compilation: Shared::new(compilation_context(&compilation)?),
        linking: Depset::from_parts(Order::Default, inputs, Vec::new()),
        ..CcInfo::default()
    }))
}

fn compilation_context(context: &Struct) -> Result<CompilationContext> {
    Ok(CompilationContext {
        headers: field(context, name!("headers"))?,
        includes: field(context, name!("includes"))?,
        quote_includes: field(context, name!("quote_includes"))?,
        system_includes: field(context, name!("system_includes"))?,
        framework_includes: field(context, name!("framework_includes"))?,
        external_includes: field(context, name!("external_includes"))?,
        defines: field(context, name!("defines"))?,
        local_defines: field(context, name!("local_defines"))?,
        direct_public_headers: field(context, name!("direct_public_headers"))?,
        direct_private_headers: field(context, name!("direct_private_headers"))?,
        direct_textual_headers: field(context, name!("direct_textual_headers"))?,
        ..CompilationContext::default()
    })
}

fn linker_input(input: &Struct, user: Label) -> Result<LinkerInput> {
    let mut libraries = Vec::new();
    for given in field::<Vec<Struct>>(input, name!("libraries"))? {
        libraries.push(Shared::new(library(&given)?));
    }
    Ok(LinkerInput {
        flags: field(input, name!("user_link_flags"))?,
        additional_inputs: field(input, name!("additional_inputs"))?,
        ..LinkerInput::new(field::<Option<Label>>(input, name!("owner"))?.unwrap_or(user), libraries)
    })
}

fn library(library: &Struct) -> Result<Library> {
    let dynamic: Option<Artifact> = field(library, name!("dynamic_library"))?;
    let target = field(library, name!("resolved_symlink_dynamic_library"))?;
    Ok(Library {
        archives: ByPic {
            plain: field(library, name!("static_library"))?,
            pic: field(library, name!("pic_static_library"))?,
        },
        dynamic: dynamic.map(|file| SharedObject { file, target }),
        alwayslink: field(library, name!("alwayslink"))?,
        ..Library::default()
    })
}
