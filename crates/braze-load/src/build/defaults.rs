//! `package()`, `licenses()`, and REPO.bazel's `repo()`.

use braze_core::{Name, Result, bail, did_you_mean, error, name};
use braze_starlark::{Args, Thread, Value};

use super::PackageBuilder;
use crate::{AttrKind, AttrValue, PackageDefaults, Rule, Visibility};

/// Each keyword, the attribute whose default it sets, and its type.
const KEYWORDS: &[(&str, &str, AttrKind)] = &[
    ("default_applicable_licenses", "applicable_licenses", AttrKind::LabelList),
    ("default_compatible_with", "compatible_with", AttrKind::LabelList),
    ("default_deprecation", "deprecation", AttrKind::String),
    ("default_hdrs_check", "hdrs_check", AttrKind::String),
    ("default_package_metadata", "applicable_licenses", AttrKind::LabelList),
    ("default_restricted_to", "restricted_to", AttrKind::LabelList),
    ("default_testonly", "testonly", AttrKind::Bool),
    ("default_visibility", "visibility", AttrKind::LabelList),
    ("distribs", "distribs", AttrKind::StringList),
    ("features", "features", AttrKind::StringList),
    ("licenses", "licenses", AttrKind::StringList),
];

impl PackageDefaults {
    fn set(&mut self, attr: &str, value: AttrValue) {
        self.attrs.retain(|(known, _)| *known != attr);
        self.attrs.push((name(attr), value));
    }

    pub(super) fn apply_to(&self, rule: &mut Rule) {
        for (attr, value) in &self.attrs {
            let is_exempt = match attr.as_str() {
                "testonly" => rule.class.is_test || rule.class.name() == "test_suite",
                // Neither a licence nor what it is made of may depend on itself.
                "applicable_licenses" => value.as_labels().contains(&rule.label) || is_metadata_rule(rule),
                _ => false,
            };
            if !is_exempt && rule.class.attrs.find(attr).is_some_and(|attr| attr.is_common) {
                rule.set_default(attr, value.clone());
            }
        }
    }
}

fn is_metadata_rule(rule: &Rule) -> bool {
    let is_metadata_repo = |repo: Name| repo.starts_with("rules_license") || repo.starts_with("package_metadata");
    rule.class.exported.file().is_some_and(|file| is_metadata_repo(file.repo))
}

impl PackageBuilder {
    pub(super) fn set_defaults(&self, function: &str, arguments: &[(Name, Value)]) -> Result<()> {
        let state = &mut *self.state.lock();
        for (keyword, value) in arguments {
            let Some(&(_, attr, kind)) = KEYWORDS.iter().find(|(known, ..)| keyword == known) else {
                let hint = did_you_mean(keyword, KEYWORDS.iter().map(|(known, ..)| known));
                return Err(error!("{function}() got unexpected keyword argument '{keyword}'").with_optional_hint(hint));
            };
            let value = kind.convert(value, &self.labels);
            let value = value.map_err(|error| error.context(format_args!("{function}() argument '{keyword}'")))?;
            match attr {
                "visibility" => state.defaults.visibility = Some(Visibility::from_labels(value.as_labels())?),
                "features" => state.defaults.features.extend(value.as_strings()),
                _ => state.defaults.set(attr, value),
            }
        }
        state.rules.iter_mut().for_each(|rule| state.defaults.apply_to(rule));
        Ok(())
    }
}

pub(super) fn package(thread: &mut Thread, args: Args) -> Result<()> {
    let builder = PackageBuilder::outside_macros(thread, "package")?;
    if std::mem::replace(&mut builder.state.lock().has_called_package, true) {
        bail!("'package' can only be used once per BUILD file");
    }
    builder.set_defaults("package", &args.into_kwargs()?)
}

/// `licenses()` and `distribs()`, which set the attribute of their name for the rules that follow.
pub(super) fn set_for_later_rules(thread: &mut Thread, args: Args) -> Result<()> {
    let function = args.function();
    let builder = PackageBuilder::outside_macros(thread, function)?;
    let value = AttrKind::StringList.convert(&args.single("license_strings")?, &builder.labels)?;
    builder.state.lock().defaults.set(function, value);
    Ok(())
}
