//! Checks that each dependency is one that its attribute may name.

use braze_core::{Label, Result, bail, error, report};
use braze_load::{AllowedFiles, Attr, AttrValue, DefaultSource, Implementation, Loader, ProviderKey, Rule, TargetKind};
use braze_options::flag;
use rustc_hash::FxHashSet;

use crate::Target;
use crate::attributes::Attributes;
use crate::context::Subject;
use crate::starlark::{FIELDS_OF_EVERY_TARGET, TargetValue};

impl Subject {
    pub(crate) fn check_dependencies(&self, attributes: &Attributes) -> Result<()> {
        for (index, value) in &attributes.chosen {
            let attr = attributes.definitions[*index];
            check_chosen(attr, value).map_err(|error| self.in_attribute(&attr.name, error))?;
        }
        for (attr, value) in attributes.iter() {
            if !attr.allow_empty && value.is_empty_collection() {
                return Err(self.in_attribute(&attr.name, error!("attribute must be non empty")));
            }
        }
        for edges in attributes.deps.chunk_by(|one, next| one.attribute == next.attribute) {
            let Some(attr) = attributes.definitions.find(&edges[0].attribute) else { continue };
            for edge in edges {
                let checked = self.check_access(attr, edge.target).and_then(|()| self.check_kind(attr, edge.target));
                checked.map_err(|error| self.in_attribute(&attr.name, error))?;
            }
        }
        Ok(())
    }

    fn check_access(&self, attr: &Attr, dep: Target) -> Result<()> {
        // A flag may name any target.
        let is_from_flag = attr.is_private() && matches!(attr.default_source, DefaultSource::LateBound { .. });
        if self.config.checks_visibility && !is_from_flag && !self.is_visible_to_definition(attr, dep)? {
            check_visible(self.analyzer.loader, dep.declared, self.rule)?;
        }
        if self.aspect.is_some() {
            return Ok(());
        }
        // An alias is testonly if its actual target is, whatever its own attribute says.
        let is_for_tests = match &dep.actual().declared.kind {
            TargetKind::Rule(rule) => rule.get("testonly").as_bool(),
            TargetKind::OutputFile(rule) => {
                rule.get("testonly").as_bool() && self.config.flags[flag::INCOMPATIBLE_CHECK_TESTONLY_FOR_OUTPUT_FILES]
            }
            _ => false,
        };
        if is_for_tests && !self.rule.get("testonly").as_bool() && self.rule.class.name() != "alias" {
            let error = error!("non-test target '{}' depends on testonly target '{dep}'", self.rule.label);
            return Err(error.with_hint("set testonly = True on it, or depend on something else"));
        }
        let (location, label) = (self.rule.location, self.rule.label);
        if let Some(AttrValue::String(reason)) = dep.declared.rule().map(|rule| rule.get("deprecation"))
            && dep.requested_label().package_id() != label.package_id()
            && self.rule.get("deprecation").is_none()
            && label.repo.is_empty()
        {
            report::warning(format_args!(
                "{location}: target '{label}' depends on deprecated target '{dep}': {reason}"
            ));
        }
        Ok(())
    }

    /// An implicit or default dependency need only be visible to the .bzl file that defines the rule or aspect.
    fn is_visible_to_definition(&self, attr: &Attr, dep: Target) -> Result<bool> {
        if matches!(dep.declared.kind, TargetKind::PackageGroup(_)) {
            return Ok(true);
        }
        if !attr.is_private() && self.aspect.is_none() && self.rule.is_explicit(&attr.name) {
            return Ok(false);
        }
        let file = self.aspect.map_or(&self.rule.class.exported, |aspect| &aspect.class.exported).file();
        match file {
            Some(file) => self.analyzer.loader.is_visible_from(dep.declared, file.package_id()),
            None => Ok(true),
        }
    }

    fn check_kind(&self, attr: &Attr, dep: Target) -> Result<()> {
        if dep.providers.has(crate::providers::ANALYSIS_FAILURE_INFO.id()) {
            return Ok(());
        }
        match dep.rule() {
            Some(rule) => check_rule(attr, dep, rule)?,
            None if dep.is_file() && !attr.allowed_files.allows(&dep.label.name) => {
                bail!("{} '{dep}' is misplaced here (expected {})", dep.actual().declared.kind_name(), expected(attr));
            }
            None if matches!(dep.declared.kind, TargetKind::PackageGroup(_)) && attr.name == "srcs" => {
                bail!("package group '{dep}' is misplaced here (they are only allowed in the visibility attribute)");
            }
            None => return Ok(()),
        }
        if attr.executable && dep.providers.default.files_to_run().executable.is_none() {
            bail!("{dep} does not refer to a valid executable target");
        }
        if attr.single_file && dep.files().only_element().is_none() {
            bail!("'{dep}' must produce a single file");
        }
        // Built-in rules decide for themselves what to do with files of other kinds.
        let class = self.rule.class;
        let is_users = matches!(class.implementation, Implementation::Starlark(_)) && class.exported.file().is_some();
        if is_users
            && !attr.skips_file_check
            && matches!(attr.allowed_files, AllowedFiles::Suffixes(_))
            && !dep.is_file()
        {
            let is_wanted = |file: &braze_core::Artifact| file.is_tree() || attr.allowed_files.allows(file.basename());
            if !dep.files().to_vec().iter().any(is_wanted) {
                let (kind, attribute) = (class.name(), attr.name);
                bail!("'{dep}' does not produce any {kind} {attribute} files (expected {})", expected(attr));
            }
        }
        Ok(())
    }
}

pub fn check_visible(loader: &'static Loader, target: &braze_load::Target, consumer: &Rule) -> Result<()> {
    if loader.is_visible(target, consumer)? {
        return Ok(());
    }
    let (label, package) = (target.label, consumer.label.package_id());
    let way_in = match target.kind {
        TargetKind::SourceFile => {
            format!("export it: exports_files([\"{}\"]) in {}", label.name, target.location.file)
        }
        _ => format!("add \"{package}:__pkg__\" to its visibility at {}", target.location),
    };
    Err(error!("target '{label}' is not visible from target '{}'", consumer.label)
        .with_hint(format!("{way_in}, or pass --nocheck_visibility")))
}

/// What loading could not check, as the value depended on the configuration.
fn check_chosen(attr: &Attr, value: &AttrValue) -> Result<()> {
    if !attr.allowed_values.is_empty() && !attr.allowed_values.contains(value) {
        let allowed: Vec<_> = attr.allowed_values.iter().map(|value| value.to_value().to_string()).collect();
        bail!("has to be one of {} instead of {}", allowed.join(", "), value.to_value());
    }
    let mut seen = FxHashSet::<Label>::default();
    match value.as_labels().iter().find(|label| !seen.insert(**label)) {
        Some(twice) => Err(error!("Label '{twice}' is duplicated").with_hint("remove one of the two")),
        None => Ok(()),
    }
}

fn check_rule(attr: &Attr, dep: Target, rule: &Rule) -> Result<()> {
    let has = |key| match key {
        ProviderKey::Declared(provider) => TargetValue(dep).has(provider),
        ProviderKey::Legacy(field) if FIELDS_OF_EVERY_TARGET.contains(&field.as_str()) => true,
        ProviderKey::Legacy(field) => dep.providers.legacy.iter().any(|(name, _)| *name == field),
    };
    let kind = rule.class.name();
    if attr.allowed_rules.iter().any(|allowed| *allowed == kind) || attr.providers.any_met(has) {
        return Ok(());
    }
    if !attr.providers.is_empty() {
        let missing = attr.providers.0.iter().map(|all| {
            let names: Vec<_> = all.iter().filter(|key| !has(**key)).map(|key| format!("'{}'", key.name())).collect();
            if names.len() == 1 { names.concat() } else { format!("[{}]", names.join(", ")) }
        });
        bail!("'{dep}' does not have mandatory providers: {}", missing.collect::<Vec<_>>().join(" or "));
    }
    if !attr.allowed_rules.is_empty() {
        let allowed: Vec<_> = attr.allowed_rules.iter().map(|kind| kind.as_str()).collect();
        bail!("{kind} rule '{dep}' is misplaced here (expected {})", allowed.join(" or "));
    }
    Ok(())
}

fn expected(attr: &Attr) -> String {
    match &attr.allowed_files {
        AllowedFiles::Suffixes(suffixes) => {
            suffixes.iter().map(|suffix| suffix.as_str()).collect::<Vec<_>>().join(", ")
        }
        _ => "no files".to_owned(),
    }
}
