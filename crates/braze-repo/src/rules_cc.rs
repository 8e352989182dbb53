//! Whether the workspace's own rules_cc runs, as in Bazel 9, or braze's built-in C++ rules take its place.

use braze_core::observed::PathKind;
use braze_core::{Name, Result, error, name, report};
use braze_load::substitutes;

use crate::Repositories;
use crate::module::Module;

/// A release that has this file holds the rules themselves, and not only the means to call Bazel's.
const OWN_RULES: &str = "cc/private/cc_internal.bzl";

/// The modules that its rules load, where it depends on them, each with a file that the real thing has.
const NEEDED: [(&str, &str); 3] =
    [("apple_support", "xcode"), ("bazel_features", "features.bzl"), ("bazel_skylib", "lib/paths.bzl")];

impl Repositories {
    /// The repository of rules_cc, if its own rules run.
    pub(crate) fn running_rules_cc(&'static self) -> Result<Option<Name>> {
        let graph = self.graph.get().filter(|_| self.options.dialect.major >= 9);
        let is_it = |module: &&Module| module.name == "rules_cc" && !module.is_implied && !module.is_stand_by();
        let Some(module) = graph.and_then(|graph| graph.modules().find(is_it)) else { return Ok(None) };
        self.rules_cc.get(&module.repo, || {
            // Both kinds of replacement say so themselves.
            let is_replaced = |repo: Name| self.fetch(repo).map(|fetched| fetched.bundle.is_some());
            if self.is_stand_in(module.repo) || (!module.repo.is_empty() && is_replaced(module.repo)?) {
                return Ok(None);
            }
            let Some(obstacle) = self.obstacle_to(module)? else { return Ok(Some(module.repo)) };
            // A release from before the proxy only calls the built-in rules, and so loses nothing.
            let has_proxy = module.mapping.entries().iter().any(|(apparent, _)| apparent == substitutes::CC_PROXY);
            if has_proxy && !self.is_surveying() {
                report::warning(
                    error!("braze's built-in C++ rules are used in the place of those of rules_cc, {obstacle}")
                        .with_hint("patches to its rules have no effect; docs/cpp.md says what it takes to run them"),
                );
            }
            Ok(None)
        })
    }

    fn obstacle_to(&'static self, rules_cc: &Module) -> Result<Option<String>> {
        if !self.has_path(rules_cc.repo, OWN_RULES)? {
            return Ok(Some(format!("which has no {OWN_RULES}")));
        }
        for (module, path) in NEEDED {
            let Some(edge) = rules_cc.deps.iter().find(|edge| edge.selected.name == name(module)) else { continue };
            let is_at_hand = match self.has_path(edge.repo, path) {
                Err(_) if self.downloads.is_missing_for(edge.repo) => false,
                found => found?,
            };
            if !is_at_hand {
                return Ok(Some(format!("as the real {module} is not at hand")));
            }
        }
        Ok(None)
    }

    fn has_path(&'static self, repo: Name, path: &str) -> Result<bool> {
        let kind = self.observer.kind(&self.root(repo)?.join(path));
        Ok(matches!(kind, PathKind::File | PathKind::Directory))
    }

    /// The folder that replaces a generated repository.
    pub(crate) fn proxy_for(&'static self, repo: Name) -> Result<Option<&'static str>> {
        match substitutes::proxy_for(&repo) {
            Some(substitutes::CC_PROXY) if self.running_rules_cc()?.is_some() => Ok(None),
            folder => Ok(folder),
        }
    }
}
