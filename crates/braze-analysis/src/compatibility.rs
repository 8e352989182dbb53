//! `target_compatible_with`: targets that cannot be built for the platform, and all that depend on them.

use std::fmt::Write;

use braze_core::{Error, Label, Result, error};
use braze_load::Rule;
use braze_starlark::{Struct, Value};

use crate::providers::{INCOMPATIBLE_PLATFORM_PROVIDER, Providers};
use crate::select::Conditions;
use crate::{Config, ConfiguredTarget, Graph, Target};

#[derive(Clone)]
pub enum Incompatibility {
    Constraints { platform: Label, unmet: Vec<Label> },
    Through(Target),
}

pub(crate) fn unmet_constraints(
    graph: &Graph,
    rule: &Rule,
    conditions: &Conditions,
    config: Config,
) -> Result<Option<Incompatibility>> {
    const ATTRIBUTE: &str = "target_compatible_with";
    // A `toolchain` declares an attribute of this name for a purpose of its own.
    let is_common = || rule.class.attrs.find(ATTRIBUTE).is_some_and(|attr| attr.is_common);
    let wanted = conditions.resolve(rule, ATTRIBUTE, rule.get(ATTRIBUTE))?;
    if wanted.as_labels().is_empty() || !is_common() {
        return Ok(None);
    }
    let platform = graph.target_platform(config)?;
    let mut unmet = Vec::new();
    for label in wanted.as_labels() {
        if !platform.has(graph.constraint_value(*label, config)?) {
            unmet.push(*label);
        }
    }
    Ok((!unmet.is_empty()).then_some(Incompatibility::Constraints { platform: platform.label, unmet }))
}

impl ConfiguredTarget {
    pub(crate) fn incompatible(self, reason: Incompatibility) -> Result<Self> {
        let marker = Struct::of(INCOMPATIBLE_PLATFORM_PROVIDER.id(), Vec::<(&str, Value)>::new());
        Ok(Self { providers: Providers::default().with(marker)?, incompatibility: Some(reason), ..self })
    }

    /// The error for an incompatible target that was asked for by name.
    pub fn incompatibility_error(&self) -> Error {
        let mut chain = String::new();
        let mut current = self;
        while let Some(reason) = &current.incompatibility {
            let _ = write!(chain, "\n    {current}");
            match reason {
                Incompatibility::Through(next) => current = next,
                Incompatibility::Constraints { platform, unmet } => {
                    let unmet: Vec<_> = unmet.iter().map(Label::to_string).collect();
                    let _ = write!(chain, "   <-- target platform ({platform}) didn't satisfy {}", unmet.join(", "));
                    break;
                }
            }
        }
        error!(
            "Target {self} is incompatible and cannot be built, but was explicitly requested.\nDependency chain:{chain}"
        )
        .at(self.declared.location)
        .with_hint("choose another platform with --platforms, or pass --skip_incompatible_explicit_targets")
    }
}
