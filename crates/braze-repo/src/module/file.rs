//! Evaluating one MODULE.bazel file.

use std::sync::Arc;

use braze_core::{Error, Label, Location, Name, NameMap, RepoMapping, Result, bail, error, label, name};
use braze_options::flag;
use braze_starlark::{Args, FileKind, Globals, Thread, Value};
use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};

use super::overrides::{self, Override};
use super::usage::{self, Usage};
use super::{Key, Version};
use crate::Repositories;
use crate::rule::check_repo_name;

const MAX_INCLUDE_DEPTH: usize = 100;

#[derive(Clone)]
pub struct Dependency {
    pub key: Key,
    pub max_compatibility_level: Option<i32>,
    /// `None` if it only raises the version of a module that something else needs.
    pub repo_name: Option<Name>,
    pub location: Location,
}

#[derive(Default)]
pub struct ModuleFile {
    pub path: Name,
    pub name: Name,
    pub version: Version,
    pub compatibility_level: i32,
    pub repo_name: Name,
    pub bazel_compatibility: Vec<String>,
    pub deps: Vec<Dependency>,
    pub toolchains: Vec<(String, Location)>,
    pub platforms: Vec<(String, Location)>,
    pub usages: Vec<Usage>,
    pub overrides: IndexMap<Name, Override>,
    /// Where each apparent name was taken.
    taken: NameMap<Location>,
    has_called_a_function: bool,
}

impl ModuleFile {
    /// The module that a dependency stands for once this file's overrides are applied. It must be the root's.
    pub fn target(&self, dep: &Dependency) -> Key {
        match self.overrides.get(&dep.key.name) {
            _ if dep.key.name == self.name => Key::default(),
            Some(Override::Single { version: Some(version), .. }) => Key { version: *version, ..dep.key },
            Some(given) if given.bypasses_registries() => Key { version: Version::default(), ..dep.key },
            _ => dep.key,
        }
    }

    /// For a module that has no file, and no dependencies.
    pub fn bare(key: Key) -> Self {
        Self { name: key.name, repo_name: key.name, version: key.version, ..Self::default() }
    }

    pub fn take_name(&mut self, repo_name: Name, location: Location) -> Result<()> {
        check_repo_name(&repo_name)?;
        match self.taken.insert(repo_name, location) {
            Some(first) => bail!("The repo name '{repo_name}' is already being used at {first}"),
            None => Ok(()),
        }
    }
}

/// The context of a thread that runs a MODULE.bazel file.
pub struct ModuleRun {
    repos: &'static Repositories,
    pub is_root: bool,
    /// The folder of the module's sources, if they are at hand, which `include()` needs.
    folder: Option<std::path::PathBuf>,
    file: Mutex<ModuleFile>,
    including: Mutex<Vec<Name>>,
}

pub fn evaluate(
    repos: &'static Repositories,
    path: Name,
    source: &[u8],
    is_root: bool,
    folder: Option<&std::path::Path>,
) -> Result<ModuleFile> {
    let file = Mutex::new(ModuleFile { path, ..ModuleFile::default() });
    let run = Arc::new(ModuleRun { repos, is_root, folder: folder.map(Into::into), file, including: Mutex::default() });
    run.run(path, source)?;
    Ok(std::mem::take(&mut *run.file.lock()))
}

impl ModuleRun {
    fn run(self: &Arc<Self>, path: Name, source: &[u8]) -> Result<()> {
        static GLOBALS: std::sync::LazyLock<Globals> = std::sync::LazyLock::new(|| {
            let mut globals = Globals::new();
            globals
                .function("module", module)
                .function("bazel_dep", bazel_dep)
                .function("include", include)
                .function("flag_alias", flag_alias)
                .function("register_toolchains", |thread, args| register(thread, args, |file| &mut file.toolchains))
                .function("register_execution_platforms", |thread, args| {
                    register(thread, args, |file| &mut file.platforms)
                });
            usage::define(&mut globals);
            overrides::define(&mut globals);
            globals
        });
        let program = braze_starlark::parse(path, source, FileKind::Module)?;
        let mut thread = self.repos.loader().thread().with_context(self.clone());
        if !self.is_root {
            thread = thread.with_print_handler(|_, _| {});
        }
        let no_load = &mut |_: &_| bail!("MODULE.bazel files cannot load others");
        program
            .evaluate(&mut thread, label!("", "", "MODULE.bazel"), RepoMapping::identity(), &GLOBALS, no_load)
            .map(drop)
    }

    pub fn of(thread: &Thread) -> Result<&Self> {
        thread.context().ok_or_else(|| error!("this can be called only from MODULE.bazel"))
    }

    /// For every function but `module()`, which must come before them.
    pub fn file(&self) -> MutexGuard<'_, ModuleFile> {
        let mut file = self.file.lock();
        file.has_called_a_function = true;
        file
    }

    /// Whether overrides and development dependencies count.
    pub fn is_developed(&self) -> bool {
        self.is_root && !self.repos.options.flags[flag::IGNORE_DEV_DEPENDENCY]
    }
}

pub fn check_module_name(module: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let has_ends = module.starts_with(|c: char| c.is_ascii_lowercase()) && module.ends_with(is_plain);
    if !has_ends || !module.chars().all(|c| is_plain(c) || "._-".contains(c)) {
        return Err(error!("invalid module name '{}'", module.escape_debug()).with_hint(
            "use small letters, digits, '.', '-' and '_'; start with a letter and end with a letter or digit",
        ));
    }
    Ok(())
}

fn module(thread: &mut Thread, mut args: Args) -> Result<()> {
    let mut file = ModuleRun::of(thread)?.file.lock();
    if std::mem::replace(&mut file.has_called_a_function, true) {
        bail!("if module() is called, it must be called once, before any other function");
    }
    file.name = args.named_or_default("name")?;
    file.version = Version::parse(&args.named_or_default::<String>("version")?)?;
    file.compatibility_level = args.named_or("compatibility_level", 0)?;
    file.bazel_compatibility = args.named_or_default("bazel_compatibility")?;
    let repo_name = args.named::<Name>("repo_name")?.filter(|given| !given.is_empty()).unwrap_or(file.name);
    for (keyword, is_toolchain) in [("toolchains_to_register", true), ("execution_platforms_to_register", false)] {
        let patterns = args.named_or_default::<Vec<String>>(keyword)?.into_iter().map(|text| (text, thread.location()));
        if is_toolchain { file.toolchains.extend(patterns) } else { file.platforms.extend(patterns) }
    }
    args.finish()?;
    if !file.name.is_empty() {
        check_module_name(&file.name)?;
    }
    file.repo_name = repo_name;
    if repo_name.is_empty() { Ok(()) } else { file.take_name(repo_name, thread.location()) }
}

fn bazel_dep(thread: &mut Thread, mut args: Args) -> Result<()> {
    let (run, location) = (ModuleRun::of(thread)?, thread.location());
    let module: Name = args.named_required("name")?;
    check_module_name(&module)?;
    let key = Key { name: module, version: Version::parse(&args.named_or_default::<String>("version")?)? };
    let max_compatibility_level = args.named::<i32>("max_compatibility_level")?.filter(|level| *level >= 0);
    let repo_name =
        match args.named_raw("repo_name").map(|given| given.unpack::<Option<Name>>("repo_name")).transpose()? {
            Some(None) => None,
            given => Some(given.flatten().filter(|given| !given.is_empty()).unwrap_or(module)),
        };
    let is_dev = args.named_or("dev_dependency", false)?;
    args.finish()?;
    let mut file = run.file();
    repo_name.map_or(Ok(()), |repo_name| file.take_name(repo_name, location))?;
    if !is_dev || run.is_developed() {
        file.deps.push(Dependency { key, max_compatibility_level, repo_name, location });
    }
    Ok(())
}

fn register(
    thread: &mut Thread,
    mut args: Args,
    list: fn(&mut ModuleFile) -> &mut Vec<(String, Location)>,
) -> Result<()> {
    let run = ModuleRun::of(thread)?;
    let patterns: Vec<String> = Value::list(args.rest()).unpack("the labels")?;
    let is_dev = args.named_or("dev_dependency", false)?;
    args.finish()?;
    if let Some(relative) = patterns.iter().find(|pattern| !pattern.starts_with("//") && !pattern.starts_with('@')) {
        bail!("expected an absolute target pattern, starting with '//' or '@', but got '{relative}'");
    }
    if !is_dev || run.is_developed() {
        list(&mut run.file()).extend(patterns.into_iter().map(|pattern| (pattern, thread.location())));
    }
    Ok(())
}

/// A flag that a module names is still one that braze does not know, and is refused on the command line.
fn flag_alias(_: &mut Thread, mut args: Args) -> Result<()> {
    args.required::<String>("name")?;
    args.required::<String>("starlark_flag")?;
    args.finish()
}

fn include(thread: &mut Thread, args: Args) -> Result<()> {
    let written: String = args.single("label")?;
    let run =
        thread.context_arc::<ModuleRun>().ok_or_else(|| error!("include() can be called only from MODULE.bazel"))?;
    let Some(folder) = &run.folder else {
        bail!("include() can be used only in the root module and in overridden ones")
    };
    if !written.starts_with("//") || !written.ends_with(".MODULE.bazel") {
        bail!("bad include label '{written}': it must start with '//' and end with '.MODULE.bazel'");
    }
    let path = folder.join(Label::parse_canonical(&written)?.path_in_repo());
    let shown = name(&path.to_string_lossy());
    let depth = run.including.lock().len();
    if run.including.lock().contains(&shown) || depth >= MAX_INCLUDE_DEPTH {
        bail!("'{written}' includes itself, or includes are nested more than {MAX_INCLUDE_DEPTH} deep");
    }
    let source = run.repos.observer.read(&path).map_err(|cause| Error::io("include", &path, &cause))?;
    run.including.lock().push(shown);
    run.run(shown, &source)?;
    run.including.lock().pop();
    Ok(())
}
