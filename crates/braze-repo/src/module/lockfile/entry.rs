//! What the lock file records of one module extension: what it was given, and the repositories that it declared.

use std::collections::HashMap;

use braze_core::{Label, Location, Name, PackageId, RepoMapping, Result, error, name};
use braze_load::{AttrValue, LabelContext};
use indexmap::IndexMap;
use serde::Deserialize;

use super::inputs::RecordedInputs;
use super::values::Spelling;
use super::{Lockfile, digests};
use crate::module::definition::ExtensionDef;
use crate::module::{Extension, ModuleGraph};
use crate::rule::{self, RepoRule, Spec, Values};
use crate::{Repositories, code};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Recorded {
    bzl_transitive_digest: String,
    usages_digest: String,
    #[serde(flatten)]
    inputs: RecordedInputs,
    generated_repo_specs: IndexMap<Name, RecordedSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RecordedSpec {
    /// `FILE%RULE`. Bazel 7 has the next two instead.
    repo_rule_id: String,
    bzl_file: String,
    rule_class_name: String,
    attributes: serde_json::Map<String, serde_json::Value>,
}

impl RecordedSpec {
    fn file_and_rule(&self) -> (&str, &str) {
        self.repo_rule_id.rsplit_once('%').unwrap_or((&self.bzl_file, &self.rule_class_name))
    }
}

/// Whether the extension would be given today what it was given then.
pub enum Standing {
    Holds,
    /// With what has changed.
    Outdated(String),
    /// Something differs that braze may see otherwise than Bazel did, such as a file of `@bazel_tools`.
    Undecided,
}

pub struct Entry<'a> {
    recorded: &'a Recorded,
    extension: &'a Extension,
    spelling: Spelling,
}

impl Lockfile {
    pub fn entry<'a>(&'a self, extension: &'a Extension, definition: &ExtensionDef) -> Option<Entry<'a>> {
        let mut factors = Vec::new();
        if definition.depends_on_os {
            factors.push("os:linux".to_owned());
        }
        if definition.depends_on_arch {
            factors.push(format!("arch:{}", crate::context::java_arch()));
        }
        let machine = if factors.is_empty() { "general".to_owned() } else { factors.join(",") };
        let id = with_pluses(&extension.id());
        let (_, by_machine) = self.contents.module_extensions.iter().find(|(known, _)| with_pluses(known) == id)?;
        let spelling = Spelling::of_format(self.contents.lock_file_version);
        Some(Entry { recorded: by_machine.get(&machine)?, extension, spelling })
    }
}

/// Without a `.bazelversion`, the lock file may be of a release that spells canonical names the other way.
fn with_pluses(text: &str) -> String {
    text.replace("@@_main~", "@@+").replace('~', "+")
}

impl Entry<'_> {
    pub fn standing(&self, repos: &'static Repositories, graph: &ModuleGraph) -> Result<Standing> {
        let mut code = digests::Code::new(repos, graph);
        if code.digest(self.extension.file)? != self.recorded.bzl_transitive_digest {
            return Ok(Standing::changed("its .bzl files", code.is_as_bazel_saw_it));
        }
        if digests::of_usages(graph, self.extension, self.spelling) != self.recorded.usages_digest {
            // Bazel's own tools use some extensions of other modules too.
            let is_certain = self.extension.host.is_empty() && !self.recorded.usages_digest.is_empty();
            return Ok(Standing::changed("its tags", is_certain));
        }
        Ok(self.recorded.inputs.standing(repos))
    }

    pub fn specs(&self, repos: &'static Repositories, location: Location) -> Result<Vec<Spec>> {
        let mut specs = Vec::new();
        for (repo, recorded) in &self.recorded.generated_repo_specs {
            rule::check_repo_name(repo)?;
            let (file, symbol) = recorded.file_and_rule();
            let file = Label::parse(file, PackageId::default(), &RepoMapping::identity())?;
            let rule = code::exported::<RepoRule>(&repos.loader().bzl(file)?, name(symbol), "repository rule")?;
            specs.push(Spec { values: self.values(recorded, &rule)?, rule, name: *repo, location });
        }
        Ok(specs)
    }

    fn values(&self, recorded: &RecordedSpec, rule: &RepoRule) -> Result<Values> {
        let mut arguments = Vec::new();
        for (attribute, json) in recorded.attributes.iter().filter(|(attribute, _)| *attribute != "name") {
            arguments.push((name(attribute), self.spelling.read(json)?));
        }
        let labels = LabelContext { package: PackageId::default(), mapping: &RepoMapping::identity() };
        rule::convert(&rule.attrs, arguments, &labels)
    }

    /// How each repository differs from what is recorded of it.
    pub fn differences(&self, specs: &[Spec]) -> Vec<String> {
        let mut left: IndexMap<Name, _> = self.recorded.generated_repo_specs.iter().map(|(k, v)| (*k, v)).collect();
        let mut differences = Vec::new();
        for spec in specs {
            let difference = match left.swap_remove(&spec.name) {
                Some(recorded) => self.compare(spec, recorded),
                None => Err(error!("is new")),
            };
            differences.extend(difference.err().map(|difference| format!("'{}' {}", spec.name, difference.message())));
        }
        differences.extend(left.keys().map(|repo| format!("'{repo}' is gone")));
        differences
    }

    fn compare(&self, spec: &Spec, recorded: &RecordedSpec) -> Result<()> {
        let (_, pinned_rule) = recorded.file_and_rule();
        if spec.rule.name.name() != pinned_rule {
            return Err(error!("is made by {}, not {pinned_rule}", spec.rule.name.name()));
        }
        let pinned = self.values(recorded, &spec.rule).map_err(|error| error.context("has other attributes"))?;
        let pinned: HashMap<_, _> = rule::with_defaults(&spec.rule.attrs, &pinned).map(|(k, v)| (k.name, v)).collect();
        for (attr, value) in rule::with_defaults(&spec.rule.attrs, &spec.values) {
            let [now, then] = [value, pinned[&attr.name]].map(shown);
            if now != then {
                return Err(error!("has {} = {}, not {}", attr.name, shortened(&now), shortened(&then)));
            }
        }
        Ok(())
    }
}

impl Standing {
    pub(super) fn changed(what: &str, is_certain: bool) -> Self {
        if is_certain { Self::Outdated(what.to_owned()) } else { Self::Undecided }
    }
}

fn shown(value: &AttrValue) -> String {
    value.to_value_with(&|label| with_pluses(&label.to_string()).into(), false).to_string()
}

/// An attribute may hold a whole BUILD file.
fn shortened(text: &str) -> String {
    const LONGEST: usize = 200;
    if text.len() <= LONGEST { text.to_owned() } else { format!("{}...", &text[..text.floor_char_boundary(LONGEST)]) }
}
