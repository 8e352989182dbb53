//! `--allow_analysis_failures`, with which a test of a rule can look at how that rule failed.

use braze_core::{Order, Result};
use braze_starlark::{AnyDepset, Struct, Value};

use crate::attributes::Attributes;
use crate::providers::{ANALYSIS_FAILURE_INFO, Providers};
use crate::{Config, ConfiguredTarget};

fn failure_info(own: Vec<Value>, inherited: Vec<AnyDepset>) -> Result<Value> {
    let causes = AnyDepset::new(Order::Default, own, inherited)?;
    Ok(Struct::of(ANALYSIS_FAILURE_INFO.id(), [("causes", causes.into())]).into())
}

/// The `AnalysisFailureInfo` that stands in for a target whose dependencies failed.
pub fn of_dependencies(config: Config, attributes: &Attributes) -> Result<Option<Value>> {
    if !config.allows_analysis_failures {
        return Ok(None);
    }
    let failed = attributes.deps.iter().filter_map(|dep| dep.target.providers.get(ANALYSIS_FAILURE_INFO.id()));
    let causes = failed.filter_map(|info| info.as_struct()?.get(braze_core::name!("causes")));
    let causes: Vec<AnyDepset> = causes.map(|causes| causes.unpack("causes")).collect::<Result<_>>()?;
    if causes.is_empty() {
        return Ok(None);
    }
    failure_info(Vec::new(), causes).map(Some)
}

/// Turns a failure into `bare` with an `AnalysisFailureInfo`, if its configuration allows that.
pub fn recover(result: Result<ConfiguredTarget>, bare: ConfiguredTarget) -> Result<ConfiguredTarget> {
    match result {
        Err(error) if bare.config.is_some_and(|config| config.allows_analysis_failures) => {
            let cause = Struct::new([("label", bare.label.into()), ("message", error.to_string().into())]);
            let providers = Providers::default().with(failure_info(vec![cause.into()], Vec::new())?)?;
            Ok(ConfiguredTarget { providers, ..bare })
        }
        result => result,
    }
}
