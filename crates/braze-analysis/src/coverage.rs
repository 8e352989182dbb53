//! `InstrumentedFilesInfo`: the sources below a target whose coverage is reported, and what it takes to collect that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use braze_core::{Artifact, Depset, Label, Name, Result, name, paths};
use braze_graph::Coverage;
use braze_load::Cfg;
use braze_options::flag;
use braze_starlark::{Args, Object, ProviderId, Thread, Value, fields};

use crate::providers::{INSTRUMENTED_FILES_INFO, Providers, StringMap};
use crate::starlark::CtxValue;
use crate::{RuleContext, Target};

#[derive(Default)]
struct InstrumentedFiles {
    sources: Depset<Artifact>,
    metadata: Depset<Artifact>,
    tools: Depset<Artifact>,
    environment: Depset<(Name, Name)>,
}

impl Object for InstrumentedFiles {
    fn type_name(&self) -> &'static str {
        "InstrumentedFilesInfo"
    }

    fn provider_id(&self) -> Option<ProviderId> {
        Some(INSTRUMENTED_FILES_INFO.id())
    }

    fields! { this;
        instrumented_files => this.sources.clone(),
        metadata_files => this.metadata.clone(),
    }
}

/// What one rule says about its coverage: the arguments of `coverage_common.instrumented_files_info`.
#[derive(Default)]
pub struct Instrumentation {
    pub source_attributes: Vec<Name>,
    pub dependency_attributes: Vec<Name>,
    /// Without their dots. `None` takes every source.
    pub extensions: Option<Vec<Name>>,
    pub metadata: Vec<Artifact>,
    pub tools: Depset<Artifact>,
    pub environment: Vec<(Name, Name)>,
}

impl RuleContext {
    pub fn collects_coverage(&self) -> bool {
        self.config.flags[flag::COLLECT_CODE_COVERAGE]
    }

    /// Whether the coverage of `target`'s sources is reported; without a target, that of this rule's.
    pub fn is_instrumented(&self, target: Option<Target>) -> bool {
        let flags = &self.config.flags;
        let (label, rule) = target.map_or((self.label, Some(self.rule())), |target| (target.label, target.rule()));
        self.collects_coverage()
            && (flags[flag::INSTRUMENT_TEST_TARGETS] || !rule.is_some_and(|rule| rule.class.is_test))
            && flags[flag::INSTRUMENTATION_FILTER].takes(&label.to_string())
    }

    /// An `InstrumentedFilesInfo`.
    pub fn instrumented_files(&self, own: Instrumentation) -> Value {
        if !self.collects_coverage() {
            return Value::object(InstrumentedFiles::default());
        }
        let attributes = self.rule_attributes();
        let in_attributes = |names: &[Name]| -> Vec<Target> {
            names.iter().flat_map(|attribute| attributes.edges(attribute)).map(|dep| dep.target).collect()
        };
        let mut sources = Vec::new();
        if self.is_instrumented(None) {
            let takes_generated = self.config.flags[flag::EXPERIMENTAL_COLLECT_CODE_COVERAGE_FOR_GENERATED_FILES];
            for file in in_attributes(&own.source_attributes).into_iter().flat_map(|dep| dep.files().to_vec()) {
                let is_of_language = own.extensions.as_ref().is_none_or(|all| all.contains(&name(file.extension())));
                if is_of_language && (file.is_source() || takes_generated) {
                    sources.push(file);
                }
            }
        }
        let deps = in_attributes(&own.dependency_attributes);
        let below = || deps.iter().filter_map(|dep| dep.providers.native::<InstrumentedFiles>());
        let with_own = |own, part: fn(&InstrumentedFiles) -> &Depset<Artifact>| {
            Depset::union(below().map(|info| part(info).clone()).chain([own]))
        };
        let environments = below().map(|info| info.environment.clone());
        Value::object(InstrumentedFiles {
            sources: with_own(sources.into_iter().collect(), |info| &info.sources),
            metadata: with_own(own.metadata.into_iter().collect(), |info| &info.metadata),
            tools: with_own(own.tools, |info| &info.tools),
            environment: Depset::union(environments.chain([own.environment.into_iter().collect()])),
        })
    }

    /// A rule that says nothing about coverage passes on that of all its dependencies but tools.
    pub(crate) fn forward_instrumented_files(&self, providers: &mut Providers) -> Result<()> {
        if !self.collects_coverage() || providers.has(INSTRUMENTED_FILES_INFO.id()) {
            return Ok(());
        }
        let followed = self.attributes.definitions.iter().filter(|attr| !matches!(attr.cfg, Cfg::Exec(_)));
        let dependency_attributes = followed.map(|attr| attr.name).collect();
        providers.add(self.instrumented_files(Instrumentation { dependency_attributes, ..Default::default() }))?;
        Ok(())
    }

    /// Writes the list of files that a test reads as `COVERAGE_MANIFEST`.
    pub(crate) fn coverage_of_test(&self, providers: &Providers) -> Option<Coverage> {
        let info = providers.native::<InstrumentedFiles>().filter(|_| self.collects_coverage())?;
        let listed = Depset::union([info.sources.clone(), info.metadata.clone()]);
        let lines: BTreeSet<String> = listed.to_vec().iter().map(|file| format!("{file}\n")).collect();
        let manifest = self.declare_file(&format!("{}.instrumented_files", self.label.name));
        self.write(manifest, String::from_iter(lines), false);
        Some(Coverage {
            manifest,
            sources: info.sources.clone(),
            metadata: info.metadata.clone(),
            inputs: Depset::union([listed, info.tools.clone(), Depset::single(manifest)]),
            environment: BTreeMap::from_iter(info.environment.to_vec()).into_iter().collect(),
        })
    }
}

pub(crate) fn instrumented_sources(target: Target) -> Depset<Artifact> {
    target.providers.native::<InstrumentedFiles>().map(|info| info.sources.clone()).unwrap_or_default()
}

/// `coverage_common.instrumented_files_info`
pub(crate) fn instrumented_files_info(_: &mut Thread, mut args: Args) -> Result<Value> {
    let ctx = args.required::<Arc<CtxValue>>("ctx")?.ctx.clone();
    if !ctx.collects_coverage() {
        return Ok(ctx.instrumented_files(Instrumentation::default()));
    }
    let tools = args.named_raw("coverage_support_files");
    let own = Instrumentation {
        source_attributes: args.or_default("source_attributes")?,
        dependency_attributes: args.or_default("dependency_attributes")?,
        extensions: args.named_or_default::<Option<Vec<Name>>>("extensions")?.map(without_dots),
        metadata: args.named_or_default("metadata_files")?,
        tools: tools.map(|tools| support_files(&tools)).transpose()?.unwrap_or_default(),
        environment: args.named_or_default::<StringMap>("coverage_environment")?.into_iter().collect(),
    };
    // The collector follows the links of virtual includes itself, and the baseline is made from the sources.
    args.ignore(&["reported_to_actual_sources", "baseline_coverage_files"]);
    args.finish()?;
    Ok(ctx.instrumented_files(own))
}

fn without_dots(extensions: Vec<Name>) -> Vec<Name> {
    extensions.iter().map(|extension| name(extension.trim_start_matches('.'))).collect()
}

/// A depset, or a list of files, depsets and programs.
fn support_files(value: &Value) -> Result<Depset<Artifact>> {
    const PARAMETER: &str = "coverage_support_files";
    if let Ok(file) = value.unpack::<Artifact>(PARAMETER) {
        return Ok(Depset::single(file));
    }
    if let Some(program) = value.downcast::<crate::providers::FilesToRun>() {
        return Ok(program.inputs.clone());
    }
    match value.unpack::<Vec<Value>>(PARAMETER) {
        Ok(items) => Ok(Depset::union(items.iter().map(support_files).collect::<Result<Vec<_>>>()?)),
        Err(_) => value.unpack(PARAMETER),
    }
}

/// What `coverage` instruments unless it is told: the packages of its tests, or those that they are the tests of.
pub(crate) fn default_filter(tests: impl Iterator<Item = Label>) -> String {
    let mut packages = BTreeSet::new();
    for test in tests {
        let folder = test.package.as_str();
        let is_inner = ["internal", "public", "tests"].contains(&paths::basename(folder)) && folder.contains('/');
        let folder = format!("/{}", if is_inner { paths::dirname(folder) } else { folder });
        let folder = folder.replacen("/javatests/", "/java/", 1).replacen("/test/java/", "/main/java/", 1);
        packages.insert(if test.repo.is_empty() { format!("/{folder}") } else { format!("@@{}/{folder}", test.repo) });
    }
    let is_covered = |package: &str| {
        let mut above = package.match_indices('/').flat_map(|(slash, _)| [&package[..slash], &package[..=slash]]);
        above.any(|parent| parent != package && packages.contains(parent))
    };
    let pattern = |package: &String| {
        let mut escaped = String::from("^");
        for character in package.chars() {
            if r"\.+*?()[]{}|^$,".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        if package.ends_with('/') { escaped } else { escaped + "[/:]" }
    };
    packages.iter().filter(|package| !is_covered(package)).map(pattern).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_filter_takes_each_tree_of_tests_once() {
        let filter = |labels: &[&str]| default_filter(labels.iter().map(|text| Label::parse_canonical(text).unwrap()));
        assert_eq!(filter(&["//a/tests:t", "//a/b:t", "//ab:t", "//c++:t"]), r"^//a[/:],^//ab[/:],^//c\+\+[/:]");
        assert_eq!(filter(&["//:t", "//a:t", "@@x//javatests/y:t"]), "^//,^@@x//java/y[/:]");
    }
}
