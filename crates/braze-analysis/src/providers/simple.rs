//! Built-in providers whose instances are plain structs.

use braze_core::{Name, Result, name};
use braze_starlark::{Args, Builtin, FromValue, ProviderDef, Struct, Thread, Value};
use indexmap::IndexMap;

pub static TOOLCHAIN_INFO: ProviderDef = ProviderDef::record("ToolchainInfo");
pub static TEMPLATE_VARIABLE_INFO: ProviderDef = ProviderDef::native("TemplateVariableInfo", template_variables);
pub static RUN_ENVIRONMENT_INFO: ProviderDef = ProviderDef::native("RunEnvironmentInfo", run_environment);
pub static EXECUTION_INFO: ProviderDef = ProviderDef::native("ExecutionInfo", execution_info);
pub static FEATURE_FLAG_INFO: ProviderDef = ProviderDef::native("FeatureFlagInfo", feature_flag);
pub static ANALYSIS_TEST_RESULT_INFO: ProviderDef = ProviderDef::native("AnalysisTestResultInfo", test_result);
pub static ANALYSIS_FAILURE_INFO: ProviderDef = ProviderDef::opaque("AnalysisFailureInfo");
pub static INSTRUMENTED_FILES_INFO: ProviderDef = ProviderDef::opaque("InstrumentedFilesInfo");
pub static INCOMPATIBLE_PLATFORM_PROVIDER: ProviderDef = ProviderDef::opaque("IncompatiblePlatformProvider");
pub static PACKAGE_SPECIFICATION_INFO: ProviderDef = ProviderDef::opaque("PackageSpecificationInfo");
pub static ACTIONS: ProviderDef = ProviderDef::opaque("Actions");

pub type StringMap = IndexMap<Name, Name>;

/// A field of a provider's instance, if there is an instance.
pub fn field<T: FromValue + Default>(instance: Option<&Value>, field: &str) -> Result<T> {
    let value = instance.map(|instance| instance.get_attr(name(field))).transpose()?.flatten();
    value.map_or_else(|| Ok(T::default()), |value| value.unpack(field))
}

pub fn template_variable_info(variables: impl IntoIterator<Item = (Name, Name)>) -> Value {
    Struct::of(TEMPLATE_VARIABLE_INFO.id(), [("variables", Value::dict(variables))]).into()
}

pub fn run_environment_info(environment: StringMap, inherited: Vec<Name>) -> Value {
    let fields = [("environment", Value::dict(environment)), ("inherited_environment", inherited.into())];
    Struct::of(RUN_ENVIRONMENT_INFO.id(), fields).into()
}

fn template_variables(_: &mut Thread, args: Args) -> Result<Value> {
    Ok(template_variable_info(args.single::<StringMap>("vars")?))
}

fn run_environment(_: &mut Thread, mut args: Args) -> Result<Value> {
    let info = run_environment_info(args.or_default("environment")?, args.or_default("inherited_environment")?);
    args.finish().map(|()| info)
}

fn execution_info(_: &mut Thread, mut args: Args) -> Result<Value> {
    let requirements = Value::dict(args.or_default::<StringMap>("requirements")?);
    let exec_group = args.or("exec_group", name!("test"))?.into();
    args.finish()?;
    Ok(Struct::of(EXECUTION_INFO.id(), [("requirements", requirements), ("exec_group", exec_group)]).into())
}

fn feature_flag(_: &mut Thread, args: Args) -> Result<Value> {
    let value = args.single::<Name>("value")?.into();
    let is_valid = Builtin::new("is_valid_value", |_, args| args.single::<Name>("value").map(|_| true));
    let fields = [("value", value), ("error", Value::None), ("is_valid_value", is_valid.into())];
    Ok(Struct::of(FEATURE_FLAG_INFO.id(), fields).into())
}

fn test_result(_: &mut Thread, mut args: Args) -> Result<Value> {
    let success = args.required::<bool>("success")?.into();
    let message = args.required::<String>("message")?.into();
    args.finish()?;
    Ok(Struct::of(ANALYSIS_TEST_RESULT_INFO.id(), [("success", success), ("message", message)]).into())
}
