//! The methods of `ctx` that expand text and prepare shell commands.

use std::sync::Arc;

use braze_core::{Artifact, Depset, Label, Result};
use braze_starlark::{Args, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{TargetValue, files_from};
use crate::providers::StringMap;
use crate::{PathStyle, RuleContext, Target};

fn targets(values: Vec<Arc<TargetValue>>) -> Vec<Target> {
    values.iter().map(|value| value.0).collect()
}

fn tool_inputs(tools: &[Target]) -> Depset<Artifact> {
    Depset::union(tools.iter().map(|tool| tool.providers.default.files_to_run().inputs.clone()))
}

pub fn expand_location(ctx: &RuleContext, mut args: Args) -> Result<String> {
    let input: String = args.required("input")?;
    let targets = targets(args.or_default("targets")?);
    let style = if args.named_or("short_paths", false)? { PathStyle::Runfiles } else { PathStyle::Exec };
    args.finish()?;
    if ctx.analyzer.dialect().major >= 8 {
        return ctx.expander(style).with_targets(targets).locations_only(&input);
    }
    let mut files = FxHashMap::default();
    for target in targets {
        files.insert(target.label, target.files().to_vec());
        files.insert(target.requested_label(), target.files().to_vec());
    }
    ctx.expander(style).with_files(files).locations_only(&input)
}

pub fn expand_make_variables(ctx: &RuleContext, mut args: Args) -> Result<String> {
    let attribute: String = args.required("attribute_name")?;
    let command: String = args.required("command")?;
    let substitutions: StringMap = args.required("additional_substitutions")?;
    args.finish()?;
    ctx.expander(PathStyle::Exec).variables_only(&attribute, &command, &substitutions)
}

pub fn check_placeholders(mut args: Args) -> Result<bool> {
    let template: String = args.required("template")?;
    let allowed: Vec<String> = args.required("allowed_placeholders")?;
    args.finish()?;
    let mut placeholders = template.split("%{").skip(1).filter_map(|rest| rest.split_once('}'));
    Ok(placeholders.all(|(placeholder, _)| allowed.iter().any(|name| name == placeholder)))
}

pub fn resolve_tools(mut args: Args) -> Result<Value> {
    let tools = targets(args.named_or_default("tools")?);
    args.finish()?;
    Ok(Value::tuple([tool_inputs(&tools).into(), Value::list(Vec::<Value>::new())]))
}

pub fn resolve_command(ctx: &RuleContext, mut args: Args) -> Result<Value> {
    let mut command: String = args.named_or_default("command")?;
    let attribute: String = args.named_or("attribute", "command".to_owned())?;
    let expands_locations = args.named_or("expand_locations", false)?;
    let variables: Option<StringMap> = args.named("make_variables")?;
    let tools = targets(args.named_or_default("tools")?);
    let labels: IndexMap<Label, Value> = args.named_or_default("label_dict")?;
    args.ignore(&["execution_requirements"]);
    args.finish()?;
    if expands_locations {
        let files = labels.into_iter().map(|(label, files)| Ok((label, files_from(&files, "label_dict")?.to_vec())));
        let expander =
            ctx.expander(PathStyle::Exec).with_programs(tools.clone()).with_files(files.collect::<Result<_>>()?);
        command = expander.locations_only(&command).map_err(|error| ctx.in_attribute(&attribute, error))?;
    }
    if let Some(variables) = &variables {
        command = ctx.expander(PathStyle::Exec).variables_only(&attribute, &command, variables)?;
    }
    let (words, script) =
        ctx.shell_command(&command, || format!("{}.{}.script.sh", ctx.label.name, ctx.action_count()));
    let inputs = Value::list(tool_inputs(&tools).to_vec().into_iter().chain(script));
    Ok(Value::tuple([inputs, words.into(), Value::list(Vec::<Value>::new())]))
}
