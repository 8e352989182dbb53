//! `cc_common.create_cc_toolchain_config_info`: from the records of `cc_toolchain_config_lib.bzl` to features.

use std::sync::Arc;

use braze_cc::ToolchainConfig;
use braze_cc::features::{
    Condition, EnvEntry, EnvSet, Feature, FlagGroup, FlagSet, Template, Tool, VariableName, WithFeatures,
};
use braze_core::{Artifact, Name, Result, bail, error, name};
use braze_starlark::{Args, FromValue, Object, ProviderDef, ProviderId, Struct, Thread, Value};

pub static CC_TOOLCHAIN_CONFIG_INFO: ProviderDef = ProviderDef::opaque("CcToolchainConfigInfo");

pub struct ToolchainConfigValue(pub ToolchainConfig);

impl Object for ToolchainConfigValue {
    fn type_name(&self) -> &'static str {
        "CcToolchainConfigInfo"
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(CC_TOOLCHAIN_CONFIG_INFO.id())
    }
}

pub(super) fn create(_: &mut Thread, mut args: Args) -> Result<ToolchainConfigValue> {
    let mut features = read_all(args.named_or_default("features")?, "feature", feature)?;
    features.extend(read_all(args.named_or_default("action_configs")?, "action_config", action_config)?);
    let config = ToolchainConfig {
        identifier: args.named_required("toolchain_identifier")?,
        compiler: args.named_required("compiler")?,
        target_system_name: args.named_or_default("target_system_name")?,
        target_cpu: args.named_or_default("target_cpu")?,
        target_libc: args.named_or_default("target_libc")?,
        abi_version: args.named_or_default("abi_version")?,
        abi_libc_version: args.named_or_default("abi_libc_version")?,
        features,
        name_patterns: read_all(
            args.named_or_default("artifact_name_patterns")?,
            "artifact_name_pattern",
            name_pattern,
        )?,
        builtin_include_directories: args.named_or_default("cxx_builtin_include_directories")?,
        tool_paths: read_all(args.named_or_default("tool_paths")?, "tool_path", pair("path"))?,
        make_variables: read_all(args.named_or_default("make_variables")?, "make_variable", pair("value"))?,
        sysroot: args.named::<Name>("builtin_sysroot")?.filter(|sysroot| !sysroot.is_empty()),
    };
    args.ignore(&["ctx", "host_system_name", "cc_target_os"]);
    args.finish().map(|()| ToolchainConfigValue(config))
}

/// What command lines and the names of files depend on, out of a `CcToolchainConfigInfo` of rules_cc.
pub(crate) fn read_features(info: &Struct) -> Result<ToolchainConfig> {
    let info = Record { kind: "CcToolchainConfigInfo", fields: info.clone() };
    let mut features = info.all("_features_DO_NOT_USE", "feature", feature)?;
    features.extend(info.all("_action_configs_DO_NOT_USE", "action_config", action_config)?);
    Ok(ToolchainConfig {
        features,
        name_patterns: info.all("_artifact_name_patterns_DO_NOT_USE", "artifact_name_pattern", name_pattern)?,
        tool_paths: info.all("tool_paths", "tool_path", pair("path"))?,
        ..ToolchainConfig::default()
    })
}

fn name_pattern(record: &Record) -> Result<(Name, Name, Name)> {
    Ok((record.get("category_name")?, record.get("prefix")?, record.get("extension")?))
}

fn pair(value: &'static str) -> impl Fn(&Record) -> Result<(Name, Name)> {
    move |record| Ok((record.get("name")?, record.get(value)?))
}

/// What one function of `cc_toolchain_config_lib.bzl` returned. Each copy of that file has providers of its own.
struct Record {
    kind: &'static str,
    fields: Struct,
}

impl Record {
    fn new(value: &Value, kind: &'static str) -> Result<Self> {
        let found = value.as_struct().and_then(|fields| fields.get(name!("type_name"))?.as_str());
        match value.as_struct() {
            Some(fields) if found == Some(kind) => Ok(Self { kind, fields: fields.clone() }),
            _ => Err(error!("expected a {kind}, got {}", found.unwrap_or(value.type_name()))
                .with_hint(format!("make it with {kind}() from cc_toolchain_config_lib.bzl"))),
        }
    }

    /// The default for a field that is missing or `None`.
    fn get<T: FromValue + Default>(&self, field: &str) -> Result<T> {
        match self.fields.get(name(field)).filter(|value| !value.is_none()) {
            Some(value) => {
                T::from_value(value.clone()).map_err(|wrong| wrong.for_value(&format!("{}.{field}", self.kind)))
            }
            None => Ok(T::default()),
        }
    }

    fn all<T>(&self, field: &str, kind: &'static str, read: impl Fn(&Self) -> Result<T>) -> Result<Vec<T>> {
        read_all(self.get(field)?, kind, read)
    }

    fn variable(&self, field: &str) -> Result<Option<VariableName>> {
        Ok(self.get::<Option<Name>>(field)?.map(|variable| VariableName::new(&variable)))
    }

    fn with_features(&self) -> Result<Vec<WithFeatures>> {
        let read =
            |set: &Self| Ok(WithFeatures { features: set.get("features")?, not_features: set.get("not_features")? });
        self.all("with_features", "with_feature_set", read)
    }
}

fn read_all<T>(values: Vec<Value>, kind: &'static str, read: impl Fn(&Record) -> Result<T>) -> Result<Vec<T>> {
    values.iter().map(|value| read(&Record::new(value, kind)?)).collect()
}

fn feature(record: &Record) -> Result<Feature> {
    let feature_name: Name = record.get("name")?;
    let read = || {
        Ok(Feature {
            name: feature_name,
            enabled: record.get("enabled")?,
            flag_sets: record.all("flag_sets", "flag_set", |set| flag_set(set, set.get("actions")?))?,
            env_sets: record.all("env_sets", "env_set", env_set)?,
            requires: record.all("requires", "feature_set", |set| set.get("features"))?,
            implies: record.get("implies")?,
            provides: record.get("provides")?,
            tools: None,
        })
    };
    read().map_err(|error: braze_core::Error| error.context(format_args!("in the feature '{feature_name}'")))
}

fn action_config(record: &Record) -> Result<Feature> {
    let action: Name = record.get("action_name")?;
    let own_flags = |set: &Record| {
        if !set.get::<Vec<Name>>("actions")?.is_empty() {
            bail!("a flag_set of the action_config '{action}' names actions, but can only apply to that one");
        }
        flag_set(set, vec![action])
    };
    Ok(Feature {
        name: action,
        enabled: record.get("enabled")?,
        flag_sets: record.all("flag_sets", "flag_set", own_flags)?,
        implies: record.get("implies")?,
        tools: Some(record.all("tools", "tool", tool)?),
        ..Feature::default()
    })
}

fn tool(record: &Record) -> Result<Tool> {
    let file: Option<Artifact> = record.get("tool")?;
    Ok(Tool {
        path: file.map_or(record.get("path")?, Artifact::path),
        from_execution_root: file.is_some(),
        with_features: record.with_features()?,
        requirements: record.get("execution_requirements")?,
    })
}

fn flag_set(record: &Record, actions: Vec<Name>) -> Result<Arc<FlagSet>> {
    let groups = record.all("flag_groups", "flag_group", flag_group)?;
    Ok(Arc::new(FlagSet { actions, with_features: record.with_features()?, groups }))
}

fn flag_group(record: &Record) -> Result<FlagGroup> {
    let mut conditions = Vec::new();
    conditions.extend(record.variable("expand_if_available")?.map(Condition::Available));
    conditions.extend(record.variable("expand_if_not_available")?.map(Condition::NotAvailable));
    conditions.extend(record.variable("expand_if_true")?.map(Condition::True));
    conditions.extend(record.variable("expand_if_false")?.map(Condition::False));
    if let Some(comparison) = record.get::<Option<Value>>("expand_if_equal")? {
        let comparison = Record::new(&comparison, "variable_with_value")?;
        conditions
            .push(Condition::Equal(VariableName::new(&comparison.get::<Name>("name")?), comparison.get("value")?));
    }
    Ok(FlagGroup {
        flags: record.get::<Vec<Name>>("flags")?.iter().map(|flag| Template::parse(flag)).collect::<Result<_>>()?,
        groups: record.all("flag_groups", "flag_group", flag_group)?,
        iterate_over: record.variable("iterate_over")?,
        conditions,
    })
}

fn env_set(record: &Record) -> Result<EnvSet> {
    let entry = |entry: &Record| {
        let value = Template::parse(&entry.get::<Name>("value")?)?;
        Ok(EnvEntry { key: entry.get("key")?, value, if_available: entry.variable("expand_if_available")? })
    };
    let entries = record.all("env_entries", "env_entry", entry)?;
    Ok(EnvSet { actions: record.get("actions")?, with_features: record.with_features()?, entries })
}
