//! Reads what the implementation of a rule or an aspect returned.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Name, Result, bail, error, name, shell};
use braze_graph::Runfiles;
use braze_options::flag;
use braze_starlark::{Args, STRUCT, Struct, Value};
use indexmap::IndexMap;

use super::{CtxValue, introspection};
use crate::RuleContext;
use crate::providers::runfiles::RunfilesValue;
use crate::providers::{
    ANALYSIS_TEST_RESULT_INFO, DefaultInfoValue, OutputGroups, Providers, RUN_ENVIRONMENT_INFO, field,
};

const DEFAULT_FIELDS: [&str; 5] = ["files", "runfiles", "default_runfiles", "data_runfiles", "executable"];

#[derive(Default)]
struct Returned {
    providers: Providers,
    default: Option<Arc<DefaultInfoValue>>,
}

pub fn read(ctx_value: &CtxValue, result: &Value) -> Result<Providers> {
    let ctx = &ctx_value.ctx;
    let mut returned = Returned::default();
    match (result, result.as_slice()) {
        (Value::None, _) => {}
        (Value::Struct(fields), _) if fields.provider() == STRUCT.id() => returned.add_legacy(ctx, fields)?,
        (_, Some(instances)) => instances.iter().try_for_each(|instance| returned.add(instance))?,
        _ if result.provider_id().is_some() => returned.add(result)?,
        _ => bail!("Rule should return a struct or a list, but got {}", result.type_name()),
    }
    let Returned { mut providers, default } = returned;
    if ctx.aspect_view.is_some() {
        return if default.is_some() { Err(error!("Provider DefaultInfo provided twice")) } else { Ok(providers) };
    }
    if providers.has(RUN_ENVIRONMENT_INFO.id()) && !ctx.rule().class.is_executable {
        ctx.warn("Returning RunEnvironmentInfo from a non-executable, non-test target has no effect");
    }
    let mut implied_executable = ctx_value.default_executable.get().copied();
    if let Some(file) = implied_executable {
        ctx.expect_action_for(file);
    }
    if ctx.rule().class.is_analysis_test {
        implied_executable = Some(analysis_test_script(ctx, &providers)?);
    }
    fill_default(ctx, &mut providers, &default.unwrap_or_default(), implied_executable)?;
    if ctx.rule().class.is_testable {
        providers.add(introspection::actions_info(&ctx.registered_actions()))?;
    }
    Ok(providers)
}

impl Returned {
    fn add(&mut self, instance: &Value) -> Result<()> {
        match instance.downcast_arc::<DefaultInfoValue>() {
            Some(default) if self.default.replace(default.clone()).is_some() => {
                bail!("Multiple conflicting returned providers with key DefaultInfo")
            }
            Some(_) => Ok(()),
            None => self.providers.add(instance).map(drop),
        }
    }

    fn add_legacy(&mut self, ctx: &RuleContext, fields: &Struct) -> Result<()> {
        if ctx.analyzer.invocation.flags[flag::INCOMPATIBLE_DISALLOW_STRUCT_PROVIDER_SYNTAX] {
            let error = error!("Returning a struct from a rule implementation function is deprecated");
            return Err(
                error.with_hint("return a list of providers, or pass --noincompatible_disallow_struct_provider_syntax")
            );
        }
        if let Some(providers) = Value::from(fields.clone()).get_attr(name!("providers"))? {
            for instance in &providers.to_vec()? {
                self.add(instance)?;
            }
        }
        let mut default = Vec::new();
        for (name, value) in fields.iter() {
            match name.as_str() {
                "providers" => {}
                "output_groups" if value.as_dict().is_some() => {
                    let groups: IndexMap<Name, Value> = value.unpack("output_groups")?;
                    self.providers.output_groups.extend(&OutputGroups::from_values(groups)?);
                }
                "output_groups" => self.add(value)?,
                field if DEFAULT_FIELDS.contains(&field) => default.push((name, value.clone())),
                _ => {
                    let declared = value.provider_id().filter(|id| *id != STRUCT.id() && id.is_exported());
                    if declared.is_some_and(|provider| !self.providers.has(provider)) {
                        self.add(value)?;
                    }
                    self.providers.legacy.push((name, value.clone().frozen()));
                }
            }
        }
        if default.is_empty() {
            return Ok(());
        }
        self.add(&DefaultInfoValue::from_args(Args::new([], default))?.into())
    }
}

fn fill_default(
    ctx: &RuleContext,
    providers: &mut Providers,
    given: &DefaultInfoValue,
    implied: Option<Artifact>,
) -> Result<()> {
    if implied.is_some() && given.executable.is_some() && implied != given.executable {
        bail!(
            "The rule both uses ctx.outputs.executable and provides a different executable; do not use ctx.outputs.executable"
        );
    }
    let default = &mut providers.default;
    default.executable = given.executable.or(implied);
    let executable: Depset<Artifact> = default.executable.into_iter().collect();
    let own_outputs = || ctx.outputs.iter().map(|(_, file)| *file).chain(default.executable).collect();
    default.files = given.files.clone().unwrap_or_else(own_outputs);
    let or_empty = |runfiles: &Option<Arc<RunfilesValue>>| {
        runfiles.as_ref().map_or_else(Runfiles::default, |value| value.0.clone())
    };
    if given.default_runfiles.is_some() || given.data_runfiles.is_some() {
        default.default_runfiles = or_empty(&given.default_runfiles);
        default.data_runfiles = or_empty(&given.data_runfiles);
        if ctx.rule().class.is_executable {
            default.default_runfiles = default.default_runfiles.with_files(executable);
        }
    } else {
        default.set_runfiles(or_empty(&given.runfiles).with_files(executable));
    }
    Ok(())
}

/// The verdict is known already, and the test's program only tells it.
fn analysis_test_script(ctx: &RuleContext, providers: &Providers) -> Result<Artifact> {
    if ctx.action_count() > 0 {
        bail!("rules with analysis_test=true may not register actions");
    }
    let Some(result) = providers.get(ANALYSIS_TEST_RESULT_INFO.id()) else {
        bail!("rules with analysis_test=true must return an instance of AnalysisTestResultInfo");
    };
    let message: String = field(Some(result), "message")?;
    let status = u8::from(!field::<bool>(Some(result), "success")?);
    let script = ctx.declare_file(&format!("{}.sh", ctx.label.name));
    ctx.write(script, format!("#!/bin/sh\nprintf '%s\\n' {}\nexit {status}\n", shell::quote(&message)), true);
    Ok(script)
}
