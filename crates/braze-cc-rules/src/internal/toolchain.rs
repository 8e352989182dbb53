//! The features of a `cc_toolchain` of rules_cc, which its `CcToolchainInfo` holds as `_toolchain_features`.

use std::sync::Arc;

use braze_cc::{Category, SystemHeaders, Toolchain, ToolchainFiles};
use braze_core::{Name, Result, error, name};
use braze_starlark::{Args, FromValue, Object, Struct, Thread, methods};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::values::FeaturesValue;

pub(crate) struct ToolchainFeatures {
    toolchain: Arc<Toolchain>,
    /// By the `built_in_include_directories` that rules_cc works out after it has made this value.
    system_headers: RwLock<FxHashMap<Vec<Name>, Arc<SystemHeaders>>>,
}

pub(super) fn create_features(thread: &mut Thread, mut args: Args) -> Result<ToolchainFeatures> {
    let info: Struct = args.named_required("toolchain_config_info")?;
    let folder: String = args.named_required("tools_directory")?;
    let ctx = super::running_rule(thread, &args)?;
    args.finish()?;
    let options = crate::options::options(ctx.analyzer, ctx.config)?;
    let mut config = crate::common::read_features(&info)?;
    config.use_cpp_driver();
    // rules_cc hands each action its files itself.
    let toolchain = Toolchain::new(ctx.label, folder, config, ToolchainFiles::default(), options)?;
    Ok(ToolchainFeatures::new(Arc::new(toolchain)))
}

impl ToolchainFeatures {
    pub fn new(toolchain: Arc<Toolchain>) -> Self {
        Self { toolchain, system_headers: RwLock::default() }
    }

    fn configure_features(&self, _: &mut Thread, args: Args) -> Result<FeaturesValue> {
        let features = self.toolchain.configure_exactly(args.single("requested_features")?)?;
        Ok(FeaturesValue { features, toolchain: self.toolchain.clone() })
    }

    fn default_features_and_action_configs(&self, _: &mut Thread, args: Args) -> Result<Vec<Name>> {
        args.finish().map(|()| self.toolchain.default_features())
    }
}

impl Object for ToolchainFeatures {
    fn type_name(&self) -> &'static str {
        "CcToolchainFeatures"
    }

    methods!(configure_features, default_features_and_action_configs);
}

/// A field of one of rules_cc's providers; the default if it is `None`, or if this release lacks it.
pub(crate) fn field<T: FromValue + Default>(provider: &Struct, field: Name) -> Result<T> {
    match provider.get(field).filter(|value| !value.is_none()) {
        Some(value) => value.unpack(&field),
        None => Ok(T::default()),
    }
}

/// The argument `cc_toolchain`.
pub(super) struct ToolchainInfo {
    pub fields: Struct,
    features: Arc<ToolchainFeatures>,
}

impl ToolchainInfo {
    pub fn of(args: &mut Args) -> Result<Self> {
        let fields: Struct = args.required("cc_toolchain")?;
        let features: Option<_> = field(&fields, name!("_toolchain_features"))?;
        Ok(Self { features: features.ok_or_else(|| error!("cc_toolchain is not a CcToolchainInfo"))?, fields })
    }

    pub fn system_headers(&self) -> Result<Arc<SystemHeaders>> {
        let directories: Vec<Name> = field(&self.fields, name!("built_in_include_directories"))?;
        if let Some(known) = self.features.system_headers.read().get(&directories) {
            return Ok(known.clone());
        }
        let headers = Arc::new(SystemHeaders::new(&directories, &self.features.toolchain.options));
        Ok(self.features.system_headers.write().entry(directories).or_insert(headers).clone())
    }
}

fn category(args: &mut Args) -> Result<Category> {
    Category::named(&args.required::<Name>("category")?)
}

pub(super) fn name_for_category(_: &mut Thread, mut args: Args) -> Result<String> {
    let (info, category) = (ToolchainInfo::of(&mut args)?, category(&mut args)?);
    Ok(info.features.toolchain.output_name(category, &args.single::<String>("output_name")?))
}

pub(super) fn extension_for_category(_: &mut Thread, mut args: Args) -> Result<String> {
    let (info, category) = (ToolchainInfo::of(&mut args)?, category(&mut args)?);
    args.finish()?;
    Ok(info.features.toolchain.name_pattern(category).1.to_owned())
}
