//! Expands Make variables and `$(location)` in a rule's attributes.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use braze_core::{Artifact, Label, Name, Result, bail, did_you_mean, error, name, shell};
use braze_options::flag;
use rustc_hash::FxHashMap;

use super::RuleContext;
use super::make_variables::{self, Expansion};
use crate::Target;
use crate::providers::{StringMap, TEMPLATE_VARIABLE_INFO, field};
use crate::toolchains::{ExecContext, Toolchains};

/// What plain `$(location)` gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathStyle {
    /// For commands that run in the execution root.
    Exec,
    /// For programs that run in their runfiles tree.
    Runfiles,
    /// For a runfiles library.
    Rlocation,
}

type Locations = FxHashMap<Label, Vec<Artifact>>;
type ExtraVariables<'a> = Box<dyn Fn(&str) -> Result<Option<String>> + 'a>;

/// The attributes whose targets can be named in `$(location)`, and whether a program stands for all its files there.
const LOCATION_ATTRIBUTES: [(&str, bool); 4] =
    [("srcs", false), ("deps", true), ("implementation_deps", true), ("tools", true)];

/// Cheap to make: it looks at the dependencies only when a reference asks for them.
pub struct Expander<'a> {
    ctx: &'a RuleContext,
    style: PathStyle,
    /// Each with whether its program stands for all its files.
    extra_targets: Vec<(Target, bool)>,
    extra_files: Locations,
    extra_variables: Option<ExtraVariables<'a>>,
    locations: OnceCell<Locations>,
    variables: OnceCell<Result<StringMap>>,
}

impl RuleContext {
    pub fn expander(&self, style: PathStyle) -> Expander<'_> {
        let (extra_targets, extra_files, locations, variables) = Default::default();
        Expander { ctx: self, style, extra_targets, extra_files, extra_variables: None, locations, variables }
    }

    /// Adds the shell words of `text`, which comes from `attribute`.
    pub fn split_words(&self, attribute: &str, text: Name, words: &mut Vec<Name>) -> Result<()> {
        if !text.is_empty() && !text.contains([' ', '\t', '\'', '"', '\\']) {
            words.push(text);
            return Ok(());
        }
        let split = shell::split(&text).map_err(|error| self.in_attribute(attribute, error))?;
        words.extend(split.iter().map(|word| name(word)));
        Ok(())
    }

    /// `ctx.var`: the variables of the configuration, the toolchains and the `toolchains` attribute.
    pub fn make_variables(&self) -> Result<StringMap> {
        self.variables_with(self.variable_sources()?)
    }

    /// `ctx.rule.var`: the same for the rule under an aspect.
    pub(crate) fn make_variables_of(&self, rule: Target) -> Result<StringMap> {
        let exec = ExecContext::of_target(self.analyzer, rule);
        let toolchains = exec.map(|exec| exec.toolchains(None)).transpose()?;
        let listed = self.rule_attributes().edges("toolchains").iter().map(|edge| edge.target);
        self.variables_with(listed.chain(toolchains.into_iter().flat_map(Toolchains::targets)))
    }

    fn variable_sources(&self) -> Result<Vec<Target>> {
        let of_languages = self.analyzer.languages.iter().flat_map(|language| language.make_variable_attributes());
        let from_attributes = of_languages.chain(&["toolchains"]).flat_map(|attribute| self.deps(attribute));
        Ok(from_attributes.chain(self.toolchains()?.targets()).collect())
    }

    fn cpu_of_platform(&self) -> Result<Name> {
        let constraints = &self.analyzer.graph.target_platform(self.config)?.constraints;
        let is_cpu = |setting: Label| setting.package == "cpu" && setting.name == "cpu";
        Ok(constraints.iter().find(|value| is_cpu(value.setting.label)).map_or(name(""), |value| value.label.name))
    }

    /// Later sources win.
    fn variables_with(&self, sources: impl IntoIterator<Item = Target>) -> Result<StringMap> {
        let mut variables = self.config.make_variables();
        if self.analyzer.dialect().major >= 9 && !self.config.defines().any(|(key, _)| key == "TARGET_CPU") {
            variables.insert(name!("TARGET_CPU"), self.cpu_of_platform()?);
        }
        for target in sources {
            variables.extend(field::<StringMap>(target.providers.get(TEMPLATE_VARIABLE_INFO.id()), "variables")?);
        }
        Ok(variables)
    }
}

impl<'a> Expander<'a> {
    /// Lets `$(location)` name these targets too.
    pub fn with_targets(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.extra_targets.extend(targets.into_iter().map(|target| (target, target.files().only_element().is_none())));
        self
    }

    /// Lets `$(location)` name the programs of these targets.
    pub fn with_programs(mut self, targets: impl IntoIterator<Item = Target>) -> Self {
        self.extra_targets.extend(targets.into_iter().map(|target| (target, true)));
        self
    }

    /// Lets `$(location)` name these labels, which stand for these files.
    pub fn with_files(self, extra_files: Locations) -> Self {
        Self { extra_files, ..self }
    }

    /// Adds variables that win over all others and are not expanded further.
    pub fn with_variables(self, look_up: impl Fn(&str) -> Result<Option<String>> + 'a) -> Self {
        Self { extra_variables: Some(Box::new(look_up)), ..self }
    }

    /// Expands variables and locations in `text`, which comes from `attribute`.
    pub fn expand(&self, attribute: &str, text: &str) -> Result<String> {
        let look_up = |reference: &str| match self.location_reference(reference) {
            Some(paths) => paths.map(Expansion::Final),
            None => self.variable(reference),
        };
        make_variables::expand(text, &look_up).map_err(|error| self.ctx.in_attribute(attribute, error))
    }

    /// Expands each string of a list attribute and splits it into shell words.
    pub fn words(&self, attribute: &str) -> Result<Vec<Name>> {
        let mut words = Vec::new();
        for text in self.ctx.strings(attribute) {
            let text = if text.contains('$') { name(&self.expand(attribute, text)?) } else { *text };
            self.ctx.split_words(attribute, text, &mut words)?;
        }
        Ok(words)
    }

    /// Expands variables, and refuses locations. `substitutions` win over all variables, and may refer to others.
    pub fn variables_only(&self, attribute: &str, text: &str, substitutions: &StringMap) -> Result<String> {
        let look_up = |variable: &str| match substitutions.get(&name(variable)) {
            Some(value) => Ok(Expansion::Variable(value.to_string())),
            None => self.variable(variable),
        };
        make_variables::expand(text, &look_up).map_err(|error| self.ctx.in_attribute(attribute, error))
    }

    /// Expands locations, and leaves every other `$` as it is.
    pub fn locations_only(&self, text: &str) -> Result<String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("$(") {
            expanded.push_str(before);
            let reference = after.split_once(')');
            match reference.and_then(|(reference, tail)| Some((self.location_reference(reference)?, tail))) {
                Some((paths, tail)) => {
                    expanded.push_str(&paths?);
                    rest = tail;
                }
                None if reference.is_none() && after.starts_with("location ") => {
                    bail!("unterminated $(location) expression")
                }
                None => {
                    expanded.push_str("$(");
                    rest = after;
                }
            }
        }
        Ok(expanded + rest)
    }

    /// For `heuristic_label_expansion`: every word that `$(location)` would know becomes its file's path.
    pub fn bare_labels(&self, text: &str) -> Result<String> {
        let locations = self.locations.get_or_init(|| self.collect_locations());
        let is_delimiter = |c: char| !c.is_ascii_alphanumeric() && !":/_.-+".contains(c);
        let mut expanded = String::new();
        for piece in text.split_inclusive(is_delimiter) {
            let word = piece.trim_end_matches(is_delimiter);
            let files = self.ctx.parse_label(word).ok().and_then(|label| locations.get(&label));
            match files.map(|files| files.iter().map(|file| file.path().as_str()).collect::<BTreeSet<_>>()) {
                None => expanded += word,
                Some(paths) if paths.len() == 1 => expanded.extend(paths),
                Some(paths) => {
                    let error =
                        error!("heuristic label expansion found '{word}', which expands to {} files", paths.len());
                    return Err(error.with_hint(format!("write $(locations {word})")));
                }
            }
            expanded += &piece[word.len()..];
        }
        Ok(expanded)
    }

    fn variable(&self, variable: &str) -> Result<Expansion> {
        if let Some(value) = self.extra_variables.as_ref().map(|look_up| look_up(variable)).transpose()?.flatten() {
            return Ok(Expansion::Final(value));
        }
        // Bazel takes the first source that has a variable here, but the last for `ctx.var`.
        let collect = || self.ctx.variables_with(self.ctx.variable_sources()?.into_iter().rev());
        let variables = self.variables.get_or_init(collect).as_ref().map_err(Clone::clone)?;
        match variables.get(&name(variable)) {
            Some(value) => Ok(Expansion::Variable(value.to_string())),
            None => {
                let hint = did_you_mean(variable, variables.keys()).unwrap_or_else(|| {
                    format!("write $$({variable}) for the shell, or pass --define={variable}=VALUE")
                });
                Err(error!("$({variable}) not defined").with_hint(hint))
            }
        }
    }

    /// `None` if `reference` does not call one of the location functions.
    fn location_reference(&self, reference: &str) -> Option<Result<String>> {
        let (function, label) = reference.split_once(' ')?;
        let singular = function.strip_suffix('s');
        let style = match singular.unwrap_or(function) {
            "location" => self.style,
            "execpath" => PathStyle::Exec,
            "rootpath" => PathStyle::Runfiles,
            "rlocationpath" => PathStyle::Rlocation,
            _ => return None,
        };
        Some(self.paths(function, label.trim(), style, singular.is_some()))
    }

    fn paths(&self, function: &str, label: &str, style: PathStyle, allow_many: bool) -> Result<String> {
        let label = self.ctx.parse_label(label)?;
        let Some(files) = self.locations.get_or_init(|| self.collect_locations()).get(&label) else {
            let error =
                error!("label '{label}' in $({function}) expression is not a declared prerequisite of this rule");
            return Err(error.with_hint("list it in srcs, data, deps or tools"));
        };
        let paths: BTreeSet<String> = files.iter().map(|file| self.path(*file, style)).collect();
        match paths.len() {
            0 => bail!("label '{label}' in $({function}) expression expands to no files"),
            2.. if !allow_many => bail!(
                "label '{label}' in $({function}) expression expands to more than one file, please use $({function}s {label}) instead"
            ),
            _ => Ok(shell::join(paths)),
        }
    }

    fn path(&self, file: Artifact, style: PathStyle) -> String {
        let path = match style {
            PathStyle::Exec => file.path().to_string(),
            PathStyle::Runfiles if !self.ctx.config.flags[flag::LEGACY_EXTERNAL_RUNFILES] => file.short_path().into(),
            PathStyle::Runfiles if file.is_source() => file.path().to_string(),
            PathStyle::Runfiles => file.root_relative().into(),
            PathStyle::Rlocation => {
                braze_core::paths::normalize(&format!("{}/{}", self.ctx.analyzer.workspace_name(), file.short_path()))
            }
        };
        // Without a slash, a shell would look for the file on PATH.
        if path.contains('/') { path } else { format!("./{path}") }
    }

    fn collect_locations(&self) -> Locations {
        let mut locations = self.extra_files.clone();
        let add = |locations: &mut Locations, target: Target, prefer_program: bool| {
            let default = &target.providers.default;
            let files =
                default.executable.filter(|_| prefer_program).map_or_else(|| default.files.to_vec(), |p| vec![p]);
            for label in [target.label, target.requested_label()] {
                locations.entry(label).or_default().extend(&files);
            }
        };
        for (attribute, prefer_program) in LOCATION_ATTRIBUTES {
            for target in self.ctx.deps(attribute) {
                add(&mut locations, target, prefer_program);
            }
        }
        for (target, prefer_program) in &self.extra_targets {
            add(&mut locations, *target, *prefer_program);
        }
        // Commands that run in the execution root fall back on `data` only for labels that nothing else names.
        for target in self.ctx.deps("data") {
            if self.style != PathStyle::Exec || !locations.contains_key(&target.requested_label()) {
                add(&mut locations, target, true);
            }
        }
        locations.extend(self.ctx.outputs.iter().map(|(label, file)| (*label, vec![*file])));
        locations
    }
}
