//! `genquery`: a rule whose output is the answer to a query, found while it is analysed.

use std::io::Write;

use braze_analysis::providers::Providers;
use braze_analysis::{Language, RuleContext, native_rule};
use braze_core::{Depset, Label, PackageId, Result, bail, error};
use braze_graph::Runfiles;
use braze_load::{Attr, RuleClass, TargetPattern};
use braze_options::{Invocation, flag};
use flate2::Compression;
use flate2::write::GzEncoder;
use rustc_hash::FxHashSet;

use crate::evaluate::{Evaluator, Problems};
use crate::output::{Describer, Format};
use crate::spelling::Spelling;
use crate::syntax::Expr;
use crate::universe::Universe;

pub struct GenQuery;

impl Language for GenQuery {
    fn rules(&self) -> Vec<RuleClass> {
        vec![native_rule("genquery", genquery).with([
            Attr::bool("compressed_output"),
            Attr::labels("data").any_files(),
            Attr::labels("deps"),
            Attr::string("expression").mandatory(),
            Attr::strings("opts"),
            // Its targets are loaded, and never configured.
            Attr::labels("scope").mandatory().no_dep(),
            Attr::bool("strict").default(true),
        ])]
    }
}

fn genquery(ctx: &RuleContext) -> Result<Providers> {
    let invocation = options(ctx).map_err(|error| ctx.in_attribute("opts", error))?;
    let format = Format::of_query(&invocation.flags).map_err(|error| ctx.in_attribute("opts", error))?;
    let expression = expression(ctx).map_err(|error| ctx.in_attribute("expression", error))?;
    let mut evaluator = evaluator(ctx, &invocation);
    let nodes = evaluator.evaluate(&expression)?;

    let describe = |out: &mut dyn Write| Describer::new(&evaluator).write(&nodes, expression.is_path(), format, out);
    let mut bytes = Vec::new();
    let written = if ctx.attr("compressed_output").as_bool() {
        let mut encoder = GzEncoder::new(&mut bytes, Compression::default());
        describe(&mut encoder).and_then(|()| encoder.try_finish())
    } else {
        describe(&mut bytes)
    };
    written.map_err(|cause| error!("cannot write the result: {cause}"))?;

    let output = ctx.declare_file(&ctx.label.name);
    ctx.write(output, bytes, false);
    let mut providers = Providers::with_files(Depset::single(output));
    providers.default.set_runfiles(Runfiles::of(Depset::single(output)));
    Ok(providers)
}

fn options(ctx: &RuleContext) -> Result<Invocation> {
    let written: Vec<String> = ctx.strings("opts").iter().map(ToString::to_string).collect();
    let invocation = ctx.analyzer.invocation.query_with(&written)?;
    let flags = &invocation.flags;
    let refused = [
        ("keep_going", flags[flag::KEEP_GOING]),
        ("order_output", flags.is_explicit(flag::ORDER_OUTPUT)),
        ("query_file", flags.is_explicit(flag::QUERY_FILE)),
        ("universe_scope", flags.is_explicit(flag::UNIVERSE_SCOPE)),
    ];
    if let Some((option, _)) = refused.into_iter().find(|(_, is_given)| *is_given) {
        bail!("option --{option} is not allowed");
    }
    Ok(invocation)
}

fn evaluator(ctx: &RuleContext, invocation: &Invocation) -> Evaluator {
    let universe = Universe::unconfigured(ctx.analyzer, invocation, Vec::new());
    let spelling =
        Spelling::for_output_file(invocation.dialect, invocation.workspace_root.to_string_lossy().into_owned());
    Evaluator::new(universe, spelling, Problems::new(false))
}

/// The rule's expression, with each pattern replaced by the labels that it matches within the scope.
fn expression(ctx: &RuleContext) -> Result<Expr> {
    let mut expression = Expr::parse(ctx.attr("expression").as_str())?;
    let scope = scope(ctx)?;
    // As on the command line, `//` is the main repository, even where the rule is in another.
    let top = PackageId::new("", "");
    replace_patterns(&mut expression, &|text| {
        if text.split(':').next().is_some_and(|package| package.ends_with("...")) {
            let error = error!("recursive target patterns are not permitted: '{text}'");
            return Err(error.with_hint("name the targets of scope"));
        }
        let pattern = TargetPattern::parse(text, top, ctx.package.mapping)?;
        let mut labels = Vec::new();
        for label in ctx.analyzer.loader.expand(&[pattern]).into_result()?.iter().map(|found| found.target.label) {
            if scope.contains(&label) {
                labels.push(label);
            } else if ctx.attr("strict").as_bool() {
                let error = error!("target '{label}' is not within the scope of the query");
                return Err(error.with_hint("add it to scope"));
            } else {
                ctx.warn(format_args!("target '{label}' is not within the scope of the query. Skipping"));
            }
        }
        Ok(labels)
    })?;
    Ok(expression)
}

/// The targets of `scope`, and all that they depend on.
fn scope(ctx: &RuleContext) -> Result<FxHashSet<Label>> {
    let mut closure = Expr::parse("deps(scope)")?;
    replace_patterns(&mut closure, &|_| Ok(ctx.attr("scope").as_labels().to_vec()))?;
    let nodes = evaluator(ctx, &ctx.analyzer.invocation.query_with(&[])?).evaluate(&closure)?;
    Ok(nodes.iter().map(|node| node.label()).collect())
}

fn replace_patterns(expression: &mut Expr, matching: &dyn Fn(&str) -> Result<Vec<Label>>) -> Result<()> {
    let parts: Vec<&mut Expr> = match expression {
        Expr::Patterns(patterns) => {
            for pattern in std::mem::take(patterns) {
                let labels = matching(&pattern)?.into_iter();
                patterns.extend(labels.map(|label| format!("@@{}//{}:{}", label.repo, label.package, label.name)));
            }
            Vec::new()
        }
        Expr::Variable(_) => Vec::new(),
        Expr::Let { value, body, .. } => vec![value, body],
        Expr::Chain(first, rest) => rest.iter_mut().map(|(_, operand)| operand).chain([&mut **first]).collect(),
        Expr::Call(call) => call.sets.iter_mut().collect(),
    };
    parts.into_iter().try_for_each(|part| replace_patterns(part, matching))
}
