//! Repository rules, and their uses.

use std::sync::{Arc, LazyLock};

use braze_core::{Label, Location, Name, Result, bail, did_you_mean, error};
use braze_starlark::{ArcStr, Args, Callable, Object, Printer, Thread, Value};

use crate::module::ExtensionRun;
use crate::workspace::WorkspaceRun;
use braze_load::{Attr, AttrValue, Attrs, ExportedName, LabelContext};

pub struct RepoRule {
    pub name: ExportedName,
    pub implementation: Value,
    pub attrs: Attrs,
    pub environ: Vec<String>,
    /// It depends on the machine in ways that it cannot declare.
    pub is_local: bool,
    pub configures: bool,
    pub doc: ArcStr,
}

impl RepoRule {
    /// Without those that every repository rule has.
    pub fn declared_attrs(&self) -> impl Iterator<Item = &'static Attr> {
        self.attrs.iter().copied().filter(|attr| !COMMON_ATTRS.iter().any(|common| std::ptr::eq(*common, *attr)))
    }

    /// Whether it only looks at this machine, so that running it is no fetch.
    pub fn needs_only_this_machine(&self) -> bool {
        let is_ours = |file: Label| matches!(file.repo.as_str(), "bazel_tools" | "braze");
        let downloads = matches!(self.name.name(), "http_archive" | "http_file" | "http_jar" | "git_repository");
        self.is_local || (self.name.file().is_some_and(is_ours) && !downloads)
    }
}

/// Every repository rule accepts these, and only its own code gives them a meaning.
static COMMON_ATTRS: LazyLock<Attrs> = LazyLock::new(|| {
    let lists = ["applicable_licenses", "compatible_with", "features", "restricted_to", "tags"].map(Attr::strings);
    let texts = ["deprecation", "generator_function", "generator_location", "generator_name"].map(Attr::string);
    let others = [Attr::bool("testonly"), Attr::labels("visibility"), Attr::string_dict("exec_properties")];
    lists.into_iter().chain(texts).chain(others).map(|attr| &*Box::leak(Box::new(attr))).collect()
});

/// `repository_rule()`
pub fn define(_: &mut Thread, mut args: Args) -> Result<Value> {
    let Callable(implementation) = args.required("implementation")?;
    let rule = RepoRule {
        name: ExportedName::default(),
        implementation,
        attrs: COMMON_ATTRS.iter().chain(declared_attrs(&mut args)?.iter()).copied().collect(),
        environ: args.named_or_default("environ")?,
        is_local: args.named_or_default("local")?,
        configures: args.named_or_default("configure")?,
        doc: args.named_or_default("doc")?,
    };
    args.ignore(&["remotable"]);
    args.finish()?;
    Ok(rule.into())
}

pub fn declared_attrs(args: &mut Args) -> Result<Attrs> {
    let mut attrs = Attrs::default();
    braze_load::declared_attrs(args)?.into_iter().for_each(|attr| attrs.insert(attr.nonconfigurable()));
    Ok(attrs)
}

impl Object for RepoRule {
    fn type_name(&self) -> &'static str {
        "repository_rule"
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Arc<Self>, thread: &mut Thread, args: Args) -> Result<Value> {
        if !self.name.is_set() {
            bail!("a repository rule must be assigned to a global of a .bzl file before it is called");
        }
        let kwargs = args.of(self.name.name().into()).into_kwargs()?;
        if let Some(run) = thread.context::<WorkspaceRun>() {
            run.declare(self, kwargs, thread)?;
        } else if let Some(run) = thread.context::<ExtensionRun>() {
            run.declare(self, kwargs, thread.location())?;
        } else {
            bail!("repository rules can be called only from WORKSPACE, its macros and module extensions");
        }
        Ok(Value::None)
    }

    fn write_repr(&self, out: &mut Printer) {
        let file = self.name.file().map(|file| format!("{file}%")).unwrap_or_default();
        out.format(format_args!("<starlark repository rule {file}{}>", self.name.name()));
    }

    fn freeze(&self, held: &mut Vec<Value>) {
        held.push(self.implementation.clone());
    }

    fn export(&self, _: &Thread, file: Label, name: Name) -> Result<()> {
        self.name.set(name, file);
        Ok(())
    }
}

/// One call of a repository rule.
pub struct Spec {
    pub rule: Arc<RepoRule>,
    /// As the call gave it, which under Bzlmod is not the canonical name.
    pub name: Name,
    pub values: Values,
    pub location: Location,
}

/// The attributes that were given, in the order of the call.
pub type Values = Vec<(Name, AttrValue)>;

impl Spec {
    pub fn new(
        rule: Arc<RepoRule>,
        mut kwargs: Vec<(Name, Value)>,
        labels: &LabelContext,
        location: Location,
    ) -> Result<Self> {
        let kind = rule.name.name();
        let name: Name = match take(&mut kwargs, "name") {
            Some(name) => name.unpack("name")?,
            None => bail!("missing value for mandatory attribute 'name' in '{kind}' rule"),
        };
        check_repo_name(&name)?;
        let values =
            convert(&rule.attrs, kwargs, labels).map_err(|error| error.context(format_args!("{kind} '{name}'")))?;
        Ok(Self { rule, name, values, location })
    }

    /// The attribute, if the call gave it.
    pub fn value(&self, attr: &str) -> Option<&AttrValue> {
        self.values.iter().find(|(key, _)| *key == attr).map(|(_, value)| value)
    }

    /// The package that the rule hands to pip, without its hashes: rules_python's `whl_library` and its kin name it so.
    pub fn pip_requirement(&self) -> Option<&str> {
        let has_own_download =
            ["urls", "whl_file"].iter().any(|attr| self.value(attr).is_some_and(|value| !value.is_empty_collection()));
        let requirement = self.value("requirement")?.as_str().split([' ', ';']).next()?;
        (!requirement.is_empty() && !has_own_download).then_some(requirement)
    }

    pub fn to_starlark(&self, repo: Name, thread: &Thread) -> String {
        let mut lines = String::new();
        for (key, value) in &self.values {
            if self.rule.attrs.find(key).is_some_and(|attr| attr.default != *value) {
                let value = value.to_value_with(&|label| label.to_string().into(), false);
                lines += &format!("  {key} = {},\n", thread.repr(&value));
            }
        }
        format!("# {}\n{}(\n  name = \"{repo}\",\n{lines})\n", self.location, self.rule.name.name())
    }

    /// What `native.existing_rule` shows.
    pub fn describe(&self) -> Value {
        let shown = |(attr, value): (&Attr, &AttrValue)| {
            let is_shown = !attr.is_private() && !value.is_none();
            is_shown.then(|| (attr.name.as_str(), value.to_value_with(&|label| label.to_string().into(), true)))
        };
        let identity = [("name", Value::from(self.name)), ("kind", self.rule.name.name().into())];
        Value::dict(identity.into_iter().chain(with_defaults(&self.rule.attrs, &self.values).filter_map(shown)))
    }
}

pub fn take(kwargs: &mut Vec<(Name, Value)>, key: &str) -> Option<Value> {
    let index = kwargs.iter().position(|(name, _)| *name == key)?;
    Some(kwargs.remove(index).1).filter(|value| !value.is_none())
}

/// Checks the arguments of a repository rule or a tag against its attributes.
pub fn convert(attrs: &Attrs, kwargs: Vec<(Name, Value)>, labels: &LabelContext) -> Result<Values> {
    let mut values = Values::new();
    for (key, value) in kwargs {
        let Some(attr) = attrs.find(&key).filter(|attr| !attr.is_private()) else {
            let hint = did_you_mean(&key, attrs.iter().map(|attr| attr.name.as_str()));
            return Err(error!("no such attribute '{key}'").with_optional_hint(hint));
        };
        if !value.is_none() {
            let converted =
                attr.convert(&value, labels).map_err(|error| error.context(format_args!("attribute '{key}'")))?;
            values.push((key, converted));
        }
    }
    match attrs.iter().find(|attr| attr.mandatory && !values.iter().any(|(key, _)| *key == attr.name)) {
        Some(missing) => bail!("missing value for mandatory attribute '{}'", missing.name),
        None => Ok(values),
    }
}

pub fn with_defaults<'a>(attrs: &'a Attrs, values: &'a Values) -> impl Iterator<Item = (&'a Attr, &'a AttrValue)> {
    attrs.iter().map(|attr| {
        let given = values.iter().find(|(key, _)| *key == attr.name);
        (*attr, given.map_or(&attr.default, |(_, value)| value))
    })
}

/// Checks a name that a user gives to a repository.
pub fn check_repo_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.is_empty() || name.len() > 200 || !name.chars().all(allowed) || name.starts_with(['-', '.']) {
        return Err(error!("invalid repository name '{}'", name.escape_debug())
            .with_hint("use up to 200 letters, digits, '_', '-' and '.', and start with neither of the last two"));
    }
    Ok(())
}
