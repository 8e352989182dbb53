//! Which targets a command line asks for: patterns, test suites, `manual` and the filters.

use braze_core::{Error, Label, PackageId, Result, error, name};
use braze_load::{Match, Rule, TargetPattern};
use braze_options::stage::Loading;
use braze_options::{Command, FlagValues, flag};
use indexmap::IndexMap;

use crate::Analyzer;

pub struct Selected {
    pub label: Label,
    pub is_explicit: bool,
    pub runs_as_test: bool,
}

fn is_suite(rule: &Rule) -> bool {
    rule.class.name() == "test_suite"
}

/// Whether something passes a list of wanted words and `-unwanted` ones: it needs one of the former, if there are any.
fn passes(filter: &[String], has: impl Fn(&str) -> bool) -> bool {
    let mut wanted =
        filter.iter().filter(|word| !word.starts_with('-')).map(|word| word.trim_start_matches('+')).peekable();
    !filter.iter().filter_map(|word| word.strip_prefix('-')).any(&has) && (wanted.peek().is_none() || wanted.any(&has))
}

fn passes_test_filters(rule: &Rule, flags: &FlagValues<Loading>) -> bool {
    let language = rule.class.name().strip_suffix("_test").unwrap_or_default();
    passes(&flags[flag::TEST_TAG_FILTERS], |tag| rule.has_tag(tag))
        && passes(&flags[flag::TEST_SIZE_FILTERS], |size| rule.get("size").as_str() == size)
        && passes(&flags[flag::TEST_TIMEOUT_FILTERS], |timeout| rule.get("timeout").as_str() == timeout)
        && passes(&flags[flag::TEST_LANG_FILTERS], |wanted| wanted == language)
}

/// A suite keeps the tests that have all of its tags and none of its `-tags`. A size counts as a tag.
fn fits_suite(test: &Rule, suite: &Rule) -> bool {
    let has = |tag: &str| test.has_tag(tag) || test.get("size").as_str() == tag;
    suite.get("tags").as_strings().iter().all(|tag| match tag.strip_prefix('-') {
        Some(unwanted) => !has(unwanted),
        None => *tag == "manual" || has(tag.trim_start_matches('+')),
    })
}

impl Analyzer {
    /// The tests of a suite and of the suites in it. Unless `is_strict`, other members are passed over.
    pub fn tests_of_suite(&self, suite: &'static Rule, is_strict: bool) -> Result<Vec<&'static Rule>> {
        let (mut suites, mut tests) = (indexmap::IndexSet::from([suite.label]), IndexMap::new());
        let mut next = 0;
        while let Some(label) = suites.get_index(next).copied() {
            next += 1;
            let Some(suite) = self.loader.target(label)?.rule() else { continue };
            for member in
                ["tests", "_implicit_tests"].into_iter().flat_map(|attribute| suite.get(attribute).as_labels())
            {
                match self.loader.target(*member).map_err(|error| error.at(suite.location))?.rule() {
                    Some(rule) if rule.label == suites[0] => {
                        return Err(error!("cycle in dependency graph: test_suite {label} includes {member}")
                            .at(suite.location));
                    }
                    Some(rule) if is_suite(rule) => drop(suites.insert(rule.label)),
                    Some(rule) if rule.class.is_test => {
                        tests.extend(fits_suite(rule, suite).then_some((rule.label, rule)))
                    }
                    _ if !is_strict => {}
                    _ => {
                        let error = error!(
                            "in test_suite rule '{label}': expecting a test or a test_suite rule but '{member}' is not one"
                        );
                        return Err(error.at(suite.location));
                    }
                }
            }
        }
        Ok(tests.into_values().collect())
    }

    /// `tolerate` decides whether to go on after an error.
    pub(super) fn select_targets(&self, tolerate: &mut dyn FnMut(Error) -> Result<()>) -> Result<Vec<Selected>> {
        let (invocation, flags) = (&self.invocation, &self.invocation.flags);
        let here = PackageId::new("", invocation.relative_working_directory().as_str());
        let mapping = self.loader.repos.mapping(name!(""))?;
        let patterns = invocation.targets.iter().map(|text| TargetPattern::parse(text, here, mapping));
        let patterns = patterns.collect::<Result<Vec<_>>>()?;
        let matches = self.loader.expand(&patterns);
        matches.errors.into_iter().try_for_each(&mut *tolerate)?;
        let taken_away = self.tests_taken_away(&patterns);

        let mut selected: IndexMap<Label, Selected> = IndexMap::new();
        let mut add = |label: Label, rule: Option<&Rule>, is_explicit: bool, is_manual: bool| {
            let is_wanted_test =
                rule.is_some_and(|rule| rule.class.is_test && !is_manual && passes_test_filters(rule, flags));
            let runs_as_test = is_wanted_test && matches!(invocation.command, Command::Test | Command::Run);
            let has_wanted_tags =
                rule.is_none_or(|rule| passes(&flags[flag::BUILD_TAG_FILTERS], |tag| rule.has_tag(tag)));
            if runs_as_test || has_wanted_tags && (is_wanted_test || !flags[flag::BUILD_TESTS_ONLY]) {
                let entry = selected.entry(label).or_insert(Selected { label, is_explicit, runs_as_test });
                entry.is_explicit |= is_explicit;
                entry.runs_as_test |= runs_as_test;
            }
        };
        for Match { target, is_explicit } in matches.targets {
            let is_manual = !is_explicit && target.rule().is_some_and(|rule| rule.has_tag("manual"));
            match target.rule() {
                _ if is_manual && !flags[flag::BUILD_MANUAL_TESTS] => {}
                Some(suite) if is_suite(suite) => match self.tests_of_suite(suite, true) {
                    Ok(tests) => {
                        let kept = tests.into_iter().filter(|test| !taken_away.contains(&test.label));
                        kept.for_each(|test| add(test.label, Some(test), false, is_manual));
                    }
                    Err(error) => tolerate(error)?,
                },
                _ if !is_explicit && taken_away.contains(&target.label) => {}
                rule => add(target.label, rule, is_explicit, is_manual),
            }
        }
        Ok(selected.into_values().collect())
    }

    /// A negative pattern also takes tests out of suites, and the tests of a suite that it names out of wildcards.
    fn tests_taken_away(&self, patterns: &[TargetPattern]) -> Vec<Label> {
        let named = patterns.iter().filter(|pattern| pattern.is_negative).filter_map(TargetPattern::as_label);
        let rules = named.filter_map(|label| self.loader.target(label).ok()?.rule());
        let tests = rules.flat_map(|rule| {
            if is_suite(rule) { self.tests_of_suite(rule, true).unwrap_or_default() } else { vec![rule] }
        });
        tests.filter(|rule| rule.class.is_test).map(|rule| rule.label).collect()
    }
}
