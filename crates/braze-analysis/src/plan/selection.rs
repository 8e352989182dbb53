//! Which targets a command line asks for: patterns, test suites, `manual` and the filters.

use braze_core::{Error, Label, PackageId, Result, error, name};
use braze_load::{Loader, Match, Rule, TargetPattern};
use braze_options::stage::Loading;
use braze_options::{Command, FlagValues, Invocation, flag};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

pub struct Selected {
    pub label: Label,
    pub is_explicit: bool,
    pub runs_as_test: bool,
}

/// `tolerate` decides whether to go on after an error.
pub fn select<'a>(
    loader: &'static Loader,
    invocation: &'a Invocation<Loading>,
    tolerate: &mut dyn FnMut(Error) -> Result<()>,
) -> Result<Selection<'a>> {
    let here = PackageId::new("", invocation.relative_working_directory().as_str());
    let mapping = loader.repos.mapping(name!(""))?;
    let mut patterns = Vec::new();
    for text in &invocation.targets {
        patterns.push(TargetPattern::parse(text, here, mapping)?);
    }
    let matches = loader.expand(&patterns);
    for error in matches.errors {
        tolerate(error)?;
    }

    let flags = &invocation.flags;
    let expands_suites =
        flags[flag::EXPAND_TEST_SUITES] || flags[flag::BUILD_TESTS_ONLY] || invocation.command.runs_tests();
    let excluded = if expands_suites { excluded_tests(loader, &patterns) } else { FxHashSet::default() };
    let mut selection = Selection { invocation, selected: IndexMap::new(), suites: Vec::new() };
    for Match { mut target, is_explicit } in matches.targets {
        if flags[flag::COMPILE_ONE_DEPENDENCY] {
            target = super::one_dependency::user_of(loader, target)?;
        }
        let is_manual = !is_explicit && target.rule().is_some_and(|rule| rule.has_tag("manual"));
        if is_manual && !flags[flag::BUILD_MANUAL_TESTS] {
            continue;
        }
        match target.rule() {
            Some(suite) if is_suite(suite) && expands_suites => match tests_of_suite(loader, suite, true) {
                Ok(tests) => {
                    selection.suites.push((suite.label, tests.iter().map(|test| test.label).collect()));
                    for test in tests.into_iter().filter(|test| !excluded.contains(&test.label)) {
                        selection.add(test.label, Some(test), false, is_manual);
                    }
                }
                Err(error) => tolerate(error)?,
            },
            _ if !is_explicit && excluded.contains(&target.label) => {}
            rule => selection.add(target.label, rule, is_explicit, is_manual),
        }
    }
    Ok(selection)
}

pub struct Selection<'a> {
    invocation: &'a Invocation<Loading>,
    pub selected: IndexMap<Label, Selected>,
    /// The test suites that were replaced, each with its tests.
    pub suites: Vec<(Label, Vec<Label>)>,
}

impl Selection<'_> {
    /// Takes a target in if the filters let it through.
    fn add(&mut self, label: Label, rule: Option<&Rule>, is_explicit: bool, is_manual: bool) {
        let flags = &self.invocation.flags;
        let is_wanted_test =
            !is_manual && rule.is_some_and(|rule| rule.class.is_test && passes_test_filters(rule, flags));
        let runs_as_test =
            is_wanted_test && (self.invocation.command.runs_tests() || self.invocation.command == Command::Run);
        let has_wanted_tags = rule.is_none_or(|rule| passes(&flags[flag::BUILD_TAG_FILTERS], |tag| rule.has_tag(tag)));
        let is_built = has_wanted_tags && (is_wanted_test || !flags[flag::BUILD_TESTS_ONLY]);
        if runs_as_test || is_built {
            let entry = self.selected.entry(label).or_insert(Selected { label, is_explicit, runs_as_test });
            entry.is_explicit |= is_explicit;
            entry.runs_as_test |= runs_as_test;
        }
    }
}

/// Whether something passes a list of wanted words and `-unwanted` ones: it needs one of the former, if there are any.
fn passes(filter: &[String], has: impl Fn(&str) -> bool) -> bool {
    let (unwanted, wanted): (Vec<_>, Vec<_>) = filter.iter().partition(|word| word.starts_with('-'));
    if unwanted.iter().any(|word| has(&word[1..])) {
        return false;
    }
    wanted.is_empty() || wanted.iter().any(|word| has(word.trim_start_matches('+')))
}

fn passes_test_filters(rule: &Rule, flags: &FlagValues<Loading>) -> bool {
    let language = rule.class.name().strip_suffix("_test").unwrap_or_default();
    passes(&flags[flag::TEST_TAG_FILTERS], |tag| rule.has_tag(tag))
        && passes(&flags[flag::TEST_SIZE_FILTERS], |size| rule.get("size").as_str() == size)
        && passes(&flags[flag::TEST_TIMEOUT_FILTERS], |timeout| rule.get("timeout").as_str() == timeout)
        && passes(&flags[flag::TEST_LANG_FILTERS], |wanted| wanted == language)
}

fn is_suite(rule: &Rule) -> bool {
    rule.class.name() == "test_suite"
}

/// A suite keeps the tests that have all of its tags and none of its `-tags`. A size counts as a tag.
fn fits_suite(test: &Rule, suite: &Rule) -> bool {
    let has = |tag: &str| test.has_tag(tag) || test.get("size").as_str() == tag;
    suite.get("tags").as_strings().iter().all(|tag| match tag.strip_prefix('-') {
        Some(unwanted) => !has(unwanted),
        None => *tag == "manual" || has(tag.trim_start_matches('+')),
    })
}

/// The tests of a suite and of the suites in it. Unless `is_strict`, other members are passed over.
pub fn tests_of_suite(loader: &'static Loader, top: &'static Rule, is_strict: bool) -> Result<Vec<&'static Rule>> {
    let mut suites = IndexSet::from([top.label]);
    let mut tests = IndexMap::new();
    let mut next = 0;
    while let Some(label) = suites.get_index(next).copied() {
        next += 1;
        let Some(suite) = loader.target(label)?.rule() else { continue };
        for member in suite.get("tests").as_labels().iter().chain(suite.get("_implicit_tests").as_labels()) {
            match loader.target(*member).map_err(|error| error.at(suite.location))?.rule() {
                Some(rule) if rule.label == top.label => {
                    let error = error!("cycle in dependency graph: test_suite {label} includes {member}");
                    return Err(error.at(suite.location));
                }
                Some(rule) if is_suite(rule) => {
                    suites.insert(rule.label);
                }
                Some(rule) if rule.class.is_test && !fits_suite(rule, suite) => {}
                Some(rule) if rule.class.is_test => {
                    tests.insert(rule.label, rule);
                }
                _ if is_strict => {
                    let error = error!("expecting a test or a test_suite rule but '{member}' is not one");
                    return Err(error.context(format_args!("in test_suite rule '{label}'")).at(suite.location));
                }
                _ => {}
            }
        }
    }
    Ok(tests.into_values().collect())
}

/// A negative pattern also takes tests out of suites, and the tests of a suite that it names out of wildcards.
fn excluded_tests(loader: &'static Loader, patterns: &[TargetPattern]) -> FxHashSet<Label> {
    let mut excluded = FxHashSet::default();
    for label in patterns.iter().filter(|pattern| pattern.is_negative).filter_map(TargetPattern::as_label) {
        match loader.target(label).ok().and_then(|target| target.rule()) {
            Some(suite) if is_suite(suite) => {
                let tests = tests_of_suite(loader, suite, true).unwrap_or_default();
                excluded.extend(tests.iter().map(|test| test.label));
            }
            Some(rule) if rule.class.is_test => excluded.extend([rule.label]),
            _ => {}
        }
    }
    excluded
}
