//! `mod`: what Bzlmod has made of the workspace's dependencies.

mod tree;

use std::sync::Arc;

use braze_analysis::Analyzer;
use braze_core::{Result, did_you_mean, error, name};
use braze_load::Loader;
use braze_options::{Invocation, flag};
use braze_repo::Repositories;
use braze_repo::module::{Module, ModuleGraph};

use self::tree::Tree;
use super::fetch::canonical_name;
use crate::exit::{Failure, Outcome};
use crate::{building, stdout};

pub fn run(invocation: &Invocation) -> Outcome {
    let usage = |error: braze_core::Error| {
        Failure::usage(error.with_hint("write graph, deps MODULE..., show_repo @NAME... or dump_repo_mapping NAME..."))
    };
    let Some((question, operands)) = invocation.targets.split_first() else {
        return Err(usage(error!("mod needs a subcommand")));
    };
    if !matches!(
        (question.as_str(), operands),
        ("graph", []) | ("deps", _) | ("show_repo" | "dump_repo_mapping", [_, ..])
    ) {
        return Err(usage(error!("braze has no 'mod {}'", invocation.targets.join(" "))));
    }
    if !invocation.flags[flag::ENABLE_BZLMOD] {
        return Err(Failure::usage(error!("mod needs Bzlmod").with_hint("pass --enable_bzlmod")));
    }
    let lock = building::lock(invocation)?;
    let loader = Analyzer::new(invocation, Arc::default(), crate::LANGUAGES)?.loader;
    let graph = Repositories::of(loader).module_graph().ok_or_else(|| error!("there is no module graph"))?;
    let each = |answer: &dyn Fn(&str) -> Result<String>| {
        operands.iter().map(|operand| answer(operand)).collect::<Result<String>>()
    };
    let answer = match question.as_str() {
        "graph" => Tree::whole(graph, &invocation.flags).render().map_err(Failure::usage)?,
        "deps" => {
            let modules =
                operands.iter().map(|operand| module_named(loader, graph, operand)).collect::<Result<Vec<_>>>();
            Tree::around(graph, &modules.map_err(Failure::usage)?, &invocation.flags)
                .render()
                .map_err(Failure::usage)?
        }
        "show_repo" => each(&|operand| {
            let repo = if operand.starts_with('@') {
                canonical_name(loader, operand)?
            } else {
                module_named(loader, graph, operand)?.repo
            };
            Ok(format!("## {operand}:\n{}\n", Repositories::of(loader).describe(repo)?))
        })?,
        _ => each(&|repo| {
            let entries = loader.repos.mapping(name(repo))?.entries().into_iter();
            let object: serde_json::Map<_, _> =
                entries.map(|(apparent, canonical)| (apparent.to_string(), canonical.as_str().into())).collect();
            Ok(format!("{}\n", serde_json::Value::from(object)))
        })?,
    };
    drop(lock);
    stdout::print(&answer)
}

/// `NAME`, `NAME@VERSION`, `@APPARENT_NAME`, `@@CANONICAL_NAME` or `<root>`.
fn module_named<'a>(loader: &'static Loader, graph: &'a ModuleGraph, written: &str) -> Result<&'a Module> {
    let repo = written.starts_with('@').then(|| canonical_name(loader, written)).transpose()?;
    let is_meant =
        |module: &&Module| Some(module.repo) == repo || module.name == written || module.key.to_string() == written;
    graph.modules().find(is_meant).ok_or_else(|| {
        error!("the module '{written}' is not in the dependency graph")
            .with_optional_hint(did_you_mean(written, graph.modules().map(|module| module.name.as_str())))
    })
}
