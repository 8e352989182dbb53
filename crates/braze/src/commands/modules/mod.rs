//! `mod`: what Bzlmod has made of the workspace's dependencies.

mod tree;

use braze_core::{Label, Result, did_you_mean, error, name};
use braze_load::Loader;
use braze_options::{FlagValues, Invocation, flag};
use braze_repo::Repositories;
use braze_repo::module::{Extension, Module, ModuleGraph};

use self::tree::Tree;
use super::fetch::canonical_name;
use crate::exit::{Failure, Outcome};
use crate::{building, stdout};

pub fn run(invocation: &Invocation) -> Outcome {
    const FORMS: &str = "write graph, deps, explain, path or all_paths MODULE..., show_repo @NAME..., \
                         show_extension @MODULE//FILE%NAME... or dump_repo_mapping NAME...";
    let Some((question, operands)) = invocation.targets.split_first() else {
        return Err(Failure::usage(error!("mod needs a subcommand").with_hint(FORMS)));
    };
    let takes_operands = ["explain", "path", "all_paths", "show_repo", "show_extension", "dump_repo_mapping"];
    let is_known = match question.as_str() {
        "graph" => operands.is_empty(),
        "deps" => true,
        other => takes_operands.contains(&other) && !operands.is_empty(),
    };
    if !is_known {
        return Err(Failure::usage(error!("braze has no 'mod {}'", invocation.targets.join(" ")).with_hint(FORMS)));
    }
    if !invocation.flags[flag::ENABLE_BZLMOD] {
        return Err(Failure::usage(error!("mod needs Bzlmod").with_hint("pass --enable_bzlmod")));
    }
    let answer = building::read_workspace(invocation, |analyzer| {
        Ok(answer(analyzer.loader, &invocation.flags, question, operands))
    });
    stdout::print(&answer???)
}

fn answer(loader: &'static Loader, flags: &FlagValues, question: &str, operands: &[String]) -> Outcome<String> {
    let graph = Repositories::of(loader).module_graph().ok_or_else(|| error!("there is no module graph"))?;
    let modules = |written: &[String]| {
        written.iter().map(|one| module_named(loader, graph, one)).collect::<Result<Vec<_>>>().map_err(Failure::usage)
    };
    let each = |answer: &dyn Fn(&str) -> Result<String>| -> Outcome<String> {
        Ok(operands.iter().map(|operand| answer(operand)).collect::<Result<String>>()?)
    };
    let from = modules(&flags[flag::FROM])?;
    let mut tree = Tree::new(graph, flags);
    match question {
        "graph" => tree.grow_below(&from),
        "deps" => tree.grow_around(&modules(operands)?),
        "explain" | "all_paths" => tree.grow_towards(&from, &modules(operands)?),
        "path" => tree.grow_shortest_towards(&from, &modules(operands)?),
        "show_repo" => {
            return each(&|operand| {
                let repo = if operand.starts_with('@') {
                    canonical_name(loader, operand)?
                } else {
                    module_named(loader, graph, operand)?.repo
                };
                Ok(format!("## {operand}:\n{}\n", Repositories::of(loader).describe(repo)?))
            });
        }
        "show_extension" => {
            let users = modules(&flags[flag::EXTENSION_USAGES])?;
            let is_shown = |module: &Module| users.is_empty() || users.iter().any(|user| user.repo == module.repo);
            return each(&|operand| {
                Repositories::of(loader).describe_extension(graph, extension_named(loader, graph, operand)?, &is_shown)
            });
        }
        _ => {
            return each(&|repo| {
                let entries = loader.repos.mapping(name(repo))?.entries().into_iter();
                let object: serde_json::Map<_, _> =
                    entries.map(|(apparent, canonical)| (apparent.to_string(), canonical.as_str().into())).collect();
                Ok(format!("{}\n", serde_json::Value::from(object)))
            });
        }
    }
    tree.render().map_err(Failure::usage)
}

/// `MODULE//PACKAGE:FILE%NAME`, where an empty module is the root.
fn extension_named<'a>(loader: &'static Loader, graph: &'a ModuleGraph, written: &str) -> Result<&'a Extension> {
    let parts = written.split_once("//").and_then(|(module, rest)| Some((module, rest.rsplit_once('%')?)));
    let (module, (file, symbol)) =
        parts.ok_or_else(|| error!("'{written}' is not an extension").with_hint("write @MODULE//PACKAGE:FILE%NAME"))?;
    let repo =
        if module.trim_start_matches('@').is_empty() { name("") } else { module_named(loader, graph, module)?.repo };
    let file = Label::parse_canonical(&format!("@@{repo}//{file}"))?;
    graph.extensions().find(|extension| extension.file == file && extension.symbol == symbol).ok_or_else(|| {
        let hint = did_you_mean(written, graph.extensions().map(Extension::id));
        error!("no module uses the extension '{written}'").with_optional_hint(hint)
    })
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
