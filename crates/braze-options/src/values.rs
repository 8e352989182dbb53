//! The values of all flags: those that were set, over the defaults of a dialect.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Index;
use std::sync::{Arc, Mutex};

use braze_core::observed::{FlagDigests, Observation, Observer};
use braze_core::{Dialect, Digest, Error, Location, Result, did_you_mean, error, report};

use crate::stage::{Configuration, Execution, Loading, Reads};
use crate::{Flag, FlagType, Handle, Handling, Stage, table};

/// A value as `config_setting` and transitions see it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FlagValue {
    Unset,
    Bool(bool),
    Int(i64),
    Text(String),
    List(Vec<String>),
}

impl FlagValue {
    /// As Bazel prints it when it lists a configuration's options.
    pub fn as_in_java(&self) -> String {
        match self {
            Self::Unset => "null".to_owned(),
            Self::List(items) => format!("[{}]", items.join(", ")),
            other => other.to_string(),
        }
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Unset => true,
            Self::Bool(_) | Self::Int(_) => false,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
        }
    }

    /// The texts that it holds: any number for a list, else at most one.
    pub fn items(&self) -> &[String] {
        match self {
            Self::List(items) => items,
            Self::Text(text) if !text.is_empty() => std::slice::from_ref(text),
            _ => &[],
        }
    }
}

impl fmt::Display for FlagValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Text(text) => text.fmt(f),
            Self::List(items) => items.join(",").fmt(f),
        }
    }
}

impl From<bool> for FlagValue {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i32> for FlagValue {
    fn from(value: i32) -> Self {
        Self::Int(value.into())
    }
}

impl From<Option<String>> for FlagValue {
    fn from(text: Option<String>) -> Self {
        text.map_or(Self::Unset, Self::Text)
    }
}

impl From<Vec<String>> for FlagValue {
    fn from(items: Vec<String>) -> Self {
        Self::List(items)
    }
}

/// A value of the type that a flag's [`Handle`] names.
pub(crate) type Typed = Arc<dyn Any + Send + Sync>;

/// The value of one flag, in both forms.
#[derive(Clone, Debug)]
pub(crate) struct Setting {
    pub flag: &'static Flag,
    pub value: FlagValue,
    /// `None` for a flag without a handle.
    typed: Option<Typed>,
    /// The last rc line that set it.
    pub origin: Option<Location>,
}

impl Setting {
    pub fn new(flag: &'static Flag, value: FlagValue, origin: Option<Location>) -> Result<Self> {
        let converted = flag.convert.map(|convert| convert(&value)).transpose();
        let typed = converted.map_err(|error| flag.blame(&value, error).at_optional(origin))?;
        Ok(Self { flag, value, typed, origin })
    }
}

/// The flags as the stage `S` sees them. Read one with its handle: `flags[flag::COPT]`.
///
/// Two of these are equal when every flag has the same value, whether it was set or is a default.
#[derive(Clone, Debug)]
pub struct FlagValues<S = Execution> {
    dialect: Dialect,
    explicit: BTreeMap<&'static str, Setting>,
    reader: PhantomData<S>,
}

/// The flags of one build configuration.
pub type ConfigFlags = FlagValues<Configuration>;

impl<S: Reads<Of>, T: FlagType, Of> Index<Handle<T, Of>> for FlagValues<S> {
    type Output = T;

    fn index(&self, handle: Handle<T, Of>) -> &T {
        self.typed(handle)
    }
}

impl<S> FlagValues<S> {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, explicit: BTreeMap::new(), reader: PhantomData }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn setting(&self, flag: &Flag) -> &Setting {
        self.explicit.get(flag.name).unwrap_or_else(|| table::default_setting(flag, self.dialect))
    }

    fn typed<T: FlagType, Of>(&self, handle: Handle<T, Of>) -> &T {
        let typed = self.setting(handle.definition()).typed.as_deref();
        typed.and_then(|typed| typed.downcast_ref()).expect("one macro gives a handle its type and its converter")
    }

    pub fn is_explicit<T, Of>(&self, handle: Handle<T, Of>) -> bool
    where
        S: Reads<Of>,
    {
        self.explicit.contains_key(handle.name())
    }

    /// Names the flag and its rc line in an error that only its reader can find, such as a file that is missing.
    pub fn blame<T, Of>(&self, handle: Handle<T, Of>, error: Error) -> Error {
        let origin = self.setting(handle.definition()).origin;
        error.context(format_args!("--{}", handle.name())).at_optional(origin)
    }

    /// Replaces the whole value.
    pub fn set<T: FlagType + Clone + Into<FlagValue>, Of>(&mut self, handle: Handle<T, Of>, typed: T) {
        let value = typed.clone().into();
        self.insert(Setting { flag: handle.definition(), value, typed: Some(Arc::new(typed)), origin: None });
    }

    /// Gives the flag `to` the value of the flag `from`.
    pub fn copy<T, Of>(&mut self, from: Handle<T, Of>, to: Handle<T, Of>) {
        self.insert(Setting { flag: to.definition(), ..self.setting(from.definition()).clone() });
    }

    pub fn reset<T, Of>(&mut self, handle: Handle<T, Of>) {
        self.explicit.remove(handle.name());
    }

    pub(crate) fn insert(&mut self, setting: Setting) {
        self.explicit.insert(setting.flag.name, setting);
    }

    /// Adds those that `other` sets and these do not.
    pub(crate) fn fill_from(&mut self, other: Self) {
        for (name, setting) in other.explicit {
            self.explicit.entry(name).or_insert(setting);
        }
    }

    fn only<Reader>(&self, keep: impl Fn(&Flag) -> bool) -> FlagValues<Reader> {
        let mut explicit = self.explicit.clone();
        explicit.retain(|_, setting| keep(setting.flag));
        FlagValues { dialect: self.dialect, explicit, reader: PhantomData }
    }

    /// The flags of one stage that differ from their defaults, by name.
    pub fn changed_in(&self, stage: Stage) -> impl Iterator<Item = (&'static str, &FlagValue)> {
        let of_stage = self.changed_settings().filter(move |setting| setting.flag.stage == stage);
        of_stage.map(|setting| (setting.flag.name, &setting.value))
    }

    /// Those that differ from their defaults, by name.
    pub(crate) fn changed_settings(&self) -> impl Iterator<Item = &Setting> {
        self.explicit.values().filter(|setting| setting.value != *setting.flag.default_value(self.dialect))
    }

    fn digest_of(&self, counts: impl Fn(&Flag) -> bool) -> Digest {
        let mut hasher = braze_core::Hasher::default();
        hasher.field(self.dialect.version.as_str());
        for setting in self.changed_settings().filter(|setting| counts(setting.flag)) {
            hasher.field(setting.flag.name).field(format!("{:?}", setting.value));
        }
        hasher.finish()
    }
}

impl FlagValues<Execution> {
    pub(crate) fn for_analysis(&self) -> FlagValues<Loading> {
        self.only(|_| true)
    }
}

impl FlagValues<Loading> {
    /// Only the flags that belong to a build configuration.
    pub fn configuration(&self) -> FlagValues<Configuration> {
        self.only(Flag::in_configuration)
    }

    /// Covers the flags that loading and analysis can read and that can change what they give.
    pub(crate) fn digest(&self) -> Digest {
        self.digest_of(|flag| matches!(flag.stage, Stage::Loading | Stage::Configuration))
    }

    /// The value of any flag that a user's rule names. Its stage need not be this one, because the read is
    /// recorded: the stored plan then holds only while the flag keeps this value.
    pub fn observe(&self, flag: &Flag, observer: &Observer) -> &FlagValue {
        let value = self.observable().remove(flag.name);
        observer.record(Observation::Flag { name: flag.name.to_owned(), value });
        &self.setting(flag).value
    }

    /// [`Self::observe`] for a flag that braze names on a rule's behalf.
    pub fn observed<T: FlagType>(&self, handle: Handle<T, Execution>, observer: &Observer) -> &T {
        self.observe(handle.definition(), observer);
        self.typed(handle)
    }

    /// What an [`Observation::Flag`] is checked against.
    pub fn observable(&self) -> FlagDigests {
        let entry = |setting: &Setting| (setting.flag.name.to_owned(), Digest::of(format!("{:?}", setting.value)));
        self.changed_settings().map(entry).collect()
    }
}

/// These take a [`Flag`] that a user has named, in a `config_setting`, a transition or a platform.
impl FlagValues<Configuration> {
    pub fn value_of(&self, flag: &Flag) -> &FlagValue {
        &self.setting(flag).value
    }

    /// Warns, once for each flag, if the value will make no difference to how targets are built.
    pub fn set_value(&mut self, flag: &'static Flag, value: FlagValue) -> Result<()> {
        static WARNED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let is_ignored = match flag.handling {
            Handling::Implemented => !flag.in_configuration(),
            Handling::Ignored | Handling::Refused => !flag.is_as_default(&value, self.dialect),
            Handling::Shorthand | Handling::Harmless(_) | Handling::Skipped => false,
        };
        if is_ignored && WARNED.lock().is_ok_and(|mut warned| warned.insert(flag.name)) {
            let spelled = flag.spelled(&value);
            report::warning(format_args!(
                "ignoring {spelled} of a transition or a platform: the result may differ from Bazel's"
            ));
        }
        self.insert(Setting::new(flag, value, None)?);
        Ok(())
    }

    /// Does what `--name=text` does at the end of a command line.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<()> {
        let flag = Flag::find(name).ok_or_else(|| {
            error!("Unrecognized option: --{name}")
                .with_optional_hint(did_you_mean(name, Flag::all().iter().map(|flag| flag.name)))
        })?;
        let mut value = self.value_of(flag).clone();
        flag.accumulate(&mut value, flag.parse(text)?);
        self.set_value(flag, value)
    }

    /// The flags that differ from their defaults, by name.
    pub fn changed(&self) -> impl Iterator<Item = (&'static str, &FlagValue)> {
        self.changed_settings().map(|setting| (setting.flag.name, &setting.value))
    }

    /// Equal for equal values, in every run.
    pub fn digest(&self) -> Digest {
        self.digest_of(|_| true)
    }
}

impl PartialEq for FlagValues<Configuration> {
    fn eq(&self, other: &Self) -> bool {
        self.dialect == other.dialect && self.changed().eq(other.changed())
    }
}

impl Eq for FlagValues<Configuration> {}

impl Hash for FlagValues<Configuration> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for entry in self.changed() {
            entry.hash(state);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CompilationMode, flag};

    fn defaults() -> FlagValues<Configuration> {
        FlagValues::new(Dialect::default())
    }

    #[test]
    fn setting_the_default_changes_nothing() {
        let mut values = defaults();
        values.set_text("compilation_mode", "OPT").unwrap();
        assert_eq!(values[flag::COMPILATION_MODE], CompilationMode::Opt);
        assert_ne!(values.digest(), defaults().digest());
        values.set(flag::COMPILATION_MODE, CompilationMode::Fastbuild);
        assert!(values.is_explicit(flag::COMPILATION_MODE));
        assert_eq!((&values, values.digest()), (&defaults(), defaults().digest()));
    }

    #[test]
    fn defaults_follow_the_dialect() {
        let bzlmod = |major| FlagValues::<Loading>::new(Dialect::of_major(major))[flag::ENABLE_BZLMOD];
        assert_eq!([3, 6, 7, 9, 12].map(bzlmod), [false, false, true, true, true]);
    }

    #[test]
    fn only_repeatable_lists_grow() {
        let mut values = defaults();
        for text in ["a,b", "c"] {
            for name in ["copt", "extra_execution_platforms", "extra_toolchains"] {
                values.set_text(name, text).unwrap();
            }
        }
        assert_eq!(values[flag::COPT], ["a,b", "c"]);
        assert_eq!(values[flag::EXTRA_EXECUTION_PLATFORMS], ["c"]);
        assert_eq!(values[flag::EXTRA_TOOLCHAINS], ["a", "b", "c"]);
    }
}
