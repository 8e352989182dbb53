//! The functions of MODULE.bazel that use extensions and repository rules.

use braze_core::{Label, Location, Name, Result, bail, error, name};
use braze_starlark::{Args, Builtin, Globals, Object, Thread, Value};

use super::file::{ModuleFile, ModuleRun};

/// All that one module asks of one extension, or of one repository rule.
#[derive(Default)]
pub struct Usage {
    /// The .bzl file, as written.
    pub file: Name,
    pub symbol: Name,
    /// `symbol` is a repository rule, and each tag is a call of it.
    pub is_repo_rule: bool,
    pub is_isolated: bool,
    /// The first global that its proxy is assigned to, which names an isolated usage.
    pub variable: Option<Name>,
    pub location: Location,
    pub has_non_dev_use: bool,
    pub tags: Vec<Tag>,
    /// The module's name for each repository, and the extension's.
    pub imports: Vec<(Name, Name)>,
    pub replacements: Vec<Replacement>,
}

#[derive(Clone)]
pub struct Tag {
    pub class: Name,
    pub arguments: Vec<(Name, Value)>,
    pub is_dev: bool,
    pub location: Location,
    /// Its place among all tags of the module.
    pub order: usize,
}

/// From `override_repo` or `inject_repo`.
#[derive(Clone)]
pub struct Replacement {
    pub in_extension: Name,
    pub in_module: Name,
    pub must_exist: bool,
    pub location: Location,
}

/// What `use_extension` returns.
#[derive(Clone, Copy)]
struct Proxy {
    /// The place of its usage in the file; `None` for a development dependency that does not count.
    usage: Option<usize>,
    is_dev: bool,
}

impl Object for Proxy {
    fn type_name(&self) -> &'static str {
        "module_extension_proxy"
    }

    fn get_attr(&self, class: Name) -> Result<Option<Value>> {
        let proxy = *self;
        Ok(Some(Builtin::new(&class, move |thread, args| proxy.add_tag(thread, class, args.into_kwargs()?)).into()))
    }

    fn export(&self, thread: &Thread, _: Label, variable: Name) -> Result<()> {
        if let Some(index) = self.usage {
            ModuleRun::of(thread)?.file().usages[index].variable.get_or_insert(variable);
        }
        Ok(())
    }
}

impl Proxy {
    fn add_tag(self, thread: &Thread, class: Name, arguments: Vec<(Name, Value)>) -> Result<()> {
        let mut file = ModuleRun::of(thread)?.file();
        let order = file.usages.iter().map(|usage| usage.tags.len()).sum();
        if let Some(index) = self.usage {
            let tag = Tag { class, arguments, is_dev: self.is_dev, location: thread.location(), order };
            file.usages[index].tags.push(tag);
        }
        Ok(())
    }
}

pub fn define(globals: &mut Globals) {
    globals
        .function("use_extension", use_extension)
        .function("use_repo", use_repo)
        .function("use_repo_rule", use_repo_rule)
        .function("override_repo", |thread, args| replace(thread, args, true))
        .function("inject_repo", |thread, args| replace(thread, args, false));
}

impl Usage {
    pub fn new(file: Name, symbol: Name, location: Location) -> Self {
        Self { file, symbol, location, ..Self::default() }
    }

    /// Whether the module takes the repository that the extension calls `repo`.
    pub fn takes(&self, repo: Name) -> bool {
        self.imports.iter().any(|(_, exported)| *exported == repo)
    }

    /// Adds it to `module`, or finds the one that is there, and returns its place.
    fn enter(self, module: &mut ModuleFile) -> usize {
        let is_same = |other: &Self| (other.file, other.symbol) == (self.file, self.symbol) && !other.is_isolated;
        module.usages.iter().position(is_same).filter(|_| !self.is_isolated).unwrap_or_else(|| {
            module.usages.push(self);
            module.usages.len() - 1
        })
    }
}

fn use_extension(thread: &mut Thread, mut args: Args) -> Result<Proxy> {
    let mut usage =
        Usage::new(args.required("extension_bzl_file")?, args.required("extension_name")?, thread.location());
    let is_dev = args.named_or("dev_dependency", false)?;
    usage.is_isolated = args.named_or("isolate", false)?;
    args.finish()?;
    if usage.symbol.is_empty() || !usage.symbol.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        bail!("extension name is not a valid identifier: '{}'", usage.symbol);
    }
    let run = ModuleRun::of(thread)?;
    let mut file = run.file();
    let index = (!is_dev || run.is_developed()).then(|| usage.enter(&mut file));
    index.inspect(|index| file.usages[*index].has_non_dev_use |= !is_dev);
    Ok(Proxy { usage: index, is_dev })
}

/// The proxy and the pairs of names that follow it. A name without a keyword is paired with itself.
fn proxy_and_names(mut args: Args) -> Result<(Proxy, Vec<(Name, Name)>)> {
    let proxy: Value = args.required("extension_proxy")?;
    let proxy = proxy.downcast::<Proxy>().copied().ok_or_else(|| {
        error!("{}() takes what use_extension() returns, not a {}", args.function(), proxy.type_name())
    })?;
    let plain = args.rest().into_iter().map(|both| both.unpack("a repository name").map(|both| (both, both)));
    let renamed = args.kwargs().into_iter().map(|(key, value)| Ok((key, value.unpack("a repository name")?)));
    Ok((proxy, plain.chain(renamed).collect::<Result<_>>()?))
}

fn use_repo(thread: &mut Thread, args: Args) -> Result<()> {
    let (proxy, names) = proxy_and_names(args)?;
    let mut file = ModuleRun::of(thread)?.file();
    for (own, exported) in names {
        file.take_name(own, thread.location())?;
        let exported = name(&exported.replace("{name}", &file.name).replace("{version}", &file.version.0));
        crate::rule::check_repo_name(&exported)?;
        proxy.usage.inspect(|index| file.usages[*index].imports.push((own, exported)));
    }
    Ok(())
}

fn replace(thread: &mut Thread, args: Args, must_exist: bool) -> Result<()> {
    let (proxy, names) = proxy_and_names(args)?;
    let (run, location) = (ModuleRun::of(thread)?, thread.location());
    if let Some(index) = proxy.usage.filter(|_| run.is_developed()) {
        let replacement = |(in_extension, in_module)| Replacement { in_extension, in_module, must_exist, location };
        run.file().usages[index].replacements.extend(names.into_iter().map(replacement));
    }
    Ok(())
}

fn use_repo_rule(thread: &mut Thread, mut args: Args) -> Result<Builtin> {
    let (bzl, rule): (Name, Name) = (args.required("repo_rule_bzl_file")?, args.required("repo_rule_name")?);
    args.finish()?;
    let usage = Usage { is_repo_rule: true, ..Usage::new(bzl, rule, thread.location()) };
    let index = usage.enter(&mut ModuleRun::of(thread)?.file());
    Ok(Builtin::new(&rule, move |thread, mut args| {
        let (repo, is_dev): (Name, _) = (args.named_required("name")?, args.named_or("dev_dependency", false)?);
        let mut arguments = args.into_kwargs()?;
        arguments.push((name("name"), repo.into()));
        let run = ModuleRun::of(thread)?;
        if is_dev && !run.is_developed() {
            return Ok(());
        }
        run.file().take_name(repo, thread.location())?;
        run.file().usages[index].imports.push((repo, repo));
        Proxy { usage: Some(index), is_dev }.add_tag(thread, rule, arguments)
    }))
}
