//! `ctx.configuration`

use braze_core::{Name, Result, name};
use braze_options::{Variable, flag};
use braze_starlark::{Args, Object, Root, Thread, Value, methods};

use crate::{Analyzer, Config};

pub struct ConfigurationValue {
    analyzer: &'static Analyzer,
    pub config: Config,
}

impl ConfigurationValue {
    pub fn new(analyzer: &'static Analyzer, config: Config) -> Self {
        Self { analyzer, config }
    }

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
        Ok(Some(match name.as_str() {
            "bin_dir" => Root(self.config.bin_dir).into(),
            "genfiles_dir" => Root(self.config.genfiles_dir).into(),
            "coverage_enabled" => self.config.flags[flag::COLLECT_CODE_COVERAGE].into(),
            "default_shell_env" => Value::dict(self.config.shell_environment.fixed.iter().copied()),
            "host_path_separator" => ":".into(),
            "short_id" => self.config.checksum[..7].into(),
            "test_env" => self.test_env(),
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<Name> {
        [
            "bin_dir",
            "coverage_enabled",
            "default_shell_env",
            "genfiles_dir",
            "host_path_separator",
            "short_id",
            "test_env",
        ]
        .map(name)
        .into()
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
