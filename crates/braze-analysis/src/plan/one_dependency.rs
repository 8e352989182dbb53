//! `--compile_one_dependency`: from a source file to a rule that compiles it, for editors.

use braze_core::{Label, Result, error};
use braze_load::{Loader, Rule, Target};
use rustc_hash::FxHashSet;

/// The first rule of the file's package that has it among its sources, even by way of filegroups and genrules.
/// One that compiles it wins over one that only reads it.
pub fn user_of(loader: &'static Loader, file: &'static Target) -> Result<&'static Target> {
    if file.rule().is_some() {
        let error = error!("--compile_one_dependency target '{}' must be a file", file.label);
        return Err(error.with_hint("name a source file, or leave out the flag"));
    }
    let package = loader.package(file.label.package_id())?;
    let rules: Vec<(&Target, &Rule)> = package.targets().filter_map(|target| Some((target, target.rule()?))).collect();
    // The file, and the targets that stand for it.
    let mut names = FxHashSet::from_iter([file.label]);
    let mut fallback = None;
    loop {
        let known = names.len();
        for (target, rule) in &rules {
            if !lists_any(rule, &names) {
                continue;
            }
            match rule.class.name() {
                "filegroup" => names.extend([rule.label]),
                "genrule" => names.extend(rule.outputs.iter().map(|output| output.label).chain([rule.label])),
                _ => return Ok(target),
            }
            fallback = fallback.or(Some(*target));
        }
        if names.len() == known {
            let error = error!("Couldn't find dependency on target '{}'", file.label);
            return fallback
                .ok_or_else(|| error.with_hint("add the file to the srcs or hdrs of a rule in its package"));
        }
    }
}

fn lists_any(rule: &Rule, names: &FxHashSet<Label>) -> bool {
    let mut is_listed = false;
    for attribute in ["srcs", "hdrs", "textual_hdrs", "src"] {
        rule.get(attribute).for_each_label(&mut |label| is_listed |= names.contains(&label));
    }
    is_listed
}
