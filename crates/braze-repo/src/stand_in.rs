//! Repositories that `--stub_repository` and `--system_library` replace. Whatever label is asked of one, it has.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use braze_core::{Label, Location, Name, NameSet, RepoMapping, Result, did_you_mean, error, name, report};
use braze_options::stage::Loading;
use braze_options::{FlagValues, flag};
use indexmap::IndexMap;
use parking_lot::{Mutex, RwLock};

use crate::fetch::Source;
use crate::supply::Supplies;
use crate::{Assumptions, Repositories, module, options};

/// Attributes in which a stub does no harm: it is a constraint that no platform has, or a licence.
const TOLERANT_ATTRS: [&str; 5] =
    ["applicable_licenses", "constraint_values", "exec_compatible_with", "package_metadata", "target_compatible_with"];

pub struct StandIns {
    /// It grows, as what a stub declares is a stub too.
    stubs: RwLock<NameSet>,
    has_stubs: AtomicBool,
    /// The pkg-config packages for each repository.
    libraries: IndexMap<Name, String>,
    /// In a pass of a survey: the stubs that stand for what has failed.
    assumed: OnceLock<NameSet>,
    /// A macro of a stub was called in WORKSPACE, and may have been meant to declare any repository.
    has_workspace_call: AtomicBool,
    uses: Mutex<StubUses>,
}

/// What a survey wants to know of the stubs.
#[derive(Default)]
struct StubUses {
    needed: NameSet,
    /// Those of them that a target is built from.
    refused: NameSet,
    /// If the first of a pair is needed, so is the second.
    dependencies: Vec<(Name, Name)>,
    undeclared: NameSet,
    called_in_workspace: NameSet,
}

impl StubUses {
    fn with_dependencies(&self, mut needed: NameSet) -> NameSet {
        let mut unvisited: Vec<Name> = needed.iter().copied().collect();
        while let Some(repo) = unvisited.pop() {
            for (user, used) in &self.dependencies {
                if *user == repo && needed.insert(*used) {
                    unvisited.push(*used);
                }
            }
        }
        needed
    }
}

impl StandIns {
    pub fn new(flags: &FlagValues<Loading>, supplies: &Supplies) -> Self {
        let mut stubs: NameSet =
            flags[flag::STUB_REPOSITORY].iter().map(|repo| name(repo.trim_start_matches('@'))).collect();
        // So a stub that turns out to be needed is mended by adding its folder.
        for supplied in supplies.listed_names() {
            stubs.remove(&supplied);
        }
        Self {
            has_stubs: AtomicBool::new(!stubs.is_empty()),
            stubs: RwLock::new(stubs),
            libraries: options::by_repo(&flags[flag::SYSTEM_LIBRARY]),
            assumed: OnceLock::new(),
            has_workspace_call: AtomicBool::new(false),
            uses: Mutex::default(),
        }
    }

    pub fn has_stubs(&self) -> bool {
        self.has_stubs.load(Ordering::Relaxed)
    }

    pub fn replaces(&self, alias: Name) -> bool {
        self.stubs.read().contains(&alias) || self.libraries.contains_key(&alias)
    }

    pub fn names(&self) -> Vec<Name> {
        self.stubs.read().iter().chain(self.libraries.keys()).copied().collect()
    }

    /// Says whether it is a new one.
    pub fn add_stub(&self, repo: Name) -> bool {
        self.has_stubs.store(true, Ordering::Relaxed);
        self.stubs.write().insert(repo)
    }

    pub fn is_assumed(&self, repo: Name) -> bool {
        self.assumed.get().is_some_and(|assumed| assumed.contains(&repo))
    }

    pub fn note_workspace_call(&self, repo: Name) {
        self.uses.lock().called_in_workspace.insert(repo);
        self.has_workspace_call.store(true, Ordering::Relaxed);
    }

    pub fn note_need(&self, repo: Name) {
        self.uses.lock().needed.insert(repo);
    }

    pub fn note_dependency(&self, user: Name, used: Name) {
        self.uses.lock().dependencies.push((user, used));
    }

    /// The stubs that a target is built from, or whose values are computed with.
    pub fn needed(&self) -> NameSet {
        let uses = self.uses.lock();
        let mut needed = uses.with_dependencies(uses.needed.clone());
        // Nobody knows which macro declares it. If none that is needed anyway could, all are suspects.
        if !needed.is_disjoint(&uses.undeclared) && needed.is_disjoint(&uses.called_in_workspace) {
            needed.extend(uses.called_in_workspace.difference(&uses.undeclared));
        }
        needed
    }

    /// The stubs that a target is built from, and those that declare them.
    pub fn refused(&self) -> NameSet {
        let uses = self.uses.lock();
        uses.with_dependencies(uses.refused.clone())
    }

    pub fn undeclared(&self) -> NameSet {
        self.uses.lock().undeclared.clone()
    }

    fn note_undeclared(&self, repo: Name) {
        let uses = &mut *self.uses.lock();
        uses.undeclared.insert(repo);
        // `@pypi` declares `@pypi_numpy`, and many do likewise.
        for hub in &uses.called_in_workspace {
            if repo.strip_prefix(hub.as_str()).is_some_and(|rest| rest.starts_with('_')) {
                uses.dependencies.push((repo, *hub));
            }
        }
    }
}

impl Repositories {
    /// Makes this run a pass of a survey. It must not be prepared yet.
    pub fn assume(&self, assumptions: &Assumptions) {
        let stand_ins = &self.stand_ins;
        stand_ins.assumed.get_or_init(|| assumptions.failed.clone());
        for repo in &assumptions.unstubbed {
            let aliases: Vec<Name> = self.aliases(*repo).collect();
            stand_ins.stubs.write().retain(|stub| !aliases.contains(stub));
        }
        for repo in &assumptions.failed {
            stand_ins.add_stub(*repo);
        }
    }

    pub(crate) fn is_surveying(&self) -> bool {
        self.stand_ins.assumed.get().is_some()
    }

    /// Whether every file of the repository can be loaded, and does nothing.
    pub fn is_stub(&self, repo: Name) -> bool {
        let stand_ins = &self.stand_ins;
        if !stand_ins.has_stubs() || repo.is_empty() {
            return false;
        }
        if self.aliases(repo).any(|alias| stand_ins.stubs.read().contains(&alias)) {
            return true;
        }
        let may_be_from_stub = stand_ins.has_workspace_call.load(Ordering::Relaxed)
            && RepoMapping::unknown(&repo).is_none()
            && self.system_packages(repo).is_none()
            && !self.is_declared(repo);
        if may_be_from_stub && stand_ins.add_stub(repo) {
            stand_ins.note_undeclared(repo);
            report::warning(format_args!("@{repo} is not defined, and is taken to be a stub that a stub declares"));
        }
        may_be_from_stub
    }

    pub(crate) fn system_packages(&self, repo: Name) -> Option<&str> {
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

    /// Fails if a target that is being built depends on a stub through `attr`.
    pub fn refuse_stub(&self, attr: Name, dependency: Label) -> Result<()> {
        let repo = dependency.repo;
        if !self.is_stub(repo) || self.system_packages(repo).is_some() || TOLERANT_ATTRS.contains(&attr.as_str()) {
            return Ok(());
        }
        self.stand_ins.note_need(repo);
        self.stand_ins.uses.lock().refused.insert(repo);
        // A hollow repository's targets may depend on further ones.
        if self.stand_ins.is_assumed(repo) {
            return Ok(());
        }
        let hint = if self.stand_ins.uses.lock().undeclared.contains(&repo) {
            "nothing declares it: take the repository whose macro would out of --stub_repository"
        } else {
            "take it out of --stub_repository, or leave out the targets that need it"
        };
        Err(error!("{dependency} is needed, but its repository is a stub").with_hint(hint))
    }

    /// A flag that names no repository would otherwise do nothing, silently.
    pub(crate) fn warn_of_unknown_names(&self) {
        let mut named = self.options.supplies.names();
        // Where WORKSPACE is read, naming a repository declares it.
        if !self.options.reads_workspace_file {
            named.extend(self.stand_ins.libraries.keys().map(|repo| ("--system_library", *repo)));
        }
        if named.is_empty() {
            return;
        }
        let mut declared: Vec<Name> = self.workspace.lock().settled.keys().copied().collect();
        declared.extend(self.fetched.successes().into_iter().map(|(repo, _)| repo));
        let mut has_unread_extension = false;
        if let Some(graph) = self.graph.get() {
            for module in graph.modules() {
                declared.extend(module.mapping.entries().into_iter().map(|(_, canonical)| canonical));
                declared.push(module.repo);
            }
            for extension in graph.extensions().filter(|extension| graph.is_needed(extension)) {
                match self.generated.peek(&extension.prefix) {
                    Some(Ok(generated)) => declared.extend(generated.specs.keys()),
                    _ => has_unread_extension = true,
                }
            }
        }
        let known: NameSet = declared.into_iter().flat_map(|repo| self.aliases(repo)).collect();
        for (flag, repo) in named.into_iter().filter(|(_, repo)| !known.contains(repo)) {
            let hint = did_you_mean(&repo, known.iter().map(Name::as_str));
            // Only running an extension would tell which repositories it makes.
            if hint.is_some() || !has_unread_extension {
                let warning = error!("{flag} names '{repo}', which no WORKSPACE or MODULE.bazel file declares");
                report::warning(warning.with_optional_hint(hint));
            }
        }
    }
}
