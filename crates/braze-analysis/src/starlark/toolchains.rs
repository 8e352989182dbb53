//! `ctx.toolchains` and `ctx.exec_groups`.

use std::sync::Arc;

use braze_core::{Label, Name, Result, error};
use braze_load::{LabelContext, toolchain_requirement};
use braze_starlark::{Object, Struct, Thread, Value};

use crate::RuleContext;
use crate::providers::TOOLCHAIN_INFO;
use crate::toolchains::{ResolvedToolchain, Toolchains};

pub struct ToolchainsValue {
    ctx: Arc<RuleContext>,
    toolchains: &'static Toolchains,
}

impl ToolchainsValue {
    pub fn new(ctx: &Arc<RuleContext>, group: Option<Name>) -> Result<Self> {
        Ok(Self { ctx: ctx.clone(), toolchains: ctx.toolchains_of(group)? })
    }

    fn find(&self, thread: &Thread, key: &Value) -> Result<(Label, Option<&ResolvedToolchain>)> {
        let label = match key.downcast::<super::TargetValue>() {
            Some(target) => target.0.label,
            None => {
                let context = thread.file().map_or_else(|| self.ctx.package.label_context(), LabelContext::of_file);
                toolchain_requirement(key, &context)?.toolchain_type
            }
        };
        Ok((label, self.toolchains.find(label)))
    }
}

impl Object for ToolchainsValue {
    fn type_name(&self) -> &'static str {
        "ToolchainContext"
    }

    fn index(&self, thread: &Thread, key: &Value) -> Result<Value> {
        let (label, found) = self.find(thread, key)?;
        let found = found.ok_or_else(|| {
            let configured: Vec<_> =
                self.toolchains.resolved.iter().map(|found| found.toolchain_type.to_string()).collect();
            error!("toolchain type {label} was requested but only types [{}] are configured", configured.join(", "))
                .with_hint("add it to the toolchains parameter of rule()")
        })?;
        Ok(found.target.and_then(|target| target.providers.get(TOOLCHAIN_INFO.id())).into())
    }

    fn contains(&self, thread: &Thread, key: &Value) -> Result<bool> {
        Ok(self.find(thread, key)?.1.is_some())
    }
}

pub struct ExecGroups(pub Arc<RuleContext>);

impl Object for ExecGroups {
    fn type_name(&self) -> &'static str {
        "ExecGroupCollection"
    }

    fn index(&self, _: &Thread, key: &Value) -> Result<Value> {
        let toolchains = ToolchainsValue::new(&self.0, Some(key.unpack("the name of an exec group")?))?;
        Ok(Struct::new([("toolchains", toolchains.into())]).into())
    }

    fn contains(&self, _: &Thread, key: &Value) -> Result<bool> {
        Ok(self.0.exec_group_names().iter().any(|group| Some(group.as_str()) == key.as_str()))
    }
}
