//! A rule's attributes as queries name and show them.

use std::borrow::Cow;

use braze_core::Label;
use braze_load::{Attr, AttrValue, DefaultSource, Selector};

/// Each further `select()` with conditions of its own multiplies the values that an attribute can have.
const MOST_COMBINATIONS: usize = 4096;

pub struct Attribute {
    pub definition: &'static Attr,
    pub value: AttrValue,
    pub is_explicit: bool,
}

impl Attribute {
    /// A private name starts with `$` here, or with `:` if its default depends on the configuration.
    pub fn name(&self) -> Cow<'static, str> {
        let sigil = if matches!(self.definition.default_source, DefaultSource::LateBound { .. }) { ':' } else { '$' };
        let name = self.definition.name.as_str();
        name.strip_prefix('_').map_or(name.into(), |rest| format!("{sigil}{rest}").into())
    }

    /// The values that its `select()`s can give. Those with the same conditions choose alike.
    pub fn possible_values(&self) -> Vec<AttrValue> {
        let conditions = |selector: &Selector| {
            let mut all: Vec<Label> = selector.branches.iter().map(|(condition, _)| *condition).collect();
            all.sort_unstable();
            all
        };
        let mut choices: Vec<Vec<Label>> = self.value.selectors().into_iter().map(conditions).collect();
        choices.sort_unstable();
        choices.dedup();
        let count = choices.iter().fold(1, |product, choice| choice.len().saturating_mul(product));
        if count > MOST_COMBINATIONS {
            return vec![self.flattened()];
        }
        let combination = |number: usize| {
            self.value.resolve(&mut |selector| {
                let own = conditions(selector);
                let place_value: usize = choices.iter().take_while(|earlier| **earlier != own).map(Vec::len).product();
                let chosen = own[number / place_value % own.len()];
                Ok(selector.branches.iter().position(|(condition, _)| *condition == chosen).unwrap_or(0))
            })
        };
        (0..count).filter_map(|number| combination(number).ok()).collect()
    }

    /// A list or dict with the elements of all branches. Any other value that has a `select()` becomes `None`.
    pub fn flattened(&self) -> AttrValue {
        fn flatten(value: &AttrValue) -> AttrValue {
            let parts: Vec<_> = match value {
                AttrValue::Select(selector) => selector.branches.iter().map(|(_, branch)| flatten(branch)).collect(),
                AttrValue::Joined(parts) => parts.iter().map(flatten).collect(),
                plain => return plain.clone(),
            };
            AttrValue::concat(&parts).unwrap_or_default()
        }
        let is_collection = self.definition.kind.zero().is_empty_collection();
        if is_collection || !self.value.has_select() { flatten(&self.value) } else { AttrValue::None }
    }

    /// The targets that it names in any branch, each with the condition that it needs.
    pub fn conditional_labels(&self) -> Vec<(Label, Label)> {
        let mut found = Vec::new();
        for (condition, value) in self.value.selectors().into_iter().flat_map(|selector| &selector.branches) {
            value.for_each_label(&mut |label| found.push((label, *condition)));
        }
        found
    }
}

/// The text that `attr()` searches: `[a, b]`, `{key=value}`, and 1 or 0 for a boolean. An unset value has none.
pub fn searched_text(value: &AttrValue, label: &dyn Fn(Label) -> String) -> Option<String> {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    Some(match value {
        AttrValue::None | AttrValue::Select(_) | AttrValue::Joined(_) => return None,
        AttrValue::Bool(truth) => u8::from(*truth).to_string(),
        AttrValue::Int(number) => number.to_string(),
        AttrValue::String(text) => text.to_string(),
        AttrValue::Label(target) => label(*target),
        AttrValue::Ints(items) => list(items.iter().map(i32::to_string).collect()),
        AttrValue::Strings(items) => list(items.iter().map(ToString::to_string).collect()),
        AttrValue::Labels(items) => list(items.iter().copied().map(label).collect()),
        AttrValue::Dict(entries) => {
            let text = |value| searched_text(value, label).unwrap_or_default();
            let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{}={}", text(key), text(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
    })
}
