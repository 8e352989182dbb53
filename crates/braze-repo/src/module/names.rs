//! Canonical repository names, which each release of Bazel spells in its own way.

use braze_core::{Name, name};
use braze_options::flag;

use super::{Key, Version};
use crate::bundled;
use crate::options::Options;

/// The extension that finds the machine's C++ compiler. Whoever defines it, braze's own detection answers.
const HOST_CC_EXTENSION: &str = "cc_configure_extension";
pub const HOST_CC_REPOS: [&str; 2] = ["local_config_cc", "local_config_cc_toolchains"];

pub fn separator(options: &Options) -> char {
    if options.flags[flag::INCOMPATIBLE_USE_PLUS_IN_REPO_NAMES] { '+' } else { options.dialect.repo_name_separator() }
}

/// Modules that are never looked up.
pub fn is_built_in(module: Name) -> bool {
    module != "braze" && bundled::BUILT_IN.contains(&module.as_str())
}

pub fn of_module(options: &Options, key: Key, has_several_versions: bool) -> Name {
    let separator = separator(options);
    let version = match key.version.0.as_str() {
        _ if key.is_root() || key.name == "platforms" => return key.name,
        "" if !options.dialect.at_least(7, 1) => "override".to_owned(),
        version if !options.dialect.at_least(7, 1) => version.to_owned(),
        version if has_several_versions && separator == '~' && options.dialect.at_least(7, 2) => format!("v{version}"),
        version if has_several_versions => version.to_owned(),
        _ => String::new(),
    };
    name(&format!("{}{separator}{version}", key.name))
}

pub fn of_overridden(options: &Options, module: Name) -> Name {
    of_module(options, Key { name: module, version: Version::default() }, false)
}

/// What the names of an extension's repositories start with, up to the last separator.
pub fn extension_prefix(options: &Options, host: Name, extension: &str) -> String {
    let separator = separator(options);
    let host = if host.is_empty() && separator == '~' { "_main" } else { &host };
    format!("{host}{separator}{extension}{separator}")
}

/// The name under which an isolated usage counts as an extension.
pub fn of_isolated(options: &Options, extension: Name, user: Key, variable: Name) -> Name {
    let parts = [extension, user.name, user.version.0, variable].map(|part| part.as_str());
    name(&format!("_{}", parts.join(&separator(options).to_string())))
}

/// The name under which `use_repo_rule` counts as an extension.
pub fn of_repo_rule(options: &Options, rule: Name) -> Name {
    if options.dialect.major >= 9 { rule } else { name("_repo_rules") }
}

/// The canonical name of `local_config_cc` or its sibling.
pub fn of_host_cc(options: &Options, repo: &str) -> Name {
    let host = name(if options.dialect.major >= 8 { "rules_cc+" } else { "bazel_tools" });
    name(&(extension_prefix(options, host, HOST_CC_EXTENSION) + repo))
}

/// The reverse of [`of_host_cc`].
pub fn host_cc_repo(options: &Options, canonical: Name) -> Option<Name> {
    HOST_CC_REPOS.into_iter().find(|repo| canonical.ends_with(repo) && of_host_cc(options, repo) == canonical).map(name)
}
