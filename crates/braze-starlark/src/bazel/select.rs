//! `select()`, and what it has been joined with.

use std::sync::Arc;

use arcstr::ArcStr;
use braze_core::{Result, bail};

use crate::value::drop_nested;
use crate::{Args, Dict, Printer, Thread, Value};

/// A value that depends on the configuration: parts joined by `+` or `|`.
#[derive(Clone)]
pub struct Select(Arc<Parts>);

struct Parts(Vec<SelectPart>);

impl Drop for Parts {
    fn drop(&mut self) {
        drop_nested(&mut self.0);
    }
}

#[derive(Clone)]
pub enum SelectPart {
    Plain(Value),
    Selector(Arc<Selector>),
}

/// One call of `select()`.
pub struct Selector {
    /// Each condition is a string or a label, as it was written.
    pub branches: Vec<(Value, Value)>,
    /// Empty if none was given.
    pub no_match_error: ArcStr,
}

impl SelectPart {
    /// Parts may be joined only if their first values are of one kind.
    fn kind(&self) -> &'static str {
        let first = match self {
            SelectPart::Plain(value) => Some(value),
            SelectPart::Selector(selector) => selector.branches.first().map(|(_, value)| value),
        };
        match first {
            Some(Value::Tuple(_) | Value::Range(_)) => "list",
            other => other.map_or("NoneType", Value::type_name),
        }
    }

    fn shape(&self) -> Option<(&str, Vec<&Value>)> {
        let SelectPart::Selector(selector) = self else { return None };
        Some((&selector.no_match_error, selector.branches.iter().map(|(condition, _)| condition).collect()))
    }

    fn describe(&self) -> String {
        match self {
            SelectPart::Plain(value) => value.type_name().to_owned(),
            SelectPart::Selector(_) => format!("select of {}", self.kind()),
        }
    }
}

impl Select {
    pub fn new(parts: Vec<SelectPart>) -> Self {
        Select(Arc::new(Parts(parts)))
    }

    pub fn parts(&self) -> &[SelectPart] {
        &self.0.0
    }

    /// Every plain part and the value of every branch.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.parts().iter().flat_map(|part| {
            let (plain, branches) = match part {
                SelectPart::Plain(value) => (Some(value), &[][..]),
                SelectPart::Selector(selector) => (None, &selector.branches[..]),
            };
            plain.into_iter().chain(branches.iter().map(|(_, value)| value))
        })
    }

    /// Whether the two differ at most in their [`Select::values`].
    pub(crate) fn has_shape_of(&self, other: &Select) -> bool {
        self.parts().iter().map(SelectPart::shape).eq(other.parts().iter().map(SelectPart::shape))
    }

    /// `left + right`, or `left | right` if `union`, where at least one of them is a select. `None` if the operator does
    /// not fit: dicts take `|`, and all else `+`.
    pub(crate) fn join(left: &Value, right: &Value, union: bool) -> Result<Option<Select>> {
        let mut parts = Vec::new();
        for side in [left, right] {
            match side {
                Value::Select(select) => parts.extend_from_slice(select.parts()),
                plain => parts.push(SelectPart::Plain(plain.clone())),
            }
        }
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Ok(None) };
        if first.kind() != last.kind() {
            bail!("Cannot combine incompatible types ({}, {})", first.describe(), last.describe());
        }
        Ok((union == (first.kind() == "dict")).then(|| Select::new(parts)))
    }

    pub(crate) fn write_repr(&self, out: &mut Printer) {
        for (index, part) in self.parts().iter().enumerate() {
            out.push(if index == 0 { "" } else { " + " });
            match part {
                SelectPart::Plain(value) => out.repr(value),
                SelectPart::Selector(selector) => {
                    out.push("select(").entries(selector.branches.iter().map(|(key, value)| (key, value))).push(")")
                }
            };
        }
    }
}

/// `select(x, no_match_error = "")`
pub fn construct(_: &mut Thread, mut args: Args) -> Result<Select> {
    let conditions: Dict = args.required("x")?;
    let no_match_error = args.or_default("no_match_error")?;
    args.finish()?;
    let branches: Vec<_> = conditions.read().iter().map(|(key, value)| (key.clone(), value.clone())).collect();
    if branches.is_empty() {
        bail!("select({{}}) with an empty dictionary can never resolve because it includes no conditions to match");
    }
    if let Some((key, _)) = branches.iter().find(|(key, _)| !matches!(key, Value::Str(_) | Value::Label(_))) {
        bail!("select: got {} for dict key, want a Label or label string", key.type_name());
    }
    Ok(Select::new(vec![SelectPart::Selector(Arc::new(Selector { branches, no_match_error }))]))
}
