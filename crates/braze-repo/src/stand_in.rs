//! Repositories that `--stub_repository` and `--system_library` replace. Whatever label is asked of one, it has.

use std::sync::Arc;

use braze_core::{Label, Location, Name, NameSet, Result, did_you_mean, error, label, name, report};
use braze_options::stage::Loading;
use braze_options::{FlagValues, flag};
use braze_starlark::{Args, BinaryOp, FileInfo, Module, Object, Printer, ProviderDef, Thread, Value};
use indexmap::IndexMap;
use parking_lot::RwLock;

use crate::fetch::Source;
use crate::workspace::WorkspaceRun;
use crate::{Repositories, module, options};
use braze_load::StandInRule;

/// Attributes in which a stub does no harm: it is a constraint that no platform has, or a licence.
const TOLERANT_ATTRS: [&str; 5] =
    ["applicable_licenses", "constraint_values", "exec_compatible_with", "package_metadata", "target_compatible_with"];

pub struct StandIns {
    /// It grows, as what a stub declares is a stub too.
    stubs: RwLock<NameSet>,
    pub has_stubs: bool,
    /// The pkg-config packages for each repository.
    libraries: IndexMap<Name, String>,
}

impl StandIns {
    pub fn new(flags: &FlagValues<Loading>) -> Self {
        let stubs: NameSet =
            flags[flag::STUB_REPOSITORY].iter().map(|repo| name(repo.trim_start_matches('@'))).collect();
        let libraries = options::by_repo(&flags[flag::SYSTEM_LIBRARY]);
        Self { has_stubs: !stubs.is_empty(), stubs: RwLock::new(stubs), libraries }
    }

    pub fn replaces(&self, alias: Name) -> bool {
        self.stubs.read().contains(&alias) || self.libraries.contains_key(&alias)
    }

    pub fn names(&self) -> Vec<Name> {
        self.stubs.read().iter().chain(self.libraries.keys()).copied().collect()
    }

    pub fn add_stub(&self, repo: Name) {
        self.stubs.write().insert(repo);
    }
}

impl Repositories {
    /// Whether every file of the repository can be loaded, and does nothing.
    pub fn is_stub(&self, repo: Name) -> bool {
        let stand_ins = &self.stand_ins;
        stand_ins.has_stubs
            && !repo.is_empty()
            && self.aliases(repo).any(|alias| stand_ins.stubs.read().contains(&alias))
    }

    fn system_packages(&self, repo: Name) -> Option<&str> {
        let libraries =
            Some(&self.stand_ins.libraries).filter(|libraries| !libraries.is_empty() && !repo.is_empty())?;
        self.aliases(repo).find_map(|alias| libraries.get(&alias)).map(String::as_str)
    }

    pub(crate) fn is_stand_in(&self, repo: Name) -> bool {
        self.is_stub(repo) || self.system_packages(repo).is_some()
    }

    pub(crate) fn stand_in_source(&'static self, repo: Name) -> Result<Option<Source>> {
        let Some(packages) = self.system_packages(repo) else {
            return Ok(self.is_stub(repo).then_some(Source::Bundled("stub")));
        };
        let place = Location { file: name("--system_library"), ..Location::default() };
        let (rule, arguments) = (("system.bzl", "system_library"), vec![(name("packages"), packages.into())]);
        module::through_rule(self, rule, name("system"), arguments, &Default::default(), place).map(Some)
    }

    pub(crate) fn stand_in_rule(&self, repo: Name) -> StandInRule {
        if self.system_packages(repo).is_some() {
            return StandInRule { kind: "alias", attr: "actual", value: Label::new(repo, "", "system_library") };
        }
        let value = label!("bazel_tools", "tools/build_defs/repo", "stubbed");
        StandInRule { kind: "constraint_value", attr: "constraint_setting", value }
    }

    /// Fails if a target that is being built depends on a stub through `attr`.
    pub fn refuse_stub(&self, attr: Name, dependency: Label) -> Result<()> {
        let repo = dependency.repo;
        if self.is_stub(repo) && self.system_packages(repo).is_none() && !TOLERANT_ATTRS.contains(&attr.as_str()) {
            return Err(error!("{dependency} is needed, but its repository is a stub")
                .with_hint("take it out of --stub_repository, or leave out the targets that need it"));
        }
        Ok(())
    }

    /// A .bzl file of a stand-in; `None` for any other.
    pub(crate) fn stubbed_bzl(&'static self, file: Label) -> Result<Option<Module>> {
        if !self.is_stub(file.repo) {
            let refusal = || {
                error!("cannot load '{file}': --system_library gives its repository no files")
                    .with_hint(format!("if no built target needs what it defines, add --stub_repository={}", file.repo))
            };
            return self.system_packages(file.repo).map_or(Ok(None), |_| Err(refusal()));
        }
        let info = FileInfo { path: name(&file.to_string()), label: file, mapping: Default::default() };
        Ok(Some(Module::with_any_symbol(info, move |symbol| match symbol.ends_with("Info") {
            true => Box::leak(Box::new(ProviderDef::record(symbol.as_str()))).id().into(),
            false => Stub { repos: self, label: file.sibling(symbol) }.into(),
        })))
    }

    /// A flag that names no repository would otherwise do nothing, silently.
    pub(crate) fn warn_of_unknown_names(&self) {
        let modules = self.graph.get().into_iter().flat_map(|graph| graph.modules());
        let seen =
            modules.flat_map(|module| module.mapping.entries()).flat_map(|(apparent, canonical)| [apparent, canonical]);
        let known = || {
            let declared: Vec<Name> = self.workspace.lock().settled.keys().copied().chain(seen).collect();
            declared.into_iter().flat_map(|repo| self.aliases(repo)).collect::<NameSet>()
        };
        let mut named: Vec<_> = self.options.sources.keys().map(|repo| ("repo_source", *repo)).collect();
        // Where WORKSPACE is read, naming a repository declares it.
        if !self.options.reads_workspace_file {
            named.extend(self.stand_ins.libraries.keys().map(|repo| ("system_library", *repo)));
        }
        // Only running an extension would tell which repositories it makes.
        let is_generated = |repo| self.graph.get().is_some_and(|graph| graph.extension_of(repo).is_some());
        let known = if named.is_empty() { NameSet::default() } else { known() };
        for (flag, repo) in named.into_iter().filter(|(_, repo)| !known.contains(repo) && !is_generated(*repo)) {
            let hint = did_you_mean(&repo, known.iter().map(Name::as_str));
            report::warning(
                error!("--{flag} names '{repo}', which no WORKSPACE or MODULE.bazel file declares")
                    .with_optional_hint(hint),
            );
        }
    }
}

/// Whatever is loaded from a stub. It can be called, indexed and asked for any field, and as a collection is empty.
#[derive(Clone, Copy)]
struct Stub {
    repos: &'static Repositories,
    label: Label,
}

impl Object for Stub {
    fn type_name(&self) -> &'static str {
        "stub"
    }

    fn get_attr(&self, _: Name) -> Result<Option<Value>> {
        Ok(Some((*self).into()))
    }

    fn is_callable(&self) -> bool {
        true
    }

    /// Given a name, it declares a target that cannot be built, or another stub.
    fn call(self: Arc<Self>, thread: &mut Thread, mut args: Args) -> Result<Value> {
        let Some(declared) = args.named_raw("name").and_then(|given| given.as_str().map(name)) else {
            return Ok((*self).into());
        };
        if thread.context::<WorkspaceRun>().is_none() {
            braze_load::declare_stubbed_target(thread, declared, self.label)?;
        } else if !self.repos.workspace.lock().has(declared) {
            self.repos.stand_ins.add_stub(declared);
        }
        Ok((*self).into())
    }

    fn index(&self, _: &Thread, _: &Value) -> Result<Value> {
        Ok((*self).into())
    }

    fn contains(&self, _: &Thread, _: &Value) -> Result<bool> {
        Ok(false)
    }

    fn iterate(&self) -> Option<Vec<Value>> {
        Some(Vec::new())
    }

    fn truth(&self) -> bool {
        false
    }

    fn binary(&self, _: BinaryOp, other: &Value, _: bool) -> Result<Option<Value>> {
        Ok(Some(other.clone()))
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<stub {}>", self.label));
    }
}
