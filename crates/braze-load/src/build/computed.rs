//! Defaults that are functions of other attributes.

use std::sync::Arc;

use braze_core::{Name, Result, bail, error};
use braze_starlark::{Function, Thread, Value};

use crate::{Attr, AttrValue, DefaultSource, LabelContext, Rule, Selector};

/// The function is called once for each combination of the branches of its arguments.
const MAX_COMBINATIONS: usize = 64;

pub(super) fn fill_defaults(rule: &mut Rule, thread: &mut Thread) -> Result<()> {
    for (index, attr) in rule.class.attrs.iter().enumerate() {
        let value = match &attr.default_source {
            DefaultSource::Fixed | DefaultSource::LateBound { .. } => continue,
            _ if rule.is_explicit_at(index) => continue,
            DefaultSource::Derived(derive) => derive(rule),
            DefaultSource::Computed(function) => {
                let mut computation = Computation { attr, function, thread, calls: 0 };
                let value =
                    arguments_for(function, rule).and_then(|arguments| computation.for_all_branches(&arguments));
                value.map_err(|error| error.context(format_args!("in the default of '{}'", attr.name)))?
            }
        };
        rule.set(index, value, false);
    }
    Ok(())
}

/// The attributes that the function's parameters name.
pub(super) fn arguments_for(function: &Function, rule: &Rule) -> Result<Vec<AttrValue>> {
    let value = |parameter: &Name| match rule.class.attrs.index_of(parameter) {
        Some(index) => Ok(rule.value_at(index).clone()),
        None => Err(error!("{}() has the parameter '{parameter}', which is not an attribute", function.name())),
    };
    function.parameter_names().iter().map(value).collect()
}

pub(super) fn call(function: &Function, arguments: &[AttrValue], thread: &mut Thread) -> Result<Value> {
    let named = function.parameter_names().iter().copied().zip(arguments.iter().map(AttrValue::to_value));
    thread.call(&function.clone().into(), [], named.collect())
}

struct Computation<'a> {
    attr: &'a Attr,
    function: &'a Function,
    thread: &'a mut Thread,
    calls: usize,
}

impl Computation<'_> {
    /// Where an argument is a `select()`, the result is one too, with the same conditions.
    fn for_all_branches(&mut self, arguments: &[AttrValue]) -> Result<AttrValue> {
        let Some(selector) = arguments.iter().flat_map(AttrValue::selectors).next() else {
            return self.once(arguments);
        };
        let mut branches = Vec::new();
        for (condition, chosen) in &selector.branches {
            let narrowed: Vec<_> = arguments.iter().map(|argument| replace(argument, selector, chosen)).collect();
            branches.push((*condition, self.for_all_branches(&narrowed)?));
        }
        Ok(AttrValue::Select(Arc::new(Selector { branches, no_match_error: selector.no_match_error })))
    }

    fn once(&mut self, arguments: &[AttrValue]) -> Result<AttrValue> {
        self.calls += 1;
        if self.calls > MAX_COMBINATIONS {
            bail!("its arguments have more than {MAX_COMBINATIONS} combinations of select() branches");
        }
        let plain = arguments.iter().map(|argument| argument.resolve(&mut |_| Ok(0))).collect::<Result<Vec<_>>>()?;
        match call(self.function, &plain, self.thread)? {
            Value::None => Ok(self.attr.kind.zero()),
            value => self.attr.kind.convert(&value, &LabelContext::of_file(self.function.file())),
        }
    }
}

fn replace(value: &AttrValue, selector: &Selector, chosen: &AttrValue) -> AttrValue {
    match value {
        AttrValue::Select(own) if std::ptr::eq(Arc::as_ptr(own), selector) => chosen.clone(),
        AttrValue::Joined(parts) => {
            AttrValue::Joined(parts.iter().map(|part| replace(part, selector, chosen)).collect())
        }
        _ => value.clone(),
    }
}
