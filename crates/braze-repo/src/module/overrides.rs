//! The root module's say in where other modules come from.

use std::path::PathBuf;

use braze_core::{Location, Name, Result, bail};
use braze_starlark::{Args, Globals, Thread, Value};

use super::Version;
use super::file::{ModuleRun, check_module_name};

pub enum Override {
    Single {
        version: Option<Version>,
        registry: Option<String>,
        patches: Patches,
    },
    Multiple {
        versions: Vec<Version>,
        registry: Option<String>,
    },
    /// A folder, and the flag or line that names it.
    Folder(PathBuf, String),
    /// A call of a rule from `@bazel_tools//tools/build_defs/repo`.
    Rule {
        file: &'static str,
        rule: &'static str,
        arguments: Vec<(Name, Value)>,
        location: Location,
    },
}

#[derive(Clone, Default)]
pub struct Patches {
    pub labels: Vec<String>,
    pub strip: u32,
    pub commands: Vec<String>,
}

impl Override {
    /// Whether the module has no version, since no registry is asked for it.
    pub fn bypasses_registries(&self) -> bool {
        matches!(self, Self::Folder(..) | Self::Rule { .. })
    }

    pub fn registry(&self) -> Option<&String> {
        match self {
            Self::Single { registry, .. } | Self::Multiple { registry, .. } => registry.as_ref(),
            _ => None,
        }
    }
}

pub fn define(globals: &mut Globals) {
    type Read = fn(&mut Args, Location) -> Result<Override>;
    let kinds: [(&str, Read); 5] = [
        ("single_version_override", single_version),
        ("multiple_version_override", multiple_versions),
        ("local_path_override", local_path),
        ("archive_override", |args, location| Ok(through_rule("http.bzl", "http_archive", args, location))),
        ("git_override", |args, location| Ok(through_rule("git.bzl", "git_repository", args, location))),
    ];
    for (function, read) in kinds {
        globals.function(function, move |thread: &mut Thread, mut args| {
            let module: Name = args.named_required("module_name")?;
            check_module_name(&module)?;
            let given = read(&mut args, thread.location())?;
            args.finish()?;
            let run = ModuleRun::of(thread)?;
            if run.is_developed() && run.file().overrides.insert(module, given).is_some() {
                bail!("multiple overrides for dep {module} found");
            }
            Ok(())
        });
    }
}

fn non_empty(args: &mut Args, keyword: &'static str) -> Result<Option<String>> {
    Ok(args.named::<String>(keyword)?.filter(|text| !text.is_empty()))
}

fn single_version(args: &mut Args, _: Location) -> Result<Override> {
    Ok(Override::Single {
        version: non_empty(args, "version")?.as_deref().map(Version::parse).transpose()?,
        registry: non_empty(args, "registry")?,
        patches: Patches {
            labels: args.named_or_default("patches")?,
            strip: args.named_or("patch_strip", 0)?,
            commands: args.named_or_default("patch_cmds")?,
        },
    })
}

fn multiple_versions(args: &mut Args, _: Location) -> Result<Override> {
    let written: Vec<String> = args.named_required("versions")?;
    if written.len() < 2 {
        bail!("multiple_version_override() must specify at least 2 versions");
    }
    let versions = written.iter().map(|text| Version::parse(text)).collect::<Result<_>>()?;
    Ok(Override::Multiple { versions, registry: non_empty(args, "registry")? })
}

fn local_path(args: &mut Args, location: Location) -> Result<Override> {
    Ok(Override::Folder(args.named_required::<String>("path")?.into(), format!("local_path_override() at {location}")))
}

fn through_rule(file: &'static str, rule: &'static str, args: &mut Args, location: Location) -> Override {
    let mut arguments = args.kwargs();
    for (_, urls) in arguments.iter_mut().filter(|(key, value)| *key == "urls" && value.as_str().is_some()) {
        *urls = Value::list([urls.clone()]);
    }
    Override::Rule { file, rule, arguments, location }
}
