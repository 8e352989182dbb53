//! A package while its BUILD file runs.

use std::sync::Arc;

use braze_core::{Label, Location, Name, PackageId, Result, bail, check_target_name, error, paths};
use braze_options::flag;
use braze_starlark::{Thread, Value};
use indexmap::IndexMap;
use indexmap::map::Entry;
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::symbolic::MacroCall;
use crate::{AttrValue, LabelContext, Loader, Package, PackageDefaults, Rule, Target, TargetKind, Visibility};

/// The context of a thread that runs a BUILD file.
pub(crate) struct PackageBuilder {
    pub loader: &'static Loader,
    pub labels: LabelContext<'static>,
    build_file: Label,
    whole_file: Location,
    /// The calls of the BUILD file that spell out a name, in their order.
    pub(super) named_calls: Vec<(Location, Name)>,
    /// Never held while Starlark code runs.
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub defaults: PackageDefaults,
    pub has_called_package: bool,
    pub rules: Vec<Rule>,
    /// What `existing_rules()` has said about the first so many rules.
    pub described_rules: Vec<(Value, Value)>,
    pub targets: IndexMap<Name, Declared, FxBuildHasher>,
    /// The symbolic macros that are running, innermost last.
    pub macros: Vec<Arc<MacroCall>>,
    pub finalizers: Vec<Arc<MacroCall>>,
    /// Finalizers do not see each other's rules.
    pub rules_before_finalizers: Option<usize>,
}

pub(super) struct Declared {
    pub location: Location,
    /// `None` leaves it to the package.
    pub visibility: Option<Visibility>,
    pub kind: DeclaredKind,
}

pub(super) enum DeclaredKind {
    /// By its place in [`State::rules`].
    Rule(usize),
    Output(usize),
    Other(TargetKind),
}

impl State {
    pub fn declare(&mut self, name: Name, declared: Declared) -> Result<()> {
        let Entry::Vacant(entry) = self.targets.entry(name) else {
            let earlier = &self.targets[&name];
            let (new, old) = (self.describe(&declared.kind), self.describe(&earlier.kind));
            let error = error!("{new} '{name}' conflicts with existing {old}, defined at {}", earlier.location);
            return Err(error.with_hint("rules and files share one set of names in a package; rename one of them"));
        };
        entry.insert(declared);
        Ok(())
    }

    fn describe(&self, kind: &DeclaredKind) -> String {
        match kind {
            DeclaredKind::Rule(index) => format!("{} rule", self.rules[*index].class.name()),
            DeclaredKind::Output(index) => format!("generated file of rule '{}'", self.rules[*index].label.name),
            DeclaredKind::Other(TargetKind::SourceFile) => "source file".to_owned(),
            DeclaredKind::Other(_) => "group".to_owned(),
        }
    }

    /// What a symbolic macro declares is visible to the macro's own package, and ignores the package's default.
    pub fn visibility_here(&self, written: Option<Visibility>) -> Option<Visibility> {
        match self.macros.last() {
            Some(call) => Some(written.unwrap_or(Visibility::Private).extended_to(call.class.package())),
            None => written,
        }
    }
}

impl PackageBuilder {
    pub(super) fn new(loader: &'static Loader, build_file: Label, whole_file: Location) -> Result<Self> {
        let mapping = loader.repos.mapping(build_file.repo)?;
        let labels = LabelContext { package: build_file.package_id(), mapping };
        Ok(Self { loader, labels, build_file, whole_file, named_calls: Vec::new(), state: Mutex::default() })
    }

    /// The package that `thread` is building; `function` is who needs one.
    pub fn of(thread: &Thread, function: &str) -> Result<Arc<Self>> {
        thread.context_arc().ok_or_else(|| {
            error!("{function}() can only be used while evaluating a BUILD file")
                .with_hint("call it from a function that a BUILD file calls")
        })
    }

    /// The same for what symbolic macros may not do.
    pub(super) fn outside_macros(thread: &Thread, function: &str) -> Result<Arc<Self>> {
        let builder = Self::of(thread, function)?;
        if !builder.state.lock().macros.is_empty() {
            let error = error!("{function}() cannot be used in a symbolic macro");
            return Err(error.with_hint("call it in the BUILD file, and pass on the result"));
        }
        Ok(builder)
    }

    pub fn id(&self) -> PackageId {
        self.labels.package
    }

    pub(super) fn new_label(&self, name: &str) -> Result<Label> {
        match check_target_name(name) {
            Ok(()) => Ok(self.id().label(name)),
            Err(problem) => bail!("invalid target name '{}': {problem}", name.escape_debug()),
        }
    }

    /// The line of the BUILD file that is running.
    pub(super) fn location(&self, thread: &Thread) -> Location {
        self.state.lock().macros.first().map_or_else(|| thread.outermost_location(), |call| call.location)
    }

    pub(super) fn add_rule(&self, mut rule: Rule, written: Option<Visibility>) -> Result<()> {
        let state = &mut *self.state.lock();
        let is_public_by_default =
            rule.class.name() == "config_setting" && !self.loader.options.config_setting_private_default_visibility;
        let visibility = state.visibility_here(written.or(is_public_by_default.then_some(Visibility::Public)));
        rule.macro_packages = state.macros.iter().map(|call| call.class.package()).collect();
        let (index, name, location, output_count) =
            (state.rules.len(), rule.label.name, rule.location, rule.outputs.len());
        state.rules.push(rule);
        let declared = |kind| Declared { location, visibility: visibility.clone(), kind };
        state.declare(name, declared(DeclaredKind::Rule(index)))?;
        for position in 0..output_count {
            let output = state.rules[index].outputs[position].label.name;
            // An output may have its rule's name, which goes on meaning the rule.
            if output != name {
                state.declare(output, declared(DeclaredKind::Output(index)))?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(&self, loads: Vec<Label>) -> Result<&'static Package> {
        let State { defaults, mut rules, targets: declared, .. } = std::mem::take(&mut *self.state.lock());
        fill_test_suites(&mut rules);
        rules.iter_mut().for_each(Rule::shrink);
        let rules: &'static [Rule] = Box::leak(rules.into_boxed_slice());
        let default_visibility = defaults.visibility.clone().unwrap_or(Visibility::Private);
        let complete = |(name, Declared { location, visibility, kind }): (Name, Declared)| {
            let (kind, default) = match kind {
                DeclaredKind::Rule(index) => (TargetKind::Rule(&rules[index]), &default_visibility),
                DeclaredKind::Output(index) => (TargetKind::OutputFile(&rules[index]), &default_visibility),
                DeclaredKind::Other(kind) => (kind, &Visibility::Public),
            };
            let visibility = visibility.unwrap_or_else(|| default.clone());
            (name, Target { label: self.id().label(name), location, visibility, kind })
        };
        let mut targets: IndexMap<_, _, _> = declared.into_iter().map(complete).collect();

        let is_private = self.loader.options.flags[flag::INCOMPATIBLE_NO_IMPLICIT_FILE_EXPORT];
        let file_visibility = if is_private { &Visibility::Private } else { &default_visibility };
        let mut mention = |label: Label, location, visibility: &Visibility| {
            if label.package_id() == self.id() {
                let file = || Target { label, location, visibility: visibility.clone(), kind: TargetKind::SourceFile };
                targets.entry(label.name).or_insert_with(file);
            }
        };
        mention(self.build_file, self.whole_file, &default_visibility);
        let mut classes = FxHashSet::default();
        for rule in rules {
            let class_attrs = if classes.insert(std::ptr::from_ref(rule.class)) { &rule.class.attrs[..] } else { &[] };
            let values = rule.stored_attrs().chain(class_attrs.iter().map(|attr| (*attr, &attr.default)));
            for (_, value) in values.filter(|(attr, _)| attr.is_dependency()) {
                value.for_each_label(&mut |label| mention(label, rule.location, file_visibility));
            }
        }
        targets.shrink_to_fit();
        self.check_paths(&targets)?;

        let folder = self.loader.package_folder(self.id())?;
        let (id, build_file, mapping) = (self.id(), self.build_file, self.labels.mapping);
        Ok(Box::leak(Box::new(Package { id, folder, build_file, mapping, defaults, loads, targets })))
    }

    /// No name may reach into a subpackage, nor an output lie inside another.
    fn check_paths(&self, targets: &IndexMap<Name, Target, FxBuildHasher>) -> Result<()> {
        let is_output = |target: &&Target| matches!(target.kind, TargetKind::OutputFile(_));
        let mut checked_folders = FxHashSet::default();
        for target in targets.values() {
            let folder = paths::dirname(target.label.name.as_str());
            if folder.is_empty() || !checked_folders.insert((folder, is_output(&target))) {
                continue;
            }
            self.loader.check_not_in_subpackage(target.label).map_err(|error| error.at(target.location))?;
            let mut above = crate::locate::ancestors(folder).filter_map(|path| targets.get(&Name::from(path)));
            if is_output(&target)
                && let Some(outer) = above.find(is_output)
            {
                let error =
                    error!("output file '{}' conflicts with output file '{}'", target.label.name, outer.label.name);
                return Err(error.at(target.location).with_hint("one path cannot be both a file and a folder"));
            }
        }
        Ok(())
    }
}

/// A suite that lists no tests has all those of its package that are not manual.
fn fill_test_suites(rules: &mut [Rule]) {
    let is_open_suite = |rule: &Rule| rule.class.name() == "test_suite" && rule.get("tests").is_empty_collection();
    if rules.iter().any(is_open_suite) {
        let tests = rules.iter().filter(|rule| rule.class.is_test && !rule.has_tag("manual"));
        let mut labels: Vec<Label> = tests.map(|rule| rule.label).collect();
        labels.sort_unstable();
        let labels = AttrValue::from(labels);
        for suite in rules.iter_mut().filter(|rule| is_open_suite(rule)) {
            suite.set_default("_implicit_tests", labels.clone());
        }
    }
}
