//! `fetch`, `sync` and `vendor`: getting what a build needs, without building it.

mod list;

use std::io::Write;
use std::sync::Arc;

use braze_analysis::{Analyzer, Planner};
use braze_core::{Error, Name, RepoSyntax, Result, error, files, name, pool, report, shell};
use braze_load::Loader;
use braze_options::{Invocation, flag};
use braze_repo::{Availability, Repositories};
use rustc_hash::FxHashSet;

use crate::building::{self, counted};
use crate::exit::{Exit, Failure, Outcome};

pub fn run(invocation: &Invocation) -> Outcome {
    let lists = invocation.flags[flag::LIST];
    let format = list::Format::of(invocation).map_err(Failure::usage)?;
    let _lock = building::lock(invocation)?;
    let fetched = fetch(invocation)?;
    if !lists {
        fetched.outcome?;
        report::info("All external dependencies for the requested targets fetched successfully.");
        return Ok(Exit::Success);
    }
    let downloads = Repositories::of(fetched.loader).downloads.all();
    let lacks = |availability| downloads.iter().any(|download| download.availability == availability);
    if fetched.outcome.is_ok() || lacks(Availability::Missing) || lacks(Availability::Failed) {
        list::print(&downloads, fetched.outcome.is_ok(), format)?;
    }
    if fetched.outcome.is_err() && lacks(Availability::Missing) {
        report::warning("the archives that are missing may need others: list again once they are at hand");
        return Ok(Exit::Success);
    }
    Ok(fetched.outcome.map(|()| Exit::Success)?)
}

pub fn vendor(invocation: &Invocation) -> Outcome {
    let mut invocation = invocation.clone();
    let is_folder = |word: &String| !word.starts_with(['@', ':']) && !word.starts_with("//");
    let folder = match invocation.workspace_path_flag(flag::VENDOR_DIR) {
        Some(folder) => folder,
        None if invocation.targets.first().is_some_and(is_folder) => {
            invocation.working_directory.join(invocation.targets.remove(0))
        }
        None => {
            return Err(Failure::usage(error!("vendor needs a folder").with_hint("write: braze vendor DIR TARGETS")));
        }
    };
    if invocation.targets.is_empty() && invocation.flags[flag::REPO].is_empty() && !invocation.flags[flag::ALL] {
        invocation.targets.push("//...".to_owned());
    }
    // Its VENDOR.bazel says what to leave out.
    invocation.flags.set(flag::VENDOR_DIR, Some(folder.to_string_lossy().into_owned()));
    let _lock = building::lock(&invocation)?;
    let fetched = fetch(&invocation)?;
    fetched.outcome?;
    let count = Repositories::of(fetched.loader).vendor(&folder)?;
    let mut flags = format!("--offline --vendor_dir={}", shell::quote(&folder.to_string_lossy()));
    if let Some(wheels) = invocation.flags[flag::WHEEL_DIR].last() {
        flags += &format!(" --wheel_dir={}", shell::quote(wheels));
    }
    report::info(format_args!("{} stored; build with {flags}", counted(count, "file")));
    Ok(Exit::Success)
}

/// Fetches again every repository of WORKSPACE, or those that `--only` or `--configure` choose.
pub fn sync(invocation: &Invocation) -> Outcome {
    if let Some(word) = invocation.targets.first() {
        return Err(Failure::usage(error!("sync takes no targets").with_hint(format!("write --only={word}"))));
    }
    let mut invocation = invocation.clone();
    let only = invocation.flags[flag::ONLY].iter().map(|repo| format!("@@{}", repo.trim_start_matches('@')));
    invocation.flags.set(flag::REPO, only.collect());
    let _lock = building::lock(&invocation)?;
    fetch(&invocation)?.outcome?;
    Ok(Exit::Success)
}

/// For any command that may have fetched.
pub fn write_resolved_file(invocation: &Invocation) -> Outcome<()> {
    // `info` and its like take the rc lines of `build`, and must leave that build's file alone.
    if !invocation.command.has_result() {
        return Ok(());
    }
    let Some(path) = invocation.workspace_path_flag(flag::EXPERIMENTAL_REPOSITORY_RESOLVED_FILE) else { return Ok(()) };
    let written = files::write_atomically(&path, |file| file.write_all(braze_repo::resolved_file().as_bytes()));
    written.map_err(|cause| Failure::environment(Error::io("write", &path, &cause)))
}

/// How far fetching got.
struct Fetched {
    loader: &'static Loader,
    outcome: Result<()>,
}

fn fetch(invocation: &Invocation) -> Outcome<Fetched> {
    let flags = &invocation.flags;
    let wants_all = flags[flag::ALL] || (flags[flag::CONFIGURE] && flags[flag::ONLY].is_empty());
    let choices = [wants_all, !flags[flag::REPO].is_empty(), !invocation.targets.is_empty()];
    if choices.iter().filter(|is_made| **is_made).count() > 1 {
        return Err(Failure::usage(error!("give only one of --all, --configure, --repo and target patterns")));
    }
    let mut invocation = invocation.clone();
    invocation.flags.set(flag::BUILD, false);
    let analyzer = Analyzer::unprepared(&invocation, Arc::default(), crate::LANGUAGES)?;
    let loader = analyzer.loader;
    let outcome = loader.prepare().and_then(|()| match (&flags[flag::REPO][..], &invocation.targets[..]) {
        ([], []) => fetch_repos(loader, &Repositories::of(loader).declared()?),
        ([], _) => all_of(Planner::new(analyzer).plan()?.errors),
        (repos, _) => {
            fetch_repos(loader, &repos.iter().map(|repo| canonical_name(loader, repo)).collect::<Result<Vec<_>>>()?)
        }
    });
    pool::settle();
    Ok(Fetched { loader, outcome: outcome.map_err(|error| loader.repos.explain_failure(error)) })
}

pub fn canonical_name(loader: &'static Loader, written: &str) -> Result<Name> {
    match RepoSyntax::split(written) {
        Ok((RepoSyntax::Canonical(repo), "")) => Ok(name(repo)),
        Ok((RepoSyntax::Apparent(repo), "")) => Ok(loader.repos.mapping(name(""))?.resolve(name(repo))),
        _ => Err(error!("'{written}' is not a repository").with_hint("write @NAME or @@CANONICAL_NAME")),
    }
}

fn fetch_repos(loader: &'static Loader, repos: &[Name]) -> Result<()> {
    for repo in repos.iter().copied().skip(1).rev() {
        pool::spawn(move || drop(loader.repos.root(repo)));
    }
    all_of(repos.iter().filter_map(|repo| loader.repos.root(*repo).err()).collect())
}

/// Prints each error once, but for the last, which it returns.
fn all_of(mut errors: Vec<Error>) -> Result<()> {
    let mut seen = FxHashSet::default();
    errors.retain(|error| seen.insert(error.clone()));
    let Some(last) = errors.pop() else { return Ok(()) };
    for error in errors {
        report::error(error);
    }
    Err(last)
}
