//! The functions of BUILD files, which are also the members of `native`.

use braze_core::{Label, Name, Result, bail, error};
use braze_options::flag;
use braze_starlark::{Args, Globals, Thread, Value};

use super::builder::{Declared, DeclaredKind};
use super::{PackageBuilder, defaults, existing};
use crate::glob::{Glob, Pattern, Wanted};
use crate::{EnvironmentGroup, PackageGroup, PackageSpec, TargetKind, Visibility};

pub(crate) fn define_functions(globals: &mut Globals) {
    globals
        .function("distribs", defaults::set_for_later_rules)
        .function("environment_group", environment_group)
        .function("existing_rule", existing::existing_rule)
        .function("existing_rules", existing::existing_rules)
        .function("exports_files", exports_files)
        .function("glob", glob)
        .function("licenses", defaults::set_for_later_rules)
        .function("package", defaults::package)
        .function("package_group", package_group)
        .function("package_relative_label", package_relative_label)
        .function("subpackages", subpackages);
    let mut fact = |name, tell: fn(&PackageBuilder) -> Value| {
        globals.function(name, move |thread, args| {
            args.finish()?;
            let builder = PackageBuilder::of(thread, name)?;
            Ok(tell(&builder))
        });
    };
    fact("package_name", |builder| builder.id().path.into());
    fact("repo_name", |builder| builder.id().repo.into());
    fact("repository_name", |builder| format!("@{}", builder.id().repo).into());
    fact("module_name", |builder| module(builder).map(|(name, _)| name).into());
    fact("module_version", |builder| module(builder).map(|(_, version)| version).into());
    fact("package_default_visibility", |builder| {
        let default = builder.state.lock().defaults.visibility.clone().unwrap_or(Visibility::Private);
        default.extended_to(builder.id()).labels().into()
    });
}

fn module(builder: &PackageBuilder) -> Option<(Name, Name)> {
    builder.loader.repos.module(builder.id().repo)
}

fn package_relative_label(thread: &mut Thread, args: Args) -> Result<Label> {
    PackageBuilder::of(thread, "package_relative_label")?.labels.label(&args.single("input")?)
}

/// Takes `include` and `exclude`.
fn patterns(args: &mut Args) -> Result<(Vec<Pattern>, Vec<Pattern>)> {
    let include = args.or_default::<Vec<String>>("include")?.into_iter().map(Pattern::parse);
    let exclude = args.or_default::<Vec<String>>("exclude")?.into_iter().map(Pattern::parse_exclusion);
    Ok((include.collect::<Result<_>>()?, exclude.collect::<Result<_>>()?))
}

fn glob(thread: &mut Thread, mut args: Args) -> Result<Value> {
    let builder = PackageBuilder::outside_macros(thread, "glob")?;
    let (include, exclude) = patterns(&mut args)?;
    let wanted = if args.or("exclude_directories", 1)? != 0 { Wanted::Files } else { Wanted::FilesAndFolders };
    let allow_empty = args.or("allow_empty", !builder.loader.options.flags[flag::INCOMPATIBLE_DISALLOW_EMPTY_GLOB])?;
    args.finish()?;
    let paths = Glob { include, exclude, wanted, allow_empty }.run(builder.loader, builder.id())?;
    // As a label, a name that starts with @ would be a repository.
    Ok(Value::list(paths.into_iter().map(|path| if path.starts_with('@') { format!(":{path}") } else { path })))
}

fn subpackages(thread: &mut Thread, mut args: Args) -> Result<Vec<String>> {
    let builder = PackageBuilder::outside_macros(thread, "subpackages")?;
    let (include, exclude) = patterns(&mut args)?;
    let allow_empty = args.or("allow_empty", false)?;
    args.finish()?;
    Glob { include, exclude, wanted: Wanted::Subpackages, allow_empty }.run(builder.loader, builder.id())
}

fn exports_files(thread: &mut Thread, mut args: Args) -> Result<()> {
    let builder = PackageBuilder::of(thread, "exports_files")?;
    let files: Vec<String> = args.required("srcs")?;
    let written = args.optional("visibility")?.map(|labels| Visibility::from_labels(&builder.labels.labels(&labels)?));
    let written = written.transpose()?;
    args.optional::<Vec<String>>("licenses")?;
    args.finish()?;
    let location = builder.location(thread);
    let mut state = builder.state.lock();
    let visibility = written.and_then(|written| state.visibility_here(Some(written)));
    for file in files {
        let name = builder.new_label(&file)?.name;
        match state.targets.get_mut(&name) {
            Some(Declared { kind: DeclaredKind::Other(TargetKind::SourceFile), visibility: earlier, .. }) => {
                if earlier.as_ref().is_some_and(|earlier| *earlier != Visibility::Public) && *earlier != visibility {
                    let error = error!("visibility for exported file '{name}' declared twice");
                    return Err(error.with_hint("export the file once"));
                }
                earlier.clone_from(&visibility);
            }
            _ => {
                let kind = DeclaredKind::Other(TargetKind::SourceFile);
                state.declare(name, Declared { location, visibility: visibility.clone(), kind })?;
            }
        }
    }
    Ok(())
}

fn label_list(builder: &PackageBuilder, args: &mut Args, parameter: &'static str) -> Result<Vec<Label>> {
    let Some(value) = args.named(parameter)? else { return Ok(Vec::new()) };
    Ok(builder.labels.labels(&value).map_err(|error| error.context(format_args!("in '{parameter}'")))?.to_vec())
}

fn declare_group(builder: &PackageBuilder, thread: &Thread, mut args: Args, kind: TargetKind) -> Result<()> {
    let label = builder.new_label(&args.named_required::<String>("name")?)?;
    args.finish()?;
    let declared = Declared { location: builder.location(thread), visibility: None, kind: DeclaredKind::Other(kind) };
    builder.state.lock().declare(label.name, declared)
}

fn package_group(thread: &mut Thread, mut args: Args) -> Result<()> {
    let builder = PackageBuilder::of(thread, "package_group")?;
    let mut group = PackageGroup { includes: label_list(&builder, &mut args, "includes")?, ..PackageGroup::default() };
    for text in args.named_or_default::<Vec<String>>("packages")? {
        match text.strip_prefix('-') {
            Some(keyword @ ("public" | "private")) => bail!("Cannot negate the \"{keyword}\" package specification"),
            Some(excluded) => group.excluded.push(PackageSpec::parse(excluded, &builder.labels)?),
            None => group.packages.push(PackageSpec::parse(&text, &builder.labels)?),
        }
    }
    declare_group(&builder, thread, args, TargetKind::PackageGroup(Box::new(group)))
}

fn environment_group(thread: &mut Thread, mut args: Args) -> Result<()> {
    let builder = PackageBuilder::outside_macros(thread, "environment_group")?;
    let environments = label_list(&builder, &mut args, "environments")?;
    let defaults = label_list(&builder, &mut args, "defaults")?;
    if let Some(stranger) = environments.iter().find(|environment| environment.package_id() != builder.id()) {
        bail!("{stranger} is not in the same package as its environment group");
    }
    if let Some(stranger) = defaults.iter().find(|default| !environments.contains(default)) {
        bail!("default {stranger} is not a declared environment of the group");
    }
    let group = EnvironmentGroup { environments, defaults };
    declare_group(&builder, thread, args, TargetKind::EnvironmentGroup(Box::new(group)))
}
