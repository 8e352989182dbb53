//! Kinds of rule.

use std::any::Any;
use std::sync::Arc;

use braze_core::{Label, Name, name};
use braze_starlark::{ArcStr, Function, Value};

use super::common::{COMMON_ATTRS, EXECUTABLE_ATTRS, NATIVE_ATTRS, TEST_ATTRS};
use super::{Attrs, Cfg, ExecGroup, ExportedName, Implementation, Subrule, ToolchainRequirement};
use crate::{Attr, AttrKind, ProviderKey};

/// Files that a rule declares without an attribute that lists them. Each has a key and a name like `lib%{name}.a`.
#[derive(Clone)]
pub enum ImplicitOutputs {
    Templates(Vec<(Name, Name)>),
    /// Takes attributes, and returns a dict of templates.
    Function(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuildSetting {
    pub kind: AttrKind,
    /// It may be set on the command line.
    pub is_flag: bool,
    /// A string whose value is the list of all that were given.
    pub allow_multiple: bool,
    /// A list to which each use of the flag adds one element.
    pub repeatable: bool,
    /// A list whose order and repeats mean nothing, and which rules see as a set.
    pub is_set: bool,
}

impl BuildSetting {
    /// One that takes a single value.
    pub fn plain(kind: AttrKind, is_flag: bool) -> Self {
        Self { kind, is_flag, allow_multiple: false, repeatable: false, is_set: false }
    }
}

pub struct RuleClass {
    pub exported: ExportedName,
    pub implementation: Implementation,
    pub attrs: Attrs,
    pub is_test: bool,
    /// True for tests too.
    pub is_executable: bool,
    pub implicit_outputs: ImplicitOutputs,
    /// Its toolchains, those of its subrules included, and constraints.
    pub exec: ExecGroup,
    pub exec_groups: Vec<(Name, ExecGroup)>,
    pub cfg: Cfg,
    /// Its default is the attribute `build_setting_default`.
    pub build_setting: Option<BuildSetting>,
    pub provides: Vec<ProviderKey>,
    /// The parts of the configuration that it says it reads, such as `cpp`. Only `cquery` asks.
    pub fragments: Vec<Name>,
    pub output_to_genfiles: bool,
    pub is_analysis_test: bool,
    /// `_skylark_testable`: its targets provide `Actions`.
    pub is_testable: bool,
    pub subrules: Vec<&'static Subrule>,
    pub initializer: Option<Value>,
    pub parent: Option<&'static RuleClass>,
    /// Whether it may be another rule's parent.
    pub is_extendable: bool,
    /// It takes any attribute and ignores those it lacks, as it only has to load.
    pub is_lenient: bool,
    pub doc: ArcStr,
}

impl RuleClass {
    /// Its own `cfg` and those of the rules that it extends, in the order in which they apply.
    pub fn cfgs(&self) -> impl Iterator<Item = Cfg> {
        std::iter::successors(Some(self), |class| class.parent).map(|class| class.cfg)
    }

    pub(crate) fn new(exported: ExportedName, implementation: Implementation) -> Self {
        Self {
            exported,
            implementation,
            attrs: COMMON_ATTRS.clone(),
            is_test: false,
            is_executable: false,
            implicit_outputs: ImplicitOutputs::Templates(Vec::new()),
            exec: ExecGroup::default(),
            exec_groups: Vec::new(),
            cfg: Cfg::Target,
            build_setting: None,
            provides: Vec::new(),
            fragments: Vec::new(),
            output_to_genfiles: false,
            is_analysis_test: false,
            is_testable: false,
            subrules: Vec::new(),
            initializer: None,
            parent: None,
            is_extendable: true,
            is_lenient: false,
            doc: ArcStr::new(),
        }
    }

    /// The kind, such as `cc_library`.
    pub fn name(&self) -> &'static str {
        self.exported.name()
    }

    /// The implementation, if it is a native one of this type.
    pub fn native_implementation<T: Any>(&self) -> Option<&T> {
        if let Implementation::Native(native) = &self.implementation { native.downcast_ref() } else { None }
    }
}

/// For native rules: `RuleClass::native("alias", Alias).with([Attr::label("actual").mandatory()])`.
impl RuleClass {
    pub fn native(kind: &str, implementation: impl Any + Send + Sync) -> Self {
        Self::new(ExportedName::native(kind), Implementation::Native(Arc::new(implementation))).with_license_attrs()
    }

    pub(crate) fn with_license_attrs(self) -> Self {
        self.sharing(&NATIVE_ATTRS)
    }

    /// Adds attributes, each in the place of any other of its name.
    pub fn with(mut self, attrs: impl IntoIterator<Item = Attr>) -> Self {
        attrs.into_iter().for_each(|attr| self.attrs.insert(attr));
        self
    }

    /// Removes common attributes.
    pub fn without(mut self, names: &[&str]) -> Self {
        self.attrs = self.attrs.iter().copied().filter(|attr| !names.contains(&attr.name.as_str())).collect();
        self
    }

    /// Adds `args` and `output_licenses`, and to a native rule `env`.
    pub fn executable(self) -> Self {
        Self { is_executable: true, ..self }.sharing(&EXECUTABLE_ATTRS).with_if_native([Attr::string_dict("env")])
    }

    /// Adds `size`, `timeout`, `flaky`, `shard_count`, `local` and `args`, and to a native rule `env` and `env_inherit`.
    pub fn test(self) -> Self {
        let class = Self { is_test: true, is_executable: true, ..self }.sharing(&TEST_ATTRS);
        class.with_if_native([Attr::string_dict("env"), Attr::strings("env_inherit")])
    }

    pub fn outputs(self, templates: &[(&str, &str)]) -> Self {
        let templates = templates.iter().map(|(key, template)| (name(key), name(template))).collect();
        Self { implicit_outputs: ImplicitOutputs::Templates(templates), ..self }
    }

    pub fn toolchain(mut self, toolchain_type: Label, mandatory: bool) -> Self {
        self.exec.toolchains.push(ToolchainRequirement { toolchain_type, mandatory });
        self
    }

    pub fn providing(mut self, provider: braze_starlark::ProviderId) -> Self {
        self.provides.push(ProviderKey::Declared(provider));
        self
    }

    fn sharing(mut self, attrs: &Attrs) -> Self {
        attrs.iter().for_each(|attr| self.attrs.insert_shared(attr));
        self
    }

    fn with_if_native(self, attrs: impl IntoIterator<Item = Attr>) -> Self {
        if matches!(self.implementation, Implementation::Native(_)) { self.with(attrs) } else { self }
    }
}
