//! `CcInfo`, and what goes into and comes out of compiles.

use std::sync::Arc;

use braze_cc::{ByPic, CcInfo, CompilationContext, CompilationOutputs, Shared};
use braze_core::{Artifact, Depset, Result};
use braze_starlark::{Args, Object, ProviderDef, ProviderId, Thread, Value, fields, methods};

use super::{LinkingContextValue, equal_by_address};

pub static CC_INFO: ProviderDef = ProviderDef::native("CcInfo", construct);

pub struct CcInfoValue(pub CcInfo);

fn construct(_: &mut Thread, mut args: Args) -> Result<Value> {
    let compilation: Option<Arc<CompilationContextValue>> = args.named("compilation_context")?;
    let linking: Option<Arc<LinkingContextValue>> = args.named("linking_context")?;
    let debug: Option<Arc<DebugContextValue>> = args.named("debug_context")?;
    args.finish()?;
    Ok(Value::object(CcInfoValue(CcInfo {
        compilation: compilation.map(|context| context.0.clone()).unwrap_or_default(),
        linking: linking.map(|context| context.0.clone()).unwrap_or_default(),
        debug_files: debug.map(|context| context.0.clone()).unwrap_or_default(),
    })))
}

impl CcInfoValue {
    fn debug_context(&self, _: &mut Thread, args: Args) -> Result<DebugContextValue> {
        args.finish().map(|()| DebugContextValue(self.0.debug_files.clone()))
    }
}

impl Object for CcInfoValue {
    fn type_name(&self) -> &'static str {
        "CcInfo"
    }

    fields! { this;
        compilation_context => CompilationContextValue(this.0.compilation.clone()),
        linking_context => LinkingContextValue(this.0.linking.clone()),
    }

    methods!(debug_context);

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CC_INFO.id())
    }
}

pub struct CompilationContextValue(pub Shared<CompilationContext>);

impl From<CompilationContext> for CompilationContextValue {
    fn from(context: CompilationContext) -> Self {
        Self(Shared::new(context))
    }
}

impl Object for CompilationContextValue {
    fn type_name(&self) -> &'static str {
        "CompilationContext"
    }

    fields! { this;
        defines => this.0.defines.clone(),
        direct_headers => [this.0.direct_public_headers.as_slice(), &this.0.direct_private_headers].concat(),
        direct_private_headers => this.0.direct_private_headers.as_slice(),
        direct_public_headers => this.0.direct_public_headers.as_slice(),
        direct_textual_headers => this.0.direct_textual_headers.as_slice(),
        external_includes => this.0.external_includes.clone(),
        framework_includes => this.0.framework_includes.clone(),
        headers => this.0.headers.clone(),
        includes => this.0.includes.clone(),
        local_defines => this.0.local_defines.clone(),
        quote_includes => this.0.quote_includes.clone(),
        system_includes => this.0.system_includes.clone(),
        validation_artifacts => this.0.validations.clone(),
    }

    equal_by_address!();
}

pub struct CompilationOutputsValue(pub CompilationOutputs);

impl CompilationOutputsValue {
    /// The files of `--save_temps`, which the built-in rules refuse.
    fn temps(&self, _: &mut Thread, args: Args) -> Result<Depset<Artifact>> {
        args.finish().map(|()| Depset::empty())
    }
}

impl Object for CompilationOutputsValue {
    fn type_name(&self) -> &'static str {
        "CcCompilationOutputs"
    }

    fields! { this;
        objects => this.0.objects.plain.as_slice(),
        pic_objects => this.0.objects.pic.as_slice(),
    }

    methods!(temps);
}

/// The `.dwo` files below a target.
pub struct DebugContextValue(pub ByPic<Depset<Artifact>>);

impl Object for DebugContextValue {
    fn type_name(&self) -> &'static str {
        "CcDebugContext"
    }

    fields! { this;
        files => this.0.plain.clone(),
        pic_files => this.0.pic.clone(),
    }
}
