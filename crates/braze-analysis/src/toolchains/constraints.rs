//! Platforms and constraints, which are also the providers of the rules that declare them.

use std::sync::Arc;

use braze_core::{Label, Name, Result, bail};
use braze_load::LabelContext;
use braze_starlark::{Args, Object, Printer, ProviderDef, ProviderId, Thread, Value, fields, methods};

pub static PLATFORM_INFO: ProviderDef = ProviderDef::opaque("PlatformInfo");
pub static CONSTRAINT_SETTING_INFO: ProviderDef = ProviderDef::opaque("ConstraintSettingInfo");
pub static CONSTRAINT_VALUE_INFO: ProviderDef = ProviderDef::opaque("ConstraintValueInfo");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ConstraintSetting {
    pub label: Label,
    pub default: Option<Label>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ConstraintValue {
    pub label: Label,
    pub setting: ConstraintSetting,
}

/// With all that it inherits from its parent.
pub struct Platform {
    pub label: Label,
    pub constraints: Vec<ConstraintValue>,
    pub exec_properties: Vec<(Name, Name)>,
    /// Each with what the labels in it are relative to.
    pub flags: Vec<(Name, LabelContext<'static>)>,
    /// Conditions that must hold for it to be an execution platform.
    pub required_settings: Vec<Label>,
    /// With `check_toolchain_types`, the only types for which it is an execution platform.
    pub allowed_toolchain_types: Option<Vec<Label>>,
}

impl Platform {
    pub fn has(&self, value: &ConstraintValue) -> bool {
        let own = self.constraints.iter().find(|own| own.setting.label == value.setting.label);
        own.map(|own| own.label).or(value.setting.default) == Some(value.label)
    }
}

impl Object for ConstraintSetting {
    fn type_name(&self) -> &'static str {
        "ConstraintSettingInfo"
    }

    fields! { this;
        label => this.label,
        has_default_constraint_value => this.default.is_some(),
        default_constraint_value => this.default.map(|label| ConstraintValue { label, setting: *this }),
    }

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn hash_code(&self) -> Option<u64> {
        Some(self.label.name.precomputed_hash())
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("ConstraintSettingInfo({})", self.label));
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CONSTRAINT_SETTING_INFO.id())
    }
}

impl Object for ConstraintValue {
    fn type_name(&self) -> &'static str {
        "ConstraintValueInfo"
    }

    fields! { this;
        label => this.label,
        constraint => this.setting,
    }

    fn equals(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn hash_code(&self) -> Option<u64> {
        Some(self.label.name.precomputed_hash())
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("ConstraintValueInfo(setting={}, {})", self.setting.label, self.label));
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CONSTRAINT_VALUE_INFO.id())
    }
}

impl Object for Platform {
    fn type_name(&self) -> &'static str {
        "PlatformInfo"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        Ok(Some(match name.as_str() {
            "label" => self.label.into(),
            "constraints" => Constraints(self.constraints.clone()).into(),
            "exec_properties" => Value::dict(self.exec_properties.iter().copied()),
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<Name> {
        ["label", "constraints", "exec_properties"].map(braze_core::name).into()
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(PLATFORM_INFO.id())
    }
}

/// `PlatformInfo.constraints`
struct Constraints(Vec<ConstraintValue>);

impl Constraints {
    fn find(&self, setting: &Value) -> Result<Option<ConstraintValue>> {
        let setting: Arc<ConstraintSetting> = setting.unpack("constraint")?;
        let own = self.0.iter().find(|value| value.setting == *setting).copied();
        Ok(own.or(setting.default.map(|label| ConstraintValue { label, setting: *setting })))
    }

    fn get(&self, _: &mut Thread, args: Args) -> Result<Option<ConstraintValue>> {
        self.find(&args.single("constraint")?)
    }

    fn has(&self, _: &mut Thread, args: Args) -> Result<bool> {
        Ok(self.find(&args.single("constraint")?)?.is_some())
    }

    fn has_constraint_value(&self, _: &mut Thread, args: Args) -> Result<bool> {
        let value: Arc<ConstraintValue> = args.single("constraint_value")?;
        Ok(self.find(&value.setting.into())? == Some(*value))
    }
}

impl Object for Constraints {
    fn type_name(&self) -> &'static str {
        "ConstraintCollection"
    }

    methods!(get, has, has_constraint_value);

    fn index(&self, _: &Thread, key: &Value) -> Result<Value> {
        match self.find(key)? {
            Some(value) => Ok(value.into()),
            None => bail!("the platform has no value for {key}"),
        }
    }

    fn contains(&self, _: &Thread, key: &Value) -> Result<bool> {
        Ok(self.find(key)?.is_some())
    }
}
