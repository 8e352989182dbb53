//! What is asked of the selected versions: that none is withdrawn, and that each suits the Bazel version.

use braze_core::{Error, Location, Result, error, report};
use braze_options::{Severity, flag};

use super::discovery::{Discovery, Origin};
use super::selection::Selection;
use super::{Key, Version};
use crate::Repositories;

pub fn run(repos: &'static Repositories, discovery: &Discovery, selection: &Selection) -> Result<()> {
    let options = &repos.options;
    let judge = |severity, error: Error| match severity {
        Severity::Error => Err(error),
        Severity::Warning => {
            report::warning(error);
            Ok(())
        }
        Severity::Off => Ok(()),
    };
    for (dep, selected) in &selection[0].deps {
        let wanted = discovery.root.target(dep);
        if wanted != *selected {
            let message =
                error!("the root module requires {wanted}, but got {selected} in the resolved dependency graph");
            judge(options.flags[flag::CHECK_DIRECT_DEPENDENCIES], message.at(dep.location))?;
        }
    }

    let used: Vec<Key> = selection.iter().filter(|(_, selected)| !selected.is_implied).map(|(key, _)| *key).collect();
    let running = Version::parse(release_of(&options.dialect.version))?;
    for key in &used {
        let file = &discovery.found[key].file;
        let place = Location { file: file.path, ..Location::default() };
        for constraint in &file.bazel_compatibility {
            if !is_met(constraint, running).map_err(|error| error.at(place))? {
                let message = error!(
                    "Bazel version {running} is not compatible with module \"{key}\" (bazel_compatibility: {constraint})"
                );
                let hint = "set USE_BAZEL_VERSION to one that is, or pass --check_bazel_compatibility=off";
                judge(options.flags[flag::CHECK_BAZEL_COMPATIBILITY], message.with_hint(hint).at(place))?;
            }
        }
    }
    for key in &used {
        if let Origin::Registry(registry) = &discovery.found[key].origin {
            discovery.registries.lockfile.check_selected(registry, *key)?;
        }
    }
    check_yanked(repos, discovery, &used)
}

/// `8.0.0rc1` and `9.0.0-pre.1` count as the releases that they lead to.
fn release_of(version: &str) -> &str {
    version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or(version)
}

fn is_met(constraint: &str, running: Version) -> Result<bool> {
    let (operator, version) = constraint.split_at(constraint.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    match (operator, Version::parse(version)) {
        (">=", Ok(version)) => Ok(running >= version),
        ("<=", Ok(version)) => Ok(running <= version),
        (">", Ok(version)) => Ok(running > version),
        ("<", Ok(version)) => Ok(running < version),
        ("-", Ok(version)) => Ok(running != version),
        _ => Err(error!("invalid bazel_compatibility '{constraint}'").with_hint("write >=, <=, >, < or -, then X.Y.Z")),
    }
}

fn check_yanked(repos: &'static Repositories, discovery: &Discovery, used: &[Key]) -> Result<()> {
    let from_variable = repos.observer.variable("BZLMOD_ALLOW_YANKED_VERSIONS");
    let lists = repos.options.flags[flag::ALLOW_YANKED_VERSIONS].iter().chain(&from_variable);
    let allowed: Vec<&str> = lists.flat_map(|list| list.split(',')).collect();
    let reason = |key: Key| match &discovery.found[&key].origin {
        Origin::Registry(registry) if !allowed.iter().any(|entry| *entry == "all" || *entry == key.to_string()) => {
            Some((key, discovery.registries.yanked_reason(registry, key)?))
        }
        _ => None,
    };
    match discovery.side_by_side(used, reason).into_iter().flatten().next() {
        Some((key, reason)) => {
            Err(error!("Yanked version detected in your resolved dependency graph: {key}, for the reason: {reason}")
                .with_hint(format!("depend on another version, or pass --allow_yanked_versions={key}")))
        }
        None => Ok(()),
    }
}
