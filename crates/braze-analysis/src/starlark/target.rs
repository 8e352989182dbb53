//! `Target`: a dependency as a rule sees it.

use braze_core::{Name, Result, error, name};
use braze_starlark::{Object, Printer, ProviderId, Thread, Value};

use super::introspection;
use crate::providers::{DEFAULT_INFO, DefaultInfoValue, HIDDEN_TOP_LEVEL, OUTPUT_GROUP_INFO};
use crate::{Role, Target};

/// Old rules list these among the providers that they require.
pub const FIELDS_OF_EVERY_TARGET: [&str; 5] = ["data_runfiles", "default_runfiles", "files", "files_to_run", "label"];

#[derive(Clone, Copy)]
pub struct TargetValue(pub Target);

impl TargetValue {
    pub fn provider(&self, provider: ProviderId) -> Option<Value> {
        let providers = &self.0.providers;
        match provider {
            _ if provider == DEFAULT_INFO.id() => Some(DefaultInfoValue::from(&providers.default).into()),
            _ if provider == OUTPUT_GROUP_INFO.id() => self.has(provider).then(|| {
                let mut groups = providers.output_groups.clone();
                groups.add(HIDDEN_TOP_LEVEL, providers.default.needed_to_run());
                groups.into()
            }),
            _ => providers.get(provider).cloned(),
        }
    }

    /// Every rule has at least the hidden output group.
    pub fn has(&self, provider: ProviderId) -> bool {
        self.0.providers.has(provider) || provider == OUTPUT_GROUP_INFO.id() && self.0.rule().is_some()
    }

    fn key(key: &Value) -> Result<ProviderId> {
        match key {
            Value::Provider(provider) => Ok(*provider),
            other => Err(error!(
                "Type Target only supports indexing by object constructors, got {} instead",
                other.type_name()
            )),
        }
    }
}

impl Object for TargetValue {
    fn type_name(&self) -> &'static str {
        "Target"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        let providers = &self.0.providers;
        Ok(match name.as_str() {
            "label" => Some(self.0.label.into()),
            "files" => Some(providers.default.files.clone().into()),
            "files_to_run" => Some(providers.default.files_to_run().into()),
            "default_runfiles" | "data_runfiles" => return DefaultInfoValue::from(&providers.default).get_attr(name),
            "output_groups" => self.provider(OUTPUT_GROUP_INFO.id()),
            "actions" => {
                let makers = self.0.aspects().iter().copied().chain([self.0.actual()]);
                Some(introspection::action_list(&makers.flat_map(|maker| maker.actions()).cloned().collect::<Vec<_>>()))
            }
            _ => providers.legacy.iter().find(|(field, _)| *field == name).map(|(_, value)| value.clone()),
        })
    }

    fn attr_names(&self) -> Vec<Name> {
        let groups = self.has(OUTPUT_GROUP_INFO.id()).then_some("output_groups");
        let own = FIELDS_OF_EVERY_TARGET.into_iter().chain(["actions"]).chain(groups).map(name);
        own.chain(self.0.providers.legacy.iter().map(|(field, _)| *field)).collect()
    }

    fn missing_attr_message(&self, name: Name) -> Option<String> {
        Some(format!("target {} has no field '{name}'; a provider is read as target[SomeInfo]", self.0.label))
    }

    fn index(&self, thread: &Thread, key: &Value) -> Result<Value> {
        let provider = Self::key(key)?;
        self.provider(provider).ok_or_else(|| {
            let kind = self.0.rule().map_or_else(String::new, |rule| format!(" (rule '{}')", rule.class.name()));
            error!("{}{kind} doesn't contain declared provider '{provider}'", thread.repr(&(*self).into()))
        })
    }

    fn contains(&self, _: &Thread, key: &Value) -> Result<bool> {
        Ok(self.has(Self::key(key)?))
    }

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast::<Self>().is_some_and(|other| other.0 == self.0)
    }

    fn hash_code(&self) -> Option<u64> {
        Some(self.0.label.name.precomputed_hash() ^ self.0.label.package.precomputed_hash().rotate_left(1))
    }

    fn write_repr(&self, out: &mut Printer) {
        let [label, requested] = [self.0.label, self.0.requested_label()].map(|label| out.short_label(label));
        match self.0.role {
            Role::Alias { .. } => out.format(format_args!("<alias target {requested} of {label}>")),
            Role::Output { .. } => out.format(format_args!("<output file target {label}>")),
            Role::WithAspects { .. } => out.format(format_args!("<merged target {label}>")),
            Role::Plain if self.0.is_file() => out.format(format_args!("<input file target {label}>")),
            _ => out.format(format_args!("<target {label}>")),
        };
    }
}
