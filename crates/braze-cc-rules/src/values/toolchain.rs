//! `CcToolchainInfo`, and the values from which Starlark makes its own command lines.

use std::sync::Arc;

use braze_cc::Toolchain;
use braze_cc::features::{FeatureConfiguration, Variables};
use braze_core::{Artifact, Depset, Name, Result};
use braze_starlark::{Args, Object, ProviderDef, ProviderId, Thread, methods};

use super::fields;

pub static CC_TOOLCHAIN_INFO: ProviderDef = ProviderDef::opaque("CcToolchainInfo");

pub struct ToolchainValue(pub Arc<Toolchain>);

impl ToolchainValue {
    fn tool(&self, tool: &str) -> Name {
        self.0.tool_path(tool).unwrap_or_default()
    }

    fn static_runtime_lib(&self, _: &mut Thread, args: Args) -> Result<Depset<Artifact>> {
        self.0.runtime_libraries(&*features(args)?, true)
    }

    fn dynamic_runtime_lib(&self, _: &mut Thread, args: Args) -> Result<Depset<Artifact>> {
        self.0.runtime_libraries(&*features(args)?, false)
    }

    fn needs_pic_for_dynamic_libraries(&self, _: &mut Thread, args: Args) -> Result<bool> {
        Ok(self.0.uses_pic_for_shared_libraries(&*features(args)?))
    }
}

fn features(args: Args) -> Result<Arc<FeatureConfiguration>> {
    Ok(args.single::<Arc<FeaturesValue>>("feature_configuration")?.0.clone())
}

impl Object for ToolchainValue {
    fn type_name(&self) -> &'static str {
        "CcToolchainInfo"
    }

    fields! { this;
        all_files => this.0.files.all.clone(),
        ar_executable => this.tool("ar"),
        built_in_include_directories => &*this.0.builtin_include_directories,
        compiler => this.0.config.compiler,
        compiler_executable => this.tool("gcc"),
        cpu => this.0.config.target_cpu,
        gcov_executable => this.tool("gcov"),
        ld_executable => this.tool("ld"),
        libc => this.0.config.target_libc,
        nm_executable => this.tool("nm"),
        objcopy_executable => this.tool("objcopy"),
        objdump_executable => this.tool("objdump"),
        preprocessor_executable => this.tool("cpp"),
        strip_executable => this.tool("strip"),
        sysroot => this.0.config.sysroot,
        target_gnu_system_name => this.0.config.target_system_name,
        toolchain_id => this.0.config.identifier,
    }

    methods!(dynamic_runtime_lib, needs_pic_for_dynamic_libraries, static_runtime_lib);

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CC_TOOLCHAIN_INFO.id())
    }
}

pub struct FeaturesValue(pub Arc<FeatureConfiguration>);

impl Object for FeaturesValue {
    fn type_name(&self) -> &'static str {
        "FeatureConfiguration"
    }
}

pub struct VariablesValue(pub Variables);

impl Object for VariablesValue {
    fn type_name(&self) -> &'static str {
        "Variables"
    }
}
