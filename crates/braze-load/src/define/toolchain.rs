//! What definitions say about toolchains and execution platforms.

use braze_core::{Name, Result, bail};
use braze_starlark::{Args, Object, Thread, Value, fields};
use indexmap::IndexMap;

use super::label_context;
use crate::{ExecGroup, LabelContext, ToolchainRequirement};

impl Object for ToolchainRequirement {
    fn type_name(&self) -> &'static str {
        "toolchain_type"
    }

    fields! { this;
        mandatory => this.mandatory,
        toolchain_type => this.toolchain_type,
    }
}

impl Object for ExecGroup {
    fn type_name(&self) -> &'static str {
        "exec_group"
    }
}

/// From a label, its text, or the result of `config_common.toolchain_type()`.
pub fn toolchain_requirement(value: &Value, context: &LabelContext) -> Result<ToolchainRequirement> {
    match value.downcast() {
        Some(requirement) => Ok(*requirement),
        None => Ok(ToolchainRequirement { toolchain_type: context.label(value)?, mandatory: true }),
    }
}

pub(super) fn toolchain_type(thread: &mut Thread, mut args: Args) -> Result<ToolchainRequirement> {
    let toolchain_type = label_context(thread)?.label(&args.required("name")?)?;
    let mandatory = args.named_or("mandatory", true)?;
    args.finish().map(|()| ToolchainRequirement { toolchain_type, mandatory })
}

pub(super) fn exec_group(thread: &mut Thread, mut args: Args) -> Result<ExecGroup> {
    let group = requirements(thread, &mut args)?;
    args.finish().map(|()| group)
}

/// Takes the keywords `toolchains` and `exec_compatible_with`.
pub(super) fn requirements(thread: &Thread, args: &mut Args) -> Result<ExecGroup> {
    let (context, mut group) = (label_context(thread)?, ExecGroup::default());
    for value in args.named_or_default::<Vec<Value>>("toolchains")? {
        group.require(toolchain_requirement(&value, &context).map_err(|error| error.context("in 'toolchains'"))?);
    }
    if let Some(constraints) = args.named("exec_compatible_with")? {
        group.exec_compatible_with = context.labels(&constraints)?.to_vec();
    }
    Ok(group)
}

/// Takes the keyword `exec_groups`.
pub(super) fn exec_groups(args: &mut Args) -> Result<Vec<(Name, ExecGroup)>> {
    let group = |(name, value): (Name, Value)| match value.downcast::<ExecGroup>() {
        Some(group) => Ok((name, group.clone())),
        None => bail!("in 'exec_groups', got {} for '{name}', want exec_group", value.type_name()),
    };
    args.named_or_default::<IndexMap<Name, Value>>("exec_groups")?.into_iter().map(group).collect()
}

impl ExecGroup {
    /// Of two requirements for one type, the stricter holds.
    pub(super) fn require(&mut self, requirement: ToolchainRequirement) {
        match self.toolchains.iter_mut().find(|known| known.toolchain_type == requirement.toolchain_type) {
            Some(known) => known.mandatory |= requirement.mandatory,
            None => self.toolchains.push(requirement),
        }
    }
}
