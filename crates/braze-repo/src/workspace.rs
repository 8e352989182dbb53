//! WORKSPACE files: the user's, and the two that braze appends.

use std::path::PathBuf;
use std::sync::Arc;

use braze_core::observed::PathKind;
use braze_core::{Error, Location, Name, PackageId, RepoMapping, Result, bail, error, label, name};
use braze_load::{Binding, LabelContext, TargetPattern};
use braze_starlark::{Args, FileKind, Globals, Load, Thread, Value};
use indexmap::IndexMap;

use crate::rule::{self, RepoRule, Spec};
use crate::{Registrations, Repositories, bundled};

/// What the files have declared so far.
#[derive(Default)]
pub struct Workspace {
    pub name: Option<Name>,
    /// The declarations that count. Each `load` settles those before it: the last of a name wins, and stays.
    pub settled: IndexMap<Name, Arc<Declaration>>,
    latest: IndexMap<Name, Arc<Declaration>>,
    pub bindings: IndexMap<Name, Binding>,
    pub registered: Registrations,
    /// What the appended files register, which has the lowest priority of all.
    pub registered_by_default: Registrations,
    pub is_finished: bool,
}

pub struct Declaration {
    pub spec: Arc<Spec>,
    /// From `repo_mapping`.
    pub renames: Vec<(Name, Name)>,
    pub is_default: bool,
}

impl Workspace {
    pub fn has(&self, repo: Name) -> bool {
        self.latest.contains_key(&repo)
    }

    fn settle(&mut self) {
        for (repo, declaration) in self.latest.iter().skip(self.settled.len()) {
            self.settled.insert(*repo, declaration.clone());
        }
    }
}

/// The context of a thread that runs a WORKSPACE file.
pub struct WorkspaceRun {
    repos: &'static Repositories,
    is_default: bool,
}

pub fn evaluate(repos: &'static Repositories) -> Result<()> {
    let options = &repos.options;
    let tools = repos.root(name("bazel_tools"))?;
    if options.reads_workspace_file {
        let names = ["WORKSPACE.bzlmod", "WORKSPACE.bazel", "WORKSPACE"];
        let mut files = names.iter().skip(usize::from(!options.bzlmod)).map(|file| options.workspace_root.join(file));
        let file = files.find(|file| repos.observer.kind(file) == PathKind::File);
        let stands_alone = file.as_ref().is_some_and(|file| file.ends_with(names[0]));
        file.map_or(Ok(()), |file| run(repos, file, false))?;
        if !stands_alone {
            run(repos, tools.join("implicit.WORKSPACE"), true)?;
        }
    }
    run(repos, tools.join("suffix.WORKSPACE"), true)?;
    repos.workspace.lock().is_finished = true;
    Ok(())
}

fn run(repos: &'static Repositories, path: PathBuf, is_default: bool) -> Result<()> {
    let source = repos.observer.read(&path).map_err(|cause| Error::io("read", &path, &cause))?;
    let program = braze_starlark::parse(Location::whole_file(&path).file, &source, FileKind::Workspace)?;
    let mut globals = Globals::new();
    define_functions(&mut globals);
    globals.function("workspace", workspace).function("licenses", |_, _| Ok(()));
    globals.set("__workspace_dir__", repos.options.workspace_root.to_string_lossy());

    let run = Arc::new(WorkspaceRun { repos, is_default });
    let file = if is_default { label!("bazel_tools", "", "WORKSPACE") } else { label!("", "", "WORKSPACE") };
    let mut load = |load: &Load| {
        repos.workspace.lock().settle();
        repos.loader().load_from(file, run.mapping()?, load)
    };
    let mut thread = repos.loader().thread().with_context(run.clone());
    program.evaluate(&mut thread, file, run.mapping()?.clone(), &globals, &mut load)?;
    repos.workspace.lock().settle();
    Ok(())
}

impl WorkspaceRun {
    fn of(thread: &Thread, args: &Args) -> Result<Arc<Self>> {
        thread
            .context_arc()
            .ok_or_else(|| error!("{}() can be called only from WORKSPACE and its macros", args.function()))
    }

    fn mapping(&self) -> Result<&'static RepoMapping> {
        self.repos.mapping(name(if self.is_default { "bazel_tools" } else { "" }))
    }

    fn labels(&self) -> Result<LabelContext<'static>> {
        Ok(LabelContext { package: PackageId::new("", "external"), mapping: self.mapping()? })
    }

    pub fn declare(&self, rule: Arc<RepoRule>, mut kwargs: Vec<(Name, Value)>, thread: &Thread) -> Result<()> {
        let renames = rule::take(&mut kwargs, "repo_mapping").map(|renames| read_renames(&renames)).transpose()?;
        let spec = Arc::new(Spec::new(rule, kwargs, &self.labels()?, thread.location())?);
        let mut workspace = self.repos.workspace.lock();
        // braze relies on its own `@bazel_tools`, and a default never replaces the user's choice.
        if spec.name != "bazel_tools" && !(self.is_default && workspace.latest.contains_key(&spec.name)) {
            let declaration = Declaration { spec, renames: renames.unwrap_or_default(), is_default: self.is_default };
            workspace.latest.insert(declaration.spec.name, Arc::new(declaration));
        }
        Ok(())
    }
}

fn read_renames(value: &Value) -> Result<Vec<(Name, Name)>> {
    let repo = |written: &str| match written.strip_prefix('@') {
        Some(repo) => Ok(name(repo.trim_start_matches('@'))),
        None => Err(error!("in repo_mapping, '{written}' must start with '@'")),
    };
    let entries: IndexMap<String, String> = value.unpack("repo_mapping")?;
    entries.iter().map(|(from, to)| Ok((repo(from)?, repo(to)?))).collect()
}

/// The functions of WORKSPACE files, which macros find in `native`.
pub fn define_functions(globals: &mut Globals) {
    globals
        .function("bind", bind)
        .function("existing_rule", existing_rule)
        .function("existing_rules", existing_rules)
        .function("local_repository", |thread, args| local(thread, args, "local_repository"))
        .function("new_local_repository", |thread, args| local(thread, args, "new_local_repository"))
        .function("local_config_platform", |_, _| Ok(()))
        .function("register_toolchains", |thread, args| register(thread, args, |all| &mut all.toolchains))
        .function("register_execution_platforms", |thread, args| register(thread, args, |all| &mut all.platforms));
    for kind in ["android_sdk_repository", "android_ndk_repository"] {
        globals.function(kind, move |thread, mut args| {
            let kwargs = vec![(name("name"), args.named_required("name")?), (name("kind"), kind.into())];
            let run = WorkspaceRun::of(thread, &args)?;
            run.declare(run.repos.bundled_rule("unsupported.bzl", "unsupported")?, kwargs, thread)
        });
    }
}

fn workspace(thread: &mut Thread, mut args: Args) -> Result<()> {
    let run = WorkspaceRun::of(thread, &args)?;
    let workspace_name: Name = args.required("name")?;
    args.ignore(&["managed_directories"]);
    args.finish()?;
    rule::check_repo_name(&workspace_name)?;
    if run.repos.workspace.lock().name.replace(workspace_name).is_some() {
        bail!("workspace() may be called only once, at the top of the WORKSPACE file");
    }
    run.repos.forget_main_mapping();
    Ok(())
}

fn local(thread: &mut Thread, args: Args, kind: &str) -> Result<()> {
    let run = WorkspaceRun::of(thread, &args)?;
    let mut kwargs = args.into_kwargs()?;
    kwargs.retain(|(key, _)| !key.starts_with("workspace_file"));
    run.declare(run.repos.bundled_rule("local.bzl", kind)?, kwargs, thread)
}

fn bind(thread: &mut Thread, mut args: Args) -> Result<()> {
    let run = WorkspaceRun::of(thread, &args)?;
    let bound: Name = args.named_required("name")?;
    let actual = args.named::<Value>("actual")?.map(|actual| run.labels()?.label(&actual)).transpose()?;
    args.ignore(&["visibility", "tags", "testonly", "deprecation"]);
    args.finish()?;
    braze_core::check_target_name(&bound).map_err(|problem| error!("invalid name '{bound}': {problem}"))?;
    run.repos.workspace.lock().bindings.insert(bound, Binding { name: bound, actual, location: thread.location() });
    Ok(())
}

fn register(
    thread: &mut Thread,
    mut args: Args,
    list: fn(&mut Registrations) -> &mut Vec<TargetPattern>,
) -> Result<()> {
    let run = WorkspaceRun::of(thread, &args)?;
    // A macro's repository may have its own names for others.
    let from_macro = thread.file().filter(|_| thread.depth() > 1).map(|file| &file.mapping);
    let mapping = from_macro.map_or_else(|| run.mapping(), Ok)?;
    let mut patterns = Vec::new();
    for pattern in args.rest() {
        let written = match pattern {
            Value::Label(label) => format!("@@{}//{}:{}", label.repo, label.package, label.name),
            _ => pattern.unpack("a pattern")?,
        };
        patterns.push(TargetPattern::parse(&written, PackageId::default(), mapping)?);
    }
    args.finish()?;
    let workspace = &mut *run.repos.workspace.lock();
    list(if run.is_default { &mut workspace.registered_by_default } else { &mut workspace.registered })
        .extend(patterns);
    Ok(())
}

fn describe(workspace: &Workspace, repo: Name) -> Option<Value> {
    let plain = |kind: &str| Value::dict([("name", Value::from(repo)), ("kind", kind.into())]);
    let declared = workspace.latest.get(&repo).map(|declaration| declaration.spec.describe());
    declared
        .or_else(|| workspace.bindings.contains_key(&repo).then(|| plain("bind")))
        .or_else(|| built_in().any(|known| known == repo).then(|| plain("local_repository")))
}

/// A workspace may declare a `@braze` of its own, for Bazel's sake.
fn built_in() -> impl Iterator<Item = Name> {
    bundled::BUILT_IN.into_iter().filter(|repo| *repo != "braze").map(name)
}

/// A module extension sees no rules.
fn existing_rule(thread: &mut Thread, args: Args) -> Result<Option<Value>> {
    let repo = args.single("name")?;
    Ok(thread.context::<WorkspaceRun>().and_then(|run| describe(&run.repos.workspace.lock(), repo)))
}

fn existing_rules(thread: &mut Thread, args: Args) -> Result<Value> {
    args.finish()?;
    let Some(run) = thread.context::<WorkspaceRun>() else { return Ok(Value::dict::<Value, Value>([])) };
    let workspace = run.repos.workspace.lock();
    let names = built_in().chain(workspace.latest.keys().chain(workspace.bindings.keys()).copied());
    Ok(Value::dict(names.map(|repo| (repo, describe(&workspace, repo)))))
}
