//! `ctx.configuration`

use braze_core::{Name, Result};
use braze_options::{Variable, flag};
use braze_starlark::{Args, Object, Root, Thread, Value, methods};

use super::{Field, field_names, read_field};
use crate::{Analyzer, Config};

pub struct ConfigurationValue {
    pub(super) analyzer: &'static Analyzer,
    pub config: Config,
}

const FIELDS: &[Field<ConfigurationValue>] = &[
    ("bin_dir", |this| Ok(Root(this.config.bin_dir).into())),
    ("coverage_enabled", |this| Ok(this.config.flags[flag::COLLECT_CODE_COVERAGE].into())),
    ("default_shell_env", |this| Ok(Value::dict(this.config.shell_environment.fixed.iter().copied()))),
    ("genfiles_dir", |this| Ok(Root(this.config.genfiles_dir).into())),
    ("host_path_separator", |_| Ok(":".into())),
    ("short_id", |this| Ok(this.config.checksum[..7].into())),
    ("test_env", |this| Ok(this.test_env())),
];

impl ConfigurationValue {
    fn is_tool_configuration(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| self.config.is_tool)
    }

    fn stamp_binaries(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| self.config.flags[flag::STAMP])
    }

    fn runfiles_enabled(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| true)
    }

    fn is_sibling_repository_layout(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| braze_core::sibling_layout::is_on())
    }

    fn has_separate_genfiles_directory(&self, _: &mut Thread, args: Args) -> Result<bool> {
        args.finish().map(|()| self.config.genfiles_dir != self.config.bin_dir)
    }

    fn disabled_features(&self, _: &mut Thread, args: Args) -> Result<Value> {
        let features = self.config.flags[flag::FEATURES].iter();
        args.finish().map(|()| Value::list(features.filter_map(|feature| feature.strip_prefix('-'))))
    }

    fn test_env(&self) -> Value {
        let given = self.analyzer.invocation.flags.observed(flag::TEST_ENV, &self.analyzer.loader.observer);
        Value::dict(given.iter().filter_map(|variable| match variable {
            Variable::Set(name, value) => Some((name, value)),
            _ => None,
        }))
    }
}

impl Object for ConfigurationValue {
    fn type_name(&self) -> &'static str {
        "configuration"
    }

    fn get_attr(&self, name: Name) -> Result<Option<Value>> {
        read_field(FIELDS, self, name)
    }

    fn attr_names(&self) -> Vec<Name> {
        field_names(FIELDS)
    }

    methods!(
        disabled_features,
        has_separate_genfiles_directory,
        is_sibling_repository_layout,
        is_tool_configuration,
        runfiles_enabled,
        stamp_binaries
    );
}
