//! Rules that only gather files: `filegroup`, the shell rules and `test_suite`.

use braze_core::{Depset, Result, error, name};
use braze_graph::Runfiles;
use braze_load::{Attr, RuleClass};
use braze_options::flag;

use super::native_rule;
use crate::providers::Providers;
use crate::{Instrumentation, RuleContext, RunfilesKind};

pub(super) fn classes() -> Vec<RuleClass> {
    let files = |attribute| Attr::labels(attribute).any_files();
    let shell = || [files("srcs"), files("data"), Attr::labels("deps")];
    let program = |kind| native_rule(kind, shell_program).with(shell()).with([Attr::bool("use_bash_launcher")]);
    vec![
        native_rule("filegroup", filegroup).with([
            files("srcs"),
            files("data"),
            Attr::string("output_group"),
            Attr::strings("output_licenses"),
            Attr::string("path"),
        ]),
        native_rule("sh_library", shell_library).with(shell()),
        program("sh_binary").executable().with([Attr::strings("env_inherit")]),
        program("sh_test").test(),
        native_rule("test_suite", test_suite).with([
            Attr::labels("tests").nonconfigurable(),
            Attr::labels("_implicit_tests").nonconfigurable(),
            Attr::bool("testonly").nonconfigurable().default(true),
        ]),
    ]
}

fn filegroup(ctx: &RuleContext) -> Result<Providers> {
    let files = match ctx.attr("output_group").as_str() {
        "" => ctx.file_set("srcs"),
        group if group.ends_with("_INTERNAL_") => {
            let error = error!("Output group {group} is not permitted for reference in filegroups");
            return Err(ctx.in_attribute("output_group", error));
        }
        group => Depset::union(ctx.deps("srcs").filter_map(|dep| dep.providers.output_groups.get(group).cloned())),
    };
    let mut providers = Providers::of_plain_files(files.clone());
    let runfiles = ctx.collect_runfiles(RunfilesKind::Default);
    let as_data = if ctx.config.flags[flag::INCOMPATIBLE_FILEGROUP_RUNFILES_FOR_DATA] {
        runfiles.clone()
    } else {
        ctx.data_runfiles()
    };
    providers.default.data_runfiles = Runfiles::merge([&Runfiles::of(files), &as_data]);
    providers.default.default_runfiles = runfiles;
    with_coverage(ctx, providers)
}

fn with_coverage(ctx: &RuleContext, providers: Providers) -> Result<Providers> {
    if !ctx.collects_coverage() {
        return Ok(providers);
    }
    providers.with(ctx.instrumented_files(Instrumentation {
        source_attributes: vec![name!("srcs")],
        dependency_attributes: vec![name!("srcs"), name!("deps"), name!("data")],
        ..Instrumentation::default()
    }))
}

fn with_runfiles(ctx: &RuleContext, files: Depset<braze_core::Artifact>) -> Providers {
    let mut providers = Providers::with_files(files.clone());
    let collected = ctx.collect_runfiles(RunfilesKind::Default);
    providers.default.set_runfiles(Runfiles::merge([&Runfiles::of(files), &collected]));
    providers
}

fn warn_of_foreign_deps(ctx: &RuleContext) {
    for dep in ctx.deps("deps") {
        if let Some(kind) = dep.rule().map(|rule| rule.class.name()).filter(|kind| *kind != "sh_library") {
            ctx.warn(format_args!("in deps, {kind} rule '{dep}' is unexpected here (expected sh_library); use data"));
        }
    }
}

fn shell_library(ctx: &RuleContext) -> Result<Providers> {
    warn_of_foreign_deps(ctx);
    let files = Depset::union(["srcs", "deps", "data"].map(|attribute| ctx.file_set(attribute)));
    with_coverage(ctx, with_runfiles(ctx, files))
}

fn shell_program(ctx: &RuleContext) -> Result<Providers> {
    warn_of_foreign_deps(ctx);
    let script = ctx.file_set("srcs").only_element();
    let script =
        script.ok_or_else(|| ctx.in_attribute("srcs", error!("you must specify exactly one file in 'srcs'")))?;
    if ctx.attr("use_bash_launcher").as_bool() {
        let error = error!("braze's own shell rules have no launcher").with_hint("load this rule from @rules_shell");
        return Err(ctx.in_attribute("use_bash_launcher", error));
    }
    let executable = ctx.declare_file(&ctx.label.name);
    ctx.symlink(executable, script, true);
    let mut providers = with_runfiles(ctx, [script, executable].into_iter().collect());
    providers.default.executable = Some(executable);
    with_coverage(ctx, providers)
}

/// A suite on the command line is replaced by its tests before analysis, so this only checks what it names.
fn test_suite(ctx: &RuleContext) -> Result<Providers> {
    let is_test =
        |dep: &crate::Target| dep.rule().is_some_and(|rule| rule.class.is_test || rule.class.name() == "test_suite");
    match ctx.deps("tests").find(|dep| !is_test(dep)) {
        Some(other) => {
            Err(ctx.in_attribute("tests", error!("expecting a test or a test_suite rule but '{other}' is not one")))
        }
        None => Ok(Providers::default()),
    }
}
