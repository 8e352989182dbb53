//! From a command line to the actions that it needs.

mod actions;
mod outputs;
mod selection;

use braze_core::{Depset, Error, Label, Result, bail, error, name, pool, shell};
use braze_graph::{Plan, Program, Request, RequestedTarget, Test};
use braze_load::{Attr, AttrKind, AttrValue};
use braze_options::{Command, flag};
use indexmap::IndexSet;

use self::selection::Selected;
use crate::{Analyzer, Aspect, Target};

type Adjust<'a> = &'a mut dyn FnMut(&mut RequestedTarget, Target, bool);

impl Analyzer {
    /// Analyses the command line's targets. Without `--keep_going` it fails at the first that does.
    pub fn plan(&'static self) -> Result<Plan> {
        self.plan_with(&mut |_, _, _| {})
    }

    /// The same, but `adjust` may change what is built for each target. It is also told whether a pattern named that one.
    pub fn plan_with(&'static self, adjust: Adjust) -> Result<Plan> {
        let mut plan = self.make_plan(adjust)?;
        // Work that was begun ahead of need must not read files after the caller has noted which were read.
        pool::settle();
        self.loader.repos.explain_failures(&mut plan.errors);
        Ok(Plan { repositories: self.loader.repos.used(), ..plan })
    }

    fn make_plan(&'static self, adjust: Adjust) -> Result<Plan> {
        let mut errors = IndexSet::new();
        let keeps_going = self.invocation.flags[flag::KEEP_GOING];
        let mut tolerate = |error: Error| {
            errors.insert(error.clone());
            if keeps_going { Ok(()) } else { Err(error) }
        };
        let selected = self.select_targets(&mut tolerate)?;
        let config = self.top_level_config()?;
        selected.iter().skip(1).rev().for_each(|wanted| self.prefetch(wanted.label, config));
        let run_under = self.run_under()?;
        let aspects = self.top_level_aspects()?;
        let mut roots: Vec<Target> = run_under.into_iter().collect();
        let mut targets = Vec::new();
        let mut postponed = None;
        for wanted in &selected {
            let configured = self
                .loader
                .repos
                .refuse_stub(name!(""), wanted.label)
                .and_then(|()| self.configured(wanted.label, config));
            let analysed = configured.and_then(|target| self.with_aspects(target, &aspects));
            match analysed.and_then(|target| Ok((target, self.request(target, wanted, run_under)?))) {
                Ok((target, mut requested)) => {
                    if requested.request == Request::Build {
                        adjust(&mut requested, target, wanted.is_explicit);
                    }
                    roots.push(target);
                    targets.push(requested);
                }
                // The other targets may lack other downloads, which the one message should name too.
                Err(error) if !keeps_going && self.loader.repos.lacks_download() => _ = postponed.get_or_insert(error),
                Err(error) => {
                    tolerate(error)?;
                    targets.push(unbuilt(wanted.label, Request::Failed));
                }
            }
        }
        postponed.map_or(Ok(()), Err)?;
        let mut further = std::mem::take(&mut *self.further_errors.lock());
        further.sort_by_cached_key(Error::to_string);
        further.into_iter().try_for_each(&mut tolerate)?;
        let makers = actions::Makers::of(self, &roots)?;
        if !makers.conflicts.is_empty() {
            makers.conflicts.iter().cloned().try_for_each(&mut tolerate)?;
            for target in &mut targets {
                if makers.needs_disputed(&target.to_build)? {
                    *target = unbuilt(target.label, Request::Failed);
                }
            }
        }
        let builds = self.invocation.flags[flag::BUILD];
        Ok(Plan {
            workspace_name: self.workspace_name()?,
            configuration: config.name,
            actions: if builds {
                makers.needed_for(targets.iter().map(|target| &target.to_build))?
            } else {
                Vec::new()
            },
            run_under: run_under.and_then(program),
            targets,
            errors: Error::fold(errors),
            packages_loaded: self.loader.package_count(),
            targets_configured: self.target_count(),
            ..Plan::default()
        })
    }

    /// A target as the command line's configuration and `--aspects` make it.
    pub fn top_level_target(&'static self, label: Label) -> Result<Target> {
        self.with_aspects(self.configured(label, self.top_level_config()?)?, &self.top_level_aspects()?)
    }

    fn top_level_aspects(&'static self) -> Result<Vec<&'static Aspect>> {
        let flags = &self.invocation.flags;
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
            let module = self.loader.bzl(self.flag_label(&absolute(file))?)?;
            let class = module.get(name(symbol)).and_then(|value| value.downcast::<&'static braze_load::AspectClass>());
            self.aspects.push(
                &mut aspects,
                class.ok_or_else(|| error!("{symbol} from {file} is not an aspect"))?,
                &parameter,
            )?;
        }
        Ok(aspects)
    }

    fn run_under(&'static self) -> Result<Option<Target>> {
        let words = shell::split(self.invocation.flags[flag::RUN_UNDER].as_deref().unwrap_or_default())?;
        let runs = matches!(self.invocation.command, Command::Run | Command::Test);
        let Some(label) = words.first().filter(|word| runs && (word.starts_with("//") || word.starts_with('@'))) else {
            return Ok(None);
        };
        let target = self.configured(self.flag_label(label)?, self.top_level_config()?)?;
        if program(target).is_none() {
            bail!("run_under target {target} is not executable");
        }
        Ok(Some(target))
    }

    fn request(&self, target: Target, wanted: &Selected, run_under: Option<Target>) -> Result<RequestedTarget> {
        if target.incompatibility.is_some() {
            let may_skip = !wanted.is_explicit || self.invocation.flags[flag::SKIP_INCOMPATIBLE_EXPLICIT_TARGETS];
            return if may_skip {
                Ok(unbuilt(wanted.label, Request::Skipped { is_test: wanted.runs_as_test }))
            } else {
                Err(target.incompatibility_error())
            };
        }
        let test = wanted.runs_as_test.then(|| test(target.actual())).flatten();
        let is_run = test.is_some() || self.invocation.command == Command::Run;
        let to_run = std::iter::once(target).chain(run_under).filter(|_| is_run);
        let to_run = to_run.map(|target| target.providers.default.files_to_run().inputs.clone());
        Ok(RequestedTarget {
            label: wanted.label,
            request: Request::Build,
            to_build: Depset::union(std::iter::once(self.files_to_build(target)).chain(to_run)),
            to_show: self.files_to_show(target),
            program: program(target),
            test,
        })
    }
}

fn absolute(label: &str) -> String {
    if label.starts_with(['/', '@']) {
        label.to_owned()
    } else {
        format!("//{}", if label.contains(':') { label.to_owned() } else { label_of_path(label) })
    }
}

fn label_of_path(path: &str) -> String {
    format!("{}:{}", braze_core::paths::dirname(path), braze_core::paths::basename(path))
}

fn parameter_value(attr: &Attr, text: &str) -> Result<AttrValue> {
    let setting = braze_load::BuildSetting { kind: attr.kind, is_flag: true, allow_multiple: false, repeatable: false };
    match attr.kind {
        AttrKind::Bool | AttrKind::Int | AttrKind::String => {
            crate::config::parse_setting(setting, text, Label::parse_canonical)
        }
        _ => bail!("the aspect's parameter '{}' must be a bool, an int or a string", attr.name),
    }
}

fn unbuilt(label: Label, request: Request) -> RequestedTarget {
    RequestedTarget { label, request, to_build: Depset::empty(), to_show: Vec::new(), program: None, test: None }
}

fn program(target: Target) -> Option<Program> {
    let actual = target.actual();
    let files = actual.providers.default.files_to_run();
    let details = actual.details.as_ref().and_then(|details| details.run.as_ref());
    Some(Program {
        executable: files.executable.filter(|_| details.is_some() || actual.is_file())?,
        runfiles: files.runfiles_directory,
        arguments: details.map(|details| details.arguments.clone()).unwrap_or_default(),
        environment: details.map(|details| details.environment.clone()).unwrap_or_default(),
    })
}

fn test(target: Target) -> Option<Test> {
    let (details, config) = (target.details.as_ref()?, target.config?);
    let (run, attributes) = (details.run.as_ref()?, &details.attributes);
    Some(Test {
        owner: run.owner.clone(),
        log_directory: name(&format!("bazel-out/{}/testlogs/{}", config.name, target.label.exec_path())),
        size: name(attributes.get("size").as_str()),
        timeout: name(attributes.get("timeout").as_str()),
        shard_count: u32::try_from(attributes.get("shard_count").as_int()).ok().filter(|count| *count > 1).unwrap_or(0),
        flaky: attributes.get("flaky").as_bool(),
        tags: attributes.get("tags").as_strings().to_vec(),
        requirements: run.requirements.clone(),
        exec_properties: run.exec_properties.clone(),
        shell_environment: config.shell_environment.clone(),
    })
}
