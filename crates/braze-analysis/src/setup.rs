//! Makes a loader that knows the built-in rules and everything that their analysis adds to Starlark.

use std::sync::Arc;

use braze_core::Result;
use braze_core::observed::Observer;
use braze_load::{Builtins, LoadOptions, Loader};
use braze_options::Invocation;
use braze_options::stage::Loading;
use braze_repo::Repositories;
use braze_starlark::Globals;

use crate::{Languages, providers, rules, starlark};

pub fn loader(
    invocation: &Invocation<Loading>,
    observer: Arc<Observer>,
    languages: Languages,
) -> Result<&'static Loader> {
    let mut bzl_globals = Globals::new();
    providers::define_globals(&mut bzl_globals);
    let mut rules = rules::all();
    for language in languages {
        language.define_globals(&mut bzl_globals);
        rules.extend(language.rules());
    }
    starlark::define_globals(&mut bzl_globals, &invocation.flags);
    let mut builtins =
        Builtins { rules, bzl_globals, call_subrule: Some(starlark::call_subrule), ..Builtins::default() };
    braze_repo::define_globals(&mut builtins, invocation.dialect);
    let repositories = Repositories::new(invocation, observer.clone())?;
    Ok(Loader::new(observer, LoadOptions::of(invocation), repositories, builtins))
}
