//! Attributes: what a rule, aspect, macro, repository rule or tag accepts.

mod convert;
mod value;

use braze_core::{Name, name};
use braze_starlark::{ArcStr, Function, ProviderId, Value};

pub use self::convert::LabelContext;
pub use self::value::{AttrValue, Selector, default_condition};
use crate::{AspectClass, Cfg, Rule};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AttrKind {
    #[default]
    Bool,
    Int,
    /// An [`AttrValue::Int`] that is 1, 0, or -1 for "automatic".
    Tristate,
    String,
    Label,
    Output,
    IntList,
    StringList,
    LabelList,
    OutputList,
    StringDict,
    StringListDict,
    LabelKeyedStringDict,
    StringKeyedLabelDict,
    LabelListDict,
}

impl AttrKind {
    /// The value of an attribute that has no default of its own.
    pub fn zero(self) -> AttrValue {
        match self {
            Self::Bool => AttrValue::Bool(false),
            Self::Int => AttrValue::Int(0),
            Self::Tristate => AttrValue::Int(-1),
            Self::String => AttrValue::String(name("")),
            Self::Label | Self::Output => AttrValue::None,
            Self::IntList => AttrValue::Ints([].into()),
            Self::StringList => AttrValue::Strings([].into()),
            Self::LabelList | Self::OutputList => AttrValue::Labels([].into()),
            _ => AttrValue::Dict([].into()),
        }
    }

    /// Whether values hold labels of other targets, as opposed to none or those of outputs.
    pub fn has_labels(self) -> bool {
        use AttrKind::*;
        matches!(self, Label | LabelList | LabelKeyedStringDict | StringKeyedLabelDict | LabelListDict)
    }

    pub fn is_output(self) -> bool {
        matches!(self, Self::Output | Self::OutputList)
    }

    /// The type as messages name it.
    pub fn type_name(self) -> &'static str {
        match self {
            Self::Bool => "boolean",
            Self::Int => "int",
            Self::Tristate => "tristate",
            Self::String => "string",
            Self::Label => "label",
            Self::Output => "output",
            Self::IntList => "list(int)",
            Self::StringList => "list(string)",
            Self::LabelList => "list(label)",
            Self::OutputList => "list(output)",
            Self::StringDict => "dict(string, string)",
            Self::StringListDict => "dict(string, list(string))",
            Self::LabelKeyedStringDict => "dict(label, string)",
            Self::StringKeyedLabelDict => "dict(string, label)",
            Self::LabelListDict => "dict(string, list(label))",
        }
    }
}

/// Where the default comes from, when it is more than the field `default`.
#[derive(Clone, Default)]
pub enum DefaultSource {
    #[default]
    Fixed,
    /// A function of other attributes. Loading has stored its result in the [`Rule`].
    Computed(Function),
    /// The same for a native rule.
    Derived(fn(&Rule) -> AttrValue),
    /// `configuration_field(fragment, name)`, which only analysis can look up.
    LateBound { fragment: Name, field: Name },
}

/// Which files a label attribute may name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum AllowedFiles {
    #[default]
    None,
    Any,
    /// Those whose name ends with one of these.
    Suffixes(Vec<Name>),
}

impl AllowedFiles {
    pub fn allows(&self, file_name: &str) -> bool {
        match self {
            Self::None => false,
            Self::Any => true,
            Self::Suffixes(suffixes) => suffixes.iter().any(|suffix| file_name.ends_with(suffix.as_str())),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProviderKey {
    Declared(ProviderId),
    /// A field of the struct that an old rule returns.
    Legacy(Name),
}

impl ProviderKey {
    pub fn name(self) -> &'static str {
        match self {
            Self::Declared(provider) => provider.name(),
            Self::Legacy(field) => field.as_str(),
        }
    }
}

/// Alternatives, each a set of providers that must all be there.
#[derive(Clone, Debug, Default)]
pub struct RequiredProviders(pub Vec<Vec<ProviderKey>>);

impl RequiredProviders {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some alternative is met, which is false if there are none.
    pub fn any_met(&self, has: impl Fn(ProviderKey) -> bool) -> bool {
        self.0.iter().any(|all| all.iter().copied().all(&has))
    }
}

/// The definition of an attribute. A private one has a name that starts with `_`.
#[derive(Clone, Default)]
pub struct Attr {
    pub name: Name,
    pub kind: AttrKind,
    pub default: AttrValue,
    pub default_source: DefaultSource,
    pub mandatory: bool,
    pub allow_empty: bool,
    /// Empty allows every value.
    pub allowed_values: Vec<AttrValue>,
    pub allowed_files: AllowedFiles,
    /// A rule among its dependencies need not make any of those files.
    pub skips_file_check: bool,
    /// The validation outputs of its dependencies do not propagate.
    pub skips_validations: bool,
    pub single_file: bool,
    pub executable: bool,
    pub cfg: Cfg,
    pub providers: RequiredProviders,
    /// Kinds of rule that are accepted whatever they provide. Alone, it refuses all others.
    pub allowed_rules: Vec<Name>,
    pub aspects: Vec<&'static AspectClass>,
    pub configurable: bool,
    /// Its labels are only names, not dependencies.
    pub no_dep: bool,
    /// Every rule, test or executable has it; the rule's author did not declare it.
    pub is_common: bool,
    pub doc: ArcStr,
}

impl Attr {
    pub fn new(attr_name: &str, kind: AttrKind) -> Self {
        Self {
            name: name(attr_name),
            kind,
            default: kind.zero(),
            allow_empty: true,
            configurable: !kind.is_output(),
            ..Default::default()
        }
    }

    pub fn is_private(&self) -> bool {
        self.name.starts_with('_')
    }

    /// Whether the targets that it names are dependencies.
    pub fn is_dependency(&self) -> bool {
        self.kind.has_labels() && !self.no_dep
    }

    /// What must be frozen with it.
    pub(crate) fn starlark_values(&self) -> impl Iterator<Item = Value> + use<> {
        let computed = if let DefaultSource::Computed(function) = &self.default_source { Some(function) } else { None };
        computed.cloned().map(Value::from).into_iter().chain(self.cfg.starlark_values())
    }
}

macro_rules! constructors {
    ($($function:ident $kind:ident),*) => {$(
        pub fn $function(attr_name: &str) -> Self {
            Self::new(attr_name, AttrKind::$kind)
        }
    )*};
}

/// For native rules: `Attr::labels("srcs").any_files().mandatory()`.
impl Attr {
    constructors!(bool Bool, int Int, tristate Tristate, string String, label Label);
    constructors!(strings StringList, labels LabelList, outputs OutputList, string_dict StringDict);

    pub fn default(self, value: impl Into<AttrValue>) -> Self {
        Self { default: value.into(), ..self }
    }

    pub fn derived(self, derive: fn(&Rule) -> AttrValue) -> Self {
        Self { default_source: DefaultSource::Derived(derive), ..self }
    }

    pub fn late_bound(self, fragment: &str, field: &str) -> Self {
        Self { default_source: DefaultSource::LateBound { fragment: name(fragment), field: name(field) }, ..self }
    }

    pub fn mandatory(self) -> Self {
        Self { mandatory: true, ..self }
    }

    pub fn non_empty(self) -> Self {
        Self { allow_empty: false, ..self }
    }

    pub fn values(self, allowed: &[&str]) -> Self {
        Self { allowed_values: allowed.iter().map(|text| AttrValue::from(*text)).collect(), ..self }
    }

    pub fn any_files(self) -> Self {
        Self { allowed_files: AllowedFiles::Any, ..self }
    }

    pub fn files(self, suffixes: &[&str]) -> Self {
        Self { allowed_files: AllowedFiles::Suffixes(suffixes.iter().copied().map(name).collect()), ..self }
    }

    pub fn single_file(self) -> Self {
        let attr = if self.allowed_files == AllowedFiles::None { self.any_files() } else { self };
        Self { single_file: true, ..attr }
    }

    pub fn executable(self) -> Self {
        Self { executable: true, ..self }
    }

    pub fn cfg(self, cfg: Cfg) -> Self {
        Self { cfg, ..self }
    }

    /// Its targets are built for the execution platform.
    pub fn exec(self) -> Self {
        self.cfg(Cfg::Exec(None))
    }

    /// Adds an alternative: a target that has all of these is accepted.
    pub fn providers(mut self, all: &[ProviderId]) -> Self {
        self.providers.0.push(all.iter().copied().map(ProviderKey::Declared).collect());
        self
    }

    pub fn rules(self, kinds: &[&str]) -> Self {
        Self { allowed_rules: kinds.iter().copied().map(name).collect(), ..self }
    }

    pub fn nonconfigurable(self) -> Self {
        Self { configurable: false, ..self }
    }

    pub fn no_dep(self) -> Self {
        Self { no_dep: true, ..self }
    }
}
