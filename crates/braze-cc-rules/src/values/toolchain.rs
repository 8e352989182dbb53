//! `CcToolchainInfo` and `FeatureConfiguration`.

use std::sync::Arc;

use braze_cc::features::FeatureConfiguration;
use braze_cc::{Actions, Builder, Category, Toolchain};
use braze_core::{Name, Result, name};
use braze_starlark::{Args, Object, ProviderDef, ProviderId, Struct, Thread, Value, methods};

pub static CC_TOOLCHAIN_INFO: ProviderDef = ProviderDef::opaque("CcToolchainInfo");

#[derive(Clone)]
pub struct ToolchainValue {
    pub toolchain: Arc<Toolchain>,
    /// Its fields, but for `built_in_include_directories`.
    pub details: Struct,
}

const PUBLIC_METHODS: usize = 3;

/// The public ones, then those that gave the private fields before Bazel 8.
const METHODS: [&str; 23] = [
    "dynamic_runtime_lib",
    "needs_pic_for_dynamic_libraries",
    "static_runtime_lib",
    "ar_files",
    "as_files",
    "build_info_files",
    "compiler_files",
    "coverage_files",
    "dwp_files",
    "fdo_context",
    "get_abi",
    "get_abi_glibc_version",
    "get_additional_make_variables",
    "get_all_files_including_libc",
    "get_artifact_name_for_category",
    "get_crosstool_top_path",
    "legacy_cc_flags_make_variable",
    "linker_files",
    "objcopy_files",
    "runtime_sysroot",
    "solib_dir",
    "strip_files",
    "tool_path",
];

impl ToolchainValue {
    fn has_private_fields(&self) -> bool {
        self.toolchain.options.dialect.major >= 8
    }

    fn shows(&self, detail: Name) -> bool {
        self.has_private_fields() || !detail.starts_with('_')
    }
}

fn features(args: Args) -> Result<Arc<FeatureConfiguration>> {
    Ok(args.single::<Arc<FeaturesValue>>("feature_configuration")?.features.clone())
}

impl Object for ToolchainValue {
    fn type_name(&self) -> &'static str {
        "CcToolchainInfo"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        // Each read gives a new list, which its reader may change.
        if field == name!("built_in_include_directories") {
            return Ok(Some(Value::from(&*self.toolchain.system_headers.directories)));
        }
        Ok(self.details.get(field).filter(|_| self.shows(field)).cloned())
    }

    fn attr_names(&self) -> Vec<Name> {
        let shown = self.details.names().filter(|detail| self.shows(*detail));
        shown.chain([name!("built_in_include_directories")]).collect()
    }

    fn method_names(&self) -> &'static [&'static str] {
        if self.has_private_fields() { &METHODS[..PUBLIC_METHODS] } else { &METHODS }
    }

    fn call_method(self: Arc<Self>, method: Name, _: &mut Thread, mut args: Args) -> Result<Value> {
        let toolchain = &self.toolchain;
        Ok(match method.as_str() {
            "dynamic_runtime_lib" => toolchain.runtime_libraries(&*features(args)?, false)?.into(),
            "needs_pic_for_dynamic_libraries" => toolchain.uses_pic_for_shared_libraries(&*features(args)?).into(),
            "static_runtime_lib" => toolchain.runtime_libraries(&*features(args)?, true)?.into(),
            "get_artifact_name_for_category" => {
                let category = Category::named(&args.required::<Name>("category")?)?;
                toolchain.output_name(category, &args.single::<Name>("output_name")?).into()
            }
            "tool_path" => toolchain.tool_path(&args.single::<Name>("tool")?.to_lowercase().replace('_', "-")).into(),
            _ => {
                args.finish()?;
                self.details.get(name(&format!("_{}", method.trim_start_matches("get_")))).into()
            }
        })
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.push(self.details.clone().into());
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CC_TOOLCHAIN_INFO.id())
    }
}

pub struct FeaturesValue {
    pub features: Arc<FeatureConfiguration>,
    pub toolchain: Arc<Toolchain>,
}

impl FeaturesValue {
    pub fn builder<'a>(&'a self, actions: &'a dyn Actions) -> Builder<'a> {
        Builder { actions, toolchain: &self.toolchain, features: &self.features }
    }

    fn is_enabled(&self, _: &mut Thread, args: Args) -> Result<bool> {
        Ok(self.features.is_enabled(args.single("feature")?))
    }

    fn is_requested(&self, _: &mut Thread, args: Args) -> Result<bool> {
        Ok(self.features.is_requested(args.single("feature")?))
    }
}

impl Object for FeaturesValue {
    fn type_name(&self) -> &'static str {
        "FeatureConfiguration"
    }

    methods!(is_enabled, is_requested);
}
