//! `ctx.rule`: the rule under an aspect.

use std::sync::Arc;

use braze_core::{Name, NameMap, Result, name};
use braze_starlark::{Object, Value};
use parking_lot::Mutex;

use super::attribute_views::{AttributeView, View};
use super::toolchains::{ExecGroups, ToolchainsValue, Whose};
use crate::{RuleContext, Target};

const FIELDS: [&str; 8] = ["attr", "exec_groups", "executable", "file", "files", "kind", "toolchains", "var"];

pub struct RuleValue {
    ctx: Arc<RuleContext>,
    base: Target,
    made: Mutex<NameMap<Value>>,
}

impl RuleValue {
    pub fn new(ctx: Arc<RuleContext>, base: Target) -> Self {
        Self { ctx, base, made: Mutex::default() }
    }
}

impl Object for RuleValue {
    fn type_name(&self) -> &'static str {
        "rule_attributes"
    }

    fn get_attr(&self, field: Name) -> Result<Option<Value>> {
        if let Some(known) = self.made.lock().get(&field) {
            return Ok(Some(known.clone()));
        }
        let ctx = &self.ctx;
        let attributes = |view| Value::from(AttributeView::new(ctx.rule_attributes().clone(), view));
        let value = match field.as_str() {
            "attr" => attributes(View::Attr),
            "exec_groups" => ExecGroups(ctx.clone(), Whose::Rule).into(),
            "executable" => attributes(View::Executable),
            "file" => attributes(View::File),
            "files" => attributes(View::Files),
            "kind" => ctx.rule_class_name().into(),
            "toolchains" => ToolchainsValue::new(ctx, Whose::Rule, None)?.into(),
            "var" => Value::dict(ctx.make_variables_of(self.base)?).frozen(),
            _ => return Ok(None),
        };
        self.made.lock().insert(field, value.clone());
        Ok(Some(value))
    }

    fn attr_names(&self) -> Vec<Name> {
        FIELDS.map(name).into()
    }
}
