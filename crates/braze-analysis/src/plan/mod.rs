//! From a command line to the actions that it needs.

mod actions;
mod one_dependency;
mod outputs;
mod programs;
mod selection;

use braze_core::{Depset, Error, Label, Result, bail, error, name, paths, pool, report, shell};
use braze_graph::{Configuration, Description, Plan, Request, RequestedTarget};
use braze_load::{Attr, AttrKind, AttrValue};
use braze_options::{Command, flag};
use indexmap::IndexSet;

pub use self::outputs::files_to_show;
pub use self::programs::test_actions;
use self::programs::{program, test};
pub use self::selection::tests_of_suite;
use self::selection::{Selected, Selection};
use crate::config::settings::parse_setting;
use crate::{Analyzer, Aspect, Config, Target, aspects, coverage, flag_labels};

type Adjust<'a> = &'a mut dyn FnMut(&mut RequestedTarget, Target, bool);

#[derive(Default)]
pub struct Attempt {
    /// What the patterns came to; `None` if they could not be expanded.
    pub targets: Option<Vec<Label>>,
    /// The test suites that were replaced, each with its tests.
    pub suites: Vec<(Label, Vec<Label>)>,
    /// Those whose analysis failed.
    pub failures: Vec<(Label, Error)>,
}

/// The errors so far. Without `--keep_going`, the first ends the work.
struct Errors {
    keeps_going: bool,
    met: IndexSet<Error>,
}

impl Errors {
    fn tolerate(&mut self, error: Error) -> Result<()> {
        self.met.insert(error.clone());
        if self.keeps_going { Ok(()) } else { Err(error) }
    }
}

/// Analyses the command line's targets, and gathers their actions into a [`Plan`].
#[derive(Clone, Copy)]
pub struct Planner {
    analyzer: &'static Analyzer,
}

impl Planner {
    pub fn new(analyzer: &'static Analyzer) -> Self {
        Self { analyzer }
    }

    /// Analyses the command line's targets. Without `--keep_going` it fails at the first that does.
    pub fn plan(self) -> Result<Plan> {
        self.plan_with(&mut |_, _, _| {})
    }

    /// The same, but `adjust` may change what is built for each target. It is also told whether a pattern named that one.
    pub fn plan_with(self, adjust: Adjust) -> Result<Plan> {
        let mut plan = self.make_plan(adjust)?;
        // Work that was begun ahead of need must not read files after the caller has noted which were read.
        pool::settle();
        let repos = &self.analyzer.loader.repos;
        repos.explain_failures(&mut plan.errors);
        Ok(Plan { repositories: repos.used(), ..plan })
    }

    fn make_plan(self, adjust: Adjust) -> Result<Plan> {
        let Analyzer { invocation, loader, graph, .. } = *self.analyzer;
        let mut errors = Errors { keeps_going: invocation.flags[flag::KEEP_GOING], met: IndexSet::new() };
        let Selection { selected, suites, .. } =
            selection::select(loader, invocation, &mut |error| errors.tolerate(error))?;
        let selected: Vec<Selected> = selected.into_values().collect();
        let targets = Some(selected.iter().map(|wanted| wanted.label).collect());
        *self.analyzer.attempt.lock() = Attempt { targets, suites: suites.clone(), failures: Vec::new() };
        if invocation.command == Command::Coverage && !invocation.flags.is_explicit(flag::INSTRUMENTATION_FILTER) {
            let tests = selected.iter().filter(|wanted| wanted.runs_as_test).map(|wanted| wanted.label);
            let filter = coverage::default_filter(tests.chain(suites.iter().map(|(suite, _)| *suite)));
            report::info(format_args!("Using default value for --instrumentation_filter: \"{filter}\"."));
            self.analyzer.configurations.instrumentation_filter.get_or_init(|| filter);
        }
        let config = self.analyzer.configurations.top_level()?;
        for wanted in selected.iter().skip(1).rev() {
            graph.prefetch(wanted.label, config);
        }
        let run_under = self.run_under()?;
        let (mut targets, roots) = self.analyse_all(&selected, run_under, adjust, &mut errors)?;

        let makers = actions::Makers::of(&roots)?;
        if !makers.conflicts.is_empty() {
            for conflict in &makers.conflicts {
                errors.tolerate(conflict.clone())?;
            }
            for target in &mut targets {
                if makers.needs_disputed(&target.to_build)? {
                    *target = unbuilt(target.label, Request::Failed);
                    self.analyzer.attempt.lock().failures.push((target.label, makers.conflicts[0].clone()));
                }
            }
        }
        let mut actions = Vec::new();
        if invocation.flags[flag::BUILD] {
            actions = makers.needed_for(targets.iter().map(|target| &target.to_build))?;
        }
        Ok(Plan {
            workspace_name: self.analyzer.workspace_name(),
            configuration: config.name,
            shell: self.analyzer.shell,
            actions,
            run_under: run_under.and_then(program),
            targets,
            suites,
            configurations: configurations_of(config, &roots),
            errors: Error::fold(errors.met),
            packages_loaded: loader.package_count(),
            targets_configured: graph.count(),
            ..Plan::default()
        })
    }

    /// What each selected target comes to, and the configured targets below which all their actions are.
    fn analyse_all(
        self,
        selected: &[Selected],
        run_under: Option<Target>,
        adjust: Adjust,
        errors: &mut Errors,
    ) -> Result<(Vec<RequestedTarget>, Vec<Target>)> {
        let repos = &self.analyzer.loader.repos;
        let aspects = self.top_level_aspects()?;
        let analyse = |wanted: &Selected| {
            repos.refuse_stub(name!(""), wanted.label)?;
            let target = self.configure(wanted.label, &aspects)?;
            Ok((target, self.request(target, wanted, run_under)?))
        };
        let mut targets = Vec::new();
        let mut roots = Vec::from_iter(run_under);
        let mut postponed = None;
        for wanted in selected {
            let analysed: Result<_> = analyse(wanted);
            if let Err(error) = &analysed {
                self.analyzer.attempt.lock().failures.push((wanted.label, error.clone()));
            }
            match analysed {
                Ok((target, mut requested)) => {
                    if requested.request == Request::Build {
                        adjust(&mut requested, target, wanted.is_explicit);
                    }
                    roots.push(target);
                    targets.push(requested);
                }
                // The other targets may lack other downloads, which the one message should name too.
                Err(error) if !errors.keeps_going && repos.lacks_download() => postponed = postponed.or(Some(error)),
                Err(error) => {
                    errors.tolerate(error)?;
                    targets.push(unbuilt(wanted.label, Request::Failed));
                }
            }
        }
        if let Some(error) = postponed {
            return Err(error);
        }
        let mut further = std::mem::take(&mut *self.analyzer.further_errors.lock());
        further.sort_by_cached_key(Error::to_string);
        for error in further {
            errors.tolerate(error)?;
        }
        Ok((targets, roots))
    }

    /// A target as the command line's configuration and `--aspects` make it.
    pub fn top_level_target(self, label: Label) -> Result<Target> {
        self.configure(label, &self.top_level_aspects()?)
    }

    fn configure(self, label: Label, aspects: &[&'static Aspect]) -> Result<Target> {
        let target = self.analyzer.graph.configured(label, self.analyzer.configurations.top_level()?)?;
        aspects::apply_for(aspects::Reader::CommandLine, self.analyzer, target, aspects)
    }

    fn top_level_aspects(self) -> Result<Vec<&'static Aspect>> {
        let flags = &self.analyzer.invocation.flags;
        let parameter = |attr: &Attr| {
            let given = flags[flag::ASPECTS_PARAMETERS].iter().rfind(|given| attr.name == given.name);
            given.map(|given| parameter_value(attr, &given.value)).transpose()
        };
        let mut aspects = Vec::new();
        for written in &flags[flag::ASPECTS] {
            let Some((file, symbol)) = written.split_once('%') else {
                return Err(
                    error!("Aspect '{written}' is unknown").with_hint("write --aspects=//package:file.bzl%name")
                );
            };
            let module = self.analyzer.loader.bzl(flag_labels::parse(self.analyzer.loader, &absolute(file))?)?;
            let class = module.get(name(symbol)).and_then(|value| value.downcast::<&'static braze_load::AspectClass>());
            let class = class.ok_or_else(|| error!("{symbol} from {file} is not an aspect"))?;
            self.analyzer.aspects.push(&mut aspects, class, &parameter)?;
        }
        Ok(aspects)
    }

    fn run_under(self) -> Result<Option<Target>> {
        let words = shell::split(self.analyzer.invocation.flags[flag::RUN_UNDER].as_deref().unwrap_or_default())?;
        let command = self.analyzer.invocation.command;
        let runs = command == Command::Run || command.runs_tests();
        let Some(label) = words.first().filter(|word| runs && (word.starts_with("//") || word.starts_with('@'))) else {
            return Ok(None);
        };
        let Analyzer { loader, graph, configurations, .. } = self.analyzer;
        let mut config = configurations.top_level()?;
        if command.runs_tests() && config.flags[flag::INCOMPATIBLE_BAZEL_TEST_EXEC_RUN_UNDER] {
            config = configurations.for_tools(config, &*graph.host_platform(config)?)?;
        }
        let target = graph.configured(flag_labels::parse(loader, label)?, config)?;
        if program(target).is_none() {
            bail!("run_under target {target} is not executable");
        }
        Ok(Some(target))
    }

    fn request(self, target: Target, wanted: &Selected, run_under: Option<Target>) -> Result<RequestedTarget> {
        let flags = &self.analyzer.invocation.flags;
        if target.incompatibility.is_some() {
            if wanted.is_explicit && !flags[flag::SKIP_INCOMPATIBLE_EXPLICIT_TARGETS] {
                return Err(target.incompatibility_error());
            }
            let skipped = unbuilt(wanted.label, Request::Skipped { is_test: wanted.runs_as_test });
            return Ok(RequestedTarget { description: outputs::describe(target, flags), ..skipped });
        }
        let test = wanted.runs_as_test.then(|| test(target.actual())).flatten();
        let is_run = test.is_some() || self.analyzer.invocation.command == Command::Run;
        let mut to_build = vec![outputs::files_to_build(target, flags)];
        if is_run {
            for program in std::iter::once(target).chain(run_under) {
                to_build.push(program.providers.default.files_to_run().inputs.clone());
            }
        }
        if let Some(coverage) = test.as_ref().and_then(|test| test.coverage.as_ref()) {
            to_build.push(coverage.inputs.clone());
        }
        Ok(RequestedTarget {
            label: wanted.label,
            request: Request::Build,
            to_build: Depset::union(to_build),
            to_show: files_to_show(target, flags),
            program: program(target),
            test,
            description: outputs::describe(target, flags),
        })
    }
}

fn absolute(label: &str) -> String {
    if label.starts_with(['/', '@']) {
        label.to_owned()
    } else if label.contains(':') {
        format!("//{label}")
    } else {
        format!("//{}:{}", paths::dirname(label), paths::basename(label))
    }
}

fn parameter_value(attr: &Attr, text: &str) -> Result<AttrValue> {
    let setting = braze_load::BuildSetting::plain(attr.kind, true);
    match attr.kind {
        AttrKind::Bool | AttrKind::Int | AttrKind::String => parse_setting(setting, text, Label::parse_canonical),
        _ => bail!("the aspect's parameter '{}' must be a bool, an int or a string", attr.name),
    }
}

fn unbuilt(label: Label, request: Request) -> RequestedTarget {
    RequestedTarget {
        label,
        request,
        to_build: Depset::empty(),
        to_show: Vec::new(),
        program: None,
        test: None,
        description: Description::default(),
    }
}

fn configurations_of(top_level: Config, targets: &[Target]) -> Vec<Configuration> {
    let distinct: IndexSet<Config> =
        [top_level].into_iter().chain(targets.iter().filter_map(|target| target.config)).collect();
    let plain = |config: Config| Configuration {
        checksum: config.checksum,
        name: config.name,
        cpu: name(config.cpu()),
        is_tool: config.is_tool,
        make_variables: config.make_variables().into_iter().collect(),
    };
    distinct.into_iter().map(plain).collect()
}
