//! Finds the platforms of a configuration.

use std::sync::Arc;

use braze_core::{Label, Result, error, label};
use braze_options::{ConfigFlags, flag};
use braze_starlark::Value;

use super::{ConstraintValue, PLATFORM_INFO, Platform};
use crate::graph::Graph;
use crate::{Config, flag_labels};

impl Graph {
    pub(crate) fn platform(&self, label: Label) -> Result<Arc<Platform>> {
        let target = self.configured(label, self.blank_config)?;
        let platform = target.providers.get(PLATFORM_INFO.id()).and_then(Value::downcast_arc);
        platform.ok_or_else(|| error!("Target {label} was referenced as a platform, but does not provide PlatformInfo"))
    }

    pub(crate) fn target_platform(&self, config: Config) -> Result<&'static Arc<Platform>> {
        if let Some(known) = config.platform.get() {
            return Ok(known);
        }
        let platform = self.platform(self.target_platform_label(&config.flags)?)?;
        Ok(config.platform.get_or_init(|| platform))
    }

    pub(crate) fn host_platform(&self, config: Config) -> Result<Arc<Platform>> {
        self.platform(self.host_platform_label(&config.flags)?)
    }

    pub(crate) fn host_platform_label(&self, flags: &ConfigFlags) -> Result<Label> {
        match &flags[flag::HOST_PLATFORM] {
            Some(text) => flag_labels::parse(self.loader, text),
            None if flags.dialect().major < 7 => Ok(label!("local_config_platform", "", "host")),
            None => Ok(label!("bazel_tools", "tools", "host_platform")),
        }
    }

    pub(crate) fn target_platform_label(&self, flags: &ConfigFlags) -> Result<Label> {
        match flags[flag::PLATFORMS].first() {
            Some(text) => flag_labels::parse(self.loader, text),
            None => self.host_platform_label(flags),
        }
    }

    pub(crate) fn constraint_value(&self, label: Label, config: Config) -> Result<&'static ConstraintValue> {
        let value = self.configured(label, config)?.providers.native();
        value.ok_or_else(|| error!("'{label}' does not have mandatory providers: 'ConstraintValueInfo'"))
    }
}
