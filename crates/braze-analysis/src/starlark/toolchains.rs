//! `ctx.toolchains` and `ctx.exec_groups`, and the same of `ctx.rule`.

use std::sync::Arc;

use braze_core::{Label, Name, Result, error};
use braze_load::{LabelContext, toolchain_requirement};
use braze_starlark::{Args, Object, Struct, Thread, Value};

use super::TargetValue;
use crate::RuleContext;
use crate::providers::TOOLCHAIN_INFO;
use crate::toolchains::{ResolvedToolchain, Toolchains};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Whose {
    /// Those of the running rule or aspect, each as its `ToolchainInfo`.
    Own,
    /// Those of the rule under an aspect, each as a target with the aspect's providers.
    Rule,
}

pub struct ToolchainsValue {
    ctx: Arc<RuleContext>,
    whose: Whose,
    toolchains: Option<&'static Toolchains>,
}

/// The type of toolchain that a label, its text, a requirement or a target names.
pub fn toolchain_type(ctx: &RuleContext, thread: &Thread, key: &Value) -> Result<Label> {
    if let Some(target) = key.downcast::<TargetValue>() {
        return Ok(target.0.label);
    }
    let context = thread.file().map_or_else(|| ctx.package.label_context(), LabelContext::of_file);
    Ok(toolchain_requirement(key, &context)?.toolchain_type)
}

fn groups_of_rule(ctx: &RuleContext) -> &[(Option<Name>, &'static Toolchains)] {
    ctx.aspect_view.as_ref().map_or(&[], |view| &view.rule_toolchains)
}

impl ToolchainsValue {
    pub fn new(ctx: &Arc<RuleContext>, whose: Whose, group: Option<Name>) -> Result<Self> {
        let toolchains = match whose {
            Whose::Own => Some(ctx.exec.toolchains(group)?),
            Whose::Rule => groups_of_rule(ctx).iter().find(|(name, _)| *name == group).map(|(_, found)| *found),
        };
        Ok(Self { ctx: ctx.clone(), whose, toolchains })
    }

    fn find(&self, label: Label) -> Option<&ResolvedToolchain> {
        self.toolchains?.find(label)
    }
}

impl Object for ToolchainsValue {
    fn type_name(&self) -> &'static str {
        "ToolchainContext"
    }

    // rules_cc asks whether the method is there.
    fn method_names(&self) -> &'static [&'static str] {
        if self.ctx.analyzer.dialect().at_least(9, 2) { &["toolchain_types"] } else { &[] }
    }

    fn call_method(self: Arc<Self>, _: Name, _: &mut Thread, args: Args) -> Result<Value> {
        args.finish()?;
        let resolved = self.toolchains.iter().flat_map(|toolchains| &toolchains.resolved);
        Ok(Value::list(resolved.map(|found| found.toolchain_type)))
    }

    fn index(&self, thread: &Thread, key: &Value) -> Result<Value> {
        let label = toolchain_type(&self.ctx, thread, key)?;
        let found = self.find(label).ok_or_else(|| {
            let resolved = self.toolchains.iter().flat_map(|toolchains| &toolchains.resolved);
            let configured: Vec<_> = resolved.map(|found| found.toolchain_type.to_string()).collect();
            error!("toolchain type {label} was requested but only types [{}] are configured", configured.join(", "))
                .with_hint(match self.whose {
                    Whose::Own => "add it to the toolchains parameter of rule()",
                    Whose::Rule => {
                        "list it in toolchains_aspects, and ask first whether it is `in` ctx.rule.toolchains"
                    }
                })
        })?;
        Ok(match self.whose {
            Whose::Own => found.target.and_then(|target| target.providers.get(TOOLCHAIN_INFO.id())).into(),
            Whose::Rule => found.target.map(TargetValue).into(),
        })
    }

    fn contains(&self, thread: &Thread, key: &Value) -> Result<bool> {
        Ok(self.find(toolchain_type(&self.ctx, thread, key)?).is_some())
    }
}

pub struct ExecGroups(pub Arc<RuleContext>, pub Whose);

impl Object for ExecGroups {
    fn type_name(&self) -> &'static str {
        "ExecGroupCollection"
    }

    fn index(&self, thread: &Thread, key: &Value) -> Result<Value> {
        let group = key.unpack("the name of an exec group")?;
        if self.1 == Whose::Rule && !self.contains(thread, key)? {
            return Err(error!("the aspect sees no exec group '{group}' of {}", self.0.label)
                .with_hint("give it toolchains_aspects, and ask first whether the name is `in` ctx.rule.exec_groups"));
        }
        Ok(Struct::new([("toolchains", ToolchainsValue::new(&self.0, self.1, Some(group))?.into())]).into())
    }

    fn contains(&self, _: &Thread, key: &Value) -> Result<bool> {
        let names = match self.1 {
            Whose::Own => self.0.exec.group_names(),
            Whose::Rule => groups_of_rule(&self.0).iter().filter_map(|(name, _)| *name).collect(),
        };
        Ok(names.iter().any(|group| Some(group.as_str()) == key.as_str()))
    }
}
