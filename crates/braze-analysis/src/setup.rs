//! Makes a loader that knows the built-in rules and everything that their analysis adds to Starlark.

use std::path::Path;
use std::sync::Arc;

use braze_core::observed::{Observer, PathKind};
use braze_core::{Name, Result, name};
use braze_load::{Builtins, LoadOptions, Loader};
use braze_options::stage::Loading;
use braze_options::{Invocation, flag};
use braze_repo::Repositories;
use braze_starlark::Globals;

use crate::{Languages, rules, starlark};

pub fn loader(
    invocation: &Invocation<Loading>,
    observer: Arc<Observer>,
    languages: Languages,
) -> Result<&'static Loader> {
    let mut bzl_globals = Globals::new();
    let mut rules = rules::all();
    for language in languages {
        language.define_globals(&mut bzl_globals, invocation.dialect);
        rules.extend(language.rules());
    }
    starlark::define_globals(&mut bzl_globals, &invocation.flags);
    let mut builtins =
        Builtins { rules, bzl_globals, call_subrule: Some(starlark::call_subrule), ..Builtins::default() };
    braze_repo::define_globals(&mut builtins, invocation.dialect);
    let repositories = Repositories::new(invocation, observer.clone())?;
    Ok(Loader::new(observer, LoadOptions::of(invocation), repositories, builtins))
}

/// The shell that runs genrules and tests. A machine without `/bin/bash` has one in its `PATH`.
pub fn shell(invocation: &Invocation<Loading>, observer: &Observer) -> Name {
    const USUAL: &str = "/bin/bash";
    let named = invocation.flags[flag::SHELL_EXECUTABLE].clone().or_else(|| observer.variable("BAZEL_SH"));
    if let Some(named) = named.filter(|path| !path.is_empty()) {
        return name(&named);
    }
    let is_there = |path: &str| observer.kind(Path::new(path)) == PathKind::File;
    if is_there(USUAL) {
        return name(USUAL);
    }
    let search_path = observer.variable("PATH").unwrap_or_default();
    let mut candidates = search_path.split(':').map(|folder| format!("{folder}/bash"));
    name(candidates.find(|path| path.starts_with('/') && is_there(path)).as_deref().unwrap_or(USUAL))
}
